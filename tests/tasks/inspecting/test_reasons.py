"""Each way in which a bad part could pass is closed, and each verdict says why."""

import io
import shutil

import av
import numpy as np
import pytest
from clips import video
from drawn_parts import board, flange
from PIL import Image, ImageFilter
from samples import ROOT, counts, washer, write

from brickwork import Model

COARSE = {"method": "patches", "settings": {"detail": 256}}


@pytest.fixture(scope="module")
def boards(dinov2, tmp_path_factory):
    model = Model(tmp_path_factory.mktemp("boards") / "line")
    expected = model.learn([board(seed) for seed in range(8)], "board", method="patches").false_alarms["board"]
    assert 0 < expected.rate < 0.2
    return model


def said(model, *pictures):
    return [(found.verdict, *found.reasons) for found in model.inspect(list(pictures))]


def test_a_component_that_is_moved_or_missing_is_boxed(boards):
    assert said(boards, board(20), board(21, turn=4)) == [("good",)] * 2
    moved, missing = boards.inspect([board(20, moved=60), board(22, missing=2)])
    assert moved.verdict == missing.verdict == "flawed"
    assert "components" in moved.reasons and "components" in missing.reasons
    left, top, right, bottom = missing.regions[0].box
    assert left - 8 < 155 < right + 8 and top - 8 < 235 < bottom + 8


def test_swapped_colours_are_caught_though_such_a_part_was_among_the_first(dinov2):
    usual, swapped = ("red", "blue"), ("blue", "red")
    pictures = [board(seed, wires=usual) for seed in range(6)] + [board(6, wires=swapped)]
    model = Model("line")
    assert [each.source for each in model.learn(pictures, "board", **COARSE).skipped] == ["#6"]
    assert said(model, board(20, wires=usual), board(21, wires=swapped)) == [("good",), ("flawed", "components")]


def test_some_of_a_part_is_a_retake(boards, cli):
    assert said(boards, board(20)[:168], board(20, shift=250)) == [("retake", "view")] * 2
    assert "not all of the part is in view" in cli("inspect", boards.path, write("top.png", board(20)[:168])).out


def test_a_badly_blurred_picture_is_a_retake_though_its_noise_is_sharp(boards):
    Image.fromarray(board(20)).filter(ImageFilter.GaussianBlur(9)).save(file := io.BytesIO(), "JPEG")
    assert said(boards, Image.open(file)) == [("retake", "blur")]


def test_parts_that_lie_at_any_angle_pass(dinov2):
    model = Model("line")
    model.learn([flange(seed, turn=47 * seed) for seed in range(8)], "flange", **COARSE)
    assert said(model, *(flange(seed, turn=31 * seed) for seed in range(20, 24))) == [("good",)] * 4


def test_cloth_of_any_length_and_tiles_of_several_shapes_are_not_retakes(dinov2):
    def cloth(seed, height, width):
        weave = 20 * np.sin(np.arange(height))[:, None] * np.sin(np.arange(width))
        return (120 + weave + np.random.default_rng(seed).normal(0, 6, weave.shape)).astype(np.uint8)

    strips, tiles = Model("strips"), Model("tiles")
    strips.learn([cloth(seed, 112, 672) for seed in range(4)], "cloth", **COARSE)
    tiles.learn([cloth(seed, 224, 160 + 40 * seed) for seed in range(4)], "tile", **COARSE)
    assert "view" not in [*strips.inspect(cloth(9, 112, 336))[0].reasons, *tiles.inspect(cloth(9, 224, 336))[0].reasons]


def test_a_tint_is_light_only_if_the_ground_has_it_too(dinov2):
    dark = {"colour": (45, 45, 45), "ground": (190, 190, 190), "radius": 300}
    model = Model("line")
    model.learn([flange(seed, **dark) for seed in range(6)], "flange", **COARSE)
    picture, warmer = flange(20, **dark), np.array([12, 0, -12])
    of_part, of_all = picture + warmer * (picture.mean(2, keepdims=True) < 100), picture + warmer
    assert said(model, of_part.astype(np.uint8), of_all.astype(np.uint8)) == [("flawed", "colour"), ("good",)]


def test_flawed_pictures_among_the_first_cannot_vouch_for_each_other(dinov2):
    for seed in range(8):
        write(f"good/{seed}.png", washer(seed, scratched=seed > 4))
    model = Model("line")
    outcome = model.learn("good", "washer", method="patches", settings={"detail": 576})
    assert sorted(skipped.source[-5:] for skipped in outcome.skipped) == ["5.png", "6.png", "7.png"]
    assert counts(model) == {"washer": 5}
    assert model.inspect(washer(20, scratched=True))[0].verdict == "flawed"


def test_a_flaw_of_an_untaught_kind_gets_no_name(dinov2):
    model = Model("line")
    model.learn([flange(seed) for seed in range(6)], "flange", method="patches", settings={"detail": 576})
    model.learn([flange(seed, mark="scratch") for seed in (30, 31)], "flange", flaw="scratch")
    found = model.inspect([flange(20, mark="scratch"), flange(21, mark="stain")])
    assert [(each.verdict, each.flaw) for each in found] == [("flawed", "scratch"), ("flawed", None)]


def test_every_part_in_a_clip_is_seen_and_bare_belt_is_no_alarm(dinov2, cli):
    with av.open(io.BytesIO(video([board(seed) for seed in range(8)]))) as taught:  # As the camera compresses them.
        boards = Model("line")
        boards.learn([frame.to_image() for frame in taught.decode()], "board", **COARSE)
    belt = [np.full((336, 336, 3), (200, 200, 195), np.uint8)]
    coming_and_going = belt * 3 + [board(20, shift=-300)] * 2 + [board(20)] * 4 + [board(20, shift=300)] * 2 + belt * 2
    write("good.mp4", video(coming_and_going))
    write("bad.mp4", video(coming_and_going + [board(21, moved=130)] * 5 + belt * 5))
    assert {found.verdict for found in boards.inspect("good.mp4")} == {"good", "empty"}
    assert [cli("inspect", boards.path, clip).code for clip in ("good.mp4", "bad.mp4")] == [0, 3]


def test_a_stored_part_gains_the_new_checks_when_it_is_taught_again(dinov2, cli):
    model = Model(shutil.copytree(ROOT / "tests" / "fixtures" / "patches-2", "line"))
    assert "their good pictures again" in cli("list", "line").out
    model.learn([washer(seed) for seed in range(8)], "washer")
    assert not any(entry.lacks_checks for entry in model.describe().entries)
