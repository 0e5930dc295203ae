"""The one cross-validator: how each taught example would be answered if the model had never seen it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from brickwork.base import labels
from brickwork.base.workers import chunks, small_products
from brickwork.bricks import confidence
from brickwork.bricks.assembly import Assembly
from brickwork.bricks.brick import Brick, are_phrases
from brickwork.bricks.header import Header
from brickwork.bricks.kinds import kind_of
from brickwork.storage.formats.album import Album
from brickwork.storage.formats.settings import example_id
from brickwork.storage.reading.contents import LabelContents

FOLDS = 5
_NEVER_TESTED = -1
_ROWS_AT_ONCE = 10_000


@dataclass(frozen=True)
class LabelVectors:
    """One label's examples, encoded."""

    header: Header
    names: list[str]
    hashes: np.ndarray
    vectors: np.ndarray  # Near copies share theirs.
    originals: np.ndarray  # For each, the row of the first of its near copies.

    @staticmethod
    def of_album(header: Header, names: list[str], album: Album) -> "LabelVectors":
        """In the order of the examples' names."""
        rows = sorted(range(len(names)), key=lambda row: labels.natural_key(names[row]))
        vectors = album.merged_vectors()[rows]
        first_row: dict[bytes, int] = {}
        originals = np.array([first_row.setdefault(vector.tobytes(), row) for row, vector in enumerate(vectors)])
        return LabelVectors(header, [names[row] for row in rows], album.ids[rows], vectors, originals)

    @staticmethod
    def of(contents: LabelContents) -> "LabelVectors | None":
        """From a stored label. None if it has kept no photo's vector."""
        album = contents.known
        album = album.only(album.ids[~are_phrases(contents.brick.header, album.vectors)])
        if not album.vectors.size:
            return None
        names = [note.name or example_id(digest) for digest, note in album.by_id().items()]
        return LabelVectors.of_album(contents.brick.header, names, album)

    @property
    def is_original(self) -> np.ndarray:
        return self.originals == np.arange(len(self.originals))

    @property
    def distinct(self) -> int:
        return int(self.is_original.sum())

    @property
    def folds(self) -> np.ndarray:
        """Runs of neighbouring files, since those are often alike. Near copies go together. One alone is untested."""
        ranks = self.is_original.cumsum()[self.originals] - 1
        return ranks * FOLDS // self.distinct if self.distinct > 1 else np.full(len(ranks), _NEVER_TESTED)


@dataclass(frozen=True)
class HeldOut:
    """For each example of one label, what a model without it says. An example that was not tested has zeros."""

    ratios: np.ndarray  # Its distance to its own label, over that to the nearest other. Above 1 is suspect.
    rivals: np.ndarray  # The name of that other label.
    own_distances: np.ndarray  # To its own label, without mortar.


@dataclass(frozen=True)
class Validation:
    accuracy: float
    count: int
    confused: list[tuple[str, str]]
    by_label: dict[str, HeldOut]


def validate(taught: Sequence[LabelVectors], fixed: Sequence[Brick] = ()) -> Validation:
    """Holds out each example of `taught`. The `fixed` bricks have no vectors to test, and only compete."""
    held_out = _round(taught, fixed, [np.ones(len(label.names), bool) for label in taught])
    is_tested = np.concatenate([(label.folds != _NEVER_TESTED) & label.is_original for label in taught])
    is_right = np.concatenate([result.ratios <= 1 for result in held_out])[is_tested]
    truths = np.repeat([label.header.label for label in taught], [len(label.names) for label in taught])[is_tested]
    answers = np.where(is_right, truths, np.concatenate([result.rivals for result in held_out])[is_tested])
    confused = confidence.confused(truths.tolist(), answers.tolist())
    if not is_right.all():
        # Mislabelled images vouch for one another, so a second round learns without the suspects.
        held_out = _round(taught, fixed, [result.ratios <= 1 for result in held_out])
    by_label = {label.header.label: result for label, result in zip(taught, held_out, strict=True)}
    return Validation(float(is_right.mean()) if len(is_right) else 0.0, len(is_right), confused, by_label)


def _round(taught: Sequence[LabelVectors], fixed: Sequence[Brick], trusted: Sequence[np.ndarray]) -> list[HeldOut]:
    """One pass over the folds, learning only from the `trusted` examples of each label."""
    sizes = [len(label.names) for label in taught]
    folds = np.concatenate([label.folds for label in taught])
    vectors = np.concatenate([label.vectors for label in taught])
    label_numbers = np.repeat(np.arange(len(taught)), sizes)
    ratios, own_distances = np.zeros(len(folds)), np.zeros(len(folds))
    rivals = np.full(len(folds), None, object)
    for fold in np.unique(folds[folds != _NEVER_TESTED]):
        bricks = [_learn_without(fold, label, trust) for label, trust in zip(taught, trusted, strict=True)]
        assembly = Assembly([*bricks, *fixed])
        column_of = {label: column for column, label in enumerate(assembly.labels)}
        own_columns = np.array([column_of[brick.label] for brick in bricks])[label_numbers]
        for rows in chunks(np.flatnonzero(folds == fold).tolist(), _ROWS_AT_ONCE):
            distances = assembly.distances(vectors[rows]) + 1e-9
            own_cells = np.arange(len(rows)), own_columns[rows]
            to_own = distances[own_cells]
            distances[own_cells] = np.inf
            ratios[rows] = to_own / distances.min(1)
            rivals[rows] = np.array(assembly.labels, object)[distances.argmin(1)]
        with small_products():
            for number, brick in enumerate(bricks):
                tested = (folds == fold) & (label_numbers == number)
                if tested.any():
                    own_distances[tested] = kind_of(brick).own_distance(brick, vectors[tested])
    ends = np.cumsum(sizes)[:-1]
    return list(map(HeldOut, np.split(ratios, ends), np.split(rivals, ends), np.split(own_distances, ends)))


def _learn_without(fold: int, label: LabelVectors, trusted: np.ndarray) -> Brick:
    rest = label.folds != fold
    kept = rest & trusted if (rest & trusted).any() else rest
    return kind_of(label.header.recipe).learn(label.header, label.hashes[kept], label.vectors[kept])
