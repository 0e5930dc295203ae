"""Noticing a new label that resembles the known ones, by what the mortar knows. docs/method.md has the reasoning."""

from collections.abc import Sequence
from statistics import median

import numpy as np

from brickwork.base.tracing import rows_of, squared_length
from brickwork.base.workers import chunks
from brickwork.bricks.brick import MEDIAN, Brick
from brickwork.bricks.closed_form import packing, ranges
from brickwork.bricks.closed_form.whitening import Whitening
from brickwork.bricks.confidence import contest
from brickwork.encoders.networks.versions import VERSIONS
from brickwork.encoders.table import scale_of

_TINY = 1e-6
_LABELS_AT_ONCE = 128
_USUAL_OVERLAP, _MOST_SLACK = 0.4, 1.3
_FEW_LABELS, _USUAL_EXAMPLES = 9, 5  # The usual angle was measured on such models.


def applies_to(bricks: Sequence[Brick]) -> bool:
    """Two labels make no angle, and on glyphs a label's own distance does better."""
    encoder = bricks[0].header.recipe.encoder
    return len(bricks) > 2 and encoder.takes_images and scale_of(encoder).unrelated is not None


def usual_distance(bricks: Sequence[Brick], whitening: Whitening) -> float:
    """About the 95th percentile of known images' distances under the mortar."""
    reach, scale = median(map(ranges.reach, bricks)), scale_of(bricks[0].header.recipe.encoder)
    return scale.distance * reach / float(whitening.unit[0]) ** 2 * (1 + whitening.freedom / 20) ** -0.45


class Novelty:
    """Joins the distance under the mortar with the angle to the winner's mean, in the span of the labels' means."""

    def __init__(self, bricks: Sequence[Brick], whitening: Whitening) -> None:
        count, reach = len(bricks), median(map(ranges.reach, bricks))
        scale = scale_of(bricks[0].header.recipe.encoder)
        means = np.array(list(map(packing.mean, bricks)), np.float32)
        self._centre, size = means.mean(0), means.shape[1]
        span = np.eye(size, dtype=np.float32) if count > size else np.linalg.qr(np.diff(whitening(means), axis=0).T)[0]
        self._axes = whitening.along(span)
        self._directions = _unit((means - self._centre) @ self._axes)
        # Each is about the 95th percentile for known images. A label with a close neighbour gets a narrower angle.
        self._angle_factors = np.full(count, scale.angle * reach**0.8 * count**0.4, np.float32)
        self._gaps = np.zeros(count, np.float32)  # Each is measured when its label first wins.
        self._usual_distance = usual_distance(bricks, whitening)
        self._weight = (count - 2) / (count + 6)  # Of the angle, which means more among more labels.
        version = VERSIONS.get(bricks[0].header.recipe.encoder.version)
        self._slack = 1.0
        if version and version.gives_slack:
            crowding = max(count / _FEW_LABELS, 1.0) ** scale.crowding
            self._slack = min(_overlap_slack(bricks, means) * crowding, _MOST_SLACK)
            self._angle_factors *= _error_of_means(bricks)

    def __call__(self, own: np.ndarray, vectors: np.ndarray, distances: np.ndarray) -> np.ndarray:
        winners = distances.argmin(1, keepdims=True)
        self._measure_gaps(np.unique(winners) if isinstance(winners, np.ndarray) else np.arange(len(self._gaps)))
        cosines = (_unit((vectors - self._centre) @ self._axes)[:, None] * rows_of(self._directions, winners)).sum(2)
        angle = ((1 - cosines) / rows_of(self._angle_factors * self._gaps**0.4, winners))[:, 0]
        distance = distances.min(1) / self._usual_distance * contest(distances)
        joined = distance ** (1 - self._weight) * np.maximum(angle, _TINY) ** (self._weight / 2)
        return np.maximum(joined / self._slack, own / 1.5)  # An unrelated image may point at a label by chance.

    def _measure_gaps(self, positions: np.ndarray) -> None:
        """1 − cos of the angle from each of these labels to its nearest neighbour."""
        for some in chunks(positions[self._gaps[positions] == 0].tolist(), _LABELS_AT_ONCE):
            nearest = np.partition(self._directions[some] @ self._directions.T, -2, axis=1)[:, -2]
            # The same photos under two labels must not leave them no room at all.
            self._gaps[some] = np.maximum(1 - nearest, 0.02)


def _overlap_slack(bricks: Sequence[Brick], means: np.ndarray) -> float:
    """Where labels vary much for how far apart they lie, even a known image seldom points straight at its own."""
    within = [float(brick.tensors["held_out"][MEDIAN]) for brick in bricks if brick.distinct > 1]
    between = float(means.var(0, ddof=1).sum())
    overlap = median(within) / max(between, _TINY) if within else 0.0
    return max((overlap / _USUAL_OVERLAP) ** 0.3, 1.0)


def _error_of_means(bricks: Sequence[Brick]) -> np.ndarray:
    """The mean of one or two examples points less surely at the rest of its label."""
    counts = np.array([brick.distinct for brick in bricks], np.float32)
    return np.maximum((1 + 1 / counts) / (1 + 1 / _USUAL_EXAMPLES), 1)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(squared_length(vectors) + _TINY)[:, None]
