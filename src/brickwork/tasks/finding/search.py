"""`find`: the detectors propose boxes. Each is named by its look or, where that leaves a doubt, by its crop."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from brickwork.base import BrickworkError, Skipped, bad_option, command, workers
from brickwork.bricks.assembly import Prediction
from brickwork.bricks.detector.detectors import Candidates, Detectors
from brickwork.bricks.detector.earlier import has_votes
from brickwork.bricks.detector.finder import tensors_in
from brickwork.bricks.detector.geometry import area
from brickwork.bricks.header import Recipe
from brickwork.bricks.votes.voting import Voter
from brickwork.encoders import devices
from brickwork.encoders.encoder import Seen
from brickwork.encoders.search import Glance, SearchEncoder
from brickwork.learning.teaching.study import Executor, LocalExecutor
from brickwork.sources import Example
from brickwork.tasks.finding.by_votes import Searching, VotingSearch
from brickwork.tasks.finding.found import Found, FoundObject, by_crop, found_in, in_pixels
from brickwork.tasks.finding.scanning import Scanner
from brickwork.tasks.frozen import FrozenModel
from brickwork.tasks.stages.answering import Answering

AreKnown = Callable[[np.ndarray], np.ndarray]
MIN_SCORE = 0.5  # Each detector has put its own threshold here.
_WORTH_A_CROP = 0.4  # The score below which a look must do.
_SURE = 0.8  # The probability from which a look names its box.
_MOST_VOUCHING = 8  # The crops of one picture that are encoded only to tell whether they are strangers.
_SUSPECT = 0.5  # The remoteness of a look, over its allowance, from which its crop is asked.
_TOGETHER = 32  # Pictures. Cores stand idle while the last of them is searched.
_DOUBT = 0.01  # Added to each probability by look, so that it alone rules no label out.


def finding(
    model: FrozenModel, min_score: float | None, cluster: Executor | None = None, are_known: AreKnown | None = None
) -> Answering:
    """Boxes that `are_known` already are named by their looks alone."""
    require_finder(model.folder, model.task, model.assembly.recipe)
    if min_score is not None and not 0 <= min_score <= 1:
        raise bad_option("min_score", f"min_score is {min_score}. Give a number from 0 to 1.")
    model.assembly.prepare()
    executor, least = cluster or LocalExecutor(), usual_min_score(model) if min_score is None else min_score
    detectors, voter = model.derived(_searchers)
    search: Searching | None = Search(model, detectors, executor, least, are_known) if detectors else None
    if voter:
        search = VotingSearch(model, voter, executor, least, besides=search)
    assert search
    return Answering(Glance.before(model.encoder), search, _TOGETHER, model.version, model.cautions)


def require_finder(folder: Path, task: str | None, recipe: Recipe) -> None:
    if task != "finding":
        teach = command("learn", folder if recipe.method.can_find else "NEW-MODEL", "BOXES", "--find")
        message = f"{folder} has not been taught where objects lie. Teach it from pictures with boxes: {teach}"
        raise BrickworkError("wrong_task", message, task=recipe.method.task)


def usual_min_score(model: FrozenModel) -> float:
    calibration = model.calibration
    return calibration.min_score if calibration and calibration.min_score and calibration.detectors else MIN_SCORE


def allowance_for(scores: np.ndarray) -> np.ndarray:
    """How far from its label a find may lie. The surer the detector, the more it takes to call it a stranger."""
    return np.sqrt(scores / np.maximum(1 - scores, 0.01))


def _searchers(model: FrozenModel) -> tuple[Detectors | None, Voter | None]:
    finders = [brick for brick in model.assembly.all_bricks if brick.header.find_detail]
    voting = [brick for brick in finders if has_votes(tensors_in(brick))]
    others = [brick for brick in finders if not has_votes(tensors_in(brick))]
    # Votes cannot heed a background that was taught since.
    if all(brick.header.role for brick in voting) or any(brick.header.role for brick in others):
        return Detectors(finders, model.assembly.memory), None
    return Detectors(others, model.assembly.memory) if others else None, Voter(voting)


class Search:
    def __init__(
        self, model: FrozenModel, detectors: Detectors, executor: Executor, min_score: float, are_known: AreKnown | None
    ) -> None:
        self._model = model
        self._are_known = are_known
        self._executor = executor
        self._min_score = min_score
        self._detectors = detectors
        encoder = SearchEncoder(model.device, devices.precision())
        self._scanner = Scanner(self._detectors.all, self._detectors.namer, encoder)
        self._column_of = {label: column for column, label in enumerate(self._detectors.labels)}
        self._knows_every_look = len(self._column_of) == len(model.assembly.labels)

    def __call__(self, pictures: Sequence[Seen]) -> Iterator[Found | Skipped]:
        scanned = self._executor.each(self._scanner, [picture.example for picture in pictures])
        for (example, encoded), candidates in zip(pictures, scanned, strict=True):
            if isinstance(candidates, Skipped):
                yield candidates
                continue
            with workers.small_products():  # The workers have the cores.
                objects = self._named(example, encoded.size, candidates)
            yield found_in(example, encoded.size, objects)

    def _named(self, picture: Example, size: tuple[int, int], found: Candidates) -> list[FoundObject]:
        found = found.rows(~self._detectors.namer.are_background(found.looks))
        probabilities, remoteness = self._detectors.namer(found.looks)
        boxes = [in_pixels(box, size) for box in found.boxes]
        is_worth_it = found.scores >= min(_WORTH_A_CROP, usual_min_score(self._model))
        if self._are_known:
            is_worth_it &= ~self._are_known(np.array(boxes, float).reshape(-1, 4))
        is_sure = (probabilities.max(1) >= _SURE) & self._knows_every_look & self._detectors.namer.is_measured
        is_sure |= len(self._model.assembly.labels) == 1
        allowances = allowance_for(found.scores) * self._coarseness(found, size)
        doubts = remoteness / allowances * is_worth_it
        suspects = np.argsort(-doubts, kind="stable")[: (doubts > _SUSPECT).sum()].tolist()
        vouching = suspects[:: 1 + len(suspects) // (_MOST_VOUCHING + 1)]
        cropped = sorted({*vouching, *np.flatnonzero(is_worth_it & ~is_sure).tolist()})
        of_crops = by_crop(self._model, self._executor, picture, [boxes[row] for row in cropped])
        answers = dict(zip(cropped, of_crops, strict=True))

        # Of many suspects, each shares the verdict on the cropped one that is next above it in doubt.
        is_unknown, verdict, tolerance = np.zeros(len(boxes), bool), False, self._model.question().tolerance
        for row in suspects:
            if row in answers:
                verdict = (answers[row].remoteness or 0) > tolerance * allowances[row]
            is_unknown[row] = verdict
        objects = []
        for row in np.flatnonzero(found.scores >= self._min_score).tolist():
            label = self._label(probabilities[row], answers.get(row))
            objects.append(FoundObject(boxes[row], label, round(float(found.scores[row]), 5), bool(is_unknown[row])))
        return objects

    def _coarseness(self, found: Candidates, size: tuple[int, int]) -> np.ndarray:
        """By how much each find has fewer pixels across than were taught, which alone makes it look strange."""
        taught = np.array([each.size**2 * each.pixels for each in self._detectors.all])[found.columns]
        return np.sqrt(np.maximum(1, taught / (area(found.boxes) * math.prod(size))))

    def _label(self, by_look: np.ndarray, of_crop: Prediction | None) -> str:
        """A label that was taught from plain photos has no look, and wins only by its crop."""
        if of_crop is None:
            return self._detectors.labels[by_look.argmax()]
        if of_crop.top[0].label not in self._column_of:
            return of_crop.top[0].label
        weights = {
            near.label: near.probability * (by_look[self._column_of[near.label]] + _DOUBT)
            for near in of_crop.top
            if near.label in self._column_of
        }
        return max(weights, key=weights.__getitem__)
