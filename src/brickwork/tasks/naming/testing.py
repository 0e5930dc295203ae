"""`evaluate` and `calibrate` for a model that names images."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from brickwork import sources
from brickwork.base import BrickworkError, SkipLog, Skipped, labels, outputs, warn
from brickwork.bricks.assembly import Prediction, Question
from brickwork.learning import calibration
from brickwork.learning.calibration import Calibrated
from brickwork.sources import Example
from brickwork.storage.formats.settings import Calibration
from brickwork.storage.reading import staleness
from brickwork.tasks.freshness import fresh
from brickwork.tasks.frozen import FrozenModel, Testing
from brickwork.tasks.naming import evaluation
from brickwork.tasks.naming.answers import naming
from brickwork.tasks.naming.evaluation import Evaluation
from brickwork.tasks.stages import chain
from brickwork.tasks.stages.feed import ImageFeed


def read_tests(source: Any, only: Iterable[object] | None, prefix: str, calibrating: bool) -> list[Example]:
    return sources.read_labelled(source, None, only, prefix, testing=True)


def evaluate(model: FrozenModel, examples: Sequence[Example], testing: Testing) -> Evaluation:
    tested = fresh(model, _without_background(examples), calibrating=False)
    answers = _answers(model, tested.examples, model.question(5, testing.mortar, testing.tolerance), testing)
    trials = evaluation.collect(model.assembly, tested, answers, testing.strict)
    result = replace(evaluation.summarise(model.assembly.labels, trials, model.version), notices=model.cautions)
    if testing.report:
        from brickwork.tasks.naming.report import render

        outputs.write(testing.report, render(model.folder.absolute().name, result, trials))
    return result


def calibrate(model: FrozenModel, examples: Sequence[Example], testing: Testing) -> tuple[Calibration, Calibrated]:
    known, keep = set(model.assembly.labels), testing.keep
    tested = fresh(model, _without_background(examples), calibrating=True)
    examples = tested.examples
    shown = known & {example.label for example in examples}
    if not shown:
        raise BrickworkError(
            "no_fresh_images",
            "The source has no fresh image of a label that the model knows. "
            f"Give images of {labels.listing(model.assembly.labels, 3)} that it has not learned from, nor near copies.",
        )
    skips = SkipLog(testing.strict)
    of_known: list[float] = []
    of_others: list[float] = []
    for example, answer in zip(examples, _answers(model, examples, model.question(), testing), strict=True):
        if isinstance(answer, Skipped):
            skips.skip(answer)
        elif answer.remoteness is not None:
            (of_known if example.label in known else of_others).append(answer.remoteness)
    skips.finish(anything_read=bool(of_known or of_others))

    tolerance = calibration.line_for(of_known, keep, "known labels")
    if len(shown) < len(known) / 2:
        message = f"These images show only {len(shown):,} of the {len(known):,} labels. Others may fare differently."
        warn("few_labels_shown", message, count=len(shown))
    return staleness.stamped(model.assembly.all_bricks, keep, tolerance, {}), Calibrated(
        keep=keep,
        tolerance=tolerance,
        count=len(of_known),
        near_copy_count=tested.near_copy_count,
        kept_rate=float(np.mean(np.array(of_known) <= tolerance)),
        no_brick_count=len(of_others),
        no_brick_unknown_rate=float(np.mean(np.array(of_others) > tolerance)) if of_others else None,
        skipped=skips.skipped,
    )


def _without_background(examples: Sequence[Example]) -> list[Example]:
    return [example for example in examples if example.label != labels.BACKGROUND]


def _answers(
    model: FrozenModel, examples: Sequence[Example], question: Question, testing: Testing
) -> Iterator[Prediction | Skipped]:
    return chain.rows(chain.items(ImageFeed(examples), naming(model, question), testing.progress))
