"""Where `sort` puts an image, and how the frames of a clip or a burst come to one answer."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from brickwork.base.image_row import ImageRow
from brickwork.bricks.assembly import Assembly, Prediction
from brickwork.bricks.kinds import kind_of
from brickwork.sources import Example

Status = Literal["sure", "unsure", "unknown", "empty"]
_NEAR_THE_LINE = 0.8  # Of the tolerance.
_MANY_LABELS = 80


@dataclass(frozen=True)
class Sorted(ImageRow):
    """Where `sort` puts one image."""

    status: Status
    label: str | None  # None for an unknown or empty image.
    group: int | None = None  # Of an unknown image, from 1.
    probability: float | None = None
    remoteness: float | None = None
    copy: str | None = None  # Where its file lies in the folder that was sorted into.
    suggested: bool = False  # Whether it is among those most worth labelling.

    @property
    def sureness(self) -> tuple[int, float]:
        """A key that sorts the least sure first, and then the unknown ones, by group."""
        return ("unsure", "sure", "unknown", "empty").index(self.status), self.group or self.probability or 0


def by_detector(example: Example) -> Sorted:
    assert example.detection
    if example.detection.is_empty:
        return Sorted(example.name, "empty", None)
    return Sorted(example.name, "sure", example.detection.category)


def by_model(found: Prediction, vector: np.ndarray, assembly: Assembly, tolerance: float) -> Sorted:
    """Among few labels, a stranger wins easily. So it must also lie as near as the label's own photos do."""
    assert found.label is not None
    row = judged(found, assembly.sure_from, tolerance)
    if row.status != "sure":
        return row
    if tuple(sorted(each.label for each in found.top[:2])) in assembly.confused:
        return replace(row, status="unsure")
    brick = assembly.brick_of[found.label]
    limit = kind_of(brick).usual_distance(brick) * tolerance * (1 + len(assembly.labels) / _MANY_LABELS)
    return row if kind_of(brick).own_distance(brick, vector[None])[0] <= limit else replace(row, status="unsure")


def judged(found: Prediction, sure_from: float, tolerance: float) -> Sorted:
    assert found.probability is not None and found.remoteness is not None
    if found.remoteness > tolerance:
        return Sorted(found.source, "unknown", None, remoteness=found.remoteness)
    is_sure = found.probability >= sure_from and found.remoteness <= _NEAR_THE_LINE * tolerance
    return Sorted(found.source, "sure" if is_sure else "unsure", found.label, None, found.probability, found.remoteness)


def answer_together(rows: list[Sorted], vectors: list[np.ndarray | None]) -> None:
    """Changes both in place. There is a vector for each unknown row, and that of a blank picture is zero."""
    boxes_in = Counter((row.file, row.time) for row in rows)

    def has_a_say(at: int) -> bool:
        row, vector = rows[at], vectors[at]
        is_by_model = row.remoteness is not None or vector is not None
        return is_by_model and boxes_in[row.file, row.time] == 1 and (vector is None or bool(vector.any()))

    for burst, members in itertools.groupby(filter(has_a_say, range(len(rows))), lambda at: rows[at].burst):
        positions = list(members)
        verdict = _verdict([rows[at] for at in positions]) if burst and positions[1:] else None
        if verdict is None:
            continue
        status, label, probability = verdict
        shared = _mean([vector for at in positions if (vector := vectors[at]) is not None]) if label is None else None
        for at in positions:
            rows[at], vectors[at] = replace(rows[at], status=status, label=label, probability=probability), shared


def _verdict(frames: Sequence[Sorted]) -> tuple[Status, str | None, float | None] | None:
    """None if these are photos of several things, which were only taken in quick succession."""
    sure = {frame.label for frame in frames if frame.status == "sure"}
    known = [frame for frame in frames if frame.label is not None]
    if len(sure) > 1 and frames[0].time is None:
        return None
    if not sure and 2 * len(known) < len(frames):
        return "unknown", None, None
    weights: Counter[str | None] = Counter()
    for frame in known:
        weights[frame.label] += frame.probability or 0  # type: ignore[assignment]
    label = next(iter(sure)) if len(sure) == 1 else weights.most_common(1)[0][0]
    agreeing = sum(frame.label == label for frame in known)
    return "sure" if len(sure) == 1 and 2 * agreeing > len(frames) else "unsure", label, weights[label] / len(frames)


def _mean(vectors: Sequence[np.ndarray]) -> np.ndarray:
    """As long as each of them."""
    mean = np.mean(vectors, axis=0)
    return mean * np.linalg.norm(vectors[0]) / max(float(np.linalg.norm(mean)), 1e-12)
