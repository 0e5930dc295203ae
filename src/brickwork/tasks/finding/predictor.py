"""A model that finds can be asked all that one which names can, and also where its labels lie."""

import functools
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from brickwork import sources
from brickwork.base import outputs, workers
from brickwork.base.advice import option
from brickwork.base.errors import BrickworkError
from brickwork.base.notices import warn
from brickwork.base.paths import user_path
from brickwork.base.progress import Progress
from brickwork.bricks.finder import proposals
from brickwork.bricks.finder.voting import Voter
from brickwork.encoders import loading
from brickwork.learning.teaching.study import Executor, LocalExecutor
from brickwork.sources import Example
from brickwork.storage.reading import staleness
from brickwork.tasks.finding import evaluation, trials
from brickwork.tasks.finding.drawing import writing_drawings
from brickwork.tasks.finding.evaluation import FindEvaluation
from brickwork.tasks.finding.search import Found, Search
from brickwork.tasks.naming.evaluation import Evaluation
from brickwork.tasks.naming.predictor import NamingPredictor
from brickwork.tasks.predictor import Testing
from brickwork.tasks.rows import Answering


class FindingPredictor(NamingPredictor):
    @functools.cached_property
    def voter(self) -> Voter:
        return Voter(self.assembly.all_bricks)

    @property
    def min_score(self) -> float:
        calibrated = self.calibration.min_score if self.calibration else None
        return calibrated or proposals.min_score(self.voter)

    def finding(
        self, min_score: float | None, draw: str | os.PathLike[str] | None = None, cluster: Executor | None = None
    ) -> Answering[Found]:
        self.assembly.prepare()
        min_score = self.min_score if min_score is None else min_score
        tolerance = self.calibration.tolerance if self.calibration else None
        search = Search(self.encoder, cluster or LocalExecutor(), self.assembly, self.voter, tolerance, min_score)
        detail = max(brick.header.find_detail for brick in self.assembly.bricks)
        return Answering(
            search if draw is None else writing_drawings(search, user_path(draw)),
            together=2 * workers.count(),  # So that no worker waits while a picture's votes are counted.
            version=self.version,
            cautions=self.cautions,
            encoder=loading.for_finding(detail, self.device),
        )

    @staticmethod
    def read_tests(source: Any, only: Iterable[object] | None, prefix: str, calibrating: bool) -> list[Example]:
        return sources.read_labelled(source, None, only, prefix, testing=True, finding=True)

    def evaluate(self, examples: Sequence[Example], testing: Testing) -> Evaluation | FindEvaluation:
        if not testing.find:
            return super().evaluate(examples, testing)
        if not testing.mortar:
            message = f"Objects are always found with the mortar. Leave {option('mortar', False)} out."
            raise BrickworkError("options_clash", message, options=["find", "mortar"])
        asked = self if testing.tolerance is None else self._with(self.question(tolerance=testing.tolerance).tolerance)
        tried = trials.run(asked, examples, testing.strict, testing.progress)
        result = trials.summarise(self, tried, self.min_score)
        if testing.report:
            from brickwork.tasks.finding.report import render

            outputs.write(testing.report, render(self.folder.absolute().name, result, tried.trials))
        return result

    def calibrated_min_score(
        self, examples: Sequence[Example], tolerance: float, strict: bool, progress: Progress | None
    ) -> float | None:
        if not any(example.box for example in examples):
            return self.calibration.min_score if self.calibration else None
        tried = trials.run(self._with(tolerance), examples, strict, progress)
        return evaluation.best_min_score(tried.trials, self.assembly.brick_of, self.min_score)

    def export_size(self) -> tuple[int, int]:
        warn("export_only_names", "The file only names crops, and does not find them. To find objects, use `find`.")
        return super().export_size()

    def _with(self, tolerance: float) -> "FindingPredictor":
        return replace(self, calibration=staleness.stamped(self.assembly.bricks, 0.95, tolerance, {}))


PREDICTOR = FindingPredictor
