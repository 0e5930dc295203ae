"""Telling when a calibration no longer suits its model."""

from collections.abc import Sequence

import numpy as np

from brickwork.bricks.brick import Brick
from brickwork.bricks.confidence import REVISION
from brickwork.storage.settings import Calibration, example_id

_SAMPLE = 16
_LABEL_CHANGE, _EXAMPLE_CHANGE = 1.25, 2.0  # By ratio, either way.
_LEAST_STILL_HELD = 0.7


def stamped(bricks: Sequence[Brick], keep: float, tolerance: float, lines: dict[str, float]) -> Calibration:
    hashes = _hashes(bricks)
    sample = list(map(example_id, np.sort(hashes)[:_SAMPLE].tolist()))  # Hash order is random order.
    return Calibration(keep, REVISION, len(bricks), len(hashes), sample, tolerance, lines)


def why_stale(calibration: Calibration, bricks: Sequence[Brick]) -> str | None:
    if calibration.scoring != REVISION:
        return "The calibration is out of date, since this release scores images differently."
    hashes = _hashes(bricks)
    if calibration.lines:  # No part affects another's, so one that was only removed does not matter.
        lapsed = not set(calibration.lines) <= set(map(example_id, hashes.tolist()))
        replaced = lapsed and len(bricks) >= calibration.labels
        return "A calibrated part has been replaced, and is back to its brick's own line." if replaced else None
    held = np.isin(np.array([int(text, 16) for text in calibration.sample], np.uint64), hashes)
    if (
        _ratio(len(bricks), calibration.labels) > _LABEL_CHANGE
        or _ratio(len(hashes), calibration.examples) > _EXAMPLE_CHANGE
        or held.sum() < _LEAST_STILL_HELD * len(held)
    ):
        return (
            f"The labels have changed much since the calibration, when there were {calibration.labels:,} "
            f"with {calibration.examples:,} examples."
        )
    return None


def _hashes(bricks: Sequence[Brick]) -> np.ndarray:
    return np.concatenate([brick.hashes for brick in bricks])


def _ratio(one: int, other: int) -> float:
    return max(one, other) / min(one, other)
