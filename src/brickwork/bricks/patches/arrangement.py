"""Where things lie in a part's pictures. Held-out good pictures say how fixed that is, so a loose part gets room."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from brickwork.base.tracing import rows_of, squared_length
from brickwork.bricks.brick import Brick, Layout
from brickwork.bricks.patches.pictures import Picture
from brickwork.encoders.identity import MOST_PATCHES
from brickwork.encoders.looks import Look

_FEWEST, _MOST_KEPT, _MOST_TESTED = 4, 12, 32  # Pictures.
_MOST_PLACES = 4096
_FURTHEST = 8  # Patches by which a whole part may have moved.
_ALIGNED_BY = 257  # Places. A prime falls in step with no row.
_OTHER_SHAPE = 0.12  # In the logarithm of width over height.
_STRIP = 4  # A picture longer than this, for its width, shows goods that come by the metre.
_LEAST_LIMIT = 0.48
_USUAL_SHARE = 0.3  # What fewer of the good pictures have in a place may be absent.
_TINT = 0.3
_WIDESPREAD = 0.25  # Of the places.


def tensors_of(words: np.ndarray, ordinary: Sequence[Picture], accepted: Sequence[Picture]) -> dict[str, np.ndarray]:
    """Pictures that are too few, or of several shapes, have no one arrangement."""
    shapes = np.array([picture.grid.shape[:2] for picture in (*ordinary, *accepted)])
    if len(ordinary) < _FEWEST or np.ptp(np.log(shapes[:, 1] / shapes[:, 0])) > _OTHER_SHAPE:
        return none()
    shrinking = min(1, math.sqrt(_MOST_PLACES / shapes[0].prod()))
    rows, columns = (shapes[0] * shrinking).astype(int).clip(1).tolist()
    grid, basis = _Grid(rows, columns), _basis(words)
    places = [grid.places(picture.grid[None], picture.look, basis) for picture in (*ordinary[:_MOST_TESTED], *accepted)]
    middle = np.mean(places[: len(ordinary)], axis=0)[0]
    aligned = np.concatenate([grid.moved(each, grid.best_shift(each, middle)) for each in places])
    tested, exceptions = np.split(aligned, [min(len(ordinary), _MOST_TESTED)])
    kept = tested[: max(_FEWEST, min(_MOST_KEPT, _MOST_KEPT * 1024 // (rows * columns)))]
    scores = [
        _worst(grid.mismatch(each[None], kept[np.arange(len(kept)) != at], 0))[0] for at, each in enumerate(tested)
    ]
    stored = np.concatenate([kept, exceptions[:_MOST_KEPT]]).reshape(-1, rows, columns, aligned.shape[2])
    return {
        "arrangement": (127 * stored).round().astype(np.int8),
        "arrangement_scores": np.array(scores, np.float32),
        "arrangement_exceptions": np.array([len(stored) - len(kept)], np.int64),
    }


def misfits(words: np.ndarray, pictures: Sequence[Picture]) -> list[int]:
    """The positions of the pictures that have something out of place, as the others see it."""
    scores = tensors_of(words, pictures, ()).get("arrangement_scores")
    return [] if scores is None else np.flatnonzero(scores > _usual_limit(scores)).tolist()


def _usual_limit(scores: np.ndarray) -> float:
    return max(_LEAST_LIMIT, 2 * float(np.median(scores)))


def none() -> dict[str, np.ndarray]:
    return {"arrangement": np.empty(0, np.int8)}


def is_in(brick: Brick) -> bool:
    """A brick of format 1 or 2 has none of this."""
    return "arrangement" in brick.tensors


def layout(brick: Brick) -> Layout:
    stored = brick.tensors["arrangement"]
    if not stored.size:
        return {"arrangement": ("int8", (0,), 0)}
    count, rows, columns, _ = stored.shape
    scores, exceptions = brick.tensors["arrangement_scores"], int(brick.tensors["arrangement_exceptions"][0])
    if not (0 <= exceptions < count <= 2 * _MOST_KEPT and rows * columns <= MOST_PATCHES and len(scores)):
        raise ValueError("its arrangement is impossible")
    return {
        "arrangement": ("int8", (count, rows, columns, min(brick.tensors["words"].shape) + 2), 127),
        "arrangement_scores": ("float32", (min(len(scores), _MOST_TESTED),), 4),
        "arrangement_exceptions": ("int64", (1,), _MOST_KEPT),
    }


class Arrangement:
    def __init__(self, tensors: Mapping[str, np.ndarray]) -> None:
        count, rows, columns, size = tensors["arrangement"].shape
        self._grid, self._basis = _Grid(rows, columns), _basis(tensors["words"])
        self._good = tensors["arrangement"].reshape(count, -1, size).astype(np.float32) / 127
        self._exceptions = int(tensors["arrangement_exceptions"][0])
        self._middle = self._good[: count - self._exceptions].mean(0)
        scores = tensors["arrangement_scores"]
        self._limit = max(_usual_limit(scores), 1.1 * float(scores.max()))

    def has_shape_of(self, grids: np.ndarray) -> bool:
        return abs(math.log(grids.shape[2] * self._grid.rows / (grids.shape[1] * self._grid.columns))) <= _OTHER_SHAPE

    def __call__(self, grids: np.ndarray, look: Look) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Above 1 for a component out of place, for each patch of that, and for another view. It can be traced."""
        grid, (rows, columns) = self._grid, grids.shape[1:3]
        if not self.has_shape_of(grids):
            nothing = grids[:, :, :, 0] * 0
            is_strip = max(grid.rows, grid.columns) > _STRIP * min(grid.rows, grid.columns)
            return nothing[:, 0, 0], nothing, nothing[:, 0, 0] + (0 if is_strip else 2)

        places = grid.places(grids, look, self._basis)
        shift = grid.best_shift(places, self._middle)
        mismatch = grid.mismatch(grid.moved(places, shift), self._good, self._exceptions) / self._limit
        worst = _worst(mismatch)
        # If the whole part lies elsewhere, or little is as it was, the fault is the picture's.
        widespread = (mismatch > 0.4).astype(np.float32).mean(1) / _WIDESPREAD
        view = np.minimum(worst, np.maximum(widespread, rows_of(grid.how_far, shift)[:, 0]))
        in_picture = grid.moved(mismatch[:, :, None], len(grid.how_far) - 1 - shift).reshape(
            -1, grid.rows, grid.columns, 1
        )
        return worst, _Grid.spread(in_picture, rows, columns).reshape(-1, rows, columns), view


class _Grid:
    """Places, row by row. Every method can be traced."""

    def __init__(self, rows: int, columns: int) -> None:
        self.rows, self.columns = rows, columns
        shifts, self._shifted = self._offsets(min(_FURTHEST, rows // 4), min(_FURTHEST, columns // 4))
        self.how_far = (abs(shifts).max(1) / max(1.5, math.sqrt(rows * columns) / 12)).astype(np.float32)
        self._around = self._offsets(1, 1)[1].T

    def _offsets(self, down: int, across: int) -> tuple[np.ndarray, np.ndarray]:
        """Each offset, with the opposite ones in reverse order, and where it takes each place."""
        shifts = np.mgrid[-down : down + 1, -across : across + 1].reshape(2, -1).T
        rows, columns = np.mgrid[: self.rows, : self.columns].reshape(2, 1, -1) + shifts.T[:, :, None]
        return shifts, rows.clip(0, self.rows - 1) * self.columns + columns.clip(0, self.columns - 1)

    @staticmethod
    def spread(grids: np.ndarray, rows: int, columns: int) -> np.ndarray:
        """Pictures × places × values, by the nearest patch."""
        _, height, width, size = grids.shape
        down, across = (
            (2 * np.arange(rows) + 1) * height // (2 * rows),
            (2 * np.arange(columns) + 1) * width // (2 * columns),
        )
        return np.take(grids.reshape(-1, height * width, size), (down[:, None] * width + across).ravel(), axis=1)

    def places(self, grids: np.ndarray, look: Look, basis: np.ndarray) -> np.ndarray:
        """What each place shows, and any colour there that is too strong to come from the light."""
        tints = look.colours - look.colours.mean(1)[:, None]
        strong = tints - np.minimum(np.maximum(tints, -_TINT), _TINT)
        strong = np.minimum(np.maximum(strong, -1), 1).reshape(-1, *grids.shape[1:3], 2)
        return self.spread(np.concatenate([grids @ basis, strong], axis=3), self.rows, self.columns)

    def best_shift(self, places: np.ndarray, usual: np.ndarray) -> np.ndarray:
        sample = np.arange(_ALIGNED_BY) * len(usual) // _ALIGNED_BY
        apart = squared_length(places)[:, :, None] - 2 * (places @ usual[sample].T)
        pairs = self._shifted[:, sample] * _ALIGNED_BY + np.arange(_ALIGNED_BY)
        return np.take(apart.reshape(-1, len(usual) * _ALIGNED_BY), pairs, axis=1).mean(2).argmin(1, keepdims=True)

    def moved(self, places: np.ndarray, shift: np.ndarray) -> np.ndarray:
        sources = rows_of(self._shifted, shift).reshape(-1, places.shape[1], 1)
        return np.take_along_axis(places, sources + np.zeros(places.shape[2], np.int64), axis=1)

    def mismatch(self, places: np.ndarray, good: np.ndarray, exceptions: int) -> np.ndarray:
        """For each place: what no good picture has near there, or what most have and this one lacks."""
        around = np.take(places, self._around, axis=1)
        by_place = np.ascontiguousarray(good.transpose(1, 2, 0))
        apart = squared_length(around)[:, :, :, None] + squared_length(good).T[:, None] - 2 * (around @ by_place)
        seen_from_here = self._around[:, ::-1] * 9 + np.arange(9)
        extra = np.take(apart.min(3).reshape(-1, self._around.size), seen_from_here, axis=1).min(2)
        lacking, ordinary = apart.min(2), len(good) - exceptions
        missing = np.sort(lacking[:, :, :ordinary], axis=2)[:, :, int(_USUAL_SHARE * ordinary)]
        return np.maximum(extra, np.minimum(missing, lacking[:, :, ordinary:].min(2)) if exceptions else missing)


def _basis(words: np.ndarray) -> np.ndarray:
    """The directions in which the part's sorts of patch differ."""
    return np.linalg.qr(words.T)[0]


def _worst(mismatch: np.ndarray) -> np.ndarray:
    """Other light raises every place a little."""
    ordered = np.sort(mismatch, axis=1)
    return ordered[:, -2:].mean(1) - ordered[:, mismatch.shape[1] // 2]
