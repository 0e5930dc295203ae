"""A predictor is an encoder with an assembly, frozen. Each task's subclass says what else it can be asked."""

from __future__ import annotations

import functools
import os
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from brickwork.base.advice import command
from brickwork.base.errors import BrickworkError, Skipped
from brickwork.base.notices import Notice, warn
from brickwork.base.progress import Progress
from brickwork.bricks.assembly import Assembly, Prediction, Question
from brickwork.encoders.encoder import Encoded, Encoder
from brickwork.sources import Example
from brickwork.sources.digests import digests
from brickwork.storage.album import Album
from brickwork.storage.contents import LabelContents
from brickwork.storage.folder import Folder
from brickwork.storage.settings import Calibration
from brickwork.tasks.explain import explained
from brickwork.tasks.rows import ImageFeed, rows

if TYPE_CHECKING:
    from brickwork.learning.calibration import Calibrated
    from brickwork.tasks.inspecting.evaluation import FlawEvaluation
    from brickwork.tasks.inspecting.inspection import Inspection
    from brickwork.tasks.naming.evaluation import Evaluation
    from brickwork.tasks.sorting.piles import Pile

_ALBUMS_AT_HAND = 128


@dataclass(frozen=True, kw_only=True)
class Testing:
    """The arguments of `Model.evaluate` that bear on the work."""

    mortar: bool
    tolerance: float | None
    strict: bool
    report: Path | None
    progress: Progress | None


@dataclass(frozen=True, eq=False)
class Predictor(ABC):
    """A model as it was at one moment, which later changes do not touch. `Model.predictor` gives one."""

    encoder: Encoder
    assembly: Assembly
    version: str
    folder: Path  # Where its albums are.
    calibration: Calibration | None
    cautions: list[Notice]  # What every result of this model should warn of.

    @property
    def labels(self) -> list[str]:
        """In natural order."""
        return list(self.assembly.labels)

    def prepare(self) -> None:
        """Does now the work that the first predictions would otherwise wait for."""
        self.encoder.prepare()
        self.assembly.prepare()

    def same_except(self, other: Predictor, changed: Iterable[str]) -> bool:
        """Whether `other` is the same model as this one, but for the labels `changed`."""
        differing = {brick.label for brick in set(self.assembly.bricks) ^ set(other.assembly.bricks)}
        return (
            differing <= {unicodedata.normalize("NFC", label) for label in changed}
            and self.calibration == other.calibration
        )

    def predict_each(
        self,
        source: Any,
        *,
        top: int = 3,
        mortar: bool = True,
        tolerance: float | None = None,
        explain: bool = False,
        progress: Progress | None = None,
    ) -> Iterator[Prediction | Skipped]:
        """As `Model.predict_each`, with the same arguments."""
        question = self.question(top, mortar, tolerance)
        album_of = functools.lru_cache(_ALBUMS_AT_HAND)(self._album)

        def answer(examples: Sequence[Example], encoded: Encoded) -> Iterable[Prediction]:
            found = self.assembly.predict(encoded.vectors, [example.name for example in examples], question)
            if not explain:
                return found
            return [explained(row, vector, album_of) for row, vector in zip(found, encoded.vectors, strict=True)]

        return rows(self.feed(source, mortar), self.encoder, answer, self.assembly.kind.rows_at_once, progress)

    def inspect_each(
        self, source: Any, *, maps: str | os.PathLike[str] | None = None, progress: Progress | None = None
    ) -> Iterator[Inspection | Skipped]:
        """As `Model.inspect_each`, with the same arguments."""
        raise BrickworkError(
            "wrong_task",
            f"{self.folder} names images, and cannot find flaws. Learn good pictures into a new model: "
            f"{command('learn', 'NEW-MODEL', 'PICTURES', '--label', 'PART', '--method', 'patches')}",
            task=self.assembly.recipe.method.task,
        )

    # The rest is for the tasks and for `Model`.

    @staticmethod
    @abstractmethod
    def read_tests(source: Any, only: Iterable[object] | None, prefix: str, calibrating: bool) -> list[Example]:
        """The examples to evaluate or calibrate on. It needs no encoder, so that a bad source is refused at once."""

    @abstractmethod
    def evaluate(self, examples: Sequence[Example], testing: Testing) -> Evaluation | FlawEvaluation: ...

    @abstractmethod
    def calibrate(
        self, folder: Folder, examples: Sequence[Example], keep: float, strict: bool, progress: Progress | None
    ) -> Calibrated: ...

    @abstractmethod
    def pile(self, feed: ImageFeed, tolerance: float | None, progress: Progress | None) -> Pile: ...

    def export_size(self) -> tuple[int, int]:
        """The width and height of the pictures that an export takes."""
        return self.encoder.side, self.encoder.side

    def further_outputs(
        self, vectors: np.ndarray, winners: np.ndarray, remoteness: np.ndarray, unknown: np.ndarray
    ) -> dict[str, np.ndarray]:
        """What an export gives beside distances, probabilities and `unknown`. It can be traced."""
        return {}

    def question(self, top: int = 1, mortar: bool = True, tolerance: float | None = None) -> Question:
        usual = self.calibration.tolerance if self.calibration else 1.0
        return Question(top, mortar, usual if tolerance is None else tolerance)

    def feed(self, source: Any, mortar: bool = True) -> ImageFeed:
        """The source's images, ready for this model to answer."""
        feed = ImageFeed.of(source)
        self.assembly.prepare(mortar)  # Now, while it has every core.
        return replace(feed, notices=[*feed.notices, *self.cautions], version=self.version)

    def _album(self, label: str) -> Album:
        return LabelContents.read(self.folder, self.assembly.bricks[self.assembly.labels.index(label)]).known


def count_learned(assembly: Assembly, examples: Sequence[Example]) -> int:
    """How many of some test images the model learned from."""
    hashes = np.array([digest for digest in digests(examples) if isinstance(digest, int)], np.uint64)
    learned = int(np.isin(hashes, np.concatenate([brick.hashes for brick in assembly.bricks])).sum())
    if learned:
        message = f"The model learned from {learned:,} of these test images, so its scores are too kind."
        warn("test_images_learned", message, count=learned)
    return learned
