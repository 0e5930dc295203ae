"""An assembly turns vectors into predictions. It is a pure function of its set of bricks."""

import math
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from brickwork.base import labels
from brickwork.base.errors import BrickworkError
from brickwork.bricks import confidence
from brickwork.bricks.brick import Brick
from brickwork.bricks.kind import Scorer


@dataclass(frozen=True)
class Candidate:
    label: str
    distance: float
    probability: float


@dataclass(frozen=True)
class Prediction:
    """`label` is always the nearest label, even when the image is `unknown`."""

    source: str
    label: str
    distance: float
    probability: float
    unknown: bool
    remoteness: float  # The image is unknown when this passes the tolerance.
    top: list[Candidate]
    box: tuple[int, int, int, int] | None = None  # Where it was cut from a larger picture.
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Question:
    """How images are to be answered."""

    top: int = 1
    mortar: bool = True
    tolerance: float = 1.0

    def __post_init__(self) -> None:
        if self.top < 1:
            raise BrickworkError(f"top is {self.top}. Ask for at least 1 label.")
        if not 0 < self.tolerance < math.inf:
            raise BrickworkError(
                f"tolerance is {self.tolerance}. Give a number above 0; below 1 is stricter, above 1 looser."
            )


class _Scorers:
    """The scorers of a list of bricks, each built on first use. They know no labels."""

    def __init__(self, bricks: Sequence[Brick]) -> None:
        self.bricks, self._built, self._building = bricks, dict[bool, Scorer](), threading.Lock()

    def get(self, with_mortar: bool) -> Scorer:
        with self._building:
            if with_mortar not in self._built:
                self._built[with_mortar] = self.bricks[0].kind.scorer(self.bricks, with_mortar)
            return self._built[with_mortar]

    def suit(self, bricks: Sequence[Brick]) -> bool:
        return len(bricks) == len(self.bricks) and all(map(Brick.has_same_numbers, bricks, self.bricks))


class Assembly:
    def __init__(self, bricks: Iterable[Brick], earlier: "Assembly | None" = None) -> None:
        """If only names have changed since the `earlier` assembly, its work is taken over."""
        self.bricks = sorted(bricks, key=lambda brick: labels.natural_key(brick.label))
        self.labels = [brick.label for brick in self.bricks]
        self.recipe = self.bricks[0].header.recipe
        self.kind = self.recipe.kind
        # Scoring is fastest with bricks of like size together, and this order does not depend on their names.
        self._order = np.lexsort(([b.hashes[0] for b in self.bricks], [b.examples for b in self.bricks]))
        by_size, self._columns = [self.bricks[position] for position in self._order], self._order.argsort()
        self._scorers: _Scorers = earlier._scorers if earlier and earlier._scorers.suit(by_size) else _Scorers(by_size)
        self._sharpness = {each: self.kind.sharpness(self.bricks, each) for each in (True, False)}

    def prepare(self, with_mortar: bool = True) -> None:
        self._scorer(with_mortar)

    def measure(self, vectors: np.ndarray, with_mortar: bool = True) -> np.ndarray:
        """`distances` for a few vectors. It can be traced."""
        return np.take(self._scorer(with_mortar)(vectors), self._columns, axis=1)

    def distances(self, vectors: np.ndarray, with_mortar: bool = True) -> np.ndarray:
        """Vectors × labels."""
        rows, distances = self.kind.rows_at_once, np.empty((len(vectors), len(self.labels)), np.float32)
        for start in range(0, len(vectors), rows):
            distances[start : start + rows] = self.measure(vectors[start : start + rows], with_mortar)
        return distances

    def probabilities(self, distances: np.ndarray, with_mortar: bool = True) -> np.ndarray:
        return confidence.probabilities(distances, self._sharpness[with_mortar])

    def remoteness(self, own: np.ndarray, vectors: np.ndarray, distances: np.ndarray, with_mortar: bool) -> np.ndarray:
        """From each vector's `own` remoteness to its nearest brick. It can be traced."""
        return self._scorer(with_mortar).remoteness(own, vectors, np.take(distances, self._order, axis=1))

    def whitened(self, vectors: np.ndarray) -> np.ndarray:
        """Vectors whose plain distances say how unlike their images are, even if no label knows them."""
        return self._scorer(True).whitened(vectors)

    def predict(self, vectors: np.ndarray, sources: Sequence[str], question: Question) -> list[Prediction]:
        distances = self.distances(vectors, question.mortar)
        nearest, own = distances.argsort(axis=1, kind="stable")[:, : question.top], np.empty(len(vectors))
        for position in set(nearest[:, 0].tolist()):
            won = nearest[:, 0] == position
            own[won] = self.bricks[position].remoteness(vectors[won])
        remoteness = self.remoteness(own, vectors, distances, question.mortar)
        figures = distances, self.probabilities(distances, question.mortar)
        columns = nearest.tolist(), *(np.take_along_axis(each, nearest, axis=1).tolist() for each in figures)
        predictions = []
        for source, remote, *row in zip(sources, remoteness.tolist(), *columns, strict=True):
            top = [Candidate(self.labels[position], d, p) for position, d, p in zip(*row, strict=True)]
            best, unknown = top[0], remote > question.tolerance
            predictions.append(Prediction(source, best.label, best.distance, best.probability, unknown, remote, top))
        return predictions

    def _scorer(self, with_mortar: bool) -> Scorer:
        return self._scorers.get(with_mortar and self.kind.has_mortar)
