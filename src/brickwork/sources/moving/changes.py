"""Whether anything has changed from one frame to another."""

import numpy as np

from brickwork.sources.moving.video import Shown

_SIDE, _CHANGE, _CHANGED = 320, 20, 6  # A frame of this side has changed if, by so many shades, so many values have.


def glimpse_of(frame: Shown) -> np.ndarray:
    return frame.pixels(_SIDE).astype(np.int16)


def are_alike(one: np.ndarray, other: np.ndarray | None) -> bool:
    if other is None or one.shape != other.shape:
        return False
    return int(np.count_nonzero(abs(one - other) > _CHANGE)) < _CHANGED
