"""What a model that finds flaws can be asked."""

import functools
import os
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from brickwork.base import labels, outputs
from brickwork.base.advice import command, option
from brickwork.base.errors import BrickworkError, Conflict, Skipped
from brickwork.base.notices import Notice, report, warn
from brickwork.base.paths import user_path
from brickwork.base.progress import Progress
from brickwork.base.skipping import SkipLog
from brickwork.bricks.assembly import Prediction
from brickwork.encoders.looks import look_of
from brickwork.learning import calibration
from brickwork.learning.calibration import Calibrated, Line
from brickwork.sources import Example
from brickwork.sources.decoding.sketches import SAVED_AGAIN
from brickwork.storage.reading import staleness
from brickwork.storage.reading.folder import Folder
from brickwork.tasks.feed import ImageFeed
from brickwork.tasks.freshness import Fresh, fresh
from brickwork.tasks.inspecting import evaluation, ground_truth
from brickwork.tasks.inspecting.evaluation import FlawEvaluation, Verdict
from brickwork.tasks.inspecting.heat import writing_maps
from brickwork.tasks.inspecting.inspection import Inspection, Inspector
from brickwork.tasks.predictor import Predictor, Testing
from brickwork.tasks.rows import Answering

_OUTLIER, _OUTLIER_TO_MEDIAN = 1.3, 1.7


class InspectingPredictor(Predictor):
    @functools.cached_property
    def inspector(self) -> Inspector:
        return Inspector(self.assembly, self.calibration.lines if self.calibration else {})

    def naming(self, top: int, mortar: bool, tolerance: float | None, explain: bool) -> Answering[Prediction]:
        message = f"This names only the part. For its flaws: {command('inspect', self.folder, 'SOURCE')}"
        notice = Notice("names_only_the_part", message)
        report(notice)
        return replace(super().naming(top, mortar, tolerance, explain), cautions=[*self.cautions, notice])

    def inspecting(self, maps: str | os.PathLike[str] | None) -> Answering[Inspection]:
        self.assembly.prepare()
        answer = self.inspector.answer()
        return Answering(
            answer if maps is None else writing_maps(answer, user_path(maps)), 1, self.version, self.cautions
        )

    def fresh(self, examples: Sequence[Example], calibrating: bool) -> Fresh:
        """A flawed picture may differ from a taught one only by its flaw, and so is never taken for a copy."""
        may_be_copy = functools.partial(ground_truth.is_good, parts=set(self.labels))
        return fresh(
            self.folder, self.assembly.all_bricks, self.encoder, examples, SAVED_AGAIN, may_be_copy, calibrating
        )

    def pile(self, feed: ImageFeed, tolerance: float | None, progress: Progress | None) -> NoReturn:
        message = f"This model finds flaws, and cannot sort. Use: {command('inspect', self.folder, 'SOURCE')}"
        raise BrickworkError("wrong_task", message, task=self.assembly.recipe.method.task)

    @staticmethod
    def read_tests(source: Any, only: Iterable[object] | None, prefix: str, calibrating: bool) -> list[Example]:
        return ground_truth.read(source, only, prefix, unlabelled_are_good=calibrating)

    def evaluate(self, examples: Sequence[Example], testing: Testing) -> FlawEvaluation:
        if testing.tolerance is not None:
            message = "A model that inspects has a line for each part, and no tolerance. Use `calibrate`."
            raise BrickworkError("bad_option", message, option="tolerance")
        tested = self._fresh_on_each_side(examples)
        verdicts, skipped = self._judge(tested.examples, testing.strict, testing.progress)
        result = evaluation.summarise(self, verdicts, skipped, tested)
        if testing.report:
            from brickwork.tasks.inspecting.report import render

            outputs.write(testing.report, render(self.folder.absolute().name, result, verdicts))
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
        """Sets the line of each part that the good pictures show. The other parts keep theirs."""
        tested = self.fresh(examples, calibrating=True)
        verdicts, skipped = self._judge(tested.examples, strict, progress)
        good = [verdict.inspection for verdict in verdicts if verdict.is_good]
        flawed = [verdict.inspection for verdict in verdicts if not verdict.is_good]
        scores = _scores_by_part(good)
        if not anyway:
            self._require_mostly_good(scores)
        factors = {part: calibration.line_for(scores[part], keep, repr(part)) for part in scores}

        new_lines = {part: self.inspector.line(part) * factors.get(part, 1) for part in self.labels}
        stored_lines = {
            position: new_lines[brick.label]
            for position, brick in enumerate(self.assembly.bricks)
            if brick.label in factors or self.inspector.calibrated_by(brick.label)
        }
        stamped = staleness.stamped(self.assembly.bricks, keep, 1.0, stored_lines)
        recording = calibration.store(folder, self.version, stamped)

        def share_flagged(inspections: Sequence[Inspection]) -> float:
            return statistics.fmean(
                found.patch_score > factors.get(found.label, 1) or (found.flawed and not _is_only_by_patches(found))
                for found in inspections
            )

        return Calibrated(
            keep=keep,
            tolerance=1.0,
            count=len(good),
            near_copy_count=tested.near_copy_count,
            kept_rate=1 - share_flagged(good),
            no_brick_count=len(flawed),
            no_brick_unknown_rate=share_flagged(flawed) if flawed else None,
            lines=[Line(part, len(scores[part]), new_lines[part] / self.inspector.flaws(part).line) for part in scores],
            skipped=skipped,
            step=recording.step,
            version=recording.version,
        )

    def export_size(self) -> tuple[int, int]:
        """That of the commonest shape among the parts, since a file takes pictures of one size."""
        grids = {part: self.inspector.flaws(part).grid for part in self.labels}
        down, across = statistics.mode(grids.values())
        others = [part for part, grid in grids.items() if not 0.8 < (grid[0] / grid[1]) / (down / across) < 1.25]
        if others:
            warn(
                "mixed_shapes",
                f"An export takes pictures of one shape, and those of {labels.listing(others)} have another, so their "
                "scores would be too high. Assemble those into a model of their own, and export that.",
                labels=others,
            )
        return across * self.encoder.side, down * self.encoder.side

    def further_outputs(
        self, pixels: np.ndarray, vectors: np.ndarray, winners: np.ndarray, remoteness: np.ndarray, unknown: np.ndarray
    ) -> dict[str, np.ndarray]:
        """A graph has no branches, so every part is scored, and the winner's figures are then picked."""
        look = look_of(pixels, self.encoder.side)
        found = [self.inspector.flaws(part)(vectors, look, self.inspector.line(part)) for part in self.labels]

        def of_winner(values: Iterable[np.ndarray], winner: np.ndarray) -> np.ndarray:
            return np.take_along_axis(np.concatenate([each[:, None] for each in values], axis=1), winner, axis=1)[:, 0]

        score = np.maximum(of_winner((each.score for each in found), winners), remoteness * unknown.astype(np.float32))
        retake = of_winner((each.retake.astype(np.float32) for each in found), winners)
        winner_at_each_patch = winners[:, :, None, None] + np.zeros(vectors.shape[1:3], np.int64)
        heat = of_winner((each.heat for each in found), winner_at_each_patch)
        return {"score": score, "flawed": np.maximum(score, 2 * retake) > 1, "retake": retake > 0, "map": heat}

    def _require_mostly_good(self, scores: Mapping[str, Sequence[float]]) -> None:
        """A folder of rejects would put the line above every flaw like theirs."""
        for part, its_scores in scores.items():
            to_own_line = self.inspector.line(part) / self.inspector.flaws(part).line
            typical = statistics.median(its_scores) * min(to_own_line, 1)
            if typical > 1:
                message = (
                    f"Most of these pictures of {part!r} are now flawed, with a typical score of {typical:.2f}, so "
                    "nothing was changed. If they are good ones of a new batch, first teach one of them with `learn`. "
                    f"To raise the line above them all, add {option('anyway', True)}."
                )
                raise Conflict("far_over_the_line", message, label=part, score=round(typical, 2))

    def _fresh_on_each_side(self, examples: Sequence[Example]) -> Fresh:
        """Where all the good pictures, or all the flawed ones, were taught, they are scored with a warning."""
        parts = set(self.labels)
        sides = [[e for e in examples if ground_truth.is_good(e, parts) == good] for good in (True, False)]
        found = [self.fresh(side, calibrating=False) for side in sides]
        return Fresh(
            [example for side in found for example in side.examples],
            sum(side.learned_count for side in found),
            sum(side.near_copy_count for side in found),
        )

    def _judge(
        self, examples: Sequence[Example], strict: bool, progress: Progress | None
    ) -> tuple[list[Verdict], list[Skipped]]:
        skips = SkipLog(strict)
        parts = set(self.labels)
        verdicts = []
        for example, found in zip(examples, self.inspect_each(examples, progress=progress), strict=True):
            if isinstance(found, Skipped):
                skips.skip(found)
            else:
                verdicts.append(Verdict(example, ground_truth.is_good(example, parts), found))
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


PREDICTOR = InspectingPredictor
