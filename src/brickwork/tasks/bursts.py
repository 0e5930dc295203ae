"""Numbering the clips and the bursts of a run."""

import datetime
import os
from dataclasses import dataclass

import numpy as np

from brickwork.sources import Example
from brickwork.sources.decoding import sketches

_ONE_TRIGGER = 3.0  # Seconds between two photos of a burst.


@dataclass(frozen=True)
class _Last:
    file: str
    is_frame: bool
    taken: datetime.datetime | None
    sketch: bytes


class Bursts:
    """A photo joins the one before it in its folder if it was taken just after it, or is a near copy of it."""

    def __init__(self) -> None:
        self._number = 0
        self._last: _Last | None = None

    def number(self, example: Example, taken: datetime.datetime | None, sketch: bytes) -> int | None:
        """None for pixels in memory, whose order may mean nothing."""
        if isinstance(example.content, np.ndarray):
            return None
        now = _Last(example.file, example.origin.time is not None, taken, b"" if example.box else sketch)
        self._number += not (self._last and _belong_together(self._last, now))
        self._last = now
        return self._number


def _belong_together(one: _Last, other: _Last) -> bool:
    if one.file == other.file:
        return True
    if one.is_frame or other.is_frame or os.path.dirname(one.file) != os.path.dirname(other.file):
        return False
    if one.taken and other.taken and one.taken != other.taken:
        return abs((other.taken - one.taken).total_seconds()) <= _ONE_TRIGGER
    if one.taken and one.taken == other.taken and one.taken.time() != datetime.time():  # Midnight is a clock not set.
        return True
    return sketches.are_copies(one.sketch, other.sketch)
