"""Which part a picture shows."""

from collections.abc import Iterable

import numpy as np

from brickwork.base.tracing import squared_length
from brickwork.bricks.brick import HIGH, Brick
from brickwork.bricks.kind import Scorer

_SAMPLE = 97  # Patches of a picture. A prime falls in step with no row.
_LEAST_REACH = 0.6  # Even a badly flawed picture of the part lies within this.
_LONE_REACH = 0.75  # One picture gives few cells, and other good ones lie up to 0.6 from them.


class PartDistances(Scorer):
    """The mean squared distance of a patch to the nearest cell's mean, plus that between the two overall means.

    The second term notices a picture that shows only some of the part, such as its bare ground.
    """

    def __init__(self, parts: Iterable[tuple[np.ndarray, np.ndarray]]) -> None:
        """Each part is the means of its cells, and their counts."""
        self._means, centres = [], []
        for means, counts in parts:
            self._means.append((means, 1 + squared_length(means)))
            centres.append(np.average(means, axis=0, weights=counts))
        self._centres = np.array(centres, np.float32)

    @staticmethod
    def of(bricks: Iterable[Brick]) -> "PartDistances":
        return PartDistances((brick.tensors["means"], brick.tensors["counts"]) for brick in bricks)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        count = vectors.shape[1] * vectors.shape[2]
        patches = vectors.reshape(-1, count, vectors.shape[3])
        sample, middle = np.take(patches, np.arange(_SAMPLE) * count // _SAMPLE, axis=1), patches.mean(1)
        nearest = [(lengths - 2 * (sample @ means.T)).min(2).mean(1)[:, None] for means, lengths in self._means]
        apart = squared_length(middle)[:, None] + squared_length(self._centres) - 2 * (middle @ self._centres.T)
        return np.maximum(np.concatenate(nearest, axis=1) + apart, 0)

    def remoteness(self, own: np.ndarray, vectors: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """No part affects another's, and so there is no contest."""
        return own


def reach(brick: Brick) -> float:
    held_out = brick.tensors["held_out"]
    return max(_LEAST_REACH, 1.5 * float(held_out[HIGH])) if len(held_out) else _LONE_REACH


def remoteness(part: Brick, grid: np.ndarray) -> float:
    """Above 1 if the picture does not show the part."""
    return float(PartDistances.of([part])(grid[None])[0, 0]) / reach(part)
