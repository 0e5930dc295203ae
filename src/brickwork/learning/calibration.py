"""`calibrate`: drawing the line that keeps a chosen share of fresh images, and storing it."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from brickwork.base import BrickworkError, Conflict, labels, warn
from brickwork.learning.changes import Outcome
from brickwork.storage.formats.settings import Calibration
from brickwork.storage.reading.folder import Folder
from brickwork.storage.recording import Recording

_FEWEST = 5
_PRECISE = 0.04  # Two standard errors of the share kept.


@dataclass(frozen=True)
class Line:
    """Where `calibrate` put the line between one part's good and flawed pictures."""

    label: str
    count: int
    line: float  # As a multiple of the brick's own.


@dataclass(frozen=True, kw_only=True)
class Calibrated(Outcome):
    """The outcome of `calibrate`."""

    keep: float
    tolerance: float
    count: int  # Of the fresh images of known labels.
    near_copy_count: int  # Those that were left out, as copies of what the model learned from.
    kept_rate: float
    no_brick_count: int  # For parts, the flawed pictures.
    no_brick_unknown_rate: float | None
    lines: list[Line] = field(default_factory=list)
    min_score: float | None = None  # From which a found object now counts.


def line_for(scores: Sequence[float], keep: float, what: str) -> float:
    """The score that a further image stays under with probability `keep`: the k-th of n keeps k/(n+1)."""
    count = len(scores)
    enough = math.ceil(round(max(4 * keep * (1 - keep) / _PRECISE**2, 2 / (1 - keep)), 6))
    if count < _FEWEST:
        raise BrickworkError(
            "too_few_images",
            f"With {labels.counted(count, 'fresh image')} of {what}, there are too few to draw a line. "
            f"Give at least {_FEWEST}, and better {enough:,}.",
            count=count,
        )
    if count < enough:
        error = 2 * max(math.sqrt(keep * (1 - keep) / count), 1 / (count + 1))
        warn(
            "calibration_rough",
            f"{count:,} images of {what} are too few to know that {keep:.1%} are kept: it may be off by "
            f"{error:.0%}. Give about {enough:,}.",
            count=count,
            enough=enough,
        )
    # The margin is for rounding, which could otherwise flag the very image that set the line.
    return max(float(np.quantile(scores, keep, method="weibull")) * 1.001, 1e-9)


def store(folder: Folder, measured_version: str, calibration: Calibration, result: Calibrated) -> Calibrated:
    """Stores a calibration, unless the model is no longer the one that was measured."""
    with Recording(folder, "calibrate") as recording, recording.changing() as transaction:
        if folder.summaries().version != measured_version:
            message = f"{folder.path} changed while it was being calibrated. Run the command again."
            raise Conflict("changed_meanwhile", message)
        earlier = transaction.settings.calibration
        made = max(time.time_ns() // 1000, earlier.time + 1 if earlier else 0)  # Later, whatever the clocks say.
        if calibration != earlier:
            transaction.put_settings(replace(transaction.settings, calibration=replace(calibration, time=made)))
    return replace(result, step=recording.step, version=recording.version)
