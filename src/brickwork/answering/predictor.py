"""A predictor is an encoder with an assembly, frozen: later changes to the model do not touch it."""

import functools
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from brickwork.answering import staleness
from brickwork.answering.explain import explained
from brickwork.answering.heat import writing_maps
from brickwork.answering.inspection import Inspection, Inspector
from brickwork.answering.rows import Intake, rows
from brickwork.base.errors import BrickworkError, Skipped, command, log
from brickwork.base.paths import user_path
from brickwork.base.progress import Progress
from brickwork.bricks.assembly import Assembly, Prediction, Question
from brickwork.encoders.encoder import Encoded, Encoder
from brickwork.sources import Example
from brickwork.storage.album import Album
from brickwork.storage.holding import Holding
from brickwork.storage.settings import Calibration

_ALBUMS_AT_HAND = 128


@dataclass(frozen=True, eq=False)
class Predictor:
    encoder: Encoder
    assembly: Assembly
    version: str
    folder: Path  # Where its albums are.
    calibration: Calibration | None = None

    @property
    def labels(self) -> list[str]:
        return list(self.assembly.labels)

    @property
    def inspects(self) -> bool:
        return self.assembly.kind.flaws is not None

    @functools.cached_property
    def inspector(self) -> Inspector:
        if not self.inspects:
            raise BrickworkError(
                f"{self.folder} names images, and cannot find flaws. Learn good pictures into a new model: "
                f"{command('learn', 'NEW-MODEL', 'PICTURES', '--label', 'PART', '--method', 'patches')}"
            )
        return Inspector(self.assembly, self.calibration.lines if self.calibration else {})

    @functools.cached_property
    def cautions(self) -> list[str]:
        """What every result of this model should warn of."""
        reason = self.calibration and staleness.why_stale(self.calibration, self.assembly.bricks)
        return [f"{reason} Renew it: {command('calibrate', self.folder, 'SOURCE')}"] if reason else []

    def prepare(self) -> None:
        """Does now the work that the first predictions would otherwise wait for."""
        self.encoder.prepare()
        self.assembly.prepare()

    def question(self, top: int = 1, mortar: bool = True, tolerance: float | None = None) -> Question:
        usual = self.calibration.tolerance if self.calibration else 1.0
        return Question(top, mortar, usual if tolerance is None else tolerance)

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
        question, album_of = self.question(top, mortar, tolerance), functools.lru_cache(_ALBUMS_AT_HAND)(self._album)

        def answer(examples: Sequence[Example], encoded: Encoded) -> Iterable[Prediction]:
            found = self.assembly.predict(encoded.vectors, [example.name for example in examples], question)
            return map(explained, found, encoded.vectors, itertools.repeat(album_of)) if explain else found

        intake = self.take_in(source, mortar)
        if self.inspects:
            log.warning(
                advice := f"This names only the part. For its flaws: {command('inspect', self.folder, 'SOURCE')}"
            )
            intake = replace(intake, warnings=[*intake.warnings, advice])
        return rows(intake, self.encoder, answer, self.assembly.kind.rows_at_once, progress)

    def inspect_each(
        self, source: Any, *, maps: str | os.PathLike[str] | None = None, progress: Progress | None = None
    ) -> Iterator[Inspection | Skipped]:
        answer, intake = self.inspector.answer(), self.take_in(source)
        if maps is not None:
            answer, intake = writing_maps(answer, user_path(maps)), intake.outside(maps)
        return rows(intake, self.encoder, answer, 1, progress)

    def take_in(self, source: Any, mortar: bool = True) -> Intake:
        intake = Intake.of(source)
        self.assembly.prepare(mortar)  # Now, while it has every core.
        return replace(intake, warnings=[*intake.warnings, *self.cautions])

    def _album(self, label: str) -> Album:
        return Holding.read(self.folder, self.assembly.bricks[self.assembly.labels.index(label)]).known
