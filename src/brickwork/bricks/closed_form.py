"""Closed-form bricks: learning one, teaching it more, and combining two."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from brickwork.bricks import cells as cell_algebra
from brickwork.bricks import quadratics
from brickwork.bricks.brick import MOST_CELLS, QUANTILES, RANK, Brick, ranks
from brickwork.bricks.cells import Cell
from brickwork.bricks.header import Header
from brickwork.compute import CPU

CELL_EXAMPLES = 150
_TENSOR_BYTES = 3_900_000
_FOLDS = 4
_MOST_HELD_OUT = 400


def learn(header: Header, hashes: np.ndarray, vectors: Tensor) -> Brick:
    """The result depends on the set of examples, not on their order."""
    hashes, vectors = _in_hash_order(header, hashes, vectors)
    if (groups := _cell_count(*vectors.shape)) == 1:
        return _pack(header, hashes, [cell_algebra.pool(vectors)], _quantiles(_cross_validated(vectors)))
    # Hash order is random order, so the first few are a fair sample to hold out.
    held_out, rest = vectors.tensor_split([min(_MOST_HELD_OUT, len(vectors) // 8)])
    cells = cell_algebra.regroup(rest, [], groups)
    distances = quadratics.strict_distance(cells, held_out)
    return _pack(header, hashes, cell_algebra.absorb(held_out, cells), _quantiles(distances))


def extend(brick: Brick, hashes: np.ndarray, vectors: Tensor) -> Brick:
    """Adds the examples that the brick does not yet hold."""
    new = ~brick.holds(hashes)
    if not new.any():
        return brick
    hashes, vectors = _in_hash_order(brick.header, hashes[new], vectors[new])
    all_hashes, cells = np.concatenate([brick.hashes, hashes]), unpack(brick, vectors.device)
    if brick.examples <= RANK:
        return learn(brick.header, all_hashes, torch.cat([cells[0].vectors(), vectors]))
    if len(hashes) > 4 * brick.examples:  # The old cells are too few to say what is ordinary for the new vectors.
        return combine(brick, learn(brick.header, hashes, vectors))
    # The old cells never saw the new vectors, so these distances are held out.
    distances = quadratics.strict_distance(cells, vectors[:_MOST_HELD_OUT])
    held_out = _mix([brick.tensors["held_out"], _quantiles(distances)], [brick.examples, len(hashes)])
    cells = cell_algebra.regroup(vectors, cells, _cell_count(len(all_hashes), vectors.shape[1]))
    return _pack(brick.header, np.sort(all_hashes), cells, held_out)


def can_combine(one: Brick, other: Brick) -> bool:
    """Shared examples can be counted once only while both bricks know their vectors."""
    return max(one.examples, other.examples) <= RANK or not one.holds(other.hashes).any()


def combine(one: Brick, other: Brick) -> Brick:
    assert can_combine(one, other)
    smaller, larger = sorted((one, other), key=lambda brick: (brick.examples, int(brick.hashes[0])))
    if smaller.examples <= RANK:
        return extend(larger, smaller.hashes, unpack(smaller)[0].vectors())
    hashes, cells = np.union1d(one.hashes, other.hashes), unpack(larger) + unpack(smaller)
    no_vectors = cells[0].factor[:0]
    cells = cell_algebra.regroup(no_vectors, cells, _cell_count(len(hashes), no_vectors.shape[1]))
    held_out = _mix([larger.tensors["held_out"], smaller.tensors["held_out"]], [larger.examples, smaller.examples])
    return _pack(one.header, hashes, cells, held_out)


def unpack(brick: Brick, device: torch.device = CPU) -> list[Cell]:
    means, factors, scales, leftovers = (
        torch.from_numpy(brick.tensors[name]).to(device, _precision(brick.header))
        for name in ("means", "factors", "scales", "leftovers")
    )
    counts = brick.tensors["counts"]
    parts = (factors * scales).split(ranks(counts, len(scales)))
    return [Cell(*each) for each in zip(counts.tolist(), means, parts, leftovers.square(), strict=True)]


def _pack(header: Header, hashes: np.ndarray, cells: Sequence[Cell], held_out: np.ndarray) -> Brick:
    factors = torch.cat([cell.factor for cell in cells])
    exact = len(hashes) <= RANK
    # Each column is scaled into ±1, so that half precision suits vectors of any size.
    scales = torch.ones_like(factors[0]) if exact else factors.abs().amax(0).clamp_min(1e-37)
    tensors = {
        "counts": torch.tensor([cell.count for cell in cells]),
        "means": torch.stack([cell.mean for cell in cells]).float(),
        "factors": (factors / scales).to(torch.float32 if exact else torch.float16),
        "scales": scales.float(),
        "leftovers": torch.stack([cell.leftover for cell in cells]).sqrt().float(),
    }
    arrays = {name: tensor.cpu().contiguous().numpy() for name, tensor in tensors.items()}
    return Brick(header, {**arrays, "hashes": hashes, "held_out": held_out if len(hashes) > 1 else held_out[:0]})


def _precision(header: Header) -> torch.dtype:
    """A user's own vectors may be of any size, and their squares must not overflow."""
    return torch.float32 if header.recipe.encoder.takes_images else torch.float64


def _in_hash_order(header: Header, hashes: np.ndarray, vectors: Tensor) -> tuple[np.ndarray, Tensor]:
    hashes, first = np.unique(hashes, return_index=True)
    return hashes, vectors.index_select(0, torch.from_numpy(first).to(vectors.device)).to(_precision(header))


def _cell_count(examples: int, dimension: int) -> int:
    room = _TENSOR_BYTES // (dimension * (2 * RANK + 2 * 4))
    return max(1, min(examples // CELL_EXAMPLES, room, MOST_CELLS))


def _cross_validated(vectors: Tensor) -> Tensor:
    if len(vectors) == 1:
        return vectors.new_zeros(1)
    fold_of = torch.arange(len(vectors), device=vectors.device) % _FOLDS
    return torch.cat(
        [
            quadratics.strict_distance([cell_algebra.pool(vectors[fold_of != fold])], vectors[fold_of == fold])
            for fold in range(min(_FOLDS, len(vectors)))
        ]
    )


def _quantiles(distances: Tensor) -> np.ndarray:
    return np.quantile(distances.double().cpu().numpy(), np.linspace(0, 1, QUANTILES))


def _mix(quantiles: Sequence[np.ndarray], counts: Sequence[int]) -> np.ndarray:
    """The quantiles of two samples together, from those of each."""
    levels, values = np.linspace(0, 1, QUANTILES), np.sort(np.concatenate(quantiles))
    below = np.average([np.interp(values, each, levels) for each in quantiles], axis=0, weights=counts)
    return np.maximum.accumulate(np.interp(levels, below, values))
