"""`sort`: answering each image as sure, unsure or unknown, and grouping the unknown ones."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from brickwork.answering import copies, grouping
from brickwork.answering.predictor import Predictor
from brickwork.answering.rows import Answer, Intake, rows
from brickwork.base import labels
from brickwork.base.errors import BrickworkError, Skipped, command
from brickwork.base.notices import Notices
from brickwork.base.paths import user_path
from brickwork.base.progress import Progress
from brickwork.bricks.assembly import Question
from brickwork.encoders import known, loading
from brickwork.encoders.encoder import Encoded, Encoder
from brickwork.sources import Example

Status = Literal["sure", "unsure", "unknown"]
_SURE = 0.9  # The least probability.
_NEAR_THE_LINE = 0.9  # Of the tolerance.
_TOGETHER = 2048


@dataclass(frozen=True)
class Sorted:
    source: str
    status: Status
    label: str | None  # None for an unknown image.
    group: int | None = None  # Of an unknown image, from 1.
    probability: float | None = None
    remoteness: float | None = None
    copy: str | None = None  # Where it lies in the folder that was sorted into.
    box: tuple[int, int, int, int] | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def sureness(self) -> tuple[int, float]:
        """Sorts the least sure first, and the unknown ones last, by group."""
        return ("unsure", "sure", "unknown").index(self.status), self.group or self.probability or 0


@dataclass(frozen=True)
class Pile:
    """Images that are answered but not yet grouped, with a vector for each unknown one."""

    rows: list[Sorted | Skipped]
    strangers: np.ndarray

    def grouped(self, count: int | None) -> list[Sorted | Skipped]:
        numbers = iter(grouping.group(self.strangers, count).tolist())
        return [replace(r, group=next(numbers)) if isinstance(r, Sorted) and not r.label else r for r in self.rows]


def sort(
    source: Any,
    *,
    words: Sequence[str] = (),
    into: str | os.PathLike[str] | None = None,
    groups: int | None = None,
    tolerance: float | None = None,
    encoder: str | os.PathLike[str] | None = None,
    fit: str | None = None,
    device: str | None = None,
    strict: bool = False,
    progress: Progress | None = None,
) -> list[Sorted | Skipped]:
    """Groups images with no model. Those that fit one of the `words` get it as their label."""
    words = list(dict.fromkeys(map(labels.normalise, [words] if isinstance(words, str) else words)))
    intake = take_in(source, into, groups)
    if tolerance is not None and not words:
        raise BrickworkError("With no model and no words, every image is unknown. Leave --tolerance out.")
    name = os.fspath(encoder or (known.BEST if words else loading.suggest(intake.examples)))
    loaded = loading.load_named(name, fit, device)
    if not words:
        return finish(intake, unknown_pile(intake, loaded, progress), into, groups, strict)
    answer = _by_words(loaded, words, Question(tolerance=1 if tolerance is None else tolerance))
    return finish(intake, _pile(intake, loaded, answer, np.asarray, progress), into, groups, strict)


def take_in(source: Any, into: str | os.PathLike[str] | None, groups: int | None) -> Intake:
    """Whatever can be refused, before any long work."""
    if groups is not None and groups < 1:
        raise BrickworkError(f"groups is {groups}. Ask for at least 1, or leave it out.")
    intake = Intake.of(source, whole=True)
    if missing := intake.all_missing():
        raise BrickworkError(f"No image could be read. {missing[0]}")
    if not intake.examples:
        raise BrickworkError("The source holds no images. Give at least one.")
    return intake if into is None else intake.outside(into)


def pile(predictor: Predictor, source: Any, tolerance: float | None = None, progress: Progress | None = None) -> Pile:
    if predictor.inspects:
        raise BrickworkError(f"This model finds flaws, and cannot sort. Use: {command('inspect', predictor.folder)}")
    question, intake = predictor.question(tolerance=tolerance), predictor.take_in(Intake.of(source, whole=True))

    def answer(examples: Sequence[Example], encoded: Encoded) -> Iterator[Sorted]:
        for each in predictor.assembly.predict(encoded.vectors, [example.name for example in examples], question):
            yield _judged(each.source, each.label, each.probability, each.remoteness, question)

    return _pile(intake, predictor.encoder, answer, predictor.assembly.whitened, progress)


def unknown_pile(intake: Intake, encoder: Encoder, progress: Progress | None = None) -> Pile:
    return _pile(intake, encoder, _unknown, np.asarray, progress)


def finish(
    intake: Intake, answered: Pile, into: str | os.PathLike[str] | None, groups: int | None, strict: bool
) -> list[Sorted | Skipped]:
    notices = Notices(strict)
    for failure in (row for row in answered.rows if isinstance(row, Skipped)):
        notices.skip(failure)
    notices.finish(anything_read=len(notices.skipped) < len(answered.rows))
    found = answered.grouped(groups)
    if into is not None:
        read = {at: row for at, row in enumerate(found) if isinstance(row, Sorted)}
        places = [
            (intake.examples[at], row.group or (row.label if row.status == "sure" else None))
            for at, row in read.items()
        ]
        for (at, row), path in zip(read.items(), copies.copy_into(user_path(into), places), strict=True):
            found[at] = replace(row, copy=str(path))
    return found


def _pile(
    intake: Intake,
    encoder: Encoder,
    answer: Answer[Sorted],
    whitened: Callable[[np.ndarray], np.ndarray],
    progress: Progress | None,
) -> Pile:
    # Pages of this that are never written take no memory.
    strangers, count = np.empty((len(intake.examples), encoder.identity.dimension), np.float32), 0

    def answer_and_keep(examples: Sequence[Example], encoded: Encoded) -> list[Sorted]:
        nonlocal count
        found = list(answer(examples, encoded))
        unknown = whitened(encoded.vectors[np.array([row.label is None for row in found], bool)])
        strangers[count : count + len(unknown)], count = unknown, count + len(unknown)
        return found

    found = list(rows(intake, encoder, answer_and_keep, _TOGETHER, progress))
    return Pile(found, strangers[:count])


def _judged(source: str, label: str, probability: float, remoteness: float, question: Question) -> Sorted:
    if remoteness > question.tolerance:
        return Sorted(source, "unknown", None, remoteness=remoteness)
    sure = probability >= _SURE and remoteness <= _NEAR_THE_LINE * question.tolerance
    return Sorted(source, "sure" if sure else "unsure", label, None, probability, remoteness)


def _unknown(examples: Sequence[Example], _: Encoded) -> Iterator[Sorted]:
    return (Sorted(example.name, "unknown", None) for example in examples)


def _by_words(encoder: Encoder, words: Sequence[str], question: Question) -> Answer[Sorted]:
    from brickwork.encoders.words import Words

    match = Words(encoder, words)

    def answer(examples: Sequence[Example], encoded: Encoded) -> Iterator[Sorted]:
        for example, shares, remoteness in zip(examples, *match(encoded.vectors), strict=True):
            yield _judged(example.name, words[shares.argmax()], float(shares.max()), float(remoteness), question)

    return answer
