"""Telling near copies by their pixels. A sketch is a picture at 32×32. docs/method.md has the reasoning."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from brickwork.base.tracing import squared_length
from brickwork.base.workers import chunks

SIDE = 32
_BLUR = 0.6  # In cells. With this much, a sketch can be shifted by a part of a cell.
_COARSE, _COARSE_BLUR = 6, 2.0
_INNER = np.arange(3, SIDE - 3, dtype=np.float32)  # A shift brings other things in at the edges.
_FROM_CENTRE = (_INNER - (SIDE - 1) / 2) / SIDE
# Brightness, and two differences of colour, which JPEG keeps more roughly.
_TO_SKETCH_COLOURS = np.array([[0.299, 0.587, 0.114], [-0.147, -0.289, 0.436], [0.436, -0.365, -0.071]], np.float32)
_CANDIDATES = 3
_QUERIES_AT_ONCE, _PAIRS_AT_ONCE = 128, 128


@dataclass(frozen=True)
class Likeness:
    """How much two near copies may differ."""

    shift: float  # As a share of the side.
    gain: float  # In contrast.
    residue: float  # What is left once they are aligned, to how much the picture changes from cell to cell.


BURST = Likeness(shift=0.029, gain=0.05, residue=0.08)
# Under a fixed camera, two parts differ as little as two frames of a burst. Only a file that was saved again is a copy.
SAVED_AGAIN = Likeness(shift=0.002, gain=0.01, residue=0.05)


def of(pictures: np.ndarray) -> np.ndarray:
    """From count × height × width × channels, to count × channels × 32 × 32."""
    count, height, width, channels = pictures.shape
    rows = _reducing(height) @ pictures.reshape(count, height, -1).astype(np.float32)
    small = rows.reshape(count, SIDE, width, channels).transpose(0, 3, 1, 2) @ _reducing(width).T
    if channels == 3:
        small = np.einsum("kc,ncij->nkij", _TO_SKETCH_COLOURS, small) + np.array([0, 128, 128])[:, None, None]
    return small.round().clip(0, 255).astype(np.uint8)


def stacked(sketches: Sequence[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(sketches), np.uint8).reshape(len(sketches), -1, SIDE, SIDE)


def are_copies(one: bytes, other: bytes) -> bool:
    return len(one) == len(other) and bool(copies_among([one], [other])[0])


def copies_among(sketches: Sequence[bytes], known: Sequence[bytes], likeness: Likeness = BURST) -> np.ndarray:
    """Which are near copies of a known one. An empty sketch stands for an unknown picture."""
    found = np.zeros(len(sketches), bool)
    rows = np.array([row for row, sketch in enumerate(sketches) if sketch], int)
    known = [sketch for sketch in known if len(rows) and len(sketch) == len(sketches[rows[0]])]
    if known:
        for first, _ in _pairs(stacked([sketches[row] for row in rows.tolist()]), stacked(known), likeness):
            found[rows[first]] = True
    return found


def originals(sketches: Sequence[bytes]) -> np.ndarray:
    """For each sketch, the position of the first of its near copies, which may be itself."""
    first_of = np.arange(len(sketches))
    rows = np.array([row for row, sketch in enumerate(sketches) if sketch], int)
    if len(rows) < 2 or len({len(sketches[row]) for row in rows.tolist()}) > 1:
        return first_of
    stack = stacked([sketches[row] for row in rows.tolist()])
    pairs = np.concatenate([np.empty((2, 0), int), *map(np.array, _pairs(stack, None, BURST))], axis=1)
    if not pairs.size:
        return first_of
    from scipy.sparse import coo_array, csgraph

    _, chains = csgraph.connected_components(coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (len(rows),) * 2))
    coarse = _Coarse(stack, BURST)
    for chain in np.flatnonzero(np.bincount(chains) > 1):
        # In a slow pan each frame is a copy of the next, and yet the last is no copy of the first.
        members = np.flatnonzero(chains == chain)
        while len(members):
            is_near = squared_length(coarse.values[members] - coarse.values[members[0]]) <= 2 * coarse.room[members[0]]
            first_of[rows[members[is_near]]] = rows[members[0]]
            members = members[~is_near]
    return first_of


def _pairs(
    queries: np.ndarray, known: np.ndarray | None, likeness: Likeness
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Positions of near copies in the two stacks. With no `known`, the queries are compared with one another."""
    others = queries if known is None else known
    coarse = _Coarse(queries, likeness)
    other_coarse = coarse if known is None else _Coarse(others, likeness)
    first, second = coarse.candidates(other_coarse)
    for some in chunks(np.flatnonzero(coarse.may_be_shifted(first, other_coarse, second)).tolist(), _PAIRS_AT_ONCE):
        is_copy = _match(queries[first[some]], others[second[some]], likeness)
        yield first[some][is_copy], second[some][is_copy]


class _Coarse:
    """Brightness at 6×6, which is quick to search, and rules out nearly all pairs."""

    def __init__(self, stack: np.ndarray, likeness: Likeness) -> None:
        centres = np.linspace(7, SIDE - 8, _COARSE, dtype=np.float32)
        pooling = _gaussians(centres, SIDE, _COARSE_BLUR)
        slope = _gaussians(centres + 0.5, SIDE, _COARSE_BLUR) - _gaussians(centres - 0.5, SIDE, _COARSE_BLUR)
        grey = stack[:, 0].astype(np.float32)
        values, across, down = pooling @ grey @ pooling.T, pooling @ grey @ slope.T, slope @ grey @ pooling.T
        from_centre = (centres - (SIDE - 1) / 2) / SIDE
        causes = np.stack([values, across, down, across * from_centre, down * from_centre[:, None]], axis=1)
        self._causes = (causes - causes.mean((2, 3), keepdims=True)).reshape(len(stack), 5, -1)
        self.values = self._causes[:, 0]
        self._slopes = squared_length(self._causes[:, 1:3]).sum(1)
        # The squared distance by which a near copy's values may differ.
        self.room = 2 * (likeness.shift * SIDE) ** 2 * self._slopes + likeness.gain**2 * squared_length(self.values)
        self.room += _COARSE**2

    def candidates(self, others: "_Coarse") -> tuple[np.ndarray, np.ndarray]:
        """The few nearest of `others` for each of these, where they are near enough."""
        with_lengths = np.column_stack([-2 * others.values, squared_length(others.values)])
        with_ones = np.column_stack([self.values, np.ones(len(self.values), np.float32)])
        limits = self.room - squared_length(self.values)
        firsts, seconds = [], []
        for start in range(0, len(with_ones), _QUERIES_AT_ONCE):
            gaps = with_ones[start : start + _QUERIES_AT_ONCE] @ with_lengths.T
            rows = np.arange(len(gaps))
            if others is self:
                gaps[rows, start + rows] = np.inf
            for _ in range(_CANDIDATES):
                nearest = gaps.argmin(1)
                is_close = gaps[rows, nearest] <= limits[start + rows]
                firsts.append(start + rows[is_close])
                seconds.append(nearest[is_close])
                gaps[rows, nearest] = np.inf
        return np.concatenate(firsts), np.concatenate(seconds)

    def may_be_shifted(self, rows: np.ndarray, others: "_Coarse", other_rows: np.ndarray) -> np.ndarray:
        """Whether a small motion, and a change of contrast, explain the difference within each pair."""
        _, left = _least_squares(
            (self._causes[rows] + others._causes[other_rows]) / 2, self.values[rows] - others.values[other_rows]
        )
        return squared_length(left) <= 0.004 * self._slopes[rows] + 0.1 * _COARSE**2


def _least_squares(causes: np.ndarray, effects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of several problems, the weight of each cause, and what is left unexplained."""
    ridge = causes.shape[2] / 100 * np.eye(causes.shape[1], dtype=np.float32)
    weights = np.linalg.solve(causes @ causes.mT + ridge, causes @ effects[:, :, None])
    return weights[:, :, 0], effects - (weights.mT @ causes)[:, 0]


def _match(one: np.ndarray, other: np.ndarray, likeness: Likeness) -> np.ndarray:
    """Whether each pair is the same picture, once a shift, a slight crop and the exposure are allowed for."""
    rough = _Alignment(one[:, :1], other[:, :1], np.zeros((len(one), 4), np.float32))
    fit = _Alignment(one, other, 0.9 * rough.motion)
    shift = (abs(fit.motion[:, :2]) + abs(fit.motion[:, 2:]) / 2).max(1) / SIDE
    allowed = np.maximum(likeness.residue * fit.detail, np.minimum(3 * likeness.residue * fit.detail, 1.0))
    is_same_exposure = (abs(fit.gain) < likeness.gain) & (abs(fit.offset) < 100 * likeness.gain)
    return (shift < likeness.shift) & is_same_exposure & (fit.residue <= allowed) & ~fit.differs_somewhere


class _Alignment:
    """One step of least squares on pairs of sketches. `motion` is a shift and a stretch, across and down."""

    def __init__(self, one: np.ndarray, other: np.ndarray, motion: np.ndarray) -> None:
        count = len(one)
        across, down = ((motion[:, [axis]] + motion[:, [axis + 2]] * _FROM_CENTRE) / 2 for axis in (0, 1))
        one, other = _resampled(one, -across, -down), _resampled(other, across, down)
        middle = (one + other) / 2
        to_down, to_across = np.gradient(middle, axis=(2, 3))
        stretches = to_across * _FROM_CENTRE, to_down * _FROM_CENTRE[:, None]
        exposures = middle - middle.mean((2, 3), keepdims=True), np.zeros_like(middle)
        exposures[1][:, 0] = 1
        causes = np.stack([to_across, to_down, *stretches, *exposures], axis=1).reshape(count, 6, -1)
        weights, left = _least_squares(causes, (one - other).reshape(count, -1))
        slopes = np.hypot(to_across, to_down).reshape(count, -1)
        self.motion = motion + weights[:, :4]
        self.gain, self.offset = weights[:, 4], weights[:, 5]
        self.residue = np.sqrt((left**2).sum(1) / len(_INNER) ** 2)
        self.detail = np.sqrt((slopes**2).sum(1) / len(_INNER) ** 2)
        # Noise is spread thin. A small animal is not.
        by_channel = abs(left).reshape(*one.shape[:2], -1)
        allowed = 1.4 + 3.5 * np.sqrt((by_channel**2).mean(2, keepdims=True)) + 0.04 * slopes.reshape(by_channel.shape)
        self.differs_somewhere = (by_channel > allowed).any((1, 2))


def _resampled(stack: np.ndarray, across: np.ndarray, down: np.ndarray) -> np.ndarray:
    rows, columns = (_gaussians(_INNER + shift, SIDE, _BLUR)[:, None] for shift in (down, across))
    return rows @ stack.astype(np.float32) @ columns.mT


@functools.lru_cache(maxsize=64)
def _reducing(length: int) -> np.ndarray:
    centres = (np.arange(SIDE, dtype=np.float32) + 0.5) * length / SIDE - 0.5
    return _gaussians(centres, length, max(_BLUR * length / SIDE, 0.5))


def _gaussians(centres: np.ndarray, length: int, width: float) -> np.ndarray:
    # The floor keeps the far weights out of the range of denormal numbers, which are slow.
    weights = np.exp(-0.5 * np.minimum(((centres[..., None] - np.arange(length, dtype=np.float32)) / width) ** 2, 60))
    return weights / weights.sum(-1, keepdims=True)
