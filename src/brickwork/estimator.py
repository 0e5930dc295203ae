"""Closed-form bricks as a scikit-learn classifier over any vectors."""

import math
import os
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from brickwork.base import bad_source, labels, limits, require_extra, user_path
from brickwork.base.errors import InvalidValue
from brickwork.bricks.assembly import Assembly
from brickwork.bricks.brick import Brick
from brickwork.bricks.header import Header, Recipe
from brickwork.bricks.kinds import kind_of
from brickwork.bricks.memory import Memory
from brickwork.encoders.identity import vector_space
from brickwork.learning.changes import Outcome
from brickwork.learning.sharing import mirror
from brickwork.sources.example import array_digest
from brickwork.storage.formats import brickfile
from brickwork.storage.past import migrations
from brickwork.storage.reading.folder import Folder, require_model

require_extra("sklearn", "BrickClassifier", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402

migrations.allow_first_pickles()


class BrickClassifier(ClassifierMixin, BaseEstimator):
    """One brick for each class.

    Args:
        space: A name for the vectors. Bricks of different spaces refuse to mix.
    """

    def __init__(self, space: str = "vectors") -> None:
        self.space = space

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Starts afresh, from the vectors `X`, one to a row, and their classes `y`."""
        return self._learn(X, y, declared=[], afresh=True)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Teaches new classes, and extends known ones.

        Args:
            X: The vectors, one to a row.
            y: Their classes, which need not have been declared. All classes are numbers, or all are text.
            classes: Classes that get a column from now on. Until one is taught, its probability is 0.
        """
        is_fitted = hasattr(self, "classes_")
        declared = self.classes_.tolist() if is_fitted else []
        declared += [] if classes is None else _as_given(classes)
        return self._learn(X, y, declared, afresh=not is_fitted)

    def remove(self, *classes: object) -> Self:
        """Forgets `classes` exactly, as if they had never been taught or declared."""
        check_is_fitted(self)
        gone = set(map(labels.normalise, classes))
        by_label = {labels.normalise(value): value for value in self.classes_.tolist()}
        for label in sorted(gone - by_label.keys()):
            message = f"There is no class {label!r}.{labels.suggestion(label, by_label)} See classes_."
            raise InvalidValue("no_such_label", message, label=label)
        bricks = [brick for brick in self._assembly.bricks if brick.label not in gone]
        if not bricks:
            del self.classes_, self._assembly, self._columns, self.n_features_in_
            return self
        return self._adopt(bricks, [value for label, value in by_label.items() if label not in gone])

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The nearest class of each row of `X`."""
        nearest = [self._distances(rows, top=1).argmin(1) for rows in self._batches(X)]
        return self.classes_[np.concatenate(nearest)]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """For each row of `X`, the probability of each of `classes_`."""
        distances = np.concatenate([self._distances(rows, top=1) for rows in self._batches(X)])
        return self._assembly.probabilities(distances.astype(np.float64))

    def distances(self, X: ArrayLike) -> np.ndarray:
        """For each row of `X`, its distance to each of `classes_`. That to a class with no examples is infinite."""
        return np.concatenate([self._distances(rows) for rows in self._batches(X)])

    def save(self, path: str | os.PathLike[str]) -> Outcome:
        """Makes the model folder `path` hold exactly the taught classes. It never overwrites another space's."""
        check_is_fitted(self)
        return mirror.save(Folder(user_path(path)), self._assembly.bricks)

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        """Opens the folder `path` of closed-form bricks. That of an image model takes the vectors of `Model.encode`."""
        folder = Folder(user_path(path))
        require_model(folder.path)
        scan = folder.bricks().sound()
        if scan.recipe is None or not kind_of(scan.recipe).refits:
            problem = "holds no closed-form bricks. Give a folder that `save` or `learn` wrote."
            raise bad_source("no_bricks", path, problem)
        classifier = cls(scan.recipe.encoder.name)
        classifier.n_features_in_ = scan.recipe.encoder.dimension
        return classifier._adopt(
            [brick for brick in scan.files.values() if not brick.header.role], [], folder.memory(scan)
        )

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the bricks as files, so that it names no module but this one."""
        state = dict(super().__getstate__())
        if assembly := state.pop("_assembly", None):
            state["_brick_files"] = list(map(brickfile.to_bytes, assembly.bricks))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if files := state.pop("_brick_files", None):
            state["_assembly"] = Assembly(brickfile.from_bytes("This pickle's brick", data) for data in files)
        super().__setstate__(state)

    def _learn(self, X: ArrayLike, y: ArrayLike, declared: list[Any], afresh: bool) -> Self:
        _require_one_type([*declared, *_as_given(y)])
        vectors, targets = validate_data(self, X, y, reset=afresh, dtype=np.float32)
        check_classification_targets(targets if targets.dtype.kind not in "iuUb" else targets[:1])
        if vectors.shape[1] > limits.VECTOR_VALUES:
            message = f"X has {vectors.shape[1]} features. Reduce them to {limits.VECTOR_VALUES} or fewer."
            raise InvalidValue("past_limit", message, limit=limits.VECTOR_VALUES)
        if afresh:
            recipe = Recipe(vector_space(labels.normalise(self.space), vectors.shape[1]))
        else:
            recipe = self._assembly.recipe
        if recipe.encoder.takes_images and not np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-4):
            message = f"These bricks hold unit vectors of {recipe.encoder.name}. Give those of Model.encode."
            raise InvalidValue("bad_vectors", message)

        bricks = {} if afresh else {brick.label: brick for brick in self._assembly.bricks}
        classes, class_of_row, counts = np.unique(targets, return_inverse=True, return_counts=True)
        rows_by_class = np.split(np.argsort(class_of_row, kind="stable"), counts.cumsum()[:-1])
        for target, rows in zip(classes.tolist(), rows_by_class, strict=True):
            label = labels.normalise(target)
            class_vectors = vectors[rows]
            hashes = np.fromiter(map(array_digest, class_vectors), np.uint64, len(rows))
            if label in bricks:
                bricks[label] = kind_of(recipe).extend(bricks[label], hashes, class_vectors)
            else:
                bricks[label] = kind_of(recipe).learn(Header(label, recipe, _type_name(target)), hashes, class_vectors)
        return self._adopt(list(bricks.values()), declared)

    def _adopt(self, bricks: list[Brick], declared: list[Any], memory: Memory | None = None) -> Self:
        """Takes these bricks. `_columns` has each class's position among them, or one past the end if it has none."""
        self._assembly = Assembly(bricks, memory=memory)
        taught = {brick.label: brickfile.typed_label(brick.header) for brick in self._assembly.bricks}
        untaught = {value for value in declared if labels.normalise(value) not in taught}
        classes = np.array([*taught.values(), *untaught])
        order = np.argsort(classes, kind="stable")
        self._columns = np.minimum(order, len(taught))
        self.classes_ = classes[order]
        return self

    def _batches(self, X: ArrayLike) -> list[np.ndarray]:
        check_is_fitted(self)
        vectors = validate_data(self, X, reset=False, dtype=np.float32)
        return np.array_split(vectors, math.ceil(len(vectors) / self._assembly.rows_at_once))

    def _distances(self, vectors: np.ndarray, top: int | None = None) -> np.ndarray:
        to_taught = self._assembly.distances(np.ascontiguousarray(vectors), top=top)
        return np.take(np.pad(to_taught, [(0, 0), (0, 1)], constant_values=np.inf), self._columns, axis=1)


def _as_given(classes: Any) -> list[Any]:
    """With the type that each has, before NumPy can turn numbers beside text into text."""
    values = np.asarray(classes, object) if isinstance(classes, list | tuple) else np.asarray(classes)
    return values.ravel().tolist()


def _require_one_type(classes: Iterable[Any]) -> None:
    one_of_each = {isinstance(value, str): value for value in classes}
    if len(one_of_each) > 1:
        raise InvalidValue(
            "mixed_label_types",
            f"The class {one_of_each[True]!r} is text, but {one_of_each[False]!r} is not. "
            "Give all classes as numbers, or all as text.",
        )


def _type_name(target: object) -> str:
    if isinstance(target, np.generic):
        target = target.item()
    return next(kind.__name__ for kind in (bool, int, float, str) if isinstance(target, kind))
