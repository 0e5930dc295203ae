"""The tracker on known boxes, since thousands of frames are too many to encode."""

import numpy as np
import pytest

from benchmarks.belts import BELTS, Belt, followed


@pytest.mark.parametrize("name", BELTS)
def test_each_object_on_a_belt_counts_once(name):
    directions, _ = followed(BELTS[name])
    assert len(directions) == pytest.approx(200, rel=0.03)
    assert directions.count("right") == pytest.approx(200, rel=0.03)


@pytest.mark.parametrize("name", ["apart", "stops", "a post before the line"])
def test_with_no_line_each_counts_once_though_it_was_hidden(name):
    assert len(followed(BELTS[name], line=None)[0]) == pytest.approx(200, rel=0.03)


def test_a_slow_belt_is_looked_at_less_often():
    (slow, few), (fast, many) = (followed(Belt(count=20, speed=speed)) for speed in (1, 12))
    assert (len(slow), len(fast), few < 0.25, many > 0.6) == (20, 20, True, True)


def test_one_that_jitters_on_the_line_is_not_counted():
    frames = [np.array([[218.0 + 3 * (-1) ** n, 70, 262 + 3 * (-1) ** n, 114]]) for n in range(200)]
    assert followed(Belt(), frames=frames)[0] == []


def test_one_that_is_boxed_both_whole_and_in_part_counts_once():
    part, whole = np.array([[0.0, 70, 44, 114], [-25, 55, 35, 110]])
    frames = [np.array([part, whole] if n > 40 else [part]) + np.array([3, 0, 3, 0]) * n for n in range(120)]
    assert followed(Belt(), frames=frames)[0] == ["right"]


@pytest.mark.parametrize("speed", [50, 90])
def test_a_belt_that_is_too_fast_gives_no_total(speed):
    assert followed(Belt(speed=speed, gaps=(1, 4)))[0] is None
