"""Learning a patch brick, teaching it more, and combining two."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from brickwork.base import Conflict, option
from brickwork.base.workers import small_products
from brickwork.bricks import records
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
from brickwork.bricks.patches import arrangement, flaws, known_flaws, lines, whole
from brickwork.bricks.patches.distances import CELL_PATCHES, PatchDistances, score
from brickwork.bricks.patches.parts import PartDistances
from brickwork.bricks.patches.pictures import Picture, Standing
from brickwork.encoders.identity import MOST_PATCHES

_FOLDS = 4
_SCORES = 32  # The latest are kept, since a brick that knew less scored good pictures higher.
_FEWEST_TO_JUDGE_BY = 4
_MOST_FALSE_ALARMS = 8  # More than these are no exceptions, but what the part now looks like.
_MOST_ACCEPTED = 512  # Patches of one picture.
_WIDESPREAD = 100  # So many odd patches are no mark, but another batch. Their like is then accepted broadly.
_WIDESPREAD_BREADTH = 6.0

Accepted = list[tuple[np.ndarray, float]]


@small_products()
def learn(
    header: Header,
    hashes: np.ndarray,
    vectors: np.ndarray,
    hardware: Hardware = THIS_THREAD,
    patches: Sequence[bytes] = (),
) -> Brick:
    hashes, first = np.unique(hashes, return_index=True)
    pictures = [Picture.from_bytes(patches[row]) for row in first.tolist()]
    if header.role:
        return known_flaws.learn(header, hashes, pictures)
    ordinary, exceptions = _parted(pictures)
    scores, distances = held_out(ordinary, hardware.map)
    # A picture unlike all the others may be a rare sort of good one, or a mistake. It must not blunt the rest.
    unusual = [at for at in range(len(scores)) if _is_unusual(scores, at)]
    exceptions += [replace(ordinary[at], standing=Standing.FALSE_ALARM) for at in unusual]
    ordinary = [picture for at, picture in enumerate(ordinary) if at not in unusual]
    cells = _cells([picture.grid for picture in ordinary], each=hardware.map)
    tensors = whole.tensors_of(np.array([cell.mean for cell in cells]), ordinary, exceptions)
    tensors |= arrangement.tensors_of(tensors["words"], ordinary, exceptions)
    tensors |= _accepted_tensors(_accepted(cells, lines.line(scores[-_SCORES:]), exceptions))
    usual = quantiles(distances) if len(distances) else np.zeros(held_out_shape(len(hashes)))
    return _pack(header, hashes, cells, scores, usual, ordinary[0].grid.shape[:2], tensors)


def held_out(pictures: Sequence[Picture], each: Mapper = map) -> np.ndarray:
    """The raw score and the part distance of each picture, to a brick of the others. A lone one has none."""
    if len(pictures) < 2:
        return np.empty((2, 0))

    def of_fold(fold: int) -> np.ndarray:
        others = [picture.grid for at, picture in enumerate(pictures) if at % _FOLDS != fold]
        return _measured(_cells(others), pictures[fold::_FOLDS])

    measured = np.empty((2, len(pictures)))
    for fold, figures in enumerate(each(of_fold, range(min(_FOLDS, len(pictures))))):
        measured[:, fold::_FOLDS] = figures
    return measured


def scores_by(good: Sequence[Picture], pictures: Sequence[Picture], each: Mapper) -> list[float]:
    """The raw scores that a part of the `good` pictures would give."""
    return _measured(_cells([picture.grid for picture in good], each=each), pictures)[0].tolist()


def out_of_place(pictures: Sequence[Picture], each: Mapper) -> list[int]:
    cells = _cells([picture.grid for picture in pictures[:_FEWEST_TO_JUDGE_BY]], each=each)
    return arrangement.misfits(np.array([cell.mean for cell in cells]), pictures)


def _is_unusual(scores: np.ndarray, at: int) -> bool:
    return len(scores) > _FEWEST_TO_JUDGE_BY and scores[at] > max(lines.GROSS, 1.7 * float(np.median(scores)))


@small_products()
def extend(brick: Brick, hashes: np.ndarray, vectors: np.ndarray, patches: Sequence[bytes] = ()) -> Brick:
    """For a part whose album lacks some of its pictures."""
    hashes, first = np.unique(hashes, return_index=True)
    is_new = ~brick.holds(hashes)
    if not is_new.any():
        return brick
    if brick.header.role:
        message = f"{brick.label!r} has no album to add to. Give all of its pictures, with {option('replace', True)}."
        raise Conflict("old_images_needed", message, label=brick.label)
    hashes, new_records = hashes[is_new], [patches[row] for row in first[is_new].tolist()]
    if len(hashes) > 2 * brick.examples:  # The old cells are too few to say what is ordinary for the new pictures.
        return combine(brick, learn(brick.header, hashes, vectors, patches=new_records))
    pictures = list(map(Picture.from_bytes, new_records))
    ordinary = [picture for picture in pictures if picture.standing == Standing.ORDINARY]
    exceptions = [picture for picture in pictures if picture.standing != Standing.ORDINARY]
    cells, scores, usual = packing.unpack(brick), brick.tensors["scores"], brick.tensors["held_out"]
    if ordinary:
        new_scores, distances = _measured(cells, ordinary)
        scores = np.concatenate([scores, new_scores])
        usual = mixed_quantiles([usual, quantiles(distances)], [brick.examples, len(ordinary)])
        cells = _cells([picture.grid for picture in ordinary], cells)
    tensors = whole.extended(brick.tensors, ordinary, exceptions) if whole.is_in(brick) else {}
    # The arrangement stays as it was, since it would take the old pictures to draw it again.
    tensors |= {name: brick.tensors[name] for name in arrangement.layout(brick)} if arrangement.is_in(brick) else {}
    tensors |= _accepted_tensors([*flaws.accepted_in(brick), *_accepted(cells, flaws.own_line(brick), exceptions)])
    usual = usual if len(usual) else np.zeros(held_out_shape(2))
    return _pack(brick.header, np.union1d(brick.hashes, hashes), cells, scores, usual, brick.tensors["grid"], tensors)


def why_not_combine(one: Brick, other: Brick) -> str | None:
    if not one.holds(other.hashes).any() and not one.header.role and not other.header.role:
        return None
    return (
        "Without their albums they cannot be pooled. Assemble from a model folder, use "
        f"{option('replace', True)}, or `learn` the pictures that this model lacks."
    )


@small_products()
def combine(*bricks: Brick) -> Brick:
    largest, *_ = bricks = largest_first(bricks)
    hashes = np.sort(np.concatenate([brick.hashes for brick in bricks]))
    cells = _cells([], [cell for brick in bricks for cell in packing.unpack(brick)])
    scores = np.concatenate([brick.tensors["scores"] for brick in reversed(bricks)])
    tensors = whole.combined(bricks) | _accepted_tensors(
        [each for brick in bricks for each in flaws.accepted_in(brick)]
    )
    return _pack(largest.header, hashes, cells, scores, pooled_quantiles(bricks), largest.tensors["grid"], tensors)


def layout(brick: Brick) -> Layout:
    if brick.header.role:
        return known_flaws.layout(brick)
    grid, scores, size = brick.tensors["grid"], brick.tensors["scores"], brick.header.recipe.encoder.dimension
    if (
        grid.shape != (2,)
        or not 0 < int(grid[0]) * int(grid[1]) <= MOST_PATCHES
        or grid.min() < 1
        or (scores < 0).any()
    ):
        raise ValueError("its grid or scores are impossible")
    tensors = packing.cell_layout(brick, exact=False) | {
        "held_out": ("float64", held_out_shape(brick.examples), 9),
        "scores": ("float64", (min(scores.size, _SCORES),), 2 * size),
        "grid": ("int64", (2,), MOST_PATCHES),
    }
    if "accepted" in brick.tensors:
        sizes = brick.tensors["accepted_sizes"]
        if sizes.min() < 1 or brick.tensors["accepted_breadths"].min() < 0:
            raise ValueError("its accepted patches are impossible")
        tensors["accepted"] = "int8", (sum(sizes.tolist()), size), 127
        tensors["accepted_sizes"] = "int64", (len(sizes),), _MOST_ACCEPTED
        tensors["accepted_breadths"] = "float32", (len(sizes),), _WIDESPREAD_BREADTH
    tensors |= arrangement.layout(brick) if arrangement.is_in(brick) else {}
    return tensors | (whole.layout(brick) if whole.is_in(brick) else {})


def _parted(pictures: Sequence[Picture]) -> tuple[list[Picture], list[Picture]]:
    """Those that make the part's cells and its line, and those that are only accepted."""
    false_alarms = sum(picture.standing == Standing.FALSE_ALARM for picture in pictures)
    worst_ordinary = Standing.FALSE_ALARM if false_alarms > _MOST_FALSE_ALARMS else Standing.ORDINARY
    worst_ordinary = max(worst_ordinary, min(picture.standing for picture in pictures))
    ordinary = [picture for picture in pictures if picture.standing <= worst_ordinary]
    return ordinary, [picture for picture in pictures if picture.standing > worst_ordinary]


def _accepted(cells: Sequence[Cell], line: float, pictures: Sequence[Picture]) -> Accepted:
    distances = PatchDistances(cells) if pictures else None
    accepted = []
    for picture in pictures:
        assert distances
        oddness = distances(picture.grid[None]).ravel()
        excess = (oddness - np.median(oddness)) / line
        is_gross, is_widespread = picture.standing == Standing.GROSS, (excess > 0.5).sum() >= _WIDESPREAD
        rows = np.argsort(-excess)[:_MOST_ACCEPTED]
        rows = rows[excess[rows] > (0.3 if is_widespread else 0.5)]
        if len(rows):
            breadth = 0.0 if is_gross else _WIDESPREAD_BREADTH if is_widespread else 1.0
            accepted.append((records.packed(picture.patches[rows]), breadth))
    return accepted


def _accepted_tensors(accepted: Accepted) -> dict[str, np.ndarray]:
    if not accepted:
        return {}
    patches, breadths = zip(*accepted, strict=True)
    return {
        "accepted": np.concatenate(patches),
        "accepted_sizes": np.array(list(map(len, patches)), np.int64),
        "accepted_breadths": np.array(breadths, np.float32),
    }


def _cells(grids: Sequence[np.ndarray], cells: Sequence[Cell] = (), each: Mapper = map) -> list[Cell]:
    size = len(cells[0].mean) if cells else grids[0].shape[2]
    patches = np.concatenate([np.empty((0, size), np.float32), *(grid.reshape(-1, size) for grid in grids)])
    groups = (len(patches) + sum(cell.count for cell in cells)) // CELL_PATCHES
    shuffled = patches[np.random.RandomState(0).permutation(len(patches))]
    return regroup(shuffled, cells, max(1, min(groups, packing.most_cells(size))), each, seek_rare=True, overlap=True)


def _measured(cells: Sequence[Cell], pictures: Sequence[Picture]) -> np.ndarray:
    """The scores, and the part distances, of pictures that the cells have not seen."""
    distances = PatchDistances(cells)
    to_part = PartDistances([(np.array([cell.mean for cell in cells]), np.array([cell.count for cell in cells]))])
    return np.array(
        [[score(distances(each.grid[None]))[0], to_part(each.grid[None])[0, 0]] for each in pictures], float
    ).T


def _pack(
    header: Header,
    hashes: np.ndarray,
    cells: Sequence[Cell],
    scores: np.ndarray,
    usual: np.ndarray,
    grid: ArrayLike,
    more: dict[str, np.ndarray],
) -> Brick:
    own = {"hashes": hashes, "held_out": usual, "scores": scores[-_SCORES:], "grid": np.array(grid, np.int64)}
    return Brick(header, packing.tensors_of(cells, exact=False) | own | more)
