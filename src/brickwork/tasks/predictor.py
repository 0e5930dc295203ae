"""A predictor is an encoder with an assembly, frozen. Each task's subclass says what else it can be asked."""

from __future__ import annotations

import contextlib
import functools
import os
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from brickwork.base import workers
from brickwork.base.advice import command
from brickwork.base.errors import BrickworkError, Skipped
from brickwork.base.notices import Notice
from brickwork.base.progress import Progress
from brickwork.bricks.assembly import Assembly, Prediction, Question
from brickwork.bricks.header import Recipe
from brickwork.encoders.encoder import Encoded, Encoder
from brickwork.learning.teaching.study import Executor
from brickwork.sources import Example
from brickwork.sources.decoding.sketches import BURST
from brickwork.storage.formats.album import Album
from brickwork.storage.formats.settings import Calibration
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import Folder
from brickwork.tasks.explain import explained
from brickwork.tasks.feed import ImageFeed
from brickwork.tasks.freshness import Fresh, fresh
from brickwork.tasks.rows import Answering, rows

if TYPE_CHECKING:
    from brickwork.learning.calibration import Calibrated
    from brickwork.tasks.finding.evaluation import FindEvaluation
    from brickwork.tasks.finding.search import Found
    from brickwork.tasks.inspecting.evaluation import FlawEvaluation
    from brickwork.tasks.inspecting.inspection import Inspection
    from brickwork.tasks.naming.evaluation import Evaluation
    from brickwork.tasks.sorting.piles import Pile

_ALBUMS_AT_HAND = 128
_FEW_ROWS = 32  # For so few, more threads would gain less than they took from the encoder.
_TAUGHT_BLANK = 0.1  # A blank picture is unknown, unless it is this near a label that was taught such.


@dataclass(frozen=True, kw_only=True)
class Testing:
    """The arguments of `Model.evaluate` that bear on the work."""

    find: bool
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
    device: str | None = None

    @property
    def labels(self) -> list[str]:
        """In natural order."""
        return list(self.assembly.labels)

    def prepare(self) -> None:
        """Does now the work that the first predictions would otherwise wait for."""
        self.encoder.prepare()
        self.assembly.prepare(for_long=True)

    def same_except(self, other: Predictor, changed: Iterable[str]) -> bool:
        """Whether `other` is the same model as this one, but for the labels `changed`."""
        differing = {brick.label for brick in set(self.assembly.all_bricks) ^ set(other.assembly.all_bricks)}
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
        every: float | None = None,
        progress: Progress | None = None,
    ) -> Iterator[Prediction | Skipped]:
        """As `Model.predict_each`, with the same arguments."""
        answering = self.naming(top, mortar, tolerance, explain)
        return rows(ImageFeed.of(source, every), self.encoder, lambda: answering, progress)

    def inspect_each(
        self,
        source: Any,
        *,
        maps: str | os.PathLike[str] | None = None,
        every: float | None = None,
        progress: Progress | None = None,
    ) -> Iterator[Inspection | Skipped]:
        """As `Model.inspect_each`, with the same arguments."""
        answering = self.inspecting(maps)
        feed = ImageFeed.of(source, every)
        return rows(feed if maps is None else feed.outside(maps), self.encoder, lambda: answering, progress)

    def find_each(
        self,
        source: Any,
        *,
        min_score: float | None = None,
        every: float | None = None,
        progress: Progress | None = None,
    ) -> Iterator[Found | Skipped]:
        """As `Model.find_each`, with the same arguments."""
        answering = self.finding(min_score)
        feed = ImageFeed.of(source, every, finding=True)
        return rows(feed, answering.encoder or self.encoder, lambda: answering, progress)

    # The rest is for the tasks and for `Model`.

    def naming(self, top: int, mortar: bool, tolerance: float | None, explain: bool) -> Answering[Prediction]:
        question = self.question(top, mortar, tolerance)
        album_of = functools.lru_cache(_ALBUMS_AT_HAND)(self._album)
        self.assembly.prepare(mortar)  # Now, while it has every core.

        def answer(examples: Sequence[Example], encoded: Encoded) -> Iterator[Prediction]:
            with workers.small_products() if len(examples) <= _FEW_ROWS else contextlib.nullcontext():
                found = self.assembly.predict(encoded.vectors, [example.name for example in examples], question)
            for row, vector, is_blank in zip(found, encoded.vectors, encoded.blank_rows(), strict=True):
                if is_blank and (row.remoteness or 0) > _TAUGHT_BLANK:
                    row = replace(row, unknown=True)
                yield explained(row, vector, album_of) if explain else row

        return Answering(answer, self.assembly.kind.rows_at_once, self.version, self.cautions, _by_detector)

    def inspecting(self, maps: str | os.PathLike[str] | None) -> Answering[Inspection]:
        raise BrickworkError(
            "wrong_task",
            f"{self.folder} names images, and cannot find flaws. Learn good pictures into a new model: "
            f"{command('learn', 'NEW-MODEL', 'PICTURES', '--label', 'PART', '--method', 'patches')}",
            task=self.assembly.recipe.method.task,
        )

    def finding(
        self, min_score: float | None, draw: str | os.PathLike[str] | None = None, cluster: Executor | None = None
    ) -> Answering[Found]:
        raise cannot_find(self.folder, self.assembly.recipe)

    @staticmethod
    @abstractmethod
    def read_tests(source: Any, only: Iterable[object] | None, prefix: str, calibrating: bool) -> list[Example]:
        """The examples to evaluate or calibrate on. It needs no encoder, so that a bad source is refused at once."""

    @abstractmethod
    def evaluate(
        self, examples: Sequence[Example], testing: Testing
    ) -> Evaluation | FlawEvaluation | FindEvaluation: ...

    @abstractmethod
    def calibrate(
        self,
        folder: Folder,
        examples: Sequence[Example],
        keep: float,
        strict: bool,
        anyway: bool,
        progress: Progress | None,
    ) -> Calibrated: ...

    @abstractmethod
    def pile(self, feed: ImageFeed, tolerance: float | None, progress: Progress | None) -> Pile: ...

    def export_size(self) -> tuple[int, int]:
        """The width and height of the pictures that an export takes."""
        return self.encoder.side, self.encoder.side

    def further_outputs(
        self, pixels: np.ndarray, vectors: np.ndarray, winners: np.ndarray, remoteness: np.ndarray, unknown: np.ndarray
    ) -> dict[str, np.ndarray]:
        """What an export gives beside distances, probabilities and `unknown`. It can be traced."""
        return {}

    def question(self, top: int = 1, mortar: bool = True, tolerance: float | None = None) -> Question:
        usual = self.calibration.tolerance if self.calibration else 1.0
        return Question(top, mortar, usual if tolerance is None else tolerance)

    def fresh(self, examples: Sequence[Example], calibrating: bool) -> Fresh:
        return fresh(self.folder, self.assembly.all_bricks, self.encoder, examples, BURST, lambda _: True, calibrating)

    def _album(self, label: str) -> Album:
        return LabelContents.read(self.folder, self.assembly.brick_of[label]).known


def cannot_find(folder: Path, recipe: Recipe) -> BrickworkError:
    teach = command("learn", folder if recipe.method.can_find else "NEW-MODEL", "BOXES", "--find")
    message = f"{folder} has not been taught where objects lie. Teach it from pictures with boxes: {teach}"
    return BrickworkError("wrong_task", message, task=recipe.method.task)


def _by_detector(example: Example) -> Prediction:
    assert example.detection
    return Prediction(example.name, None if example.detection.is_empty else example.detection.category)
