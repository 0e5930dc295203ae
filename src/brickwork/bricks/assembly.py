"""An assembly turns vectors into predictions. It is a pure function of its set of bricks."""

import functools
import math
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from brickwork.base import bad_option, labels, process
from brickwork.base.image_row import ImageRow
from brickwork.bricks import confidence, kinds
from brickwork.bricks.brick import Brick
from brickwork.bricks.kind import Scorer
from brickwork.bricks.kinds import kind_of
from brickwork.bricks.memory import MANY_LABELS, Memory, NoMemory

_DISTANCES_AT_ONCE = 10_000_000
_MOST_FROM_A_SHORTLIST = 16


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
            raise bad_option("top", f"top is {self.top}. Ask for at least 1 label.")
        if not 0 < self.tolerance < math.inf:
            message = f"tolerance is {self.tolerance}. Give a number above 0; below 1 is stricter, above 1 looser."
            raise bad_option("tolerance", message)


class _Scorers:
    """The scorers of a list of bricks, each built on first use. They know no labels."""

    def __init__(self, bricks: Sequence[Brick], memory: Memory) -> None:
        self.bricks = bricks
        self._memory = memory
        self._built: dict[bool, Scorer] = {}
        self.held_out = functools.cache(lambda with_mortar: self.get(with_mortar).held_out())
        self._building = threading.Lock()

    def get(self, with_mortar: bool) -> Scorer:
        with self._building:
            if with_mortar not in self._built:
                self._built[with_mortar] = kind_of(self.bricks[0]).scorer(self.bricks, with_mortar, self._memory)
            return self._built[with_mortar]

    def suit(self, bricks: Sequence[Brick]) -> bool:
        return len(bricks) == len(self.bricks) and all(map(Brick.has_same_numbers, bricks, self.bricks))


class Assembly:
    def __init__(
        self, bricks: Iterable[Brick], earlier: "Assembly | None" = None, memory: Memory | None = None
    ) -> None:
        """If only names have changed since the `earlier` assembly, its work is taken over.

        A `memory` is only for bricks that were read from files.
        """
        self.memory = memory or NoMemory()
        self.all_bricks = list(bricks)
        with process.collector_paused_for(len(self.all_bricks)):
            self.all_bricks.sort(key=lambda brick: labels.natural_key(brick.label))
        self.bricks = [brick for brick in self.all_bricks if not brick.header.role]  # Those that can be an answer.
        self.labels = [brick.label for brick in self.bricks]
        self.brick_of = dict(zip(self.labels, self.bricks, strict=True))
        self.recipe = self.bricks[0].header.recipe
        self.kind = kind_of(self.recipe)
        # Scoring is fastest with bricks of like size together, and this order does not depend on their names.
        self._order = np.lexsort(([b.hashes[0] for b in self.bricks], [b.examples for b in self.bricks]))
        self._columns = self._order.argsort()
        by_size = [self.bricks[position] for position in self._order]
        is_as_before = earlier is not None and earlier._scorers.suit(by_size)
        self._scorers: _Scorers = earlier._scorers if earlier and is_as_before else _Scorers(by_size, self.memory)
        self._sharpness = functools.cache(self._measured_sharpness)
        self.rows_at_once = max(1, min(self.kind.rows_at_once, _DISTANCES_AT_ONCE // len(self.bricks)))

    def prepare(self, with_mortar: bool = True, for_long: bool = False) -> None:
        """`for_long` also does what only repays itself over many answers."""
        self._sharpness(with_mortar)
        if for_long:
            self._scorer(with_mortar).prepare()

    def measure(self, vectors: np.ndarray, with_mortar: bool = True) -> np.ndarray:
        """`distances` for a few vectors. It can be traced."""
        return np.take(self._scorer(with_mortar)(vectors), self._columns, axis=1)

    def distances(self, vectors: np.ndarray, with_mortar: bool = True, top: int | None = None) -> np.ndarray:
        """Vectors × labels. If only the `top` few of each row matter, the others may be estimates."""
        scorer = self._scorer(with_mortar)
        score = scorer.shortlisted if top and top <= _MOST_FROM_A_SHORTLIST else scorer
        distances = np.empty((len(vectors), len(self.labels)), np.float32)
        for start in range(0, len(vectors), self.rows_at_once):
            rows = slice(start, start + self.rows_at_once)
            distances[rows] = np.take(score(vectors[rows]), self._columns, axis=1)
        return distances

    def probabilities(self, distances: np.ndarray, with_mortar: bool = True) -> np.ndarray:
        return confidence.probabilities(distances, self._sharpness(with_mortar))

    @functools.cached_property
    def sure_from(self) -> float:
        """The probability from which an answer is sure."""
        if held_out := self._held_out(True):
            return confidence.sure_from(held_out.error)
        # Large labels do without, but of a lone photo or of words, nothing is known.
        return confidence.sure_from(0.5 if all(brick.distinct == 1 for brick in self.bricks) else 0)

    @functools.cached_property
    def confused(self) -> list[tuple[str, str]]:
        """The pairs of labels whose held-out examples are often taken for each other."""
        held_out = self._held_out(True)
        if held_out is None:
            return []
        names = np.array(self.labels, object)[self._order]
        return confidence.confused(names[held_out.truths].tolist(), names[held_out.distances.argmin(1)].tolist())

    def remoteness(self, own: np.ndarray, vectors: np.ndarray, distances: np.ndarray, with_mortar: bool) -> np.ndarray:
        """From each vector's `own` remoteness to its nearest brick. It can be traced."""
        return self._scorer(with_mortar).remoteness(own, vectors, np.take(distances, self._order, axis=1))

    def whitened(self, vectors: np.ndarray) -> np.ndarray:
        """Vectors whose plain distances say how unlike their images are, even if no label knows them."""
        return self._scorer(True).whitened(vectors)

    def predict(self, vectors: np.ndarray, sources: Sequence[str], question: Question) -> list[Prediction]:
        predictions = []
        for start in range(0, len(vectors), self.rows_at_once):
            rows = slice(start, start + self.rows_at_once)
            predictions += self._predict(vectors[rows], sources[rows], question)
        return predictions

    def _predict(self, vectors: np.ndarray, sources: Sequence[str], question: Question) -> list[Prediction]:
        distances = self.distances(vectors, question.mortar, question.top)
        nearest = _nearest(distances, question.top)
        own = np.empty(len(vectors))
        for position in set(nearest[:, 0].tolist()):
            won = nearest[:, 0] == position
            own[won] = kinds.remoteness(self.bricks[position], vectors[won])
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

    def _measured_sharpness(self, with_mortar: bool) -> float:
        usual, held_out = self.kind.sharpness(self.bricks, with_mortar), self._held_out(with_mortar)
        return held_out.sharpness(usual) if held_out else usual

    def _held_out(self, with_mortar: bool) -> confidence.HeldOut | None:
        return self._scorers.held_out(with_mortar and self.kind.has_mortar)

    def _scorer(self, with_mortar: bool) -> Scorer:
        return self._scorers.get(with_mortar and self.kind.has_mortar)


def _nearest(distances: np.ndarray, top: int) -> np.ndarray:
    """The columns of each row's least few, in order. Of equal ones, the first label comes first."""
    if distances.shape[1] < max(MANY_LABELS, 2 * top):
        return distances.argsort(axis=1, kind="stable")[:, :top]
    few = np.sort(distances.argpartition(top, axis=1)[:, : top + 1], axis=1)
    order = np.take_along_axis(distances, few, axis=1).argsort(axis=1, kind="stable")
    return np.take_along_axis(few, order[:, :top], axis=1)
