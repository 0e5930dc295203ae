"""Whitening by the pooled covariance of some cells, after which each cell is only a correction of low rank."""

from collections.abc import Iterable

import numpy as np
import scipy

from brickwork.bricks.closed_form.quadratics import Block, inverse_root


class Whitening:
    """z = L⁻¹(x − centre)/unit, where LLᵀ = P/unit² + I. So the ridge R is unit² on each axis.

    The scatter of the rows `spared` is left out of P. The type of `centre` is that of all the arithmetic.
    """

    def __init__(
        self, blocks: Iterable[Block], centre: np.ndarray, unit: np.ndarray, spared: np.ndarray | None = None
    ) -> None:
        self._centre, self._unit = centre, unit
        self._blocks = list(map(self._in_units, blocks))
        self.freedom = sum(float((block.counts - 1).sum()) for block in self._blocks)
        leftover = np.sum([block.leftovers[0] for block in self._blocks], axis=0)
        scatter, add_scatter = np.diag(leftover).T, scipy.linalg.get_blas_funcs("syrk", (leftover,))
        parts = [(1, block.factors.reshape(-1, len(centre))) for block in self._blocks]
        for sign, rows in parts if spared is None or not len(spared) else [*parts, (-1, spared / unit)]:
            scatter = add_scatter(sign, rows.T, beta=1, c=scatter, lower=True, overwrite_c=True)
        scatter /= max(self.freedom, 1)
        scatter[np.diag_indices_from(scatter)] += 1
        self._matrix = inverse_root(scatter)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self._centre) / self._unit @ self._matrix.T

    def along(self, axes: np.ndarray) -> np.ndarray:
        """The matrix that takes differences of vectors straight to these whitened axes, which are its columns."""
        return self._matrix.T @ axes / self._unit[:, None]

    def take_blocks(self, full_weight: float) -> list[Block]:
        """The cells, whitened, each with its covariance S weighted by min(1, n/`full_weight`).

        It works in place and only once, since the blocks of a large model take gigabytes.
        """
        blocks, self._blocks = self._blocks, []
        multiply = scipy.linalg.get_blas_funcs("trmm", (self._matrix,))
        for block in blocks:
            block.factors[:] *= np.maximum(block.counts, full_weight)[:, None, None] ** -0.5  # S is the scatter over n.
            for rows in (block.means, block.factors.reshape(-1, len(self._unit))):
                rows[:] = multiply(1, self._matrix, rows.T, lower=True, overwrite_b=True).T
        return blocks

    def _in_units(self, block: Block) -> Block:
        parts = block.counts, (block.means - self._centre) / self._unit, block.factors / self._unit
        leftover = block.leftovers.sum(0, keepdims=True) / self._unit / self._unit  # Only their total matters here.
        return Block(*(part.astype(self._centre.dtype, copy=False) for part in (*parts, leftover)))
