"""What distances say about a prediction, for every kind of brick. docs/method.md gives the reasoning."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from brickwork.base.tracing import softmax, traced_as

NEAREST = 1e-30  # Distances stay above zero, so that they have ratios and logarithms.
_USUAL_LEAD = 0.8
_RIVALS = 16  # Further ones have next to no probability.
_TRUST_IN_USUAL = 5.0  # Held-out examples must gain this log-likelihood to move the sharpness by a factor of e.
_MOST_DOUBT, _RISK = 0.1, 0.012  # A sure answer's doubt, times the model's error, stays under the second.
_CONFUSED_SHARE = 0.3


@dataclass(frozen=True)
class HeldOut:
    """Some of the taught examples, each as a model without it would see it."""

    vectors: np.ndarray
    truths: np.ndarray  # The position of each one's own brick.
    distances: np.ndarray  # Examples × bricks.

    def sharpness(self, usual: float) -> float:
        """Never above the `usual`, since photos that were taught together are more alike than later ones will be."""
        logs = np.log(np.maximum(self.distances, NEAREST))
        behind = logs - np.take_along_axis(logs, self.truths[:, None], axis=1)
        behind = np.partition(behind, _RIVALS, axis=1)[:, :_RIVALS] if behind.shape[1] > _RIVALS else behind

        def cost(share: float) -> float:
            surprise = np.logaddexp.reduce(-share * usual * behind, axis=1).sum()
            return float(surprise + _TRUST_IN_USUAL * np.log(share) ** 2)

        return usual * min(np.geomspace(1, 0.1, 25).tolist(), key=cost)

    @property
    def error(self) -> float:
        """By Laplace's rule, so that a few examples that are all right prove little."""
        return (int((self.distances.argmin(1) != self.truths).sum()) + 1) / (len(self.truths) + 2)


def sure_from(error: float) -> float:
    """The probability from which an answer is sure. The more a model errs, the more of its sure answers would."""
    return 1 - min(_MOST_DOUBT, _RISK / error) if error else 1 - _MOST_DOUBT


def confused(truths: list[str], answers: list[str]) -> list[tuple[str, str]]:
    """The pairs of labels that are often taken for each other, the worst first."""
    tested = Counter(truths)
    slips = Counter((min(pair), max(pair)) for pair in zip(truths, answers, strict=True) if pair[0] != pair[1])
    shares = {
        pair: count / min(tested[label] for label in pair if tested[label])
        for pair, count in sorted(slips.items())
        if count > 1
    }
    return sorted((pair for pair in shares if shares[pair] >= _CONFUSED_SHARE), key=lambda pair: -shares[pair])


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
