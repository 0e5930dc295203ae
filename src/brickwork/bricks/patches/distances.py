"""How odd each patch of a picture is to a part, and the picture's raw score."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from brickwork.base.tracing import squared_length
from brickwork.base.workers import small_products
from brickwork.bricks.closed_form.cells import Cell, regroup
from brickwork.bricks.closed_form.quadratics import Block, Quadratics
from brickwork.bricks.closed_form.whitening import whiten

CELL_PATCHES = 60
_RIDGE = 4.0
WORST_PATCHES = 8  # A number and not a share, so that a small flaw counts the same on a long picture.
_PATCHES_AT_ONCE = 2048
_ACCEPTED_CELL_PATCHES = 40
_BATCH_PATCHES, _BATCH_GAIN = 50, 8.0  # A picture is of another batch if that explains so many patches by so much.
_GROSS_FACTOR = 3.0  # On the distance to a patch of a picture that was far over the line.


class PatchDistances:
    """The distance to the nearest cell, with a pooled covariance from these cells alone, so no part moves another's."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        centre = np.zeros_like(cells[0].mean)
        with small_products():
            self.whitened, blocks = whiten(
                [Block.of(cells)], centre, centre + math.sqrt(_RIDGE / len(centre)), CELL_PATCHES
            )
            self.means = self.whitened(np.array([cell.mean for cell in cells]))
            self._cells = [Quadratics(blocks, [len(cells)])]
        self._batches: list[Quadratics] = []
        self._accepted: list[tuple[np.ndarray, float]] = []

    def accept(self, patches: np.ndarray, breadth: float) -> None:
        """Adds the odd patches of one good picture, and changes nothing else. With a `breadth`, their like too.

        A breadth above 1 stands for another batch. It would hide flaws, and so serves only that batch's pictures.
        """
        whitened = self.whitened(patches)
        self._accepted.append((whitened, 1.0 if breadth else _GROSS_FACTOR))
        if breadth:
            with small_products():
                cells = regroup(whitened, [], max(1, len(whitened) // _ACCEPTED_CELL_PATCHES), seek_rare=True)
                block = Block.of(cells)
                block.factors[:] *= np.sqrt(breadth / block.counts)[:, None, None]
                (self._batches if breadth > 1 else self._cells).append(Quadratics([block], [len(cells)]))

    def __call__(self, grids: np.ndarray) -> np.ndarray:
        rows, columns, size = grids.shape[1:]
        patches = grids.reshape(-1, size)
        is_array = isinstance(patches, np.ndarray)
        parts = np.array_split(patches, 1 + len(patches) // _PATCHES_AT_ONCE) if is_array else [patches]
        whitened = [self.whitened(part) for part in parts]

        def by_picture(distance: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
            return np.concatenate([distance(part) for part in whitened], axis=0).reshape(-1, rows * columns)

        to_cells = functools.reduce(np.minimum, map(by_picture, self._cells))
        nearest = to_cells
        for accepted, factor in self._accepted:
            nearest = np.minimum(nearest, factor * by_picture(functools.partial(to_nearest, others=accepted)))
        for to_batch in map(by_picture, self._batches):
            explained = (to_cells - to_batch > _BATCH_GAIN).astype(np.float32).sum(1)
            is_of_batch = (explained > _BATCH_PATCHES).astype(np.float32)[:, None]
            nearest = nearest + is_of_batch * np.minimum(to_batch - nearest, 0)
        return nearest.reshape(-1, rows, columns)


def to_nearest(vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The squared distance from each vector, along the last axis, to the nearest of `others`. It can be traced."""
    return np.maximum((squared_length(others) - 2 * (vectors @ others.T)).min(-1) + squared_length(vectors), 0)


def score(distances: np.ndarray) -> np.ndarray:
    """How far the worst patches stand out. Other light raises every patch a little, and is no flaw."""
    worst, usual = worst_and_usual(distances)
    return worst - usual


def worst_and_usual(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = math.prod(distances.shape[1:])
    ordered = np.sort(distances.reshape(-1, count), axis=1)
    return ordered[:, -WORST_PATCHES:].mean(1), ordered[:, count // 2]
