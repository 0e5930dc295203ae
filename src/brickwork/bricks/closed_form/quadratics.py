"""Distances to many cells at once, as a few large matrix products.

For a cell with mean m and factor F, the distance of z is (z−m)ᵀ (I + FᵀF)⁻¹ (z−m). By Woodbury's
identity that is |z−m|² − |G(z−m)|², where G = L⁻¹F and LLᵀ = I + FFᵀ.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from brickwork.base.tracing import squared_length
from brickwork.bricks.closed_form.cells import Cell
from brickwork.bricks.confidence import NEAREST
from brickwork.bricks.kind import Scorer

STRICT_RIDGE = 0.1
_BLOCK_CELLS = 32


@dataclass(frozen=True)
class Block:
    """Several cells side by side, their factors padded with zeros to one rank."""

    counts: np.ndarray  # cells
    means: np.ndarray  # cells × d
    factors: np.ndarray  # cells × rank × d
    leftovers: np.ndarray  # cells × d

    @staticmethod
    def of(cells: Sequence[Cell]) -> "Block":
        means = np.array([cell.mean for cell in cells])
        factors = np.zeros((len(cells), max(len(cell.factor) for cell in cells), means.shape[1]), means.dtype)
        for padded, cell in zip(factors, cells, strict=True):
            padded[: len(cell.factor)] = cell.factor
        counts = np.array([cell.count for cell in cells], means.dtype)
        return Block(counts, means, factors, np.array([cell.leftover for cell in cells]))


def blocks(labels: Iterable[Sequence[Cell]]) -> Iterator[Block]:
    """Groups labels' cells, in order. Labels of like size should come together, to keep the padding small."""
    cells: list[Cell] = []
    for label_cells in labels:
        cells += label_cells
        if len(cells) >= _BLOCK_CELLS:
            yield Block.of(cells)
            cells = []
    if cells:
        yield Block.of(cells)


class Quadratics(Scorer):
    """Maps vectors to their distance from each label. A cell's distance is divided by `1 + 1/n`.

    A label's is that of its nearest cell or, with a `power` p, the mean of order −p over its cells.
    """

    def __init__(self, parts: Iterable[Block], cells_of_label: Sequence[int], power: float | None = None) -> None:
        self._corrections, slopes, constants, counts = [], [], [], []
        for block in parts:
            rows = block.factors
            rows[:] = inverse_roots(rows @ rows.mT) @ rows  # G takes F's place, since both may take gigabytes.
            self._corrections.append(rows)
            slopes.append(block.means - ((rows @ block.means[:, :, None]).mT @ rows)[:, 0])
            constants.append((slopes[-1] * block.means).sum(1))
            counts.append(block.counts)
        # Multiplied out, a cell's distance is |z|² − |Gz|² + slope·z + constant.
        self._slopes, self._constants = -2 * np.concatenate(slopes), np.concatenate(constants)
        self.pooling = CellPooling(np.concatenate(counts), cells_of_label, power)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        to_cells = vectors @ self._slopes.T
        to_cells += self._constants
        to_cells += squared_length(vectors)[:, None]
        to_cells -= np.concatenate([_squared_projections(vectors, rows) for rows in self._corrections], axis=1)
        return self.pooling(to_cells)


class CellPooling:
    """From vectors × cells, to vectors × labels."""

    def __init__(self, counts: np.ndarray, cells_of_label: Sequence[int], power: float | None) -> None:
        self._shares, self._power = 1 / (1 + 1 / counts), power
        # Labels with equally many cells are pooled together.
        sizes = np.array(cells_of_label)
        firsts = sizes.cumsum() - sizes
        self._groups = [firsts[sizes == size, None] + np.arange(size) for size in np.unique(sizes)]
        self._columns = sizes.argsort(kind="stable").argsort()

    def __call__(self, to_cells: np.ndarray) -> np.ndarray:
        to_cells = np.maximum(to_cells, NEAREST)
        to_cells *= self._shares
        if len(self._columns) == len(self._shares):  # Each label has one cell.
            return to_cells
        to_labels = [self._pool(np.take(to_cells, group, axis=1)) for group in self._groups]
        return np.take(np.concatenate(to_labels, axis=1), self._columns, axis=1)

    def _pool(self, to_cells: np.ndarray) -> np.ndarray:
        """From vectors × labels × cells, to vectors × labels."""
        nearest = to_cells.min(2)
        if self._power is None or to_cells.shape[2] == 1:
            return nearest
        closeness = np.maximum(nearest[:, :, None] / to_cells, 0.01) ** self._power
        return nearest * closeness.mean(2) ** (-1 / self._power)


def _squared_projections(vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """|Gz|², as vectors × cells."""
    return squared_length((vectors @ rows.reshape(-1, rows.shape[2]).T).reshape(-1, *rows.shape[:2]))


def strict(block: Block) -> Block:
    """The block under the strict rule, (x−μ)ᵀ (I + S/λ)⁻¹ (x−μ), which looks at no other label."""
    return replace(block, factors=block.factors * _strict_scales(block))


def strict_distance(cells: Sequence[Cell], vectors: np.ndarray) -> np.ndarray:
    """The strict distance to one label, for a few vectors: L⁻¹ is applied to their projections, not to the factors."""
    block = Block.of(cells)
    factors, scales, vectors = block.factors, _strict_scales(block), vectors.astype(block.means.dtype, copy=False)
    along = (factors.reshape(-1, vectors.shape[1]) @ vectors.T).reshape(*factors.shape[:2], -1)
    along -= factors @ block.means[:, :, None]
    along = (inverse_roots(factors @ factors.mT * scales * scales) * scales) @ along
    centre = block.means.mean(0)  # Measuring from here spares the next line most of its rounding.
    means, offsets = block.means - centre, vectors - centre
    plain = squared_length(means)[:, None] - 2 * means @ offsets.T + squared_length(offsets)
    return (np.maximum(plain - squared_length(along.mT), 0) / (1 + 1 / block.counts[:, None])).min(0)


def _strict_scales(block: Block) -> np.ndarray:
    """1/√(n·λ) for each cell."""
    scatter = squared_length(block.factors).sum(1) + block.leftovers.sum(1)
    length = squared_length(block.means) + scatter / block.counts  # 1, for an image encoder.
    ridge = np.maximum(STRICT_RIDGE * length / block.means.shape[1], np.finfo(scatter.dtype).tiny)
    return (block.counts * ridge)[:, None, None] ** -0.5


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    """L⁻¹, where LLᵀ = `matrix`. It reads the lower triangle alone."""
    factorise, invert = scipy.linalg.get_lapack_funcs(("potrf", "trtri"), (matrix,))
    lower, failed = factorise(matrix, lower=True)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return invert(lower, lower=True, overwrite_c=True)[0]


def inverse_roots(grams: np.ndarray) -> np.ndarray:
    """L⁻¹ for each gram, where LLᵀ = I + gram."""
    return np.array([inverse_root(matrix) for matrix in grams + np.eye(grams.shape[1], dtype=grams.dtype)])
