"""`evaluate` and `calibrate` for a model that finds. It is also tested as one that names."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from brickwork import sources
from brickwork.base import BrickworkError, option, outputs
from brickwork.learning.calibration import Calibrated
from brickwork.sources import Example
from brickwork.storage.formats.settings import Calibration
from brickwork.storage.reading import staleness
from brickwork.tasks.finding import evaluation, trials
from brickwork.tasks.finding.evaluation import FindEvaluation
from brickwork.tasks.finding.search import usual_min_score
from brickwork.tasks.frozen import FrozenModel, Testing
from brickwork.tasks.naming import testing as naming
from brickwork.tasks.naming.evaluation import Evaluation


def read_tests(source: Any, only: Iterable[object] | None, prefix: str, calibrating: bool) -> list[Example]:
    return sources.read_labelled(source, None, only, prefix, testing=True, finding=True)


def evaluate(model: FrozenModel, examples: Sequence[Example], testing: Testing) -> Evaluation | FindEvaluation:
    if not testing.find:
        return naming.evaluate(model, examples, testing)
    if not testing.mortar:
        message = f"Objects are always found with the mortar. Leave {option('mortar', False)} out."
        raise BrickworkError("options_clash", message, options=["find", "mortar"])
    asked = model
    if testing.tolerance is not None:
        tolerance = model.question(tolerance=testing.tolerance).tolerance
        asked = replace(model, calibration=staleness.stamped(model.assembly.bricks, testing.keep, tolerance, {}))
    tried = trials.run(asked, examples, testing)
    result = trials.summarise(model, tried, usual_min_score(model))
    if testing.report:
        from brickwork.tasks.finding.report import render

        outputs.write(testing.report, render(model.folder.absolute().name, result, tried.trials))
    return result


def calibrate(model: FrozenModel, examples: Sequence[Example], testing: Testing) -> tuple[Calibration, Calibrated]:
    calibration, result = naming.calibrate(model, examples, testing)
    min_score = model.calibration.min_score if model.calibration and model.calibration.detectors else None
    if any(example.box for example in examples):
        tried = trials.run(replace(model, calibration=calibration), examples, testing)
        min_score = evaluation.best_min_score(tried.trials, model.assembly.brick_of, usual_min_score(model))
    return replace(calibration, min_score=min_score, detectors=True), replace(result, min_score=min_score)
