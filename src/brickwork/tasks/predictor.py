"""A model that is asked as it was at one moment."""

import unicodedata
from collections.abc import Iterable

from brickwork.tasks.asking import Asking
from brickwork.tasks.frozen import FrozenModel


class Predictor(Asking):
    """A model as it was at one moment, which later changes do not touch. `Model.predictor` gives one."""

    def __init__(self, model: FrozenModel) -> None:
        self._model = model
        self.version = model.version

    @property
    def labels(self) -> list[str]:
        """In natural order."""
        return list(self._model.assembly.labels)

    def prepare(self) -> None:
        """Does now the work that the first predictions would otherwise wait for."""
        self._model.encoder.prepare()
        self._model.assembly.prepare(for_long=True)

    def same_except(self, other: "Predictor", changed: Iterable[str]) -> bool:
        """Whether `other` is the same model as this one, but for the labels `changed`."""
        ours, theirs = self._model, other._model
        differing = {brick.label for brick in set(ours.assembly.all_bricks) ^ set(theirs.assembly.all_bricks)}
        named = {unicodedata.normalize("NFC", label) for label in changed}
        return differing <= named and ours.calibration == theirs.calibration

    def _frozen(self) -> FrozenModel:
        return self._model

    def _require_labels(self) -> None:
        """It had some when it was made."""
