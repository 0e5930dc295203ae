"""How odd each patch of a picture is, the picture's score, and the line between good and flawed."""

import math
from collections.abc import Sequence

import numpy as np

from brickwork.base.labels import counted
from brickwork.base.notices import Notice
from brickwork.base.workers import small_products
from brickwork.bricks.brick import Brick
from brickwork.bricks.closed_form import packing
from brickwork.bricks.closed_form.cells import Cell
from brickwork.bricks.closed_form.quadratics import Block, Quadratics
from brickwork.bricks.closed_form.whitening import Whitening
from brickwork.bricks.confidence import NEAREST

CELL_PATCHES = 60
_RIDGE = 4.0
_WORST_PATCHES = 8  # A number and not a share, so that a small flaw counts the same on a long picture.
_BLUR = np.exp(-0.5 * (np.arange(-2, 3) / 0.8) ** 2)
_DEVIATIONS = 1.75
_USUAL_DEVIATION = 0.2  # Of the logarithms of good pictures' scores.
_USUAL_LINE = 45.0  # For a part of one picture.
_ENOUGH_PICTURES = 4


class PatchDistances:
    """The distance to the nearest cell, with a pooled covariance from these cells alone, so no part moves another's."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        centre = np.zeros_like(cells[0].mean)
        with small_products():
            self._whitening = Whitening([Block.of(cells)], centre, centre + math.sqrt(_RIDGE / len(centre)))
            self._cells = Quadratics(self._whitening.take_blocks(CELL_PATCHES), [len(cells)])

    def __call__(self, grids: np.ndarray) -> np.ndarray:
        rows, columns, size = grids.shape[1:]
        patches = grids.reshape(-1, size)
        parts = np.array_split(patches, 1 + len(patches) // 2048) if isinstance(patches, np.ndarray) else [patches]
        return np.concatenate([self._cells(self._whitening(part)) for part in parts], axis=0).reshape(-1, rows, columns)


class PatchFlaws:
    def __init__(self, brick: Brick) -> None:
        self._distances, self.line = PatchDistances(packing.unpack(brick)), line(brick.tensors["scores"])
        self.grid = tuple(brick.tensors["grid"].tolist())

    def __call__(self, grids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        distances = self._distances(grids)
        worst, usual = _worst_and_usual(distances)
        distances = distances * (1 - usual / np.maximum(worst, NEAREST))[:, None, None]  # On the scale of the score.
        return worst - usual, distances, _blurred(_blurred(distances, 1), 2)


def score(distances: np.ndarray) -> np.ndarray:
    """How far the worst patches stand out. Other light raises every patch a little, and is no flaw."""
    worst, usual = _worst_and_usual(distances)
    return worst - usual


def _worst_and_usual(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = distances.shape[1] * distances.shape[2]
    ordered = np.sort(distances.reshape(-1, count), axis=1)
    return ordered[:, -_WORST_PATCHES:].mean(1), ordered[:, count // 2]


def line(scores: np.ndarray) -> float:
    """From the scores of good pictures that were held out. While they are few, their spread leans on the usual."""
    if not len(scores):
        return _USUAL_LINE
    logs = np.log(np.maximum(scores, _USUAL_LINE / 100))  # Copies of one picture would draw a line at nothing.
    variance = (((logs - logs.mean()) ** 2).sum() + 2 * _USUAL_DEVIATION**2) / (len(logs) + 1)
    return math.exp(logs.mean() + _DEVIATIONS * math.sqrt(variance))


def caution(brick: Brick) -> Notice | None:
    if brick.examples >= _ENOUGH_PICTURES:
        return None
    return Notice.of(
        "too_few_good_pictures",
        f"With {counted(brick.examples, 'good picture')}, {brick.label!r} has too few to draw the line between good "
        f"and flawed, so its verdicts are rough. Teach it at least {_ENOUGH_PICTURES}, and better 8.",
        label=brick.label,
        count=brick.examples,
    )


def _blurred(maps: np.ndarray, axis: int) -> np.ndarray:
    at, weights = np.arange(maps.shape[axis]), (_BLUR / _BLUR.sum()).tolist()
    parts = [np.take(maps, (at + step).clip(0, at[-1]), axis=axis) * w for step, w in enumerate(weights, -2)]
    return sum(parts[1:], parts[0])
