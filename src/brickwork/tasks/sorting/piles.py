"""`sort`: answering each image as sure, unsure or unknown, and grouping the unknown ones."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from brickwork.base import labels
from brickwork.base.advice import option
from brickwork.base.errors import BrickworkError, Skipped
from brickwork.base.notices import Notice
from brickwork.base.paths import user_path
from brickwork.base.progress import Progress
from brickwork.base.skipping import SkipLog, nothing_readable
from brickwork.bricks.assembly import Assembly, Question
from brickwork.encoders import loading, table
from brickwork.encoders.encoder import Encoded, Encoder
from brickwork.sources import Example
from brickwork.tasks.feed import ImageFeed
from brickwork.tasks.rows import Answering, rows
from brickwork.tasks.sorting import answers, copies, grouping
from brickwork.tasks.sorting.answers import Sorted

_TOGETHER = 2048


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
    every: float | None = None,
    encoder: str | os.PathLike[str] | None = None,
    fit: str | None = None,
    device: str | None = None,
    anyway: bool = False,
    strict: bool = False,
    client: Any = None,
    progress: Progress | None = None,
) -> list[Sorted | Skipped]:
    """Groups images with no model.

    Args:
        source: The images.
        words: Phrases to sort by. An image that fits one gets it as its label.
        into: A folder that gets a copy of each image, in a folder for its label or group.
        groups: How many groups the other images form. The default is to choose.
        tolerance: With `words`, lower leaves more images unknown. The default is 1.
        every: The seconds between the frames of a clip that are looked at. The default is 1.
        encoder: A name or a folder, as for `Model`. The default follows the images.
        fit: How images become square, as for `Model`.
        device: A PyTorch device, as for `Model`.
        anyway: Copies into a folder even if it holds images that `sort` did not put there.
        strict: Whether an unreadable image raises. Otherwise its row is a `Skipped`.
        client: A Dask client, or its scheduler's address, whose workers do the encoding.
        progress: Called with the number of images done, and their total.
    """
    words = list(dict.fromkeys(map(labels.normalise, [words] if isinstance(words, str) else words)))
    feed = read(source, into, groups, anyway, every)
    if tolerance is not None and not words:
        message = f"With no model and no words, every image is unknown. Leave {option('tolerance')} out."
        raise BrickworkError("bad_option", message, option="tolerance")
    name = os.fspath(encoder or (table.FOR_WORDS if words else loading.suggest(feed.first_pictures())))
    loaded = loading.load_named(name, fit, device)
    with feed.on_cluster(client, device) as feed:
        if words:
            pile = _by_words(feed, loaded, words, Question(tolerance=1 if tolerance is None else tolerance), progress)
        else:
            pile = all_unknown(feed, loaded, progress)
    return finish(feed, pile, into, groups, strict)


def read(
    source: Any,
    into: str | os.PathLike[str] | None = None,
    groups: int | None = None,
    anyway: bool = False,
    every: float | None = None,
) -> ImageFeed:
    """Reads the source, and refuses whatever can be refused before any long work."""
    grouping.require_count(groups)
    feed = ImageFeed.of(source, every, whole=True)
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
    feed: ImageFeed,
    encoder: Encoder,
    assembly: Assembly,
    question: Question,
    version: str,
    cautions: Sequence[Notice],
    progress: Progress | None,
) -> Pile:
    def answer(examples: Sequence[Example], encoded: Encoded) -> Iterator[Sorted]:
        found = assembly.predict(encoded.vectors, [example.name for example in examples], question)
        for prediction, vector in zip(found, encoded.vectors, strict=True):
            yield answers.by_model(prediction, vector, assembly, question.tolerance)

    assembly.prepare()
    return _pile(feed, encoder, Answering(answer, _TOGETHER, version, cautions), assembly, progress)


def all_unknown(feed: ImageFeed, encoder: Encoder, progress: Progress | None = None) -> Pile:
    def answer(examples: Sequence[Example], _: Encoded) -> Iterator[Sorted]:
        return (Sorted(example.name, "unknown", None) for example in examples)

    return _pile(feed, encoder, Answering(answer, _TOGETHER), None, progress)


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
    """Each row's whole file is copied. A clip goes once, where its frames that show something go."""
    in_order = iter(examples)
    originals: dict[str, Example] = {}
    clip_rows: dict[str | None, Sorted] = {}
    answered = [row for row in grouped if isinstance(row, Sorted)]
    for row in answered:
        if (
            row.time is not None
            and row.box is None
            and (row.file not in clip_rows or row.sureness < clip_rows[row.file].sureness)
        ):
            clip_rows[row.file] = row
    wanted = []
    example = None
    for row in answered:
        if example is None or example.file != row.file or (row.time is None and row.box is None):
            example = next(each for each in in_order if each.file == row.file)
            if row.box is None or example.file not in originals:
                originals[example.file] = example.whole()
        wanted.append((originals[example.file], clip_rows.get(row.file, row)))
    paths = iter(copies.copy_into(into, wanted))
    return [replace(row, copy=str(next(paths))) if isinstance(row, Sorted) else row for row in grouped]


def _by_words(
    feed: ImageFeed, encoder: Encoder, words: Sequence[str], question: Question, progress: Progress | None
) -> Pile:
    from brickwork.encoders.words import Words

    match = Words(encoder, words)

    def answer(examples: Sequence[Example], encoded: Encoded) -> Iterator[Sorted]:
        for example, shares, remoteness in zip(examples, *match(encoded.vectors), strict=True):
            best = words[shares.argmax()]
            yield answers.judged(example.name, best, float(shares.max()), float(remoteness), question.tolerance)

    return _pile(feed, encoder, Answering(answer, _TOGETHER), None, progress)


def _pile(
    feed: ImageFeed,
    encoder: Encoder,
    answering: Answering[Sorted],
    assembly: Assembly | None,
    progress: Progress | None,
) -> Pile:
    """Answers each image, and keeps the vectors of the unknown ones for grouping."""
    unknown_vectors: list[np.ndarray] = []

    def answer_and_keep(examples: Sequence[Example], encoded: Encoded) -> list[Sorted]:
        found = list(answering.answer(examples, encoded))
        is_blank = np.array(encoded.blank_rows())
        for at in np.flatnonzero(is_blank):
            found[at] = Sorted(found[at].source, "unknown", None)
        is_unknown = np.array([row.status == "unknown" for row in found])
        vectors = grouping.scaled(encoded.vectors[is_unknown], encoder.identity, assembly).astype(np.float32)
        vectors[is_blank[is_unknown]] = 0  # Far from every other, so that blank pictures make a group of their own.
        unknown_vectors.extend(vectors)
        return found

    keeping = replace(answering, answer=answer_and_keep, by_detector=answers.by_detector)
    all_rows = list(rows(feed, encoder, lambda: keeping, progress))
    answered = [row for row in all_rows if isinstance(row, Sorted)]
    in_order = iter(unknown_vectors)
    vectors = [next(in_order) if row.status == "unknown" else None for row in answered]
    answers.answer_together(answered, vectors)
    joined = iter(answered)
    return Pile(
        [next(joined) if isinstance(row, Sorted) else row for row in all_rows],
        np.array([vector for vector in vectors if vector is not None], np.float32).reshape(
            -1, encoder.identity.dimension
        ),
    )
