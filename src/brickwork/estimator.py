"""Closed-form bricks as a scikit-learn classifier over any vectors."""

import os
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from brickwork.base import labels, limits
from brickwork.base.errors import BrickworkError
from brickwork.base.paths import user_path
from brickwork.bricks.assembly import Assembly
from brickwork.bricks.brick import Brick
from brickwork.bricks.header import Header, Recipe
from brickwork.encoders.identity import vector_space
from brickwork.learning import mirror
from brickwork.sources.example import array_digest
from brickwork.storage import brickfile
from brickwork.storage.folder import Folder, require_model


class BrickClassifier(ClassifierMixin, BaseEstimator):
    """One brick for each class. `space` names the vectors; bricks of different spaces do not mix."""

    def __init__(self, space: str = "vectors") -> None:
        self.space = space

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        return self._learn(X, y, afresh=True)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Teaches new classes and extends known ones. `classes` is accepted for compatibility and not needed."""
        return self._learn(X, y, afresh=not hasattr(self, "classes_"))

    def remove(self, *classes: object) -> Self:
        """Forgets classes exactly, as if they had never been taught."""
        check_is_fitted(self)
        gone = set(map(labels.normalise, classes))
        for label in sorted(gone - set(self._assembly.labels)):
            hint = labels.suggestion(label, self._assembly.labels)
            raise ValueError(f"There is no class {label!r}.{hint} See classes_.")
        if len(gone) == len(self.classes_):
            del self.classes_, self._assembly, self._columns, self.n_features_in_
            return self
        return self._adopt([brick for brick in self._assembly.bricks if brick.label not in gone])

    def predict(self, X: ArrayLike) -> np.ndarray:
        nearest = [self._distances(rows).argmin(1) for rows in self._batches(X)]
        return self.classes_[np.concatenate(nearest)]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        distances = self.distances(X)
        return self._assembly.probabilities(distances.astype(np.float64))

    def distances(self, X: ArrayLike) -> np.ndarray:
        """Rows × `classes_`. The smallest wins."""
        return np.concatenate([self._distances(rows) for rows in self._batches(X)])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Makes a model folder hold exactly these classes. Bricks of another space are never overwritten."""
        check_is_fitted(self)
        mirror.save(Folder(user_path(path)), self._assembly.bricks)

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        """Opens a folder of closed-form bricks. That of an image model takes the vectors of `Model.encode`."""
        require_model((folder := Folder(user_path(path))).path)
        scan = folder.bricks().sound()
        if scan.recipe is None or not scan.recipe.kind.refits:
            raise BrickworkError(f"{path} holds no closed-form bricks. Give a folder that `save` or `learn` wrote.")
        classifier = cls(scan.recipe.encoder.name)
        classifier.n_features_in_ = scan.recipe.encoder.dimension
        return classifier._adopt(list(scan.files.values()))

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

    def _learn(self, X: ArrayLike, y: ArrayLike, afresh: bool) -> Self:
        vectors, targets = validate_data(self, X, y, reset=afresh, dtype=np.float32)
        check_classification_targets(targets if targets.dtype.kind not in "iuUb" else targets[:1])
        if vectors.shape[1] > limits.VECTOR_VALUES:
            raise ValueError(f"X has {vectors.shape[1]} features. Reduce them to {limits.VECTOR_VALUES} or fewer.")
        bricks = {} if afresh else {brick.label: brick for brick in self._assembly.bricks}
        recipe = (
            Recipe(vector_space(labels.normalise(self.space), vectors.shape[1])) if afresh else self._assembly.recipe
        )
        if recipe.encoder.takes_images and not np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-4):
            raise ValueError(f"These bricks hold unit vectors of {recipe.encoder.name}. Give those of Model.encode.")
        classes, which, counts = np.unique(targets, return_inverse=True, return_counts=True)

        def teach(job: tuple[Any, np.ndarray]) -> Brick:
            target, rows = job
            label, its = labels.normalise(target), vectors[rows]
            hashes = np.fromiter(map(array_digest, its), np.uint64, len(its))
            if label in bricks:
                return recipe.kind.extend(bricks[label], hashes, its)
            return recipe.kind.learn(Header(label, recipe, _type_name(target)), hashes, its)

        jobs = zip(classes.tolist(), np.split(np.argsort(which, kind="stable"), counts.cumsum()[:-1]), strict=True)
        taught = {brick.label: brick for brick in map(teach, jobs)}
        return self._adopt(list((bricks | taught).values()))

    def _adopt(self, bricks: list[Brick]) -> Self:
        self._assembly = Assembly(bricks)
        classes = np.array([brickfile.typed_label(brick.header) for brick in self._assembly.bricks])
        self._columns = np.argsort(classes, kind="stable")
        self.classes_ = classes[self._columns]
        return self

    def _batches(self, X: ArrayLike) -> list[np.ndarray]:
        check_is_fitted(self)
        vectors = validate_data(self, X, reset=False, dtype=np.float32)
        return np.array_split(vectors, -(-len(vectors) // self._assembly.kind.rows_at_once))

    def _distances(self, vectors: np.ndarray) -> np.ndarray:
        return self._assembly.distances(np.ascontiguousarray(vectors))[:, self._columns]


def _type_name(target: object) -> str:
    if isinstance(target, np.generic):
        target = target.item()
    return next(kind.__name__ for kind in (bool, int, float, str) if isinstance(target, kind))
