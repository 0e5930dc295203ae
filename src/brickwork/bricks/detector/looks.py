"""A box's look is the mean of its patches. It costs nothing once they are encoded, and often settles the label."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from brickwork.base.tracing import softmax, squared_length
from brickwork.encoders.networks.pooling import unit

SPREAD, LEAST_SPREAD = 0.25, 0.4  # Of the weights: as a share of the box, and in patches.
_USUAL_BOX = 3.5
_RIDGE = 0.5  # Of the covariance's mean eigenvalue.
_FOLDS = 3
_SHARPNESSES = np.geomspace(1, 64, 13)
_USUAL_SHARE = 0.95  # Of held-out looks lie within the reach.
_LIKENESS_POWER = 0.3
_LIKE_BACKGROUND = 0.7  # A look must be so much nearer the background than any label.


def of(grid: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """`boxes` are in patches. The middle of each counts most."""
    rows, columns, values = grid.shape
    down, across = _weights(rows, boxes[:, 1], boxes[:, 3]), _weights(columns, boxes[:, 0], boxes[:, 2])
    weights = (down[:, :, None] * across[:, None]).reshape(len(boxes), rows * columns)
    return unit(weights @ grid.reshape(-1, values))


def likeness(looks: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """What a find's heat counts. A network may fire on clutter that it never saw, and a plane is harder to fool.

    Each probe is 0 at the ground and 1 at its label's mean look, with its offset last. It can be traced.
    """
    towards = (looks * probes[:, :-1]).sum(1) + probes[:, -1]
    return np.minimum(np.maximum(towards, 0.05), 1) ** _LIKENESS_POWER


def unlike_each_other(grid: np.ndarray, most: int) -> np.ndarray:
    """Of the looks all over a grid, each next one is that which is least like those before it."""
    down, across = np.mgrid[: grid.shape[0], : grid.shape[1]].reshape(2, -1, 1) + 0.5
    every = of(grid, np.hstack([across, down] * 2) + np.array([-1, -1, 1, 1]) * _USUAL_BOX / 2)
    likeness, chosen = every @ unit(every.mean(0, keepdims=True))[0], []
    for _ in range(min(most, len(every))):
        chosen.append(every[likeness.argmin()])
        likeness = np.maximum(likeness, every @ chosen[-1])
    return np.array(chosen)


class Taught(NamedTuple):
    """The looks of one label."""

    looks: np.ndarray
    pictures: np.ndarray


class _Discriminant:
    def __init__(self, by_label: Sequence[np.ndarray]) -> None:
        means = np.array([its.mean(0) for its in by_label])
        centred = np.concatenate([(its - its.mean(0)) / len(its) ** 0.5 for its in by_label])
        covariance = (centred.T @ centred).astype(np.float64) / len(by_label)
        covariance += (_RIDGE * np.trace(covariance) / len(covariance) + 1e-7) * np.eye(len(covariance))
        self._whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T.astype(np.float32)
        self._means = means @ self._whitening

    def __call__(self, looks: np.ndarray) -> np.ndarray:
        """The squared distance from each label. It can be traced."""
        whitened = looks @ self._whitening
        apart = squared_length(whitened)[:, None] - 2 * (whitened @ self._means.T) + squared_length(self._means)
        return np.maximum(apart, 1e-6)


class Namer:
    """How sure a look makes it, and how far a known one may lie, it learns from pictures that it holds out."""

    def __init__(self, taught: Sequence[Taught], background: np.ndarray) -> None:
        """Only the values that every label has kept are compared."""
        self._values = min(int(np.flatnonzero(one.looks.any(0)).max(initial=0)) for one in taught) + 1
        taught = [Taught(unit(one.looks[:, : self._values]), one.pictures) for one in taught]
        self._distances = _Discriminant([one.looks for one in taught])
        self._background = unit(background[:, : self._values])
        self._known = np.concatenate([one.looks[: None if len(background) else 0] for one in taught])
        self._sharpness, self._reach = _measured(taught)

    def __call__(self, looks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probability of each label, and each look's remoteness. It can be traced."""
        distances = self._distances(unit(looks[:, : self._values]))
        return softmax(-self._sharpness * np.log(distances)), distances.min(1) / self._reach

    @property
    def is_measured(self) -> bool:
        return self._reach > 1e-6

    def are_background(self, looks: np.ndarray) -> np.ndarray:
        """It can be traced."""
        looks = unit(looks[:, : self._values])
        if not len(self._background):
            return looks[:, 0] > 2
        return 1 - (looks @ self._background.T).max(1) < _LIKE_BACKGROUND * (1 - (looks @ self._known.T).max(1))


def _measured(taught: Sequence[Taught]) -> tuple[float, float]:
    """With no picture to hold out, every look is in doubt."""
    folds = [np.unique(one.pictures, return_inverse=True)[1] % _FOLDS for one in taught]
    distances, labels = [], []
    for fold in range(_FOLDS):
        is_tested = [(its == fold) & its.any() for its in folds]
        if any(map(np.any, is_tested)):
            discriminant = _Discriminant([one.looks[~tested] for one, tested in zip(taught, is_tested, strict=True)])
            for label, (one, tested) in enumerate(zip(taught, is_tested, strict=True)):
                distances.append(discriminant(one.looks[tested]))
                labels += [label] * tested.sum()
    if not labels:
        return float(_SHARPNESSES[6]), 1e-6
    every, own = np.concatenate(distances), (np.arange(len(labels)), labels)
    fits = [log_softmax(-sharpness * np.log(every), axis=1)[own].sum() - sharpness / 16 for sharpness in _SHARPNESSES]
    return float(_SHARPNESSES[np.argmax(fits)]), float(np.quantile(every[own], _USUAL_SHARE))


def _weights(length: int, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    middles = ((starts + ends) / 2).clip(0, length)[:, None]
    spreads = np.maximum(SPREAD * (ends - starts), LEAST_SPREAD)[:, None]
    return np.exp(-0.5 * np.minimum(((np.arange(length) + 0.5 - middles) / spreads) ** 2, 50)).astype(np.float32)
