"""What a model that names images can be asked."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from brickwork import sources
from brickwork.base import labels, outputs
from brickwork.base.errors import BrickworkError, Skipped
from brickwork.base.notices import warn
from brickwork.base.progress import Progress
from brickwork.base.skipping import SkipLog
from brickwork.learning import calibration
from brickwork.learning.calibration import Calibrated
from brickwork.sources import Example
from brickwork.storage.reading import staleness
from brickwork.storage.reading.folder import Folder
from brickwork.tasks.feed import ImageFeed
from brickwork.tasks.finding.evaluation import FindEvaluation
from brickwork.tasks.naming import evaluation
from brickwork.tasks.naming.evaluation import Evaluation
from brickwork.tasks.predictor import Predictor, Testing
from brickwork.tasks.sorting import piles
from brickwork.tasks.sorting.piles import Pile


class NamingPredictor(Predictor):
    @staticmethod
    def read_tests(source: Any, only: Iterable[object] | None, prefix: str, calibrating: bool) -> list[Example]:
        return sources.read_labelled(source, None, only, prefix, testing=True)

    def evaluate(self, examples: Sequence[Example], testing: Testing) -> Evaluation | FindEvaluation:
        fresh = self.fresh([example for example in examples if example.label != labels.BACKGROUND], calibrating=False)
        answers = self.predict_each(
            fresh.examples, top=5, mortar=testing.mortar, tolerance=testing.tolerance, progress=testing.progress
        )
        trials = evaluation.collect(self.assembly, fresh, answers, testing.strict)
        result = replace(evaluation.summarise(self.labels, trials, self.version), notices=self.cautions)
        if testing.report:
            from brickwork.tasks.naming.report import render

            outputs.write(testing.report, render(self.folder.absolute().name, result, trials))
        return result

    def calibrate(
        self,
        folder: Folder,
        examples: Sequence[Example],
        keep: float,
        strict: bool,
        anyway: bool,
        progress: Progress | None,
    ) -> Calibrated:
        known = set(self.labels)
        everything = examples
        fresh = self.fresh([example for example in examples if example.label != labels.BACKGROUND], calibrating=True)
        examples = fresh.examples
        shown = known & {example.label for example in examples}
        if not shown:
            raise BrickworkError(
                "no_fresh_images",
                "The source has no fresh image of a label that the model knows. "
                f"Give images of {labels.listing(self.labels, 3)} that it has not learned from, nor near copies.",
            )
        skips = SkipLog(strict)
        of_known: list[float] = []
        of_others: list[float] = []
        for example, answer in zip(examples, self.predict_each(examples, top=1, progress=progress), strict=True):
            if isinstance(answer, Skipped):
                skips.skip(answer)
            elif answer.remoteness is not None:
                (of_known if example.label in known else of_others).append(answer.remoteness)
        skips.finish(anything_read=bool(of_known or of_others))

        tolerance = calibration.line_for(of_known, keep, "known labels")
        if len(shown) < len(known) / 2:
            message = (
                f"These images show only {len(shown):,} of the {len(known):,} labels. Others may fare differently."
            )
            warn("few_labels_shown", message, count=len(shown))
        min_score = self.calibrated_min_score(everything, tolerance, strict, progress)
        stamped = staleness.stamped(self.assembly.all_bricks, keep, tolerance, {})
        recording = calibration.store(folder, self.version, replace(stamped, min_score=min_score))
        return Calibrated(
            keep=keep,
            tolerance=tolerance,
            count=len(of_known),
            near_copy_count=fresh.near_copy_count,
            kept_rate=float(np.mean(np.array(of_known) <= tolerance)),
            no_brick_count=len(of_others),
            no_brick_unknown_rate=float(np.mean(np.array(of_others) > tolerance)) if of_others else None,
            min_score=min_score,
            skipped=skips.skipped,
            step=recording.step,
            version=recording.version,
        )

    def calibrated_min_score(
        self, examples: Sequence[Example], tolerance: float, strict: bool, progress: Progress | None
    ) -> float | None:
        """For a model that finds."""
        return None

    def pile(self, feed: ImageFeed, tolerance: float | None, progress: Progress | None) -> Pile:
        question = self.question(tolerance=tolerance)
        return piles.by_model(feed, self.encoder, self.assembly, question, self.version, self.cautions, progress)


PREDICTOR = NamingPredictor
