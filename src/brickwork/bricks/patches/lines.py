"""The line between good and flawed, from the raw scores of good pictures that were held out."""

import math

import numpy as np
import scipy

USUAL = 45.0  # For a part of one picture.
GROSS = 35.0  # Most real flaws score above this, and few good pictures do.
_LOWEST, _HIGHEST = 18.0, 30.0  # Other light, or a turn, can score up to the first.
_DEVIATIONS = 1.5
_USUAL_DEVIATION = 0.2  # Of the logarithms of good pictures' scores.


def line(scores: np.ndarray) -> float:
    """A part whose pictures are of more than one sort gets more room, but no one picture can raise it far."""
    if not len(scores):
        return USUAL
    typical = float(np.median(scores))
    by_spread = _by_spread(np.minimum(scores, 1.5 * typical), _DEVIATIONS)
    return max(_LOWEST, by_spread, min(0.7 * float(scores.max()), _HIGHEST))


def first_release_line(scores: np.ndarray) -> float:
    """That of a brick which 0.1.0 stored."""
    return _by_spread(scores, 1.75) if len(scores) else USUAL


def share_over(scores: np.ndarray, line: float, count: int) -> float:
    """Of further good pictures, if `count` held-out ones were spread as these: Student's tail, of their logarithms."""
    logs = np.log(np.maximum(scores, USUAL / 100))
    spread = max(float(logs.std(ddof=1)), 1e-3) * math.sqrt(1 + 1 / count)
    return float(scipy.special.stdtr(count - 1, (logs.mean() - math.log(line)) / spread))


def is_far_over(score: float, usual_line: float) -> bool:
    return score > max(1.3 * usual_line, GROSS)


def _by_spread(scores: np.ndarray, deviations: float) -> float:
    """While the scores are few, their spread leans on the usual."""
    logs = np.log(np.maximum(scores, USUAL / 100))  # Copies of one picture would draw a line at nothing.
    variance = (((logs - logs.mean()) ** 2).sum() + 2 * _USUAL_DEVIATION**2) / (len(logs) + 1)
    return math.exp(logs.mean() + deviations * math.sqrt(variance))
