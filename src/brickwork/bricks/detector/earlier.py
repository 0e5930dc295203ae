"""Release 0.2.0 kept scattered patches in a brick, to vote with. To correct or export it, they become views."""

from collections.abc import Mapping

import numpy as np

from brickwork.bricks import records
from brickwork.bricks.brick import Layout
from brickwork.bricks.detector.geometry import edge_distances
from brickwork.bricks.detector.places import Places
from brickwork.bricks.detector.views import Shot, View
from brickwork.encoders.identity import MOST_PATCHES
from brickwork.encoders.search import VALUES, Tile

KEPT_VALUES = 384  # They lack the texture.
_MOST_KEPT = 3000
_MOST_PICTURES = 64
_USUAL_GRID = 32, 32  # A picture with no box did not record its own.

Tensors = Mapping[str, np.ndarray]


def has_votes(tensors: Tensors) -> bool:
    return "inside" in tensors


def places_of(tensors: Tensors) -> Places:
    """A picture's grid stands in for its size. A box of which no patch was kept has no area."""
    order = tensors["examples"].argsort()
    examples, pictures = tensors["examples"][order], tensors["pictures"][order]
    rows = examples.searchsorted(tensors["inside_examples"])
    boxes = np.zeros((len(examples), 4), np.float32)
    boxes[rows] = tensors["inside_boxes"]
    grids = dict(zip(pictures[rows].tolist(), tensors["inside_grids"].tolist(), strict=True))
    sizes = np.array([grids.get(picture, _USUAL_GRID) for picture in pictures.tolist()], np.int64)
    return Places(examples, pictures, sizes.reshape(-1, 2), boxes)


def converted(tensors: Tensors) -> tuple[Places, list[View]]:
    places = places_of(tensors)
    inside_pictures = places.pictures[places.examples.searchsorted(tensors["inside_examples"])]
    views = []
    for picture, ((columns, rows), boxes) in list(places.by_picture.items())[:_MOST_PICTURES]:
        down, across = np.mgrid[:rows, :columns] + 0.5
        middles = np.stack([across / columns, down / rows], axis=2)
        in_a_box = edge_distances(middles[:, :, None], boxes).min(3).max(2) > 0
        around = _filled(tensors, "around", tensors["around_pictures"] == picture, columns, rows)
        inside = _filled(tensors, "inside", inside_pictures == picture, columns, rows)
        grid = np.zeros((rows, columns, VALUES), np.float32)
        grid[..., :KEPT_VALUES] = records.unpacked(np.where(in_a_box[..., None], inside, around))
        # No turn is below 0, so this is never taken for a view with its texture.
        views.append(View.of(Shot(picture, Tile(columns, rows, 0, 0, columns, rows, turn=-4)), grid))
    return places, views


def _filled(tensors: Tensors, side: str, is_its: np.ndarray, columns: int, rows: int) -> np.ndarray:
    """A grid with the nearest kept patch of one `side` at every place."""
    from scipy.ndimage import distance_transform_edt

    grid, is_hole = np.zeros((rows, columns, KEPT_VALUES), np.int8), np.ones((rows, columns), bool)
    across, down = (
        np.minimum(tensors[f"{side}_places"][is_its] * (columns, rows), (columns - 1, rows - 1)).astype(int).T
    )
    grid[down, across], is_hole[down, across] = tensors[side][is_its], False
    return grid[tuple(distance_transform_edt(is_hole, return_distances=False, return_indices=True))]


def layout(tensors: Tensors) -> Layout:
    examples, inside, around = (tensors[name].size for name in ("examples", "inside_examples", "around_pictures"))
    grids = tensors["inside_grids"]
    if max(inside, around) > _MOST_KEPT or (grids < 1).any() or (grids.prod(1) > MOST_PATCHES).any():
        raise ValueError("its patches for finding are impossible")
    if not np.isin(tensors["inside_examples"], tensors["examples"]).all():
        raise ValueError("it has patches of examples that it does not hold")
    return {
        "examples": ("uint64", (examples,), 0),
        "pictures": ("uint64", (examples,), 0),
        "inside": ("int8", (inside, KEPT_VALUES), 127),
        "inside_examples": ("uint64", (inside,), 0),
        "inside_places": ("float32", (inside, 2), 1),
        "inside_boxes": ("float32", (inside, 4), 1),
        "inside_grids": ("float32", (inside, 2), MOST_PATCHES),
        "around": ("int8", (around, KEPT_VALUES), 127),
        "around_pictures": ("uint64", (around,), 0),
        "around_places": ("float32", (around, 2), 1),
    }
