"""Cells: Gaussian summaries of a group of one label's vectors, and how they are formed and pooled."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, islice

import numpy as np
import scipy

from brickwork.base.tracing import squared_length
from brickwork.bricks.kind import Mapper

RANK = 48  # The most rows in a cell's factor. Up to this many examples, a brick is exact.
_KMEANS_ROUNDS = 3  # More gave no accuracy.
_SAMPLE_PER_GROUP = 64  # Likewise.
_POINTS_AT_ONCE = 600
_MOST_SOUGHT = 65_536  # All the patches of 64 ordinary pictures. A sample of them may miss a rare feature.
_NEARLY_AS_NEAR = 1.3  # Times the distance.
_MOST_ROWS_EXACTLY = 2 * (RANK + 1)  # Those of two cells, with their means.
_SHORT_VECTORS = 256  # For these, the exact way is as quick.


@dataclass(frozen=True)
class Cell:
    """The scatter of `count` vectors about `mean` is `factorᵀ·factor + diag(leftover)`.

    Up to RANK vectors, `factor` is the centred vectors themselves.
    """

    count: int
    mean: np.ndarray  # d
    factor: np.ndarray  # rank × d
    leftover: np.ndarray  # d

    def vectors(self) -> np.ndarray:
        assert self.count <= RANK
        return self.mean + self.factor


def pool(vectors: np.ndarray, cells: Sequence[Cell] = (), rough: bool = False) -> Cell:
    """One cell for loose `vectors` and everything in `cells`. A label of many cells loses nothing by `rough` ones."""
    vectors, cells = _loosen(vectors, cells)
    if len(cells) == 1 and not len(vectors):
        return cells[0]
    count = len(vectors) + sum(cell.count for cell in cells)
    mean = sum((cell.count * cell.mean for cell in cells), vectors.sum(0)) / count
    rows = vectors - mean
    if count <= RANK:
        return Cell(count, mean, rows, np.zeros_like(mean))
    if cells:
        offsets = [cell.count**0.5 * (cell.mean - mean) for cell in cells]
        rows = np.concatenate([rows, offsets, *(cell.factor for cell in cells)])
    factor = _principal_rows(rows, rough)
    lost = np.maximum(squared_length(rows.T) - squared_length(factor.T), 0)
    return Cell(count, mean, factor, sum((cell.leftover for cell in cells), lost))


def regroup(
    vectors: np.ndarray,
    cells: Sequence[Cell],
    groups: int,
    each: Mapper = map,
    seek_rare: bool = False,
    overlap: bool = False,
) -> list[Cell]:
    """At most `groups` cells, by k-means. An existing cell moves whole, since its vectors are gone.

    With `seek_rare` it starts from vectors that lie far apart, so that a rare kind gets a cell of its own.
    With `overlap`, a vector near a border joins the cells on both sides, so it matters less where the border fell.
    """
    if groups == 1:
        return [pool(vectors, cells)]
    cells = sorted(cells, key=lambda cell: -cell.count)
    # A few new vectors cannot found a cell beside a large one, so a label taught in small steps would keep just one.
    overfull = max((len(vectors) + sum(cell.count for cell in cells)) / groups, 2 * RANK + 1)
    while 0 < len(cells) < groups and cells[0].count > overfull:
        cells = sorted([*_halves(cells[0]), *cells[1:]], key=lambda cell: -cell.count)
    seeds = [cell.mean[None] for cell in cells[:groups]]
    vectors, cells = _loosen(vectors, cells)
    order = far_apart(vectors[:_MOST_SOUGHT]) if seek_rare else np.random.RandomState(0).permutation(len(vectors))
    drawn = list(islice(order, groups - len(seeds)))
    points = np.concatenate([[cell.mean for cell in cells], vectors]) if cells else vectors
    weights = np.array([cell.count for cell in cells] + [1] * len(vectors), points.dtype)
    sample = slice(None if cells or seek_rare else _SAMPLE_PER_GROUP * groups)  # Vectors come in random order.
    first = np.concatenate([*seeds, vectors[drawn]])
    centres = _kmeans(points[sample], weights[sample], first, RANK if cells else 0, each)
    of_cells, of_vectors = np.split(_nearest(points, centres, each), [len(cells)])
    if overlap:
        of_vectors = np.column_stack([of_vectors, _across_border(vectors, centres, of_vectors)])
    return _pool_groups(vectors, of_vectors, cells, of_cells, each)


def merge(cells: Sequence[Cell], groups: int) -> list[Cell]:
    """At most `groups` cells of like size, by joining the pair that is smallest and nearest, again and again.

    Cells that each sample a whole label have nearly one mean, and k-means would heap most of them on one centre.
    """
    members = [[cell] for cell in cells]
    counts, means = np.array([cell.count for cell in cells], float), np.array([cell.mean for cell in cells], float)
    while len(members) > groups:
        lengths = squared_length(means)
        apart = np.maximum(lengths[:, None] + lengths - 2 * means @ means.T, 1e-300)
        costs = apart * np.outer(counts, counts) * (counts[:, None] + counts) ** 2
        np.fill_diagonal(costs, np.inf)
        one, other = sorted(np.unravel_index(costs.argmin(), costs.shape))
        means[one] = np.average(means[[one, other]], axis=0, weights=counts[[one, other]])
        counts[one] += counts[other]
        members[one] += members.pop(other)
        counts, means = np.delete(counts, other), np.delete(means, other, axis=0)
    return [pool(cells[0].factor[:0], its) for its in members]


def absorb(vectors: np.ndarray, cells: Sequence[Cell], each: Mapper = map) -> list[Cell]:
    """Adds each vector to the cell with the nearest mean."""
    of_vectors = _nearest(vectors, np.array([cell.mean for cell in cells]))
    return _pool_groups(vectors, of_vectors, cells, np.arange(len(cells)), each)


def _pool_groups(
    vectors: np.ndarray, of_vectors: np.ndarray, cells: Sequence[Cell], of_cells: np.ndarray, each: Mapper
) -> list[Cell]:
    """`of_vectors` has a group, or a row of groups, for each vector."""

    def pool_group(group: int) -> Cell:
        is_member = (np.c_[of_vectors] == group).any(1)
        return pool(vectors[is_member], list(compress(cells, of_cells == group)), rough=True)

    return list(each(pool_group, np.union1d(of_vectors, of_cells)))


def _halves(cell: Cell) -> list[Cell]:
    """Cuts a cell across its widest direction, as if it were Gaussian. Pooled, the halves give it back."""
    widest, narrowed = squared_length(cell.factor).argmax(), cell.factor.copy()
    narrowed[widest] *= math.sqrt(1 - 2 / math.pi)
    halves = []
    for sign, count in ((1, cell.count // 2), (-1, cell.count - cell.count // 2)):
        share = count / cell.count
        step = sign * math.sqrt(2 / math.pi * (1 - share) / count)
        halves.append(Cell(count, cell.mean + step * cell.factor[widest], narrowed * share**0.5, cell.leftover * share))
    return halves


def _loosen(vectors: np.ndarray, cells: Sequence[Cell]) -> tuple[np.ndarray, list[Cell]]:
    """Takes apart the cells that still know their vectors."""
    exact = [cell.vectors() for cell in cells if cell.count <= RANK]
    return np.concatenate([*exact, vectors]) if exact else vectors, [cell for cell in cells if cell.count > RANK]


def _principal_rows(rows: np.ndarray, rough: bool) -> np.ndarray:
    """The top of an SVD, as singular value × direction. Subspace iteration comes near it in a fraction of the time."""
    if len(rows) >= rows.shape[1] and not (rough and rows.shape[1] > _SHORT_VECTORS):
        values, directions = _top_eigenpairs(rows.T @ rows)
        return (directions * np.sqrt(np.maximum(values, 0))).T
    if len(rows) <= _MOST_ROWS_EXACTLY and not rough:
        return _top_eigenpairs(rows @ rows.T)[1].T @ rows
    factor = rows[np.argsort(-squared_length(rows), kind="stable")[:RANK]]
    for _ in range(1 if rough else 2):
        basis, _ = scipy.linalg.qr((factor @ rows.T).T, mode="economic", check_finite=False)
        factor = basis.T @ rows
    return factor


def _top_eigenpairs(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(gram)  # It works in float64. Float32 can fail on repeated rows.
    return values[-RANK:], vectors[:, -RANK:]


def _nearest(points: np.ndarray, centres: np.ndarray, each: Mapper = map) -> np.ndarray:
    def nearest_to(some: np.ndarray) -> np.ndarray:
        return (squared_length(centres) - 2 * (some @ centres.T)).argmin(1)

    return np.concatenate(list(each(nearest_to, np.array_split(points, 1 + len(points) // _POINTS_AT_ONCE))))


def _across_border(vectors: np.ndarray, centres: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Each vector's second nearest centre if that is nearly as near as its `own`, and otherwise its own."""
    squares = squared_length(vectors)[:, None] - 2 * (vectors @ centres.T) + squared_length(centres)
    rows = np.arange(len(vectors))
    to_own = squares[rows, own]
    squares[rows, own] = np.inf
    return np.where(squares.min(1) <= _NEARLY_AS_NEAR**2 * to_own, squares.argmin(1), own)


def far_apart(units: np.ndarray) -> Iterator[int]:
    """The positions of unit vectors, each the least like all those before it."""
    likeness = np.full(len(units), -1.0)
    for _ in units:
        yield (at := int(likeness.argmin()))
        likeness = np.maximum(likeness, units @ units[at])


def _kmeans(points: np.ndarray, weights: np.ndarray, centres: np.ndarray, too_few: int, each: Mapper) -> np.ndarray:
    """The centres. A group that ends with `too_few` examples, or fewer, is given up."""
    for rounds_left in reversed(range(_KMEANS_ROUNDS)):
        members = (_nearest(points, centres, each) == np.arange(len(centres))[:, None]) * weights
        members = members[members.sum(1) > (too_few if rounds_left < 2 else 0)]
        centres = members @ points / members.sum(1, keepdims=True)
    return centres
