"""Learning a closed-form brick, teaching it more, and combining two."""

import math
from collections.abc import Sequence

import numpy as np

from brickwork.base import option
from brickwork.base.workers import chunks, small_products
from brickwork.bricks.brick import COPIES, Brick, largest_first, mixed_quantiles, pooled_quantiles, quantiles
from brickwork.bricks.closed_form.cells import RANK, absorb, merge, pool, regroup
from brickwork.bricks.closed_form.packing import most_cells, pack, precision, unpack
from brickwork.bricks.closed_form.quadratics import strict_distance
from brickwork.bricks.header import Header
from brickwork.bricks.kind import THIS_THREAD, Hardware

CELL_EXAMPLES = 150
_BROAD_CELL_EXAMPLES = 300
_FOLDS = 4
_CELLS_AT_ONCE = 9
_MOST_HELD_OUT = 400


@small_products()
def learn(
    header: Header,
    hashes: np.ndarray,
    vectors: np.ndarray,
    hardware: Hardware = THIS_THREAD,
    patches: Sequence[bytes] = (),
) -> Brick:
    hashes, vectors = _in_hash_order(header, hashes, vectors)
    vectors, rows = _distinct(vectors)
    if (groups := _cell_count(*vectors.shape)) == 1:
        return pack(header, hashes, [pool(vectors)], quantiles(_cross_validated(vectors)), rows=rows)
    # Hash order is random order, so the first few are a fair sample to hold out.
    held_out, rest = np.split(vectors, [min(_MOST_HELD_OUT, len(vectors) // 8)])
    cells = regroup(rest, [], groups, hardware.map)
    distances = hardware.map(lambda some: strict_distance(some, held_out), list(chunks(cells, _CELLS_AT_ONCE)))
    usual = quantiles(np.min(list(distances), axis=0))
    return pack(header, hashes, absorb(held_out, cells, hardware.map), usual, hardware.map)


@small_products()
def extend(brick: Brick, hashes: np.ndarray, vectors: np.ndarray, patches: Sequence[bytes] = ()) -> Brick:
    new = ~brick.holds(hashes)
    if not new.any():
        return brick
    hashes, vectors = _in_hash_order(brick.header, hashes[new], vectors[new])
    all_hashes, cells = np.concatenate([brick.hashes, hashes]), unpack(brick)
    if brick.distinct <= RANK:
        old_vectors = cells[0].vectors()[brick.tensors.get(COPIES, slice(None))]
        return learn(brick.header, all_hashes, np.concatenate([old_vectors, vectors]))
    if len(hashes) > 4 * brick.distinct:  # The old cells are too few to say what is ordinary for the new vectors.
        return combine(brick, learn(brick.header, hashes, vectors))
    vectors, _ = _distinct(vectors)
    # The old cells never saw the new vectors, so these distances are held out.
    distances = strict_distance(cells, vectors[:_MOST_HELD_OUT])
    held_out = mixed_quantiles([brick.tensors["held_out"], quantiles(distances)], [brick.distinct, len(vectors)])
    cells = regroup(vectors, cells, _cell_count(brick.distinct + len(vectors), vectors.shape[1]))
    return pack(brick.header, np.sort(all_hashes), cells, held_out)


def why_not_combine(one: Brick, other: Brick) -> str | None:
    """Shared examples can be counted once only while both bricks know their vectors."""
    if max(one.distinct, other.distinct) <= RANK or not one.holds(other.hashes).any():
        return None
    return (
        f"Past {RANK} examples, the shared ones would count twice. "
        f"Assemble from a model folder that has the label's album, use {option('replace', True)}, or `learn` their "
        "images."
    )


@small_products()
def combine(*bricks: Brick) -> Brick:
    """Of bricks that share no example. Those of up to RANK examples are better taught, from their vectors."""
    largest, *others = bricks = largest_first(bricks)
    hashes = np.sort(np.concatenate([brick.hashes for brick in bricks]))
    cells = [cell for brick in bricks for cell in unpack(brick)]
    distinct, size = sum(cell.count for cell in cells), len(cells[0].mean)
    groups = _cell_count(distinct, size)
    if all(len(brick.tensors["counts"]) == 1 for brick in others):
        # Such a cell spans its whole label, so it needs more examples than one that k-means made of a part.
        broad = min(math.ceil(distinct / _BROAD_CELL_EXAMPLES), most_cells(size))
        groups = max(len(largest.tensors["counts"]), broad)
    return pack(largest.header, hashes, merge(cells, groups), pooled_quantiles(bricks))


def _in_hash_order(header: Header, hashes: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    hashes, first = np.unique(hashes, return_index=True)
    return hashes, vectors[first].astype(precision(header), copy=False)


def _distinct(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each vector once, since near copies are given the same one, and the row that each became."""
    row_of: dict[bytes, int] = {}
    rows = np.array([row_of.setdefault(vector.tobytes(), len(row_of)) for vector in vectors])
    return vectors if len(row_of) == len(vectors) else vectors[np.unique(rows, return_index=True)[1]], rows


def _cell_count(examples: int, dimension: int) -> int:
    return max(1, min(examples // CELL_EXAMPLES, most_cells(dimension)))


def _cross_validated(vectors: np.ndarray) -> np.ndarray:
    if len(vectors) == 1:
        return np.zeros(1)
    fold_of = np.arange(len(vectors)) % _FOLDS
    folds = (fold_of == fold for fold in range(min(_FOLDS, len(vectors))))
    return np.concatenate([strict_distance([pool(vectors[~fold])], vectors[fold]) for fold in folds])
