"""`calibrate`: drawing the line that keeps a chosen share of fresh images, and storing it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from brickwork.answering import staleness
from brickwork.answering.predictor import Predictor
from brickwork.base import labels
from brickwork.base.errors import BrickworkError, Conflict, Skipped, log
from brickwork.base.notices import Notices
from brickwork.base.progress import Progress
from brickwork.bricks.assembly import Prediction
from brickwork.learning.study import ThisMachine
from brickwork.sources import Example
from brickwork.storage.folder import Folder
from brickwork.storage.settings import Calibration
from brickwork.storage.transaction import Recording

_FEWEST = 5
_PRECISE = 0.04  # Two standard errors of the share kept.


@dataclass(frozen=True)
class Line:
    label: str
    count: int
    line: float  # As a multiple of the brick's own.


@dataclass(frozen=True)
class Calibrated:
    keep: float
    tolerance: float
    count: int  # Of the fresh images of known labels.
    kept_rate: float
    no_brick_count: int  # For parts, the flawed pictures.
    no_brick_unknown_rate: float | None
    lines: list[Line] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    step: int | None = None
    version: str | None = None
    warnings: list[str] = field(default_factory=list)


def calibrate(
    folder: Folder,
    predictor: Predictor,
    examples: Sequence[Example],
    keep: float,
    strict: bool,
    progress: Progress | None,
) -> Calibrated:
    notices, known = Notices(strict), set(predictor.labels)
    examples = fresh(predictor, examples)
    if not any(example.label in known for example in examples):
        raise BrickworkError(
            "The source has no fresh image of a label that the model knows. "
            f"Give images of {labels.listing(predictor.labels, 3)} that it has not learned from."
        )
    ours, others = list[float](), list[float]()
    for example, answer in zip(examples, predictor.predict_each(examples, top=1, progress=progress), strict=True):
        if isinstance(answer, Prediction):
            (ours if example.label in known else others).append(answer.remoteness)
        else:
            notices.skip(answer)
    notices.finish(anything_read=bool(ours or others))
    tolerance = line_for(ours, keep, "known labels")
    if len(seen := known & {example.label for example in examples}) < len(known) / 2:
        log.warning(f"These images show only {len(seen):,} of the {len(known):,} labels. Others may fare differently.")
    step, version = store(folder, predictor, staleness.stamped(predictor.assembly.bricks, keep, tolerance, {}))
    kept, caught = (float(np.mean(np.array(each) > tolerance)) if each else None for each in (ours, others))
    return Calibrated(
        keep, tolerance, len(ours), 1 - (kept or 0), len(others), caught, [], notices.skipped, step, version
    )


def fresh(predictor: Predictor, examples: Sequence[Example]) -> list[Example]:
    """Each image once, and none that the model learned from, since those lie far too near."""
    learned = {digest for brick in predictor.assembly.bricks for digest in brick.hashes.tolist()}
    digests = list(ThisMachine().digests(examples))
    if count := sum(digest in learned for digest in digests):
        log.warning(f"The model learned from {count:,} of these images, so they are left out.")
    return list({digest: e for digest, e in zip(digests, examples, strict=True) if digest not in learned}.values())


def line_for(scores: Sequence[float], keep: float, what: str) -> float:
    """The score that a further image stays under with probability `keep`: the k-th of n keeps k/(n+1)."""
    if (count := len(scores)) < _FEWEST:
        raise BrickworkError(
            f"With {labels.counted(count, 'fresh image')} of {what}, there are too few to draw a line. "
            f"Give at least {_FEWEST}, and better {_enough(keep):,}."
        )
    if count < _enough(keep):
        log.warning(
            f"{count:,} images of {what} are too few to know that {keep:.1%} are kept: it may be off by "
            f"{2 * max(math.sqrt(keep * (1 - keep) / count), 1 / (count + 1)):.0%}. Give about {_enough(keep):,}."
        )
    # The margin is for rounding, which could otherwise flag the very image that set the line.
    return max(float(np.quantile(scores, keep, method="weibull")) * 1.001, 1e-9)


def store(folder: Folder, predictor: Predictor, calibration: Calibration) -> tuple[int | None, str | None]:
    """The step, and the model's new version."""
    with Recording(folder, "calibrate") as recording, recording.changing() as transaction:
        if folder.summaries().version != predictor.version:
            raise Conflict(f"{folder.path} changed while it was being calibrated. Run the command again.")
        transaction.put_settings(replace(transaction.settings, calibration=calibration))
    return recording.step, recording.version


def _enough(keep: float) -> int:
    return math.ceil(round(max(4 * keep * (1 - keep) / _PRECISE**2, 2 / (1 - keep)), 6))
