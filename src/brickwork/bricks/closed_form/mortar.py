"""Mortar: the covariance that closed-form bricks share, derived afresh from those present."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from brickwork.base.tracing import squared_length
from brickwork.base.workers import small_products
from brickwork.bricks.brick import MEDIAN, Brick
from brickwork.bricks.closed_form import packing, quadratics
from brickwork.bricks.closed_form.cells import RANK, Cell
from brickwork.bricks.closed_form.novelty import Novelty, applies_to
from brickwork.bricks.closed_form.quadratics import Block, Quadratics
from brickwork.bricks.closed_form.whitening import Whitening
from brickwork.bricks.kind import Scorer
from brickwork.encoders.known import scale_of

RIDGE, SCARCE_RIDGE = 0.01, 0.05
RIDGE_SHARE = 0.1
# A mean over cells, and not the nearest alone, so that having many cells does not make a label win.
CELL_POWER = 15.0
_FEW_VALUES = 128  # A user's vectors this short lie near their means, where float32 rounds badly, and cost little.
_JUDGES = 64  # So many bricks, of every size, are enough to judge by.
_STRAY = 3.0
_STRAYS_MATTER_UNDER = 4000  # Examples in all.


class MortarDistances(Scorer):
    """(x−μ)ᵀ (P + w·S + R)⁻¹ (x−μ) / (1 + 1/n) for each cell, where w = min(1, n/`full_weight`)."""

    def __init__(self, bricks: Sequence[Brick]) -> None:
        encoder = bricks[0].header.recipe.encoder
        precision = np.float32 if encoder.takes_images or encoder.dimension > _FEW_VALUES else np.float64
        self._bricks, (centre, self._unit) = bricks, (each.astype(precision) for each in _centre_and_unit(bricks))
        self._whitening = Whitening(_blocks(bricks), centre, self._unit, _strays(bricks))
        blocks = self._whitening.take_blocks(full_weight(bricks))
        with small_products():
            self._cells = Quadratics(blocks, _cell_counts(bricks), CELL_POWER)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return self._cells(self._whitening(vectors))

    def whitened(self, vectors: np.ndarray) -> np.ndarray:
        return self._whitening(vectors)

    def remoteness(self, own: np.ndarray, vectors: np.ndarray, distances: np.ndarray) -> np.ndarray:
        return (self._novelty or super().remoteness)(own, vectors, distances)

    @functools.cached_property
    def _novelty(self) -> Novelty | None:
        return Novelty(self._bricks, self._whitening, float(self._unit[0]) ** 2) if applies_to(self._bricks) else None


def full_weight(bricks: Sequence[Brick]) -> float:
    """How many examples a cell needs for its own covariance to count in full.

    That depends on the share of an example's variance that its label's own covariance fails to explain.
    """
    judges = [brick for brick in bricks[:: -(-len(bricks) // _JUDGES)] if brick.examples > 1]
    # A small label has little say, since its own covariance counts for little in any case.
    share = np.average(list(map(_unexplained, judges)), weights=[b.examples**2 for b in judges]) if judges else 1
    return 200 * float(np.clip((share / 0.16) ** 4, 1, scale_of(bricks[0].header.recipe.encoder).discount))


def _unexplained(brick: Brick) -> float:
    cells = packing.unpack(brick)
    scatter = sum(float(cell.leftover.sum() + squared_length(cell.factor).sum()) for cell in cells)
    if brick.header.recipe.encoder.takes_images:
        missed = float(brick.tensors["held_out"][MEDIAN]) * brick.examples
    else:  # Held-out distances change with the origin, which a user's vectors may put anywhere.
        missed = 1.2 * sum(map(_beyond_widest, cells))
    return min(1, missed / max(scatter, 1e-300))


def _beyond_widest(cell: Cell) -> float:
    """The scatter outside the wider half of a cell's directions, allowing for those having been fitted to it."""
    freedom = max(cell.count - 1, 1)
    widest = min(RANK, freedom // 2)
    scatters = np.linalg.eigvalsh(cell.factor @ cell.factor.T)[::-1]
    return float(scatters[widest:].sum() + cell.leftover.sum()) / (1 - widest / freedom)


def _strays(bricks: Sequence[Brick]) -> np.ndarray | None:
    """The scatter owed to each small label's worst example, where that lies far nearer another label than its own.

    It runs from one label to the other, and would teach the mortar that the difference between them does not matter.
    """
    if not bricks[0].header.recipe.encoder.takes_images or sum(b.examples for b in bricks) > _STRAYS_MATTER_UNDER:
        return None
    means, rows = np.array(list(map(packing.mean, bricks)), np.float32), []
    with small_products():
        for at, brick in enumerate(bricks):
            if (count := brick.examples) > 3 and (vectors := packing.vectors(brick)) is not None:
                to_all = squared_length(vectors)[:, None] + squared_length(means) - 2 * vectors @ means.T
                to_own, to_all[:, at] = to_all[:, at] * (count / (count - 1)) ** 2, np.inf
                worst = (excess := to_own - _STRAY * to_all.min(1)).argmax()
                rows += [(vectors[worst] - means[at]) * (count / (count - 1)) ** 0.5] if excess[worst] > 1e-4 else []
    return np.array(rows, np.float32)


def strict_distances(bricks: Sequence[Brick]) -> Quadratics:
    """The paper's rule, without mortar: no label can move another's distance."""
    with small_products():
        return Quadratics(map(quadratics.strict, _blocks(bricks)), _cell_counts(bricks))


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
