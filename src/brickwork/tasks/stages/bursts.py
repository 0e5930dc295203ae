"""Numbering the clips and the bursts of a run."""

import datetime
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from brickwork.sources.decoding import sketches
from brickwork.tasks.stages.item import Item

_ONE_TRIGGER = 3.0  # Seconds between two photos of a burst.


@dataclass(frozen=True)
class _Photo:
    file: str
    is_frame: bool
    taken: datetime.datetime | None
    sketch: bytes


def numbered(items: Iterable[Item]) -> Iterator[Item]:
    """A photo joins the one before it in its folder if it was taken just after it, or is a near copy of it."""
    number, last = 0, None
    for item in items:
        example = item.example
        # The order of pixels in memory may mean nothing.
        if item.is_answered and not isinstance(example.content, np.ndarray):
            sketch = item.encoded.sketch if item.encoded and not example.box else b""
            photo = _Photo(example.file, example.origin.time is not None, item.taken, sketch)
            number += not (last and _belong_together(last, photo))
            last = photo
            item.row = replace(item.row, burst=number)
        yield item


def _belong_together(one: _Photo, other: _Photo) -> bool:
    if one.file == other.file:
        return True
    if one.is_frame or other.is_frame or os.path.dirname(one.file) != os.path.dirname(other.file):
        return False
    if one.taken and other.taken and one.taken != other.taken:
        return abs((other.taken - one.taken).total_seconds()) <= _ONE_TRIGGER
    if one.taken and one.taken == other.taken and one.taken.time() != datetime.time():  # Midnight is a clock not set.
        return True
    return sketches.are_copies(one.sketch, other.sketch)
