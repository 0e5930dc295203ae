"""A kind of flaw is a brick of its own. It holds patches of its pictures, and means something only beside its part."""

import itertools
from collections.abc import Sequence

import numpy as np

from brickwork.base.tracing import rows_of, squared_length
from brickwork.bricks import records
from brickwork.bricks.brick import Brick, Layout
from brickwork.bricks.closed_form.cells import far_apart
from brickwork.bricks.header import Header
from brickwork.bricks.patches.distances import WORST_PATCHES, PatchDistances, to_nearest, worst_and_usual
from brickwork.bricks.patches.pictures import Picture
from brickwork.encoders.networks.pooling import unit

_MOST_PATCHES, _LEAST_OF_A_PICTURE = 16_384, 32
_TELLING = 12  # So many of a known flaw's oddest patches are looked for in other pictures.
_DESCRIBED = 48  # So many of a picture's oddest patches say which kind its flaw is.
_AGREEING = 4
_OWN_SHARE = 0.3  # Bounds the evidence of a patch that is exactly a known one.
_ENOUGH_EVIDENCE = 1.05
_LEAST_LIKENESS, _LIKENESS_ALONE = 0.4, 0.6  # The cosine between two directions of departure.
_SHARE_OF_USUAL = 0.85
_SIZE_WEIGHT = 0.2
_LOWEST_LINE = 0.85  # Of the part's own.


def learn(header: Header, hashes: np.ndarray, pictures: Sequence[Picture]) -> Brick:
    """Each picture keeps all of its patches while there is room, and then the marked and the most varied ones."""
    room = max(_MOST_PATCHES // len(pictures), _LEAST_OF_A_PICTURE)
    patches, marks = [], []
    for picture in pictures:
        marked = picture.marked if picture.marked is not None and picture.marked.any() else None
        rows = np.arange(len(picture.patches))
        if len(rows) > room:
            first = [] if marked is None else np.flatnonzero(marked)[:: 1 + 2 * marked.sum() // room].tolist()
            rows = np.unique([*first, *itertools.islice(far_apart(picture.patches), room - len(first))])
        patches.append(records.packed(picture.patches[rows]))
        marks.append(np.ones(len(rows), np.int8) if marked is None else marked[rows].astype(np.int8))
    tensors = {"patches": np.concatenate(patches), "marked": np.concatenate(marks), "hashes": hashes}
    return Brick(header, tensors | {"sizes": np.array(list(map(len, patches)), np.int64), "held_out": np.empty(0)})


def pictures_of(brick: Brick) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each example, its patches, and whether the flaw may lie in each."""
    ends = brick.tensors["sizes"].cumsum()[:-1]
    patches, marked = records.unpacked(brick.tensors["patches"]), brick.tensors["marked"] > 0
    return list(zip(np.split(patches, ends), np.split(marked, ends), strict=True))


def layout(brick: Brick) -> Layout:
    sizes = brick.tensors["sizes"]
    total = sum(sizes.tolist())
    if sizes.min() < 1 or not all(marked.any() for _, marked in pictures_of(brick)):
        raise ValueError("one of its pictures has no patches")
    return {
        "patches": ("int8", (total, brick.header.recipe.encoder.dimension), 127),
        "marked": ("int8", (total,), 1),
        "sizes": ("int64", (brick.examples,), total),
        "held_out": ("float64", (0,), 0),
    }


class KnownFlaws:
    """The kinds of flaw of one part, as that part sees them."""

    def __init__(self, kinds: Sequence[Brick], distances: PatchDistances, line: float) -> None:
        self._distances = distances
        self._line = line
        self._labels = [brick.label for brick in kinds]
        scores, telling, descriptions, directions, of_small = [], [], [], [], []
        for brick in kinds:
            described, its_directions = [], []
            for patches, marked in pictures_of(brick):
                oddness = distances(patches[None, None])[0, 0]
                worst, usual = worst_and_usual(oddness[None])
                scores.append(float(worst[0] - usual[0]))
                oddest = np.argsort(-oddness * marked)[: min(_TELLING, marked.sum())]
                telling.append(distances.whitened(patches[oddest]))
                described.append(self._description(patches, oddness))
                its_directions.append(self._direction(patches, oddness, oddest))
                if marked.sum() <= WORST_PATCHES:
                    of_small.append(its_directions[-1])
            descriptions.append(np.mean(described, axis=0))
            directions.append(np.array(its_directions, np.float32))
        self._telling, self._descriptions = np.concatenate(telling), np.array(descriptions)
        self._of_small = np.array(of_small, np.float32)
        self._kinds = unit(np.array([its.sum(0) for its in directions]))
        # To be nearer one kind than the others is some evidence already.
        least = _LEAST_LIKENESS if len(kinds) > 1 else _LIKENESS_ALONE
        self._likenesses = [max(least, _SHARE_OF_USUAL * _usual_likeness(its)) for its in directions]
        # One flaw under the line is caught by its likeness. Two say that the line is too high.
        second_lowest = sorted(scores)[1] if scores[1:] else np.inf
        self.line = max(_LOWEST_LINE * line, min(line, 0.9 * second_lowest))

    def evidence(self, grids: np.ndarray, oddness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Above 1 for a known flaw, by picture and by patch. It can be traced.

        Some patches lie nearer that flaw than the good part. A small flaw would be lost in the mean of the worst
        patches, so for that it is enough that two are over the line, in its direction.
        """
        count = oddness.shape[1] * oddness.shape[2]
        whitened, to_good = self._distances.whitened(grids.reshape(-1, grids.shape[3])), oddness.reshape(-1, count)
        to_flaws = to_nearest(whitened, self._telling).reshape(-1, count)
        nearer = to_good / (to_flaws + _OWN_SHARE * to_good + 1e-6) / _ENOUGH_EVIDENCE
        by_nearness = np.sort(nearer, axis=1)[:, -_AGREEING:].mean(1)
        if not len(self._of_small):
            return by_nearness, nearer.reshape(-1, *oddness.shape[1:])

        departures = self._departures(whitened)
        likeness = (departures @ self._of_small.T).max(1) / np.sqrt(squared_length(departures) + 1e-6)
        excess = (to_good - worst_and_usual(oddness)[1][:, None]) / (self._line * _ENOUGH_EVIDENCE)
        # It is capped, since how flawed a picture is, the odd patches say.
        toward = np.minimum(excess * np.minimum(likeness.reshape(-1, count) / _LEAST_LIKENESS, 1), 1.2)

        by_picture = np.maximum(by_nearness, np.sort(toward, axis=1)[:, -2:].mean(1))
        return by_picture, np.maximum(nearer, toward).reshape(-1, *oddness.shape[1:])

    def shown_in(self, grid: np.ndarray, oddness: np.ndarray, is_odd: bool) -> str | None:
        """The nearest kind, if the picture is about as like it as its own examples are like each other.

        A picture that is not odd by itself is judged by the few patches that speak for a known flaw.
        """
        patches, oddness = grid.reshape(-1, grid.shape[2]), oddness.ravel()
        nearest = int(squared_length(self._descriptions - self._description(patches, oddness)).argmin())
        telling = oddness if is_odd else self.evidence(grid[None], oddness.reshape(1, *grid.shape[:2]))[1].ravel()
        direction = self._direction(patches, oddness, np.argsort(-telling)[: _TELLING if is_odd else _AGREEING])
        return self._labels[nearest] if direction @ self._kinds[nearest] > self._likenesses[nearest] else None

    def _description(self, patches: np.ndarray, oddness: np.ndarray) -> np.ndarray:
        """The direction of the oddest patches, and how much is odd."""
        size = np.log(np.maximum(oddness - np.median(oddness) - self._line / 2, 0).sum() + 20)
        return np.append(self._direction(patches, oddness, np.argsort(-oddness)[:_DESCRIBED]), _SIZE_WEIGHT * size)

    def _direction(self, patches: np.ndarray, oddness: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """In which these rows leave the good part. The odder count for more."""
        weights = (oddness[rows] - np.median(oddness)) ** 2
        return unit((weights @ self._departures(self._distances.whitened(patches[rows])))[None])[0]

    def _departures(self, whitened: np.ndarray) -> np.ndarray:
        """From the mean of each one's nearest cell."""
        means = self._distances.means
        return whitened - rows_of(means, (squared_length(means) - 2 * (whitened @ means.T)).argmin(1))


def _usual_likeness(directions: np.ndarray) -> float:
    """Of one example of a kind to the others together. A lone one gives no measure."""
    if len(directions) < 2:
        return 0
    return float(np.vecdot(directions, unit(directions.sum(0) - directions)).mean())
