"""Whitening by the pooled covariance of some cells, after which each cell is only a correction of low rank."""

from collections.abc import Iterable

import numpy as np
import scipy

from brickwork.bricks.closed_form.quadratics import Block, inverse_root


class Whitening:
    """z = L⁻¹(x − centre)/unit, where LLᵀ = P/unit² + I. So the ridge R is unit² on each axis."""

    def __init__(self, matrix: np.ndarray, freedom: float, centre: np.ndarray, unit: np.ndarray) -> None:
        """`matrix` is L⁻¹. The type of `centre` is that of all arithmetic."""
        self.matrix, self.freedom, self.centre, self.unit = matrix, freedom, centre, unit

    @staticmethod
    def of(scatter: np.ndarray, freedom: float, centre: np.ndarray, unit: np.ndarray) -> "Whitening":
        """`scatter` is in units. Its lower triangle is read, and it is overwritten."""
        scatter /= max(freedom, 1)
        scatter[np.diag_indices_from(scatter)] += 1
        return Whitening(inverse_root(scatter), freedom, centre, unit)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self.centre) / self.unit @ self.matrix.T

    def along(self, axes: np.ndarray) -> np.ndarray:
        """The matrix that takes differences of vectors straight to these whitened axes, which are its columns."""
        return self.matrix.T @ axes / self.unit[:, None]

    def dual(self, whitened: np.ndarray) -> np.ndarray:
        """Its product with a difference of vectors is that of `whitened` with the whitened difference."""
        return whitened @ self.matrix / self.unit

    def of_differences(self, rows: np.ndarray) -> np.ndarray:
        """For rows in units, which it overwrites."""
        multiply = scipy.linalg.get_blas_funcs("trmm", (self.matrix,))
        return multiply(1, self.matrix, rows.T, lower=True, overwrite_b=True).T

    def block(self, block: Block, full_weight: float) -> Block:
        """Whitens cells that are in units, each with its covariance S weighted by min(1, n/`full_weight`).

        It works in place, since the blocks of a large model take gigabytes.
        """
        block.factors[:] *= np.maximum(block.counts, full_weight)[:, None, None] ** -0.5  # S is the scatter over n.
        for rows in (block.means, block.factors.reshape(-1, len(self.unit))):
            rows[:] = self.of_differences(rows)
        return block


def whiten(
    blocks: Iterable[Block],
    centre: np.ndarray,
    unit: np.ndarray,
    full_weight: float,
    amendments: Iterable[tuple[int, np.ndarray]] = (),
) -> tuple[Whitening, list[Block]]:
    """By the blocks' own pooled covariance. Each amendment is a sign, and rows whose scatter is added with that."""
    blocks = [in_units(block, centre, unit) for block in blocks]
    leftover = np.sum([block.leftovers[0] for block in blocks], axis=0)
    scatter, add_scatter = np.diag(leftover).T, scipy.linalg.get_blas_funcs("syrk", (leftover,))
    parts = [(1, block.factors.reshape(-1, len(centre))) for block in blocks]
    for sign, rows in parts + [(sign, rows / unit) for sign, rows in amendments if len(rows)]:
        scatter = add_scatter(sign, rows.T, beta=1, c=scatter, lower=True, overwrite_c=True)
    whitening = Whitening.of(scatter, sum(float((block.counts - 1).sum()) for block in blocks), centre, unit)
    return whitening, [whitening.block(block, full_weight) for block in blocks]


def in_units(block: Block, centre: np.ndarray, unit: np.ndarray) -> Block:
    parts = block.counts, (block.means - centre) / unit, block.factors / unit
    leftover = block.leftovers.sum(0, keepdims=True) / unit / unit  # Only their total matters here.
    return Block(*(part.astype(centre.dtype, copy=False) for part in (*parts, leftover)))
