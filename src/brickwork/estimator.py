"""Closed-form bricks as a scikit-learn classifier over any vectors."""

import os
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import Tensor

from brickwork import brickfile, compute, labels, limits, merging
from brickwork.assembly import Assembly
from brickwork.bricks import closed_form
from brickwork.bricks.brick import Brick
from brickwork.bricks.header import Header, Recipe
from brickwork.encoders.identity import vector_space
from brickwork.errors import BrickworkError
from brickwork.paths import user_path
from brickwork.sources.example import array_digest
from brickwork.store import Store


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
        return self.classes_[torch.cat(nearest).numpy()]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        distances = torch.from_numpy(self.distances(X))
        return self._assembly.probabilities(distances.double()).numpy()

    def distances(self, X: ArrayLike) -> np.ndarray:
        """Rows × `classes_`. The smallest wins."""
        return torch.cat([self._distances(rows) for rows in self._batches(X)]).numpy()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Makes a model folder hold exactly these classes. Bricks of another space are never overwritten."""
        check_is_fitted(self)
        store = Store(user_path(path))
        merging.assemble(
            store, [("this classifier", brick) for brick in self._assembly.bricks], replace=True, combine=False
        )
        store.remove(sorted(store.summaries().file_of.keys() - set(self._assembly.labels)))

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        """Opens a folder of closed-form bricks. That of an image model takes the vectors of `Model.encode`."""
        store = Store(user_path(path))
        store.require_folder()
        scan = store.bricks().sound()
        if scan.recipe is None or scan.recipe.gradient:
            raise BrickworkError(f"{path} holds no closed-form bricks. Give a folder that `save` or `learn` wrote.")
        classifier = cls(scan.recipe.encoder.name)
        classifier.n_features_in_ = scan.recipe.encoder.dimension
        return classifier._adopt(list(scan.files.values()))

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
                return closed_form.extend(bricks[label], hashes, torch.from_numpy(its))
            return closed_form.learn(Header(label, recipe, _type_name(target)), hashes, torch.from_numpy(its))

        jobs = zip(classes.tolist(), np.split(np.argsort(which, kind="stable"), counts.cumsum()[:-1]), strict=True)
        taught = {brick.label: brick for brick in compute.map_ahead(teach, jobs)}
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
        return [vectors[start : start + 1024] for start in range(0, len(vectors), 1024)]

    def _distances(self, vectors: np.ndarray) -> Tensor:
        return self._assembly.distances(torch.from_numpy(vectors.copy(order="C")))[:, self._columns]


def _type_name(target: object) -> str:
    if isinstance(target, np.generic):
        target = target.item()
    return next(kind.__name__ for kind in (bool, int, float, str) if isinstance(target, kind))
