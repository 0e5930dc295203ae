"""Mortar: the covariance that closed-form bricks share, derived afresh from those present."""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy

from brickwork.base.tracing import squared_length
from brickwork.base.workers import small_products
from brickwork.bricks.brick import Brick
from brickwork.bricks.closed_form import packing, quadratics
from brickwork.bricks.closed_form.quadratics import Block, Quadratics

RIDGE, SCARCE_RIDGE = 0.01, 0.05
RIDGE_SHARE = 0.1
FULL_WEIGHT_EXAMPLES = 200
# A mean over cells, and not the nearest alone, so that having many cells does not make a label win.
CELL_POWER = 15.0
_FEW_VALUES = 128  # A user's vectors this short lie near their means, where float32 rounds badly, and cost little.


class MortarDistances:
    """(x−μ)ᵀ (P + w·S + R)⁻¹ (x−μ) / (1 + 1/n) for each cell, where w = min(1, n/200)."""

    def __init__(self, bricks: Sequence[Brick]) -> None:
        encoder = bricks[0].header.recipe.encoder
        self._type = np.float32 if encoder.takes_images or encoder.dimension > _FEW_VALUES else np.float64
        self._centre, self._unit = (each.astype(self._type) for each in _centre_and_unit(bricks))
        blocks = list(map(self._in_units, _blocks(bricks)))
        self._whitening = _whitening(blocks)
        for block in blocks:
            self._whiten(block)
        with small_products():
            self._cells = Quadratics(blocks, _cell_counts(bricks), CELL_POWER)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return self._cells((vectors - self._centre) / self._unit @ self._whitening.T)

    def _in_units(self, block: Block) -> Block:
        """In these units the ridge R is the identity."""
        parts = block.counts, (block.means - self._centre) / self._unit, block.factors / self._unit
        leftover = block.leftovers.sum(0, keepdims=True) / self._unit / self._unit  # Only their total matters here.
        return Block(*(part.astype(self._type, copy=False) for part in (*parts, leftover)))

    def _whiten(self, block: Block) -> None:
        """In place, since the blocks of a large model take gigabytes."""
        # w·S is w/n times the scatter.
        block.factors[:] *= np.maximum(block.counts, FULL_WEIGHT_EXAMPLES)[:, None, None] ** -0.5
        multiply = scipy.linalg.get_blas_funcs("trmm", (self._whitening,))
        for rows in (block.means, block.factors.reshape(-1, len(self._unit))):
            rows[:] = multiply(1, self._whitening, rows.T, lower=True, overwrite_b=True).T


def strict_distances(bricks: Sequence[Brick]) -> Quadratics:
    """The paper's rule, without mortar: no label can move another's distance."""
    with small_products():
        return Quadratics(map(quadratics.strict, _blocks(bricks)), _cell_counts(bricks))


def _whitening(blocks: Sequence[Block]) -> np.ndarray:
    """L⁻¹, where LLᵀ = P + I."""
    leftover = np.sum([block.leftovers[0] for block in blocks], axis=0)
    scatter, add_scatter = np.diag(leftover).T, scipy.linalg.get_blas_funcs("syrk", (leftover,))
    for block in blocks:
        rows = block.factors.reshape(-1, len(scatter))
        scatter = add_scatter(1, rows.T, beta=1, c=scatter, lower=True, overwrite_c=True)
    scatter /= max(sum(float((block.counts - 1).sum()) for block in blocks), 1)
    scatter[np.diag_indices_from(scatter)] += 1
    return quadratics.inverse_root(scatter)


def _blocks(bricks: Sequence[Brick]) -> Iterator[Block]:
    return quadratics.blocks(map(packing.unpack, bricks))


def _cell_counts(bricks: Sequence[Brick]) -> list[int]:
    return [len(brick.tensors["counts"]) for brick in bricks]


def _centre_and_unit(bricks: Sequence[Brick]) -> tuple[np.ndarray, np.ndarray]:
    """The middle of the labels, and the square root of the ridge R along each axis."""
    encoder, examples = bricks[0].header.recipe.encoder, sum(brick.examples for brick in bricks)
    centre = np.mean([brick.tensors["means"].mean(0, np.float64) for brick in bricks], axis=0)
    if encoder.takes_images:
        # The fewer the examples, the less the pooled covariance can be trusted.
        ridge = RIDGE / encoder.dimension + SCARCE_RIDGE / (encoder.dimension + examples)
        return centre, np.full_like(centre, ridge**0.5)
    # A user's own axes may each have their own unit, so the ridge follows each one's variance.
    variance = np.zeros_like(centre)
    for cell in (cell for brick in bricks for cell in packing.unpack(brick)):
        variance += (cell.count * (cell.mean - centre) ** 2 + squared_length(cell.factor.T) + cell.leftover) / examples
    varies = variance > 1e-12 * centre**2
    typical = np.quantile(variance[varies], 0.5, method="lower") if varies.any() else max(np.mean(centre**2), 1e-60)
    # A few examples may agree along an axis by chance, which must not make it all-important.
    variance = np.where(varies, np.maximum(variance, 10 * typical / examples), typical + 1e-6 * centre**2)
    return centre, np.sqrt(RIDGE_SHARE * variance)
