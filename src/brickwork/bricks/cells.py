"""Cells: Gaussian summaries of a group of one label's vectors, and how they are formed and pooled."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from brickwork import compute
from brickwork.bricks.brick import RANK

_KMEANS_ROUNDS = 3  # More gave no accuracy.
_SAMPLE_PER_GROUP = 64  # Likewise.
_MOST_ROWS_EXACTLY = 2 * RANK


@dataclass(frozen=True)
class Cell:
    """The scatter of `count` vectors about `mean` is `factorᵀ·factor + diag(leftover)`.

    Up to RANK vectors, `factor` is the centred vectors themselves.
    """

    count: int
    mean: Tensor  # d
    factor: Tensor  # rank × d
    leftover: Tensor  # d

    def vectors(self) -> Tensor:
        assert self.count <= RANK
        return self.mean + self.factor


def pool(vectors: Tensor, cells: Sequence[Cell] = (), rough: bool = False) -> Cell:
    """One cell for loose `vectors` and everything in `cells`. A label of many cells loses nothing by `rough` ones."""
    vectors, cells = _loosen(vectors, cells)
    if len(cells) == 1 and not len(vectors):
        return cells[0]
    count = len(vectors) + sum(cell.count for cell in cells)
    mean = sum((cell.count * cell.mean for cell in cells), vectors.sum(0)) / count
    if count <= RANK:
        return Cell(count, mean, vectors - mean, torch.zeros_like(mean))
    summaries = [*(cell.count**0.5 * (cell.mean - mean)[None] for cell in cells), *(cell.factor for cell in cells)]
    height = len(vectors) + sum(map(len, summaries))
    # Zeros fill the rows up to one of a few shapes, so that compiled products are reused.
    rows = vectors.new_empty(height + -height % 32, len(mean))
    torch.sub(vectors, mean, out=rows[: len(vectors)])
    torch.cat([*summaries, rows.new_zeros(len(rows) - height, len(mean))], out=rows[len(vectors) :])
    factor = _principal_rows(rows, height, rough)
    lost = rows.square_().sum(0).sub_(factor.square().sum(0)).clamp_min_(0)
    return Cell(count, mean, factor, sum((cell.leftover for cell in cells), lost))


def regroup(vectors: Tensor, cells: Sequence[Cell], groups: int) -> list[Cell]:
    """At most `groups` cells, by k-means. An existing cell moves whole, since its vectors are gone."""
    if groups == 1:
        return [pool(vectors, cells)]
    cells = sorted(cells, key=lambda cell: -cell.count)
    # A few new vectors cannot found a cell beside a large one, so a label taught in small steps would keep just one.
    overfull = max((len(vectors) + sum(cell.count for cell in cells)) / groups, 2 * RANK + 1)
    while 0 < len(cells) < groups and cells[0].count > overfull:
        cells = sorted([*_halves(cells[0]), *cells[1:]], key=lambda cell: -cell.count)
    seeds = [cell.mean[None] for cell in cells[:groups]]
    vectors, cells = _loosen(vectors, cells)
    drawn = np.random.RandomState(0).permutation(len(vectors))[: groups - len(seeds)]
    points = torch.cat([*(cell.mean[None] for cell in cells), vectors]) if cells else vectors
    weights = points.new_tensor([cell.count for cell in cells] + [1] * len(vectors))
    sample = slice(None if cells else _SAMPLE_PER_GROUP * groups)  # Vectors come in random order.
    centres = _kmeans(points[sample], weights[sample], torch.cat([*seeds, vectors[drawn]]), RANK if cells else 0)
    group_of = _nearest(points, centres)
    of_cells = group_of[: len(cells)].tolist()
    rows = _rows_by_group(group_of[len(cells) :], len(centres))

    def pool_group(group: int) -> Cell:
        members = [cell for cell, its in zip(cells, of_cells, strict=True) if its == group]
        return pool(vectors.index_select(0, rows[group]), members, rough=True)

    return list(compute.map_ahead(pool_group, group_of.unique().tolist()))


def absorb(vectors: Tensor, cells: Sequence[Cell]) -> list[Cell]:
    """Adds each vector to the cell with the nearest mean."""
    rows = _rows_by_group(_nearest(vectors, torch.stack([cell.mean for cell in cells])), len(cells))

    def pool_group(group: int) -> Cell:
        return pool(vectors.index_select(0, rows[group]), [cells[group]], rough=True)

    return list(compute.map_ahead(pool_group, range(len(cells))))


def _rows_by_group(group_of: Tensor, groups: int) -> Sequence[Tensor]:
    return group_of.argsort(stable=True).split(group_of.bincount(minlength=groups).tolist())


def _halves(cell: Cell) -> list[Cell]:
    """Cuts a cell across its widest direction, as if it were Gaussian. Pooled, the halves give it back."""
    widest = int(cell.factor.square().sum(1).argmax())
    narrowed = cell.factor.clone()
    narrowed[widest] *= math.sqrt(1 - 2 / math.pi)
    halves = []
    for sign, count in ((1, cell.count // 2), (-1, cell.count - cell.count // 2)):
        share = count / cell.count
        step = sign * math.sqrt(2 / math.pi * (1 - share) / count)
        halves.append(Cell(count, cell.mean + step * cell.factor[widest], narrowed * share**0.5, cell.leftover * share))
    return halves


def _loosen(vectors: Tensor, cells: Sequence[Cell]) -> tuple[Tensor, list[Cell]]:
    """Takes apart the cells that still know their vectors."""
    exact = [cell.vectors() for cell in cells if cell.count <= RANK]
    return torch.cat([*exact, vectors]) if exact else vectors, [cell for cell in cells if cell.count > RANK]


def _principal_rows(rows: Tensor, height: int, rough: bool) -> Tensor:
    """The top of an SVD, as singular value × direction. Subspace iteration comes near it in a fraction of the time."""
    if height >= rows.shape[1]:
        values, directions = _top_eigenpairs(rows.T @ rows)
        return (directions * values.clamp_min(0).sqrt()).T
    if height <= _MOST_ROWS_EXACTLY and not rough:
        rows = rows[:height]
        return _top_eigenpairs(rows @ rows.T)[1].T @ rows
    factor = rows.index_select(0, torch.linalg.vector_norm(rows, dim=1).topk(RANK).indices)
    for _ in range(1 if rough else 2):
        basis = torch.linalg.qr(compute.linear(rows, factor)).Q
        factor = basis.T @ rows  # oneDNN would first copy the rows into a layout of its own.
    return factor


def _top_eigenpairs(gram: Tensor) -> tuple[Tensor, Tensor]:
    try:
        values, vectors = torch.linalg.eigh(gram)
        converged = bool(vectors.isfinite().all())
    except torch.linalg.LinAlgError:
        converged = False
    if not converged:  # Float32 is twice as fast, but can fail on repeated rows.
        values, vectors = torch.linalg.eigh(gram.double())
    return values[-RANK:].to(gram.dtype), vectors[:, -RANK:].to(gram.dtype)


def _nearest(points: Tensor, centres: Tensor) -> Tensor:
    return compute.linear_once(points, -2 * centres, centres.square().sum(1)).argmin(1)


def _kmeans(points: Tensor, weights: Tensor, centres: Tensor, too_few: int) -> Tensor:
    """The centres. A group that ends with `too_few` examples, or fewer, is given up."""
    weighted = points if weights.max() == 1 else points * weights[:, None]
    for rounds_left in reversed(range(_KMEANS_ROUNDS)):
        group_of = _nearest(points, centres)
        sizes = weights.new_zeros(len(centres)).index_add_(0, group_of, weights)
        kept = sizes > (too_few if rounds_left < 2 else 0)
        centres = torch.zeros_like(centres).index_add_(0, group_of, weighted)[kept] / sizes[kept, None]
    return centres
