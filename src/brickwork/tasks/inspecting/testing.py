"""`evaluate` and `calibrate` for a model that finds flaws."""

import functools
import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from brickwork.base import BrickworkError, Conflict, SkipLog, Skipped, bad_option, labels, option, outputs, refuse, warn
from brickwork.learning import calibration
from brickwork.learning.calibration import Calibrated, Line
from brickwork.sources import Example
from brickwork.sources.decoding.sketches import SAVED_AGAIN
from brickwork.storage.formats.settings import Calibration
from brickwork.storage.reading import staleness
from brickwork.tasks.freshness import Fresh, fresh
from brickwork.tasks.frozen import FrozenModel, Testing
from brickwork.tasks.inspecting import evaluation, ground_truth
from brickwork.tasks.inspecting.evaluation import FlawEvaluation, Verdict
from brickwork.tasks.inspecting.inspection import Inspection, Inspector, inspecting
from brickwork.tasks.stages import chain
from brickwork.tasks.stages.feed import ImageFeed

_OUTLIER, _OUTLIER_TO_MEDIAN = 1.3, 1.7


def read_tests(source: Any, only: Iterable[object] | None, prefix: str, calibrating: bool) -> list[Example]:
    return ground_truth.read(source, only, prefix, unlabelled_are_good=calibrating)


def evaluate(model: FrozenModel, examples: Sequence[Example], testing: Testing) -> FlawEvaluation:
    if testing.tolerance is not None:
        message = "A model that inspects has a line for each part, and no tolerance. Use `calibrate`."
        raise bad_option("tolerance", message)
    tested = _fresh_on_each_side(model, examples)
    verdicts, skipped = _judge(model, tested.examples, testing)
    result = evaluation.summarise(model, verdicts, skipped, tested)
    if testing.report:
        from brickwork.tasks.inspecting.report import render

        outputs.write(testing.report, render(model.folder.absolute().name, result, verdicts))
    return result


def calibrate(model: FrozenModel, examples: Sequence[Example], testing: Testing) -> tuple[Calibration, Calibrated]:
    """Sets the line of each part that the good pictures show. The other parts keep theirs."""
    inspector, keep = model.derived(Inspector), testing.keep
    tested = _fresh(model, examples, calibrating=True)
    verdicts, skipped = _judge(model, tested.examples, testing)
    good = [verdict.inspection for verdict in verdicts if verdict.is_good]
    flawed = [verdict.inspection for verdict in verdicts if not verdict.is_good]
    scores = _scores_by_part(good)
    _require_mostly_good(inspector, scores)
    factors = {part: calibration.line_for(scores[part], keep, repr(part)) for part in scores}

    new_lines = {part: inspector.line(part) * factors.get(part, 1) for part in model.assembly.labels}
    stored_lines = {
        position: new_lines[brick.label]
        for position, brick in enumerate(model.assembly.bricks)
        if brick.label in factors or inspector.calibrated_by(brick.label)
    }
    stamped = staleness.stamped(model.assembly.bricks, keep, 1.0, stored_lines)

    def share_flagged(inspections: Sequence[Inspection]) -> float:
        return statistics.fmean(
            found.patch_score > factors.get(found.label, 1) or (found.flawed and not _is_only_by_patches(found))
            for found in inspections
        )

    return stamped, Calibrated(
        keep=keep,
        tolerance=1.0,
        count=len(good),
        near_copy_count=tested.near_copy_count,
        kept_rate=1 - share_flagged(good),
        no_brick_count=len(flawed),
        no_brick_unknown_rate=share_flagged(flawed) if flawed else None,
        lines=[Line(part, len(scores[part]), new_lines[part] / inspector.flaws(part).line) for part in scores],
        skipped=skipped,
    )


def _require_mostly_good(inspector: Inspector, scores: Mapping[str, Sequence[float]]) -> None:
    """A folder of rejects would put the line above every flaw like theirs."""
    for part, its_scores in scores.items():
        to_own_line = inspector.line(part) / inspector.flaws(part).line
        typical = statistics.median(its_scores) * min(to_own_line, 1)
        if typical > 1:
            message = (
                f"Most of these pictures of {part!r} are now flawed, with a typical score of {typical:.2f}, so "
                "nothing was changed. If they are good ones of a new batch, first teach one of them with `learn`. "
                f"To raise the line above them all, add {option('anyway', True)}."
            )
            refuse(Conflict("far_over_the_line", message, label=part, score=round(typical, 2)))


def _fresh(model: FrozenModel, examples: Sequence[Example], calibrating: bool) -> Fresh:
    """A flawed picture may differ from a taught one only by its flaw, and so is never taken for a copy."""
    may_be_copy = functools.partial(ground_truth.is_good, parts=set(model.assembly.labels))
    return fresh(model, examples, calibrating=calibrating, likeness=SAVED_AGAIN, may_be_copy=may_be_copy)


def _fresh_on_each_side(model: FrozenModel, examples: Sequence[Example]) -> Fresh:
    """Where all the good pictures, or all the flawed ones, were taught, they are scored with a warning."""
    parts = set(model.assembly.labels)
    sides = [[e for e in examples if ground_truth.is_good(e, parts) == good] for good in (True, False)]
    found = [_fresh(model, side, calibrating=False) for side in sides]
    return Fresh(
        [example for side in found for example in side.examples],
        sum(side.learned_count for side in found),
        sum(side.near_copy_count for side in found),
    )


def _judge(model: FrozenModel, examples: Sequence[Example], testing: Testing) -> tuple[list[Verdict], list[Skipped]]:
    skips = SkipLog(testing.strict)
    parts = set(model.assembly.labels)
    verdicts = []
    for item in chain.items(ImageFeed(examples), inspecting(model), testing.progress):
        if item.is_answered:
            verdicts.append(Verdict(item.example, ground_truth.is_good(item.example, parts), item.row))
        else:
            skips.skip(item.row)
    skips.finish(anything_read=bool(verdicts))
    return verdicts, skips.skipped


def _is_only_by_patches(found: Inspection) -> bool:
    return found.verdict == "flawed" and found.score <= found.patch_score


def _without_outliers(good: Sequence[Inspection]) -> list[float]:
    """One flawed picture among the good ones would put the line above every flaw like it."""
    limit = max(_OUTLIER, _OUTLIER_TO_MEDIAN * statistics.median(found.patch_score for found in good))
    for found in good:
        if found.patch_score > limit:
            message = (
                f"{found.source} scores {found.patch_score:.2f}, far above the other good pictures, and is left out."
            )
            warn("unusual_picture", f"{message} If it is good, teach it.", label=found.label, source=found.source)
    return [found.patch_score for found in good if found.patch_score <= limit]


def _scores_by_part(good: Sequence[Inspection]) -> dict[str, list[float]]:
    if unknown := [found.source for found in good if found.unknown]:
        message = f"{labels.listing(unknown, 3)} show no known part, and are left out."
        warn("unknown_parts_left_out", message, count=len(unknown))
    by_part: dict[str, list[Inspection]] = {}
    for found in good:
        if not found.unknown:
            by_part.setdefault(found.label, []).append(found)
    scores = {part: _without_outliers(inspections) for part, inspections in by_part.items()}
    if not scores:
        raise BrickworkError(
            "no_fresh_images",
            "The source has no fresh good picture of a known part. Give a folder of them, or one named "
            f"{ground_truth.GOOD}.",
        )
    return scores
