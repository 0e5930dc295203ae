"""Cells as the tensors of a brick (docs/file-format.md), and back."""

import math
from collections.abc import Sequence

import numpy as np

from brickwork.base.tracing import squared_length
from brickwork.bricks.brick import COPIES, LONE, Brick, Layout, held_out_shape
from brickwork.bricks.closed_form.cells import RANK, Cell
from brickwork.bricks.header import Header
from brickwork.bricks.kind import Mapper

MOST_CELLS = 64
_TENSOR_BYTES = 3_900_000


def pack(
    header: Header,
    hashes: np.ndarray,
    cells: Sequence[Cell],
    held_out: np.ndarray,
    each: Mapper = map,
    rows: np.ndarray | None = None,
) -> Brick:
    """`rows` has, for each example, the row of its vector in the one cell of an exact brick."""
    distinct = sum(cell.count for cell in cells)
    tensors = tensors_of(cells, distinct <= RANK, each)
    if distinct < len(hashes):
        tensors[COPIES] = np.array(rows if distinct <= RANK else [], np.int64)
    if distinct == 1 and header.recipe.encoder.takes_images and not header.role:
        tensors[LONE] = np.empty(0, np.int8)
    return Brick(header, {**tensors, "hashes": hashes, "held_out": held_out if distinct > 1 else held_out[:0]})


def tensors_of(cells: Sequence[Cell], exact: bool, each: Mapper = map) -> dict[str, np.ndarray]:
    # Each column is scaled into ±1, so that half precision suits vectors of any size.
    widest = np.max([abs(cell.factor).max(0) for cell in cells], axis=0)
    scales = np.ones_like(widest) if exact else np.maximum(widest, 1e-37)
    factors = each(lambda cell: (cell.factor / scales).astype(np.float32 if exact else np.float16, order="C"), cells)
    return {
        "counts": np.array([cell.count for cell in cells], np.int64),
        "means": np.array([cell.mean for cell in cells], np.float32),
        "factors": np.concatenate(list(factors)),
        "scales": scales.astype(np.float32),
        "leftovers": np.sqrt([cell.leftover for cell in cells]).astype(np.float32),
    }


def unpack(brick: Brick) -> list[Cell]:
    means, factors, scales, leftovers = (
        brick.tensors[name].astype(precision(brick.header)) for name in ("means", "factors", "scales", "leftovers")
    )
    factors *= scales
    counts, ends = brick.tensors["counts"].tolist(), np.cumsum([0, *ranks(brick)])
    return [Cell(n, means[at], factors[ends[at] : ends[at + 1]], leftovers[at] ** 2) for at, n in enumerate(counts)]


def most_cells(dimension: int) -> int:
    """As many as keep a brick under 4 MB."""
    return min(MOST_CELLS, _TENSOR_BYTES // (dimension * (2 * RANK + 2 * 4)))


def mean(brick: Brick) -> np.ndarray:
    means = brick.tensors["means"]
    return means[0] if len(means) == 1 else np.average(means, axis=0, weights=brick.tensors["counts"])


def vectors(brick: Brick) -> np.ndarray | None:
    """One for each example. Near copies share theirs."""
    if brick.distinct > RANK:
        return None
    return unpack(brick)[0].vectors().astype(np.float32)[brick.tensors.get(COPIES, slice(None))]


def check(brick: Brick) -> None:
    """The mean squared length of an encoder's vectors is 1. The halves of a cell that was cut may stray a little."""
    for cell in unpack(brick) if brick.header.recipe.encoder.takes_images else ():
        scatter = squared_length(cell.factor).sum() + cell.leftover.sum()
        if squared_length(cell.mean) + scatter / cell.count > 2:
            raise ValueError("its means, factors, scales or leftovers are wider than any vectors could make them")


def precision(header: Header) -> type[np.floating]:
    """A user's own vectors may be of any size, and their squares must not overflow."""
    return np.float32 if header.recipe.encoder.takes_images else np.float64


def layout(brick: Brick) -> Layout:
    distinct = sum(brick.tensors["counts"].tolist())
    tensors = cell_layout(brick, exact=distinct <= RANK)
    if COPIES in brick.tensors and distinct < brick.examples:
        tensors[COPIES] = "int64", (brick.examples if distinct <= RANK else 0,), distinct
        if distinct <= RANK and set(brick.tensors[COPIES].tolist()) != set(range(distinct)):
            raise ValueError("its near copies are not of its examples")
    elif distinct != brick.examples:
        raise ValueError("its cells do not add up to its examples")
    if LONE in brick.tensors and distinct == 1:
        tensors[LONE] = "int8", (0,), 0
    unit = 1 if brick.header.recipe.encoder.takes_images else math.inf
    return tensors | {"held_out": ("float64", held_out_shape(distinct), 4.01 * unit)}


def cell_layout(brick: Brick, exact: bool) -> Layout:
    counts, encoder = brick.tensors["counts"], brick.header.recipe.encoder
    if counts.ndim != 1 or not 0 < len(counts) <= (1 if exact else MOST_CELLS) or counts.min() < 1:
        raise ValueError("it has an impossible number of cells, or an empty one")
    # An encoder's vectors are of unit length, which bounds every number, so one brick cannot overflow the mortar.
    unit, cells, size = 1 if encoder.takes_images else math.inf, len(counts), encoder.dimension
    total = sum(counts.tolist())
    return {
        "counts": ("int64", (cells,), total),
        "means": ("float32", (cells, size), 1.001 * unit),
        "factors": ("float32" if exact else "float16", (sum(ranks(brick)), size), 2 * unit),
        "scales": ("float32", (size,), 2 * total**0.5 * unit),
        "leftovers": ("float32", (cells, size), 2 * total**0.5 * unit),
    }


def ranks(brick: Brick) -> list[int]:
    """How many rows each cell's factor has."""
    size = brick.header.recipe.encoder.dimension
    return [count if count <= RANK else min(RANK, size) for count in brick.tensors["counts"].tolist()]
