"""A picture with its boxes, as a program gives them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from brickwork.sources.boxes import annotations, shapes
from brickwork.sources.boxes.shapes import Drawn
from brickwork.sources.example import Example
from brickwork.sources.files import texts
from brickwork.sources.source import Reading


@dataclass(frozen=True)
class Boxed:
    """A source of one picture and the boxes on it.

    Args:
        image: Any one image.
        boxes: Pairs of a box and its label. A box is left, top, right and bottom, in pixels of the upright picture.
            Two numbers are a dot.
        labels: Further labels of which it has every box. Whatever else they were taught on this picture then goes.
    """

    image: Any
    boxes: Sequence[tuple[Sequence[float], object]]
    labels: Sequence[str] = ()


def examples_of(picture: Example, boxed: Boxed, reading: Reading) -> list[Example]:
    drawn = [shapes.read_one(picture.name, _drawn, pair) for pair in boxed.boxes] or annotations.if_empty(reading)
    if not drawn:
        return [picture] if reading.predicting else []
    return annotations.examples_of(picture.name, [(picture, each) for each in drawn], reading, boxed.labels)


def _drawn(pair: tuple[Sequence[float], object]) -> Drawn:
    box, label = pair
    if len(box) == 2:
        return Drawn(texts.label_or_none(label), shapes.at_point(*shapes.numbers(box, 2)), is_upright=True, is_dot=True)
    left, top, right, bottom = shapes.numbers(box, 4)
    return Drawn(texts.label_or_none(label), (left, top, right, bottom), is_upright=True)
