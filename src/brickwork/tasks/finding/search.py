"""`find`: the finder proposes boxes, and the ordinary bricks name each from its crop."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from brickwork.base import BrickworkError, all_read, bad_option, command, labels, listening, workers
from brickwork.base.image_row import ImageRow
from brickwork.bricks.assembly import Prediction, Question
from brickwork.bricks.finder import proposals
from brickwork.bricks.finder.proposals import Proposal
from brickwork.bricks.finder.voting import Voter
from brickwork.bricks.header import Recipe
from brickwork.encoders import loading
from brickwork.encoders.encoder import Encoded, Seen, stacked
from brickwork.learning.teaching.study import Executor, LocalExecutor
from brickwork.sources import Example
from brickwork.sources.boxes.cutting import Cutter
from brickwork.sources.origin import Box
from brickwork.tasks.frozen import FrozenModel
from brickwork.tasks.stages.answering import Answering

_CANDIDATES = 10  # The nearest labels of a crop, among which its patches have a say.
_DOUBT = 0.02  # Added to each label's share of the patches, so that they alone cannot rule it out.
_TOLERANCE = 0.6  # Only what looks like a label is boxed, so a stranger here lies nearer than most do.


@dataclass(frozen=True)
class FoundObject:
    """One object in a picture."""

    box: Box
    label: str  # The nearest, even if the object is `unknown`.
    score: float  # From 0 to 1.
    unknown: bool


@dataclass(frozen=True)
class Found(ImageRow):
    """The objects in one picture."""

    width: int
    height: int
    counts: dict[str, int]  # Of the labels that were found. Unknown objects are left out.
    objects: list[FoundObject]  # The best first.
    drawing: str | None = None  # The file that shows them.


def finding(model: FrozenModel, min_score: float | None, cluster: Executor | None = None) -> Answering:
    require_finder(model.folder, model.task, model.assembly.recipe)
    if min_score is not None and not 0 <= min_score <= 1:
        raise bad_option("min_score", f"min_score is {min_score}. Give a number from 0 to 1.")
    model.assembly.prepare()
    search = _Search(model, cluster or LocalExecutor(), usual_min_score(model) if min_score is None else min_score)
    encoder = loading.for_finding(max(brick.header.find_detail for brick in model.assembly.bricks), model.device)
    # Several at once, so that no worker waits while a picture's votes are counted.
    return Answering(encoder, search, 2 * workers.count(), model.version, model.cautions)


def require_finder(folder: Path, task: str | None, recipe: Recipe) -> None:
    if task != "finding":
        teach = command("learn", folder if recipe.method.can_find else "NEW-MODEL", "BOXES", "--find")
        message = f"{folder} has not been taught where objects lie. Teach it from pictures with boxes: {teach}"
        raise BrickworkError("wrong_task", message, task=recipe.method.task)


def usual_min_score(model: FrozenModel) -> float:
    calibrated = model.calibration.min_score if model.calibration else None
    return calibrated or proposals.min_score(model.derived(_voter))


def _voter(model: FrozenModel) -> Voter:
    return Voter(model.assembly.all_bricks)


class _Search:
    def __init__(self, model: FrozenModel, executor: Executor, min_score: float) -> None:
        self._encoder = model.encoder
        self._executor = executor
        self._assembly = model.assembly
        self._voter = model.derived(_voter)
        self._tolerance = model.calibration.tolerance if model.calibration else None
        self._min_score = min_score

    def __call__(self, pictures: Sequence[Seen]) -> Iterator[Found]:
        with workers.small_products():  # The workers have the cores.
            proposed = list(workers.map_ahead(self._proposed, [picture.encoded for picture in pictures]))
            cutter = Cutter()
            crops = [
                cutter.cut(example, box, box)
                for (example, encoded), its_proposals in zip(pictures, proposed, strict=True)
                for box in (_in_pixels(proposal.box, encoded.size) for proposal in its_proposals)
            ]
            answers = iter(self._named(crops))
        for (example, encoded), its_proposals in zip(pictures, proposed, strict=True):
            named = [self._object(_in_pixels(each.box, encoded.size), each, next(answers)) for each in its_proposals]
            objects = sorted((each for each in named if each.score >= self._min_score), key=lambda each: -each.score)
            counts = dict(sorted(counts_of(objects).items(), key=lambda pair: labels.natural_key(pair[0])))
            yield Found(example.name, encoded.size[0], encoded.size[1], counts, objects)

    def _proposed(self, picture: Encoded) -> list[Proposal]:
        every = [] if picture.is_blank else proposals.propose(self._voter, picture.grid)
        return [proposal for proposal in every if proposal.score >= self._min_score]

    def _named(self, crops: Sequence[Example]) -> list[Prediction]:
        with listening(hold_back=True):  # What there is to say of a picture has been said.
            batches = self._executor.encoded(self._encoder, self._encoder.batches(crops))
            encoded = all_read(itertools.chain.from_iterable(batches))
        return self._assembly.predict(stacked(encoded), [""] * len(crops), Question(top=_CANDIDATES))

    def _object(self, box: Box, proposal: Proposal, answer: Prediction) -> FoundObject:
        """The patches share out again what the crop gave to labels that have patches. Any other keeps its own."""
        by_crop = {near.label: near.probability for near in answer.top}
        by_both = {
            label: probability * (proposal.label_shares.get(label, 0) + _DOUBT)
            for label, probability in by_crop.items()
            if self._assembly.brick_of[label].header.find_detail
        }
        scale = sum(by_crop[label] for label in by_both) / max(sum(by_both.values()), 1e-30)
        probabilities = by_crop | {label: scale * weight for label, weight in by_both.items()}
        label = max(probabilities, key=probabilities.__getitem__)
        score = proposal.score * math.sqrt(min(probabilities[label], 1))
        tolerance = self._tolerance or _TOLERANCE * (1 + 1 / self._assembly.brick_of[label].distinct)
        return FoundObject(box, label, round(score, 5), (answer.remoteness or 0) > tolerance)


def counts_of(objects: Sequence[FoundObject]) -> Counter[str]:
    return Counter(each.label for each in objects if not each.unknown)


def _in_pixels(box: np.ndarray, size: tuple[int, int]) -> Box:
    width, height = size
    left, top, right, bottom = (box * [width, height, width, height]).round().astype(int).tolist()
    left, top = min(left, width - 1), min(top, height - 1)
    return left, top, max(right, left + 1), max(bottom, top + 1)
