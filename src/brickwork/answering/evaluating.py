"""`evaluate` and `calibrate` from start to end, for a model that names images or one that inspects."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from brickwork import sources
from brickwork.answering import calibration, evaluation, flaw_evaluation
from brickwork.answering.calibration import Calibrated
from brickwork.answering.evaluation import Evaluation
from brickwork.answering.flaw_evaluation import FlawEvaluation
from brickwork.answering.predictor import Predictor
from brickwork.base import outputs
from brickwork.base.errors import BrickworkError
from brickwork.base.progress import Progress
from brickwork.bricks.header import Recipe
from brickwork.sources import Example
from brickwork.storage.folder import Folder


def read(
    recipe: Recipe, source: Any, only: Iterable[object] | None, prefix: str, all_good: bool = False
) -> list[Example]:
    if recipe.kind.flaws:
        return flaw_evaluation.read(source, only, prefix, all_good)
    return sources.read_labelled(source, None, only, prefix, testing=True)


def evaluate(
    predictor: Predictor,
    examples: list[Example],
    mortar: bool,
    tolerance: float | None,
    strict: bool,
    report: str | os.PathLike[str] | None,
    progress: Progress | None,
) -> Evaluation | FlawEvaluation:
    page, name = None if report is None else outputs.checked(report, ".html", ".htm"), predictor.folder.absolute().name
    if page:
        from brickwork.answering.report import render, render_flaws
    if predictor.inspects:
        if tolerance is not None:
            raise BrickworkError("A model that inspects has a line for each part, and no tolerance. Use `calibrate`.")
        verdicts, skipped = flaw_evaluation.judge(predictor, examples, strict, progress)
        flaws = flaw_evaluation.summarise(predictor, verdicts, skipped)
        if page:
            outputs.write(page, render_flaws(name, flaws, verdicts))
        return flaws
    answers = predictor.predict_each(examples, top=5, mortar=mortar, tolerance=tolerance, progress=progress)
    trials = evaluation.collect(predictor.assembly, examples, answers, strict)
    result = replace(evaluation.summarise(predictor.labels, trials, predictor.version), warnings=predictor.cautions)
    if page:
        outputs.write(page, render(name, result, trials))
    return result


def calibrate(
    folder: Folder, predictor: Predictor, examples: list[Example], keep: float, strict: bool, progress: Progress | None
) -> Calibrated:
    if not 0 < keep < 1:
        raise BrickworkError(f"keep is {keep}. Give a share between 0 and 1, such as 0.95.")
    how = flaw_evaluation.calibrate if predictor.inspects else calibration.calibrate
    return how(folder, predictor, examples, keep, strict, progress)
