"""An assembly turns vectors into predictions. It is a pure function of its set of bricks."""

import math
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from brickwork.base import labels
from brickwork.base.errors import BrickworkError
from brickwork.base.image_row import ImageRow
from brickwork.bricks import confidence
from brickwork.bricks.brick import Brick
from brickwork.bricks.kind import Scorer


@dataclass(frozen=True)
class Candidate:
    """One of the labels that lie nearest to an image."""

    label: str
    distance: float
    probability: float


@dataclass(frozen=True)
class Prediction(ImageRow):
    """`label` is the nearest label, even when the image is `unknown`.

    Where a detector found nothing, it is None, and where it found a person or a vehicle, that. Neither has figures.
    """

    label: str | None
    distance: float | None = None
    probability: float | None = None
    unknown: bool = False
    remoteness: float | None = None  # The image is unknown when this passes the tolerance.
    top: list[Candidate] = field(default_factory=list)


@dataclass(frozen=True)
class Question:
    """How images are to be answered."""

    top: int = 1
    mortar: bool = True
    tolerance: float = 1.0

    def __post_init__(self) -> None:
        if self.top < 1:
            raise BrickworkError("bad_option", f"top is {self.top}. Ask for at least 1 label.", option="top")
        if not 0 < self.tolerance < math.inf:
            raise BrickworkError(
                "bad_option",
                f"tolerance is {self.tolerance}. Give a number above 0; below 1 is stricter, above 1 looser.",
                option="tolerance",
            )


class _Scorers:
    """The scorers of a list of bricks, each built on first use. They know no labels."""

    def __init__(self, bricks: Sequence[Brick]) -> None:
        self.bricks = bricks
        self._built: dict[bool, Scorer] = {}
        self._building = threading.Lock()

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
        self.all_bricks = sorted(bricks, key=lambda brick: labels.natural_key(brick.label))
        self.bricks = [brick for brick in self.all_bricks if not brick.header.role]  # Those that can be an answer.
        self.labels = [brick.label for brick in self.bricks]
        self.brick_of = dict(zip(self.labels, self.bricks, strict=True))
        self.recipe = self.bricks[0].header.recipe
        self.kind = self.recipe.kind
        # Scoring is fastest with bricks of like size together, and this order does not depend on their names.
        self._order = np.lexsort(([b.hashes[0] for b in self.bricks], [b.examples for b in self.bricks]))
        self._columns = self._order.argsort()
        by_size = [self.bricks[position] for position in self._order]
        self._scorers: _Scorers = earlier._scorers if earlier and earlier._scorers.suit(by_size) else _Scorers(by_size)
        self._sharpness = {mortar: self.kind.sharpness(self.bricks, mortar) for mortar in (True, False)}

    def prepare(self, with_mortar: bool = True) -> None:
        self._scorer(with_mortar)

    def measure(self, vectors: np.ndarray, with_mortar: bool = True) -> np.ndarray:
        """`distances` for a few vectors. It can be traced."""
        return np.take(self._scorer(with_mortar)(vectors), self._columns, axis=1)

    def distances(self, vectors: np.ndarray, with_mortar: bool = True) -> np.ndarray:
        """Vectors × labels."""
        rows = self.kind.rows_at_once
        distances = np.empty((len(vectors), len(self.labels)), np.float32)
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
        nearest = distances.argsort(axis=1, kind="stable")[:, : question.top]
        own = np.empty(len(vectors))
        for position in set(nearest[:, 0].tolist()):
            won = nearest[:, 0] == position
            own[won] = self.bricks[position].remoteness(vectors[won])
        remoteness = self.remoteness(own, vectors, distances, question.mortar)
        top_distances = np.take_along_axis(distances, nearest, axis=1)
        top_probabilities = np.take_along_axis(self.probabilities(distances, question.mortar), nearest, axis=1)
        predictions = []
        for row, source in enumerate(sources):
            top_labels = [self.labels[position] for position in nearest[row].tolist()]
            top = list(map(Candidate, top_labels, top_distances[row].tolist(), top_probabilities[row].tolist()))
            best, remote = top[0], float(remoteness[row])
            unknown = remote > question.tolerance
            predictions.append(Prediction(source, best.label, best.distance, best.probability, unknown, remote, top))
        return predictions

    def _scorer(self, with_mortar: bool) -> Scorer:
        return self._scorers.get(with_mortar and self.kind.has_mortar)
