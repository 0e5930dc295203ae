"""`sort`: answering each image as sure, unsure or unknown, and grouping the unknown ones."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from brickwork.base import BrickworkError, Progress, SkipLog, Skipped, bad_option, command, labels, option, user_path
from brickwork.base.skipping import nothing_readable
from brickwork.base.waivers import Anyway, waiving
from brickwork.bricks.assembly import Assembly, Question
from brickwork.bricks.header import Header, Recipe
from brickwork.bricks.kinds import kind_of
from brickwork.encoders import loading, table
from brickwork.encoders.encoder import Encoder, Seen, stacked
from brickwork.sources import Example
from brickwork.tasks.frozen import FrozenModel
from brickwork.tasks.sorting import answers, copies, grouping
from brickwork.tasks.sorting.answers import Sorted
from brickwork.tasks.stages import chain
from brickwork.tasks.stages.answering import Answering
from brickwork.tasks.stages.feed import ImageFeed

_TOGETHER = 2048


@dataclass(frozen=True)
class Pile:
    """Images that are answered but not yet grouped."""

    rows: list[Sorted | Skipped]
    unknown_vectors: np.ndarray  # One for each unknown image, in order.
    unsure_vectors: np.ndarray  # Likewise, or zeros where only other frames of its burst made it unsure.
    _files: list[Example] = field(default_factory=list, repr=False)  # The whole file of each row that is answered.

    def grouped(self, count: int | None = None) -> list[Sorted | Skipped]:
        """The rows, with a group for each unknown image. `count` is how many groups; the default is to choose."""
        numbers = iter(grouping.group(self.unknown_vectors, count).tolist())
        return [
            replace(row, group=next(numbers)) if isinstance(row, Sorted) and row.status == "unknown" else row
            for row in self.rows
        ]

    def most_worth_labelling(self, count: int) -> set[int]:
        """The positions of some rows. The least sure of the sure ones only make up the number."""
        answered = {at: row for at, row in enumerate(self.rows) if isinstance(row, Sorted) and row.status != "empty"}
        ranked = [at for status in ("unknown", "unsure") for at, row in answered.items() if row.status == status]
        vectors = np.concatenate([self.unknown_vectors, self.unsure_vectors])
        shows_something = np.flatnonzero(vectors.any(1))
        chosen = [ranked[shows_something[row]] for row in grouping.suggest(vectors[shows_something], count)]
        by_doubt = sorted(answered, key=lambda at: answered[at].sureness)
        return set(list(dict.fromkeys([*chosen, *by_doubt]))[:count])


def sort(
    source: Any,
    *,
    words: Sequence[str] = (),
    into: str | os.PathLike[str] | None = None,
    groups: int | None = None,
    suggest: int = 0,
    tolerance: float | None = None,
    every: float | None = None,
    encoder: str | os.PathLike[str] | None = None,
    fit: str | None = None,
    device: str | None = None,
    anyway: Anyway = False,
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
        suggest: Marks this many images as those most worth labelling.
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
    with waiving(anyway):
        feed = read(source, into, groups, every, suggest)
    if tolerance is not None and not words:
        message = f"With no model and no words, every image is unknown. Leave {option('tolerance')} out."
        raise bad_option("tolerance", message)
    name = os.fspath(encoder or (table.FOR_WORDS if words else loading.suggest(feed.first_pictures())))
    loaded = loading.load_named(name, loading.Wanted(fit, device=device))
    with feed.on_cluster(client, device) as feed:
        if words:
            pile = _by_words(feed, loaded, words, Question(tolerance=1 if tolerance is None else tolerance), progress)
        else:
            pile = all_unknown(feed, loaded, progress)
    return finish(pile, into, groups, suggest, strict)


def read(
    source: Any,
    into: str | os.PathLike[str] | None = None,
    groups: int | None = None,
    every: float | None = None,
    suggest: int = 0,
) -> ImageFeed:
    """Reads the source, and refuses whatever can be refused before any long work."""
    grouping.require_count(groups)
    if suggest < 0:
        raise bad_option("suggest", f"suggest is {suggest}. Give the number of images that you will label.")
    feed = ImageFeed.of(source, every, whole=True)
    if missing := feed.all_missing():
        raise nothing_readable(missing)
    if not feed.examples:
        raise BrickworkError("no_images", "The source holds no images. Give at least one.")
    if into is None:
        return feed
    feed = feed.outside(into)
    copies.require_own_folder(user_path(into))
    return feed


def by_model(feed: ImageFeed, model: FrozenModel, tolerance: float | None, progress: Progress | None) -> Pile:
    if model.task == "inspecting":
        message = f"This model finds flaws, and cannot sort. Use: {command('inspect', model.folder, 'SOURCE')}"
        raise BrickworkError("wrong_task", message, task=model.task)
    assembly = model.assembly
    answering = _answering(model.encoder, assembly, model.question(top=2, tolerance=tolerance))
    return _pile(feed, replace(answering, version=model.version, cautions=model.cautions), assembly, progress)


def all_unknown(feed: ImageFeed, encoder: Encoder, progress: Progress | None = None) -> Pile:
    def answer(pictures: Sequence[Seen]) -> Iterator[Sorted]:
        return (Sorted(picture.example.name, "unknown", None) for picture in pictures)

    return _pile(feed, Answering(encoder, answer, _TOGETHER), None, progress)


def finish(
    pile: Pile, into: str | os.PathLike[str] | None, groups: int | None, suggest: int, strict: bool
) -> list[Sorted | Skipped]:
    """Reports the unreadable images, groups the unknown ones, and makes the copies."""
    skips = SkipLog(strict)
    for row in pile.rows:
        if isinstance(row, Skipped):
            skips.skip(row)
    skips.finish(anything_read=len(skips.skipped) < len(pile.rows))
    chosen = pile.most_worth_labelling(suggest) if suggest else set()
    grouped = [
        replace(row, suggested=True) if isinstance(row, Sorted) and at in chosen else row
        for at, row in enumerate(pile.grouped(groups))
    ]
    return grouped if into is None else _copied(pile._files, grouped, user_path(into))


def _copied(files: Sequence[Example], grouped: list[Sorted | Skipped], into: Path) -> list[Sorted | Skipped]:
    """Each row's whole file is copied. A clip goes once, where its frames that show something go."""
    clip_rows: dict[str | None, Sorted] = {}
    answered = [row for row in grouped if isinstance(row, Sorted)]
    for row in answered:
        is_frame = row.time is not None and row.box is None
        if is_frame and (row.file not in clip_rows or row.sureness < clip_rows[row.file].sureness):
            clip_rows[row.file] = row
    wanted = [
        (file, row if row.suggested else clip_rows.get(row.file, row))
        for file, row in zip(files, answered, strict=True)
    ]
    paths = iter(copies.copy_into(into, wanted))
    return [replace(row, copy=str(next(paths))) if isinstance(row, Sorted) else row for row in grouped]


def _by_words(
    feed: ImageFeed, encoder: Encoder, words: Sequence[str], question: Question, progress: Progress | None
) -> Pile:
    """As a model would whose labels have only these words."""
    from brickwork.encoders.words import vectors_of

    recipe, vectors = Recipe(encoder.identity), vectors_of(encoder, words)
    assembly = Assembly(
        kind_of(recipe).learn(Header(word, recipe), np.array([number], np.uint64), vectors[number, None])
        for number, word in enumerate(words)
    )
    return _pile(feed, _answering(encoder, assembly, question), None, progress)


def _answering(encoder: Encoder, assembly: Assembly, question: Question) -> Answering:
    def answer(pictures: Sequence[Seen]) -> Iterator[Sorted]:
        vectors = stacked(picture.encoded for picture in pictures)
        found = assembly.predict(vectors, [picture.example.name for picture in pictures], question)
        for prediction, vector in zip(found, vectors, strict=True):
            yield answers.by_model(prediction, vector, assembly, question.tolerance)

    assembly.prepare()
    return Answering(encoder, answer, _TOGETHER)


def _pile(feed: ImageFeed, answering: Answering, assembly: Assembly | None, progress: Progress | None) -> Pile:
    """Answers each image, and keeps the vectors of those that are not sure."""
    rows, in_doubt = [], {}
    files: list[Example] = []
    whole_files: dict[str, Example] = {}  # The boxes and frames of one file share its copy.
    for item in chain.items(feed, replace(answering, by_detector=answers.by_detector), progress):
        if item.encoded and item.encoded.is_blank:
            item.row = replace(item.row, status="unknown", label=None, probability=None, remoteness=None)
        if item.encoded and item.row.status != "sure":
            in_doubt[len(files)] = item.encoded
        if item.is_answered:
            example = item.example
            if example.name == example.file or example.file not in whole_files:
                whole_files[example.file] = example.whole()
            files.append(whole_files[example.file])
        rows.append(item.row)

    identity = answering.encoder.identity
    scaled = grouping.scaled(stacked(in_doubt.values()).reshape(-1, identity.dimension), identity, assembly)
    scaled[[picture.is_blank for picture in in_doubt.values()]] = 0  # Far from all, so that they form their own group.
    by_position = dict(zip(in_doubt, scaled, strict=True))
    answered = [row for row in rows if isinstance(row, Sorted)]
    vectors = [by_position[at] if row.status == "unknown" else None for at, row in enumerate(answered)]
    answers.answer_together(answered, vectors)

    nothing = np.zeros(identity.dimension)
    unknown = [vector for vector in vectors if vector is not None]
    unsure = [by_position.get(at, nothing) for at, row in enumerate(answered) if row.status == "unsure"]
    unknown_vectors, unsure_vectors = (
        np.array(each, np.float32).reshape(-1, len(nothing)) for each in (unknown, unsure)
    )
    joined = iter(answered)
    return Pile(
        [next(joined) if isinstance(row, Sorted) else row for row in rows], unknown_vectors, unsure_vectors, files
    )
