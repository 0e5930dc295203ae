"""Mortar: the covariance that closed-form bricks share, derived afresh from those present."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from brickwork.base.tracing import squared_length
from brickwork.base.workers import small_products
from brickwork.bricks.brick import LONE, MEDIAN, Brick
from brickwork.bricks.closed_form import held_out, packing, quadratics
from brickwork.bricks.closed_form.cells import RANK, Cell
from brickwork.bricks.closed_form.novelty import Novelty, applies_to, usual_distance
from brickwork.bricks.closed_form.quadratics import Block, CellPooling, Quadratics
from brickwork.bricks.closed_form.whitening import Whitening, whiten
from brickwork.bricks.confidence import HeldOut
from brickwork.bricks.kind import Scorer
from brickwork.encoders.table import scale_of

RIDGE = 0.01  # Over the number of values in a vector.
SCARCE_RIDGE = 0.05  # Added while there are few examples.
RIDGE_SHARE = 0.1  # For a user's own vectors: the ridge, as a share of each axis's variance.
# A mean over cells, and not the nearest alone, so that having many cells does not make a label win.
CELL_POWER = 15.0
_FEW_VALUES = 128  # A user's vectors this short lie near their means, where float32 rounds badly, and cost little.
_SAMPLED_BRICKS = 64  # So many, of every size, are enough to judge how far covariances can be trusted.
_LEAST_FULL_WEIGHT = 200
_USUALLY_UNEXPLAINED = 0.16
_MISLABELLED_RATIO = 3.0  # Of an example's squared distance to its own mean, to that to another label's.
_MISLABELS_MATTER_UNDER = 4000  # Examples in all.
_MOST_CUT = 30.0


class Mortar(Scorer):
    """(x−μ)ᵀ (P + w·S + R)⁻¹ (x−μ) / (1 + 1/n) for each cell, where w = min(1, n/`full_weight`)."""

    def __init__(self, bricks: Sequence[Brick], whitening: Whitening, means: np.ndarray, pooling: CellPooling) -> None:
        """`means` are those of all cells, whitened."""
        self._bricks = bricks
        self._whitening = whitening
        self._means = means
        self._pooling = pooling

    def whitened(self, vectors: np.ndarray) -> np.ndarray:
        return self._whitening(vectors)

    def held_out(self) -> HeldOut | None:
        with small_products():
            return held_out.of(self._bricks, self._whitening, self._means, self._pooling)

    @property
    def usual_distance(self) -> float:
        return usual_distance(self._bricks, self._whitening)

    def remoteness(self, own: np.ndarray, vectors: np.ndarray, distances: np.ndarray) -> np.ndarray:
        if self._novelty is None:
            return super().remoteness(own, vectors, distances)
        return self._novelty(own, vectors, distances)

    @functools.cached_property
    def _novelty(self) -> Novelty | None:
        return Novelty(self._bricks, self._whitening) if applies_to(self._bricks) else None


class MortarDistances(Mortar):
    """Scores every label."""

    def __init__(self, bricks: Sequence[Brick]) -> None:
        precision, centre = precision_for(bricks), centre_of(bricks)
        unit = np.sqrt(ridge(bricks, centre, lambda: _within_cells(bricks))).astype(precision)
        amendments = [(-1, mislabelled_scatter(bricks)), (1, lone_scatter(bricks, unit))]
        whitening, whitened = whiten(blocks(bricks), centre.astype(precision), unit, full_weight(bricks), amendments)
        with small_products():
            self._cells = Quadratics(whitened, cell_counts(bricks), CELL_POWER)
        super().__init__(bricks, whitening, np.concatenate([block.means for block in whitened]), self._cells.pooling)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return self._cells(self._whitening(vectors))


def precision_for(bricks: Sequence[Brick]) -> type[np.floating]:
    encoder = bricks[0].header.recipe.encoder
    return np.float32 if encoder.takes_images or encoder.dimension > _FEW_VALUES else np.float64


def centre_of(bricks: Sequence[Brick]) -> np.ndarray:
    """The middle of the labels."""
    total = np.zeros(bricks[0].header.recipe.encoder.dimension)
    for brick in bricks:
        means = brick.tensors["means"]
        total += means[0] if len(means) == 1 else means.mean(0, np.float64)
    return total / len(bricks)


def full_weight(bricks: Sequence[Brick]) -> float:
    """How many examples a cell needs for its own covariance to count in full.

    That depends on the share of an example's variance that its label's own covariance fails to explain.
    """
    stride = math.ceil(len(bricks) / _SAMPLED_BRICKS)
    sample = [brick for brick in bricks[::stride] if brick.distinct > 1]
    unexplained = 1.0
    if sample:
        # A small label has little say, since its own covariance counts for little in any case.
        weights = [brick.distinct**2 for brick in sample]
        unexplained = float(np.average([_unexplained(brick) for brick in sample], weights=weights))
    most_discount = scale_of(bricks[0].header.recipe.encoder).discount
    discount = np.clip((unexplained / _USUALLY_UNEXPLAINED) ** 4, 1, most_discount)
    return _LEAST_FULL_WEIGHT * float(discount)


def _unexplained(brick: Brick) -> float:
    """The share of a new example's variance that lies outside the brick's own directions."""
    cells = packing.unpack(brick)
    scatter = sum(float(cell.leftover.sum() + squared_length(cell.factor).sum()) for cell in cells)
    if brick.header.recipe.encoder.takes_images:
        missed = float(brick.tensors["held_out"][MEDIAN]) * brick.distinct
    else:  # Held-out distances change with the origin, which a user's vectors may put anywhere.
        missed = 1.2 * sum(map(_beyond_widest, cells))
    return min(1, missed / max(scatter, 1e-300))


def _beyond_widest(cell: Cell) -> float:
    """The scatter outside the wider half of a cell's directions, allowing for those having been fitted to it."""
    freedom = max(cell.count - 1, 1)
    widest = min(RANK, freedom // 2)
    scatters = np.linalg.eigvalsh(cell.factor @ cell.factor.T)[::-1]
    return float(scatters[widest:].sum() + cell.leftover.sum()) / (1 - widest / freedom)


def lone_scatter(bricks: Sequence[Brick], unit: np.ndarray) -> np.ndarray:
    """What stands in for the scatter of labels that have one photo each. `unit` is the root of the ridge.

    Those photos differ most by their light, ground and framing. So their widest directions are cut down to the median.
    """
    photos = np.array([brick.tensors["means"][0] for brick in bricks if LONE in brick.tensors])
    if len(photos) < 3:
        return np.empty((0, len(unit)), np.float32)
    _, widths, directions = np.linalg.svd(photos - photos.mean(0), full_matrices=False)
    middle = max(float(np.median(widths[:-1])), float(widths[0]) / _MOST_CUT, 1e-6)
    wide = widths > middle
    freedom = sum(brick.distinct - 1 for brick in bricks)
    weight = max(freedom, 1) * len(photos) / (len(photos) + freedom)  # It gives way to what is really known.
    return np.sqrt(weight * ((widths[wide, None] / middle) ** 2 - 1)) * directions[wide] * unit


def mislabelled_scatter(bricks: Sequence[Brick]) -> np.ndarray:
    """The scatter owed to each small label's worst example, where that lies far nearer another label than its own.

    It runs from one label to the other, and would teach the mortar that the difference between them does not matter.
    """
    examples = sum(brick.distinct for brick in bricks)
    if not bricks[0].header.recipe.encoder.takes_images or examples > _MISLABELS_MATTER_UNDER:
        return np.empty((0, 0), np.float32)
    means = np.array([packing.mean(brick) for brick in bricks], np.float32)
    rows = []
    with small_products():
        for position, brick in enumerate(bricks):
            vectors = packing.unpack(brick)[0].vectors() if 3 < brick.distinct <= RANK else None
            if vectors is None:
                continue
            held_out = brick.distinct / (brick.distinct - 1)  # An example draws its own label's mean toward itself.
            to_means = squared_length(vectors)[:, None] + squared_length(means) - 2 * vectors @ means.T
            to_own = to_means[:, position] * held_out**2
            to_means[:, position] = np.inf
            excess = to_own - _MISLABELLED_RATIO * to_means.min(1)
            if excess.max() > 1e-4:
                rows.append((vectors[excess.argmax()] - means[position]) * held_out**0.5)
    return np.array(rows, np.float32)


def strict_distances(bricks: Sequence[Brick]) -> Quadratics:
    """The paper's rule, without mortar: no label can move another's distance."""
    with small_products():
        return Quadratics(map(quadratics.strict, blocks(bricks)), cell_counts(bricks))


def blocks(bricks: Sequence[Brick]) -> Iterator[Block]:
    return quadratics.blocks(map(packing.unpack, bricks))


def cell_counts(bricks: Sequence[Brick]) -> list[int]:
    return [len(brick.tensors["counts"]) for brick in bricks]


def _within_cells(bricks: Sequence[Brick]) -> np.ndarray:
    cells = (cell for brick in bricks for cell in packing.unpack(brick))
    return sum((squared_length(cell.factor.T) + cell.leftover for cell in cells), np.zeros(()))


def ridge(bricks: Sequence[Brick], centre: np.ndarray, within_cells: Callable[[], np.ndarray]) -> np.ndarray:
    """The ridge R along each axis. `within_cells` gives the scatter about the cells' own means along each."""
    encoder = bricks[0].header.recipe.encoder
    examples = sum(brick.distinct for brick in bricks)
    if encoder.takes_images:
        # The fewer the examples, the less the pooled covariance can be trusted.
        return np.full_like(centre, RIDGE / encoder.dimension + SCARCE_RIDGE / (encoder.dimension + examples))

    # A user's own axes may each have their own unit, so the ridge follows each one's variance.
    between_cells = sum(brick.tensors["counts"] @ (brick.tensors["means"] - centre) ** 2 for brick in bricks)
    variance = (within_cells() + between_cells) / examples
    varies = variance > 1e-12 * centre**2
    typical = np.quantile(variance[varies], 0.5, method="lower") if varies.any() else max(np.mean(centre**2), 1e-60)
    # A few examples may agree along an axis by chance, which must not make it all-important.
    at_least = 10 * typical / examples
    return RIDGE_SHARE * np.where(varies, np.maximum(variance, at_least), typical + 1e-6 * centre**2)
