"""What a search gives, and what both ways of searching share."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from brickwork.base import all_read, labels, listening
from brickwork.base.image_row import ImageRow
from brickwork.bricks.assembly import Prediction
from brickwork.encoders.encoder import stacked
from brickwork.learning.teaching.study import Executor
from brickwork.sources import Example
from brickwork.sources.boxes.cutting import Cutter
from brickwork.sources.origin import Box
from brickwork.tasks.frozen import FrozenModel

_NEAREST = 10  # Labels of a crop.


@dataclass(frozen=True)
class FoundObject:
    """One object in a picture."""

    box: Box
    label: str  # The nearest, even if the object is `unknown`.
    score: float  # From 0 to 1.
    unknown: bool
    zones: list[str] = field(default_factory=list)  # Those that its middle lies in.


@dataclass(frozen=True)
class Found(ImageRow):
    """The objects in one picture."""

    width: int
    height: int
    counts: dict[str, int]  # Of the labels that were found. Unknown objects are left out.
    objects: list[FoundObject]  # The best first.
    drawing: str | None = None  # The file that shows them.
    zone_counts: dict[str, dict[str, int]] = field(default_factory=dict)


def found_in(picture: Example, size: tuple[int, int], objects: list[FoundObject]) -> Found:
    counts = dict(sorted(counts_of(objects).items(), key=lambda pair: labels.natural_key(pair[0])))
    return Found(picture.name, size[0], size[1], counts, objects)


def by_crop(model: FrozenModel, executor: Executor, picture: Example, boxes: Sequence[Box]) -> list[Prediction]:
    if not boxes:
        return []
    encoder, cutter = model.encoder, Cutter()
    crops = [cutter.cut(picture, box, box) for box in boxes]
    encoder.prepare()
    with listening(hold_back=True):  # What there is to say of the picture has been said.
        encoded = all_read(itertools.chain.from_iterable(executor.encoded(encoder, encoder.batches(crops))))
    return model.assembly.predict(stacked(encoded), [""] * len(crops), model.question(_NEAREST))


def counts_of(objects: Sequence[FoundObject]) -> Counter[str]:
    return Counter(each.label for each in objects if not each.unknown)


def in_pixels(box: np.ndarray, size: tuple[int, int]) -> Box:
    width, height = size
    left, top, right, bottom = (box * [width, height, width, height]).round().astype(int).tolist()
    left, top = min(left, width - 1), min(top, height - 1)
    return left, top, max(right, left + 1), max(bottom, top + 1)
