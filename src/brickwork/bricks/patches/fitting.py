"""Learning a patch brick, teaching it more, and combining two."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from brickwork.base.advice import option
from brickwork.base.workers import small_products
from brickwork.bricks.brick import (
    Brick,
    Layout,
    held_out_shape,
    largest_first,
    mixed_quantiles,
    pooled_quantiles,
    quantiles,
)
from brickwork.bricks.closed_form import packing
from brickwork.bricks.closed_form.cells import Cell, regroup
from brickwork.bricks.header import Header
from brickwork.bricks.kind import THIS_THREAD, Hardware, Mapper
from brickwork.bricks.patches.flaws import CELL_PATCHES, PatchDistances, score
from brickwork.bricks.patches.parts import PartDistances
from brickwork.encoders.identity import MOST_PATCHES

_FOLDS = 4
_SCORES = 32  # The latest are kept, since a brick that knew less scored good pictures higher.


@small_products()
def learn(header: Header, hashes: np.ndarray, vectors: np.ndarray, hardware: Hardware = THIS_THREAD) -> Brick:
    hashes, first = np.unique(hashes, return_index=True)
    grids, fold_of = vectors[first], np.arange(len(first)) % _FOLDS

    def held_out(fold: int) -> np.ndarray:
        return _measured(_cells(grids[fold_of != fold]), grids[fold_of == fold])

    folds = list(hardware.map(held_out, np.unique(fold_of))) if len(grids) > 1 else [np.empty((2, 0))]
    scores, distances = np.concatenate(folds, axis=1)
    cells = _cells(grids, each=hardware.map)
    return _pack(
        header, hashes, cells, scores, quantiles(distances) if len(distances) else distances, grids[0].shape[:2]
    )


@small_products()
def extend(brick: Brick, hashes: np.ndarray, vectors: np.ndarray) -> Brick:
    hashes, first = np.unique(hashes, return_index=True)
    if not (new := ~brick.holds(hashes)).any():
        return brick
    hashes, grids, cells = hashes[new], vectors[first[new]], packing.unpack(brick)
    if len(hashes) > 2 * brick.examples:  # The old cells are too few to say what is ordinary for the new pictures.
        return combine(brick, learn(brick.header, hashes, grids))
    scores, distances = _measured(cells, grids)
    return _pack(
        brick.header,
        np.union1d(brick.hashes, hashes),
        _cells(grids, cells),
        np.concatenate([brick.tensors["scores"], scores]),
        mixed_quantiles([brick.tensors["held_out"], quantiles(distances)], [brick.examples, len(hashes)]),
        brick.tensors["grid"],
    )


def why_not_combine(one: Brick, other: Brick) -> str | None:
    if not one.holds(other.hashes).any():
        return None
    advice = f"Use {option('replace', True)}, or `learn` the pictures that this model lacks."
    return f"The shared pictures would count twice. {advice}"


@small_products()
def combine(*bricks: Brick) -> Brick:
    largest, *_ = bricks = largest_first(bricks)
    hashes = np.sort(np.concatenate([brick.hashes for brick in bricks]))
    cells = _cells([], [cell for brick in bricks for cell in packing.unpack(brick)])
    scores = np.concatenate([brick.tensors["scores"] for brick in reversed(bricks)])
    return _pack(largest.header, hashes, cells, scores, pooled_quantiles(bricks), largest.tensors["grid"])


def layout(brick: Brick) -> Layout:
    grid, scores = brick.tensors["grid"], brick.tensors["scores"]
    if (
        grid.shape != (2,)
        or not 0 < int(grid[0]) * int(grid[1]) <= MOST_PATCHES
        or grid.min() < 1
        or (scores < 0).any()
    ):
        raise ValueError("its grid or scores are impossible")
    return packing.cell_layout(brick, exact=False) | {
        "held_out": ("float64", held_out_shape(brick.examples), 9),
        "scores": ("float64", (min(scores.size, _SCORES),), 2 * brick.header.recipe.encoder.dimension),
        "grid": ("int64", (2,), MOST_PATCHES),
    }


def _cells(grids: Sequence[np.ndarray] | np.ndarray, cells: Sequence[Cell] = (), each: Mapper = map) -> list[Cell]:
    size = len(cells[0].mean) if cells else grids[0].shape[2]
    patches = np.concatenate([np.empty((0, size), np.float32), *(grid.reshape(-1, size) for grid in grids)])
    groups = (len(patches) + sum(cell.count for cell in cells)) // CELL_PATCHES
    shuffled = patches[np.random.RandomState(0).permutation(len(patches))]
    return regroup(shuffled, cells, max(1, min(groups, packing.most_cells(size))), each, seek_rare=True)


def _measured(cells: Sequence[Cell], grids: np.ndarray) -> np.ndarray:
    """The scores, and the part distances, of pictures that the cells have not seen."""
    distances = PatchDistances(cells)
    return np.array([[score(distances(grid[None]))[0] for grid in grids], PartDistances([cells])(grids)[:, 0]], float)


def _pack(
    header: Header, hashes: np.ndarray, cells: Sequence[Cell], scores: np.ndarray, held_out: np.ndarray, grid: ArrayLike
) -> Brick:
    own = {"hashes": hashes, "held_out": held_out, "scores": scores[-_SCORES:], "grid": np.array(grid, np.int64)}
    return Brick(header, packing.tensors_of(cells, exact=False) | own)
