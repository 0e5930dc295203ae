"""`sort`: answering each image as sure, unsure or unknown, and grouping the unknown ones."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from brickwork.base import labels
from brickwork.base.advice import option
from brickwork.base.errors import BrickworkError, Skipped
from brickwork.base.notices import Notice, Warned
from brickwork.base.paths import user_path
from brickwork.base.progress import Progress
from brickwork.base.skipping import SkipLog, nothing_readable
from brickwork.bricks.assembly import Assembly, Question
from brickwork.encoders import loading, table
from brickwork.encoders.encoder import Encoded, Encoder
from brickwork.sources import Example
from brickwork.sources.origin import Box
from brickwork.tasks.rows import Answer, ImageFeed, rows
from brickwork.tasks.sorting import copies, grouping

Status = Literal["sure", "unsure", "unknown"]
_SURE = 0.9  # The least probability.
_NEAR_THE_LINE = 0.9  # Of the tolerance.
_TOGETHER = 2048


@dataclass(frozen=True)
class Sorted(Warned):
    """Where `sort` puts one image."""

    source: str
    status: Status
    label: str | None  # None for an unknown image.
    group: int | None = None  # Of an unknown image, from 1.
    probability: float | None = None
    remoteness: float | None = None
    copy: str | None = None  # Where it lies in the folder that was sorted into.
    box: Box | None = None
    version: str | None = None  # Of the model that answered.
    notices: list[Notice] = field(default_factory=list)
    warnings: list[str] = field(init=False)

    @property
    def sureness(self) -> tuple[int, float]:
        """A key that sorts the least sure first, and the unknown ones last, by group."""
        return ("unsure", "sure", "unknown").index(self.status), self.group or self.probability or 0


@dataclass(frozen=True)
class Pile:
    """Images that are answered but not yet grouped."""

    rows: list[Sorted | Skipped]
    unknown_vectors: np.ndarray  # One for each unknown image, in order.

    def grouped(self, count: int | None = None) -> list[Sorted | Skipped]:
        """The rows, with a group for each unknown image. `count` is how many groups; the default is to choose."""
        numbers = iter(grouping.group(self.unknown_vectors, count).tolist())
        return [
            replace(row, group=next(numbers)) if isinstance(row, Sorted) and row.status == "unknown" else row
            for row in self.rows
        ]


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
    anyway: bool = False,
    strict: bool = False,
    progress: Progress | None = None,
) -> list[Sorted | Skipped]:
    """Groups images with no model.

    Args:
        source: The images.
        words: Phrases to sort by. An image that fits one gets it as its label.
        into: A folder that gets a copy of each image, in a folder for its label or group.
        groups: How many groups the other images form. The default is to choose.
        tolerance: With `words`, lower leaves more images unknown. The default is 1.
        encoder: A name or a folder, as for `Model`. The default follows the images.
        fit: How images become square, as for `Model`.
        device: A PyTorch device, as for `Model`.
        anyway: Copies into a folder even if it holds images that `sort` did not put there.
        strict: Whether an unreadable image raises. Otherwise its row is a `Skipped`.
        progress: Called with the number of images done, and their total.
    """
    words = list(dict.fromkeys(map(labels.normalise, [words] if isinstance(words, str) else words)))
    feed = read(source, into, groups, anyway)
    if tolerance is not None and not words:
        message = f"With no model and no words, every image is unknown. Leave {option('tolerance')} out."
        raise BrickworkError("bad_option", message, option="tolerance")
    name = os.fspath(encoder or (table.FOR_WORDS if words else loading.suggest(feed.examples)))
    loaded = loading.load_named(name, fit, device)
    if words:
        pile = _by_words(feed, loaded, words, Question(tolerance=1 if tolerance is None else tolerance), progress)
    else:
        pile = all_unknown(feed, loaded, progress)
    return finish(feed, pile, into, groups, strict)


def read(
    source: Any, into: str | os.PathLike[str] | None = None, groups: int | None = None, anyway: bool = False
) -> ImageFeed:
    """Reads the source, and refuses whatever can be refused before any long work."""
    grouping.require_count(groups)
    feed = ImageFeed.of(source, whole=True)
    if missing := feed.all_missing():
        raise nothing_readable(missing)
    if not feed.examples:
        raise BrickworkError("no_images", "The source holds no images. Give at least one.")
    if into is None:
        return feed
    feed = feed.outside(into)
    if not anyway:
        copies.require_own_folder(user_path(into))
    return feed


def by_model(
    feed: ImageFeed, encoder: Encoder, assembly: Assembly, question: Question, progress: Progress | None
) -> Pile:
    def answer(examples: Sequence[Example], encoded: Encoded) -> Iterator[Sorted]:
        for found in assembly.predict(encoded.vectors, [example.name for example in examples], question):
            yield _judged(found.source, found.label, found.probability, found.remoteness, question)

    return _pile(feed, encoder, answer, assembly.whitened, progress)


def all_unknown(feed: ImageFeed, encoder: Encoder, progress: Progress | None = None) -> Pile:
    def answer(examples: Sequence[Example], _: Encoded) -> Iterator[Sorted]:
        return (Sorted(example.name, "unknown", None) for example in examples)

    return _pile(feed, encoder, answer, np.asarray, progress)


def finish(
    feed: ImageFeed, pile: Pile, into: str | os.PathLike[str] | None, groups: int | None, strict: bool
) -> list[Sorted | Skipped]:
    """Reports the unreadable images, groups the unknown ones, and makes the copies."""
    skips = SkipLog(strict)
    for row in pile.rows:
        if isinstance(row, Skipped):
            skips.skip(row)
    skips.finish(anything_read=len(skips.skipped) < len(pile.rows))
    grouped = pile.grouped(groups)
    return grouped if into is None else _copied(feed.examples, grouped, user_path(into))


def _copied(examples: Sequence[Example], grouped: list[Sorted | Skipped], into: Path) -> list[Sorted | Skipped]:
    wanted = []
    for example, row in zip(examples, grouped, strict=True):
        if isinstance(row, Sorted):
            wanted.append((example, row.label if row.status == "sure" else row.group))
    paths = iter(copies.copy_into(into, wanted))
    return [replace(row, copy=str(next(paths))) if isinstance(row, Sorted) else row for row in grouped]


def _by_words(
    feed: ImageFeed, encoder: Encoder, words: Sequence[str], question: Question, progress: Progress | None
) -> Pile:
    from brickwork.encoders.words import Words

    match = Words(encoder, words)

    def answer(examples: Sequence[Example], encoded: Encoded) -> Iterator[Sorted]:
        for example, shares, remoteness in zip(examples, *match(encoded.vectors), strict=True):
            yield _judged(example.name, words[shares.argmax()], float(shares.max()), float(remoteness), question)

    return _pile(feed, encoder, answer, np.asarray, progress)


def _pile(
    feed: ImageFeed,
    encoder: Encoder,
    answer: Answer[Sorted],
    whitened: Callable[[np.ndarray], np.ndarray],
    progress: Progress | None,
) -> Pile:
    """Answers each image, and keeps the vectors of the unknown ones for grouping."""
    # Pages of this that are never written take no memory.
    unknown_vectors = np.empty((len(feed.examples), encoder.identity.dimension), np.float32)
    count = 0

    def answer_and_keep(examples: Sequence[Example], encoded: Encoded) -> list[Sorted]:
        nonlocal count
        found = list(answer(examples, encoded))
        is_unknown = np.array([row.status == "unknown" for row in found], bool)
        vectors = whitened(encoded.vectors[is_unknown])
        unknown_vectors[count : count + len(vectors)] = vectors
        count += len(vectors)
        return found

    answered = list(rows(feed, encoder, answer_and_keep, _TOGETHER, progress))
    return Pile(answered, unknown_vectors[:count])


def _judged(source: str, label: str, probability: float, remoteness: float, question: Question) -> Sorted:
    if remoteness > question.tolerance:
        return Sorted(source, "unknown", None, remoteness=remoteness)
    sure = probability >= _SURE and remoteness <= _NEAR_THE_LINE * question.tolerance
    return Sorted(source, "sure" if sure else "unsure", label, None, probability, remoteness)
