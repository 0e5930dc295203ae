"""Distances to many cells at once, as a few large matrix products.

For a cell with mean m and factor F, the distance of z is (z−m)ᵀ (I + FᵀF)⁻¹ (z−m). By Woodbury's
identity that is |z−m|² − |G(z−m)|², where G = L⁻¹F and LLᵀ = I + FFᵀ.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from brickwork import compute
from brickwork.bricks.cells import Cell

STRICT_RIDGE = 0.1
_BLOCK_CELLS = 32
_NEAREST = 1e-30  # Distances stay above zero, so that they have ratios and logarithms.


@dataclass(frozen=True)
class Block:
    """Several cells side by side, their factors padded with zeros to one rank."""

    owners: Tensor  # cells: the position of each one's label
    counts: Tensor  # cells
    means: Tensor  # cells × d
    factors: Tensor  # cells × rank × d
    leftovers: Tensor  # cells × d


def blocks(owned: Iterable[tuple[int, Sequence[Cell]]]) -> Iterator[Block]:
    """Groups labels' cells. Labels of like size should come together, to keep the padding small."""
    owners: list[int] = []
    cells: list[Cell] = []
    for owner, its_cells in owned:
        owners += [owner] * len(its_cells)
        cells += its_cells
        if len(cells) >= _BLOCK_CELLS:
            yield _block(owners, cells)
            owners, cells = [], []
    if cells:
        yield _block(owners, cells)


class Quadratics(nn.Module):
    """Maps vectors to their distance from each label. A cell's distance is divided by `1 + 1/n`.

    A label's is that of its nearest cell or, with a `power` p, the mean of order −p over its cells.
    """

    def __init__(self, parts: Iterable[Block], labels: int, power: float | None = None) -> None:
        super().__init__()
        self.corrections = nn.ModuleList()
        slopes, constants, owners, counts = [], [], [], []
        for block in parts:
            rows = _corrections(block.factors)
            along = rows @ block.means[:, :, None]
            slope = block.means - (along.mT @ rows)[:, 0]
            self.corrections.append(_SquaredProjection(rows))
            slopes.append(-2 * slope)
            constants.append((slope * block.means).sum(1))
            owners.append(block.owners)
            counts.append(block.counts)
        self.slopes, self.constants = nn.Buffer(torch.cat(slopes)), nn.Buffer(torch.cat(constants))
        self.widths = list(map(len, owners))
        self.owners = nn.Buffer(torch.cat(owners))
        self.shares = nn.Buffer((1 / (1 + 1 / torch.cat(counts))).float())
        self.cells_of_label = nn.Buffer(torch.bincount(self.owners).float())
        self.labels, self.power = labels, power if len(self.owners) > labels else None

    def forward(self, vectors: Tensor) -> Tensor:
        to_cells = compute.linear(vectors, self.slopes, self.constants)
        to_cells += vectors.square().sum(1, keepdim=True)
        if torch.compiler.is_exporting():
            to_cells -= torch.cat([correction(vectors) for correction in self.corrections], dim=1)
        else:  # In place, since small results kept between large temporaries fragment the heap by gigabytes.
            for columns, correction in zip(to_cells.split(self.widths, dim=1), self.corrections, strict=True):
                columns.sub_(correction(vectors))
        to_cells = to_cells.clamp_min_(_NEAREST).mul_(self.shares)
        owners = self.owners.expand_as(to_cells)
        nearest = to_cells.new_full((vectors.shape[0], self.labels), torch.inf)
        nearest = nearest.scatter_reduce(1, owners, to_cells, "amin")
        if self.power is None:
            return nearest
        closeness = (nearest.gather(1, owners) / to_cells).clamp_min(0.01) ** self.power
        total = torch.zeros_like(nearest).scatter_add(1, owners, closeness)
        return nearest * (total / self.cells_of_label) ** (-1 / self.power)


def strict(block: Block) -> Block:
    """The block under the strict rule, (x−μ)ᵀ (I + S/λ)⁻¹ (x−μ), which looks at no other label."""
    factors = block.factors * _strict_scales(block, block.factors.square().sum((1, 2)))
    return Block(block.owners, block.counts, block.means, factors, block.leftovers)


def strict_distance(cells: Sequence[Cell], vectors: Tensor) -> Tensor:
    """The strict distance to one label, in the vectors' own precision."""
    block = _block([0] * len(cells), cells)
    factors, grams = block.factors, block.factors @ block.factors.mT
    scales = _strict_scales(block, grams.diagonal(dim1=1, dim2=2).sum(1))
    # There are fewer vectors than values in one, so L⁻¹ is applied to their projections and not to the factors.
    along = compute.linear_once(factors.flatten(0, 1), vectors).unflatten(0, factors.shape[:2])
    along = (_inverse_root(grams * scales * scales) * scales) @ along.sub_(factors @ block.means[:, :, None])
    to_cells = torch.cdist(vectors, block.means).square() - along.square_().sum(1).T
    return (to_cells.clamp_min(0) / (1 + 1 / block.counts)).amin(1)


def _strict_scales(block: Block, squared_factors: Tensor) -> Tensor:
    """1/√(n·λ) for each cell."""
    scatter = squared_factors + block.leftovers.sum(1)
    squared_length = block.means.square().sum(1) + scatter / block.counts  # 1, for an image encoder.
    ridge = (STRICT_RIDGE * squared_length / block.means.shape[1]).clamp_min(torch.finfo(scatter.dtype).tiny)
    return (block.counts * ridge).rsqrt()[:, None, None]


class _SquaredProjection(nn.Module):
    def __init__(self, rows: Tensor) -> None:
        super().__init__()
        self.shape, self.rows = rows.shape[:2], nn.Buffer(rows.flatten(0, 1))

    def forward(self, vectors: Tensor) -> Tensor:
        return compute.linear(vectors, self.rows).square_().unflatten(1, self.shape).sum(2)


def _block(owners: Sequence[int], cells: Sequence[Cell]) -> Block:
    means = torch.stack([cell.mean for cell in cells])
    return Block(
        torch.tensor(owners, device=means.device),
        means.new_tensor([cell.count for cell in cells]),
        means,
        pad_sequence([cell.factor for cell in cells], batch_first=True),
        torch.stack([cell.leftover for cell in cells]),
    )


def _corrections(factors: Tensor) -> Tensor:
    return _inverse_root(factors @ factors.mT) @ factors


def _inverse_root(grams: Tensor) -> Tensor:
    """L⁻¹, where LLᵀ = I + gram."""
    identity = torch.eye(grams.shape[1], dtype=grams.dtype, device=grams.device)
    return torch.linalg.solve_triangular(torch.linalg.cholesky(identity + grams), identity, upper=False)
