"""What a detector is trained on. A view is one tile of a picture, at some scale and turn, as the encoder saw it.

Which views a label has follows from its boxes alone, so the order of teaching changes nothing.
"""

import functools
import hashlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from brickwork.bricks.detector.geometry import area, middles
from brickwork.bricks.methods import USUAL_DETAIL
from brickwork.encoders.search import VALUES, Tile, tiles_of

MOST_VIEWS = 64  # Of one label.
_ACROSS = 3.5  # The patches across a typical box, if that takes no more than...
_MOST_DOUBLINGS = 2  # ...so many doublings of the usual detail.
_LEAST_ACROSS = 1.75
_FINEST = 2**18
_LEVELS = 16  # Of a stored value.
_STEP = 0.335  # Between two levels, in standard deviations. It loses least of a bell curve.


class _Pose(NamedTuple):
    detail: float  # As a multiple of the picture's own.
    turn: int
    most_tiles: int


# Where there is no room for all, the later ones go first. So the fewer the pictures, the more ways each is seen.
_POSES = [
    _Pose(detail=1, turn=0, most_tiles=4),
    _Pose(detail=0.5, turn=4, most_tiles=2),
    _Pose(detail=2, turn=4, most_tiles=2),
    _Pose(detail=1, turn=1, most_tiles=1),
    _Pose(detail=1, turn=7, most_tiles=1),
    _Pose(detail=0.5, turn=3, most_tiles=1),
    _Pose(detail=0.25, turn=2, most_tiles=1),
    _Pose(detail=1, turn=2, most_tiles=1),
    _Pose(detail=2, turn=1, most_tiles=1),
    _Pose(detail=0.5, turn=6, most_tiles=1),
    _Pose(detail=1, turn=5, most_tiles=1),
    _Pose(detail=2, turn=3, most_tiles=1),
    _Pose(detail=0.5, turn=1, most_tiles=1),
    _Pose(detail=1, turn=4, most_tiles=1),
    _Pose(detail=0.5, turn=0, most_tiles=1),
    _Pose(detail=1, turn=3, most_tiles=1),
    _Pose(detail=2, turn=6, most_tiles=1),
    _Pose(detail=1, turn=6, most_tiles=1),
    _Pose(detail=0.25, turn=5, most_tiles=1),
]


class Shot(NamedTuple):
    """Which view of which picture."""

    picture: int
    tile: Tile

    @property
    def key(self) -> int:
        return int.from_bytes(hashlib.sha256(repr((self.picture, *self.tile)).encode()).digest()[:8], "little")


@dataclass(frozen=True, eq=False)
class View:
    """Each value is kept in four bits, around its mean over the view."""

    shot: Shot
    codes: np.ndarray  # Rows × columns × half the values.
    scales: np.ndarray  # The mean of each value, and its step.

    @staticmethod
    def of(shot: Shot, grid: np.ndarray) -> "View":
        mean, step = scales = np.stack([grid.mean((0, 1)), _STEP * grid.std((0, 1)) + 1e-6]).astype(np.float16)
        levels = np.floor((grid - mean) / step + _LEVELS / 2).clip(0, _LEVELS - 1).astype(np.uint8)
        return View(shot, levels[..., : VALUES // 2] * _LEVELS + levels[..., VALUES // 2 :], scales)

    def grid(self) -> np.ndarray:
        levels = np.concatenate([self.codes >> 4, self.codes & 15], axis=2).astype(np.float32)
        mean, step = self.scales.astype(np.float32)
        return (levels - (_LEVELS - 1) / 2) * step + mean

    @functools.cached_property
    def key(self) -> int:
        return self.shot.key


def to_tensors(views: list[View]) -> dict[str, np.ndarray]:
    return {
        "view_pictures": np.array([view.shot.picture for view in views], np.uint64),
        "view_tiles": np.array([view.shot.tile for view in views], np.int64).reshape(-1, len(Tile._fields)),
        "view_scales": np.array([view.scales for view in views], np.float16).reshape(-1, 2, VALUES),
        "view_codes": np.concatenate([np.empty(0, np.uint8), *(view.codes.ravel() for view in views)]),
    }


def from_tensors(tensors: Mapping[str, np.ndarray]) -> list[View]:
    views, start = [], 0
    rows = tensors["view_pictures"].tolist(), tensors["view_tiles"].tolist(), tensors["view_scales"]
    for picture, numbers, scales in zip(*rows, strict=True):
        tile = Tile(*numbers)
        end = start + math.prod(tile.shape) * VALUES // 2
        views.append(View(Shot(picture, tile), tensors["view_codes"][start:end].reshape(*tile.shape, -1), scales))
        start = end
    return views


def detail_for(boxes: np.ndarray) -> int:
    """How many patches a picture needs for its `boxes`, which are in shares. It is a doubling of the usual number."""
    share = float(np.median(area(boxes)))
    if share <= 0:  # It has no box.
        return USUAL_DETAIL
    best, least = (round(math.log2(across**2 / share / USUAL_DETAIL)) for across in (_ACROSS, _LEAST_ACROSS))
    return min(USUAL_DETAIL * 2 ** max(0, min(best, _MOST_DOUBLINGS), least), _FINEST)


def ranked(picture: int, size: tuple[int, int], boxes: np.ndarray, detail: int) -> Iterator[tuple[float, Shot]]:
    """The views to take of one picture, each with its rank among those of any picture. The lowest are kept."""
    has_boxes = bool(area(boxes).any())
    for number, pose in enumerate(_POSES if has_boxes else _POSES[:1], 1):
        shots = [Shot(picture, tile._replace(turn=pose.turn)) for tile in tiles_of(size, pose.detail * detail)]
        is_bare = {shot: not shot.tile.holds(middles(boxes)).any() for shot in shots}
        shots.sort(key=lambda shot: (is_bare[shot], shot.key))
        for place, shot in enumerate(shots[: pose.most_tiles], 2):
            yield (0.2 + shot.key / 2**64) * number * place * (1 + is_bare[shot]), shot
