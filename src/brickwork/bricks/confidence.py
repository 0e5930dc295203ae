"""What distances say about a prediction, for every kind of brick. docs/method.md gives the reasoning."""

import numpy as np

from brickwork.base.tracing import softmax, traced_as

NEAREST = 1e-30  # Distances stay above zero, so that they have ratios and logarithms.
_USUAL_LEAD = 0.8


def probabilities(distances: np.ndarray, sharpness: float) -> np.ndarray:
    return softmax(-sharpness * np.log(np.maximum(distances, NEAREST)))


def contest(distances: np.ndarray) -> np.ndarray | float:
    """What multiplies the winner's remoteness: less for a clear lead, and up to 1.25 for a tie."""
    if distances.shape[1] == 1:
        return 1.0
    nearest = np.maximum(_two_least(distances), NEAREST)
    return nearest[:, 0] / nearest[:, 1] / _USUAL_LEAD


@traced_as(lambda distances: np.sort(distances, axis=1)[:, :2])
def _two_least(distances: np.ndarray) -> np.ndarray:
    return np.partition(distances, 1, axis=1)[:, :2]
