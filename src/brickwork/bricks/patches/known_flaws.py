"""A kind of flaw is a brick of its own. It holds patches of its pictures, and means something only beside its part."""

import itertools
from collections.abc import Sequence

import numpy as np

from brickwork.base.tracing import squared_length
from brickwork.bricks import records
from brickwork.bricks.brick import Brick, Layout
from brickwork.bricks.closed_form.cells import far_apart
from brickwork.bricks.header import Header
from brickwork.bricks.patches.distances import PatchDistances, to_nearest, worst_and_usual
from brickwork.bricks.patches.pictures import Picture

_MOST_PATCHES, _LEAST_OF_A_PICTURE = 16_384, 32
_TELLING = 12  # So many of a known flaw's oddest patches are looked for in other pictures.
_DESCRIBED = 48  # So many of a picture's oddest patches say which kind its flaw is.
_AGREEING = 4
_OWN_SHARE = 0.3  # Bounds the evidence of a patch that is exactly a known one.
_ENOUGH_EVIDENCE = 1.05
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
        scores, telling, descriptions = [], [], []
        for brick in kinds:
            described = []
            for patches, marked in pictures_of(brick):
                oddness = distances(patches[None, None])[0, 0]
                worst, usual = worst_and_usual(oddness[None])
                scores.append(float(worst[0] - usual[0]))
                oddest = np.argsort(-oddness * marked)[: min(_TELLING, marked.sum())]
                telling.append(distances.whitened(patches[oddest]))
                described.append(self._description(patches, oddness))
            descriptions.append(np.mean(described, axis=0))
        self._telling, self._descriptions = np.concatenate(telling), np.array(descriptions)
        # One flaw under the line is caught by its likeness. Two say that the line is too high.
        second_lowest = sorted(scores)[1] if scores[1:] else np.inf
        self.line = max(_LOWEST_LINE * line, min(line, 0.97 * second_lowest))

    def evidence(self, grids: np.ndarray, oddness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Above 1 where a known flaw is nearer than the good part, by picture and by patch. It can be traced."""
        count = oddness.shape[1] * oddness.shape[2]
        to_flaws = to_nearest(self._distances.whitened(grids.reshape(-1, grids.shape[3])), self._telling)
        to_good = oddness.reshape(-1, count)
        ratios = to_good / (to_flaws.reshape(-1, count) + _OWN_SHARE * to_good + 1e-6) / _ENOUGH_EVIDENCE
        return np.sort(ratios, axis=1)[:, -_AGREEING:].mean(1), ratios.reshape(-1, *oddness.shape[1:])

    def nearest(self, grid: np.ndarray, oddness: np.ndarray) -> str:
        description = self._description(grid.reshape(-1, grid.shape[2]), oddness.ravel())
        return self._labels[int(squared_length(self._descriptions - description).argmin())]

    def _description(self, patches: np.ndarray, oddness: np.ndarray) -> np.ndarray:
        """The direction in which the oddest patches leave the good part, and how much is odd."""
        excess = oddness - np.median(oddness)
        oddest = np.argsort(-excess)[:_DESCRIBED]
        whitened, means = self._distances.whitened(patches[oddest]), self._distances.means
        departures = whitened - means[(squared_length(means) - 2 * whitened @ means.T).argmin(1)]
        direction = excess[oddest] ** 2 @ departures
        size = np.log(np.maximum(excess - self._line / 2, 0).sum() + 20)
        return np.append(direction / max(float(np.linalg.norm(direction)), 1e-9), _SIZE_WEIGHT * size)
