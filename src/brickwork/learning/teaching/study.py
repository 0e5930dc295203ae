"""A lesson is some examples of one label. Studying it encodes them, here or on a cluster."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, TypeVar

import numpy as np

from brickwork.base import SkipLog, Skipped, option, waivers, workers
from brickwork.base.progress import Advance
from brickwork.bricks.brick import Brick
from brickwork.bricks.detector import fitting
from brickwork.bricks.detector.finder import Finder
from brickwork.bricks.header import BACKGROUND, Header
from brickwork.bricks.kind import Hardware
from brickwork.bricks.kinds import kind_of
from brickwork.encoders import devices
from brickwork.encoders.encoder import Encoded, Encoder, Result, Seen, stacked
from brickwork.encoders.search import SearchEncoder
from brickwork.learning.teaching import featureless
from brickwork.learning.teaching.scenes import Scenes, Viewer
from brickwork.sources import Example
from brickwork.sources.digests import digests
from brickwork.storage.formats.album import Album, Note

Done = TypeVar("Done")


@dataclass(frozen=True)
class Lesson:
    header: Header
    examples: Sequence[Example]
    hashes: np.ndarray
    afresh: bool  # The brick is to hold these examples and no others.
    scenes: Scenes | None = None  # If its label is also to be found.


@dataclass(frozen=True)
class Studied:
    """A lesson's examples by their ids."""

    lesson: Lesson
    read: dict[int, Seen]
    failures: dict[int, Skipped] = field(default_factory=dict)
    brick: Brick | None = None  # A brick of this lesson alone, if one was fitted on the way.
    finders: tuple[Finder, ...] = ()

    @staticmethod
    def of(lesson: Lesson, results: Iterable[Result], brick: Brick | None = None) -> "Studied":
        studied = Studied(lesson, {}, {}, brick)
        for digest, example, result in zip(lesson.hashes.tolist(), lesson.examples, results, strict=True):
            if isinstance(result, Skipped):
                studied.failures[digest] = result
            else:
                studied.read[digest] = Seen(example, result)
        return studied

    @property
    def hashes(self) -> np.ndarray:
        return np.fromiter(self.read, np.uint64, len(self.read))

    @property
    def encoded(self) -> dict[int, Encoded]:
        return {digest: seen.encoded for digest, seen in self.read.items()}

    def without(self, ids: Iterable[int]) -> "Studied":
        leaving = self.read.keys() & ids
        rest = {digest: seen for digest, seen in self.read.items() if digest not in leaving}
        return replace(self, read=rest, brick=None) if leaving else self


def bare_album(encoded: dict[int, Encoded]) -> Album:
    """With no names, and with vectors even for a kind of brick that keeps none."""
    notes = [Note(sketch=picture.sketch) for picture in encoded.values()]
    return Album(np.fromiter(encoded, np.uint64), stacked(encoded.values()), notes)


def fitted(header: Header, encoded: dict[int, Encoded], hardware: Hardware) -> Brick | None:
    """A brick of these examples alone, if their vectors are all that one needs."""
    kind = kind_of(header.recipe)
    if not encoded or (kind.refits and not kind.keeps_vectors):
        return None
    album = bare_album(encoded)
    return kind.learn(header, album.ids, album.merged_vectors() if kind.keeps_vectors else album.vectors, hardware)


class Executor(Protocol):
    """Where images are hashed and encoded."""

    @property
    def device(self) -> str | None: ...

    def digests(self, examples: Sequence[Example]) -> Iterable[int | Skipped]: ...

    def study(self, lessons: Sequence[Lesson], encoder: Encoder, advance: Advance) -> Iterator[Studied]: ...

    def require_visible(self, examples: Sequence[Example]) -> None:
        """Refuses if the workers cannot reach these files."""

    def encoded(self, encoder: Encoder, batches: Iterable[Sequence[Example]]) -> Iterator[list[Result]]:
        """The results of each batch, in order."""

    def each(self, job: Callable[[Sequence[Example]], list[Done]], examples: Sequence[Example]) -> Iterator[Done]:
        """For work that takes long on each one. `job` gives a result for each example that it is given."""


@dataclass(frozen=True)
class LocalExecutor:
    device: str | None = None

    def digests(self, examples: Sequence[Example]) -> Iterable[int | Skipped]:
        return digests(examples)

    def require_visible(self, examples: Sequence[Example]) -> None:
        return None

    def encoded(self, encoder: Encoder, batches: Iterable[Sequence[Example]]) -> Iterator[list[Result]]:
        def expected() -> Iterator[Sequence[Example]]:
            for batch in batches:
                encoder.expect(len(batch))
                yield batch

        return workers.map_ahead(encoder.encode_batch, expected())

    def each(self, job: Callable[[Sequence[Example]], list[Done]], examples: Sequence[Example]) -> Iterator[Done]:
        if len(examples) == 1:  # The job can then spread its own parts over the workers.
            return iter(job(examples))
        return itertools.chain.from_iterable(workers.map_ahead(job, workers.chunks(examples, 1)))

    def study(self, lessons: Sequence[Lesson], encoder: Encoder, advance: Advance) -> Iterator[Studied]:
        """One stream of batches runs through all lessons, so that the workers never wait between labels."""
        if lessons:
            encoder.prepare()  # Even for one image, whose vector must not depend on how many came with it.
        jobs = (batch for lesson in lessons for batch in encoder.batches(lesson.examples))
        batches = workers.map_ahead(encoder.encode_batch, jobs)

        def results() -> Iterator[Result]:
            for batch in batches:
                advance(len(batch))
                yield from batch

        stream = results()
        return (Studied.of(lesson, itertools.islice(stream, len(lesson.examples))) for lesson in lessons)


def work_in(lessons: Sequence[Lesson]) -> int:
    """In images to encode, and as many more as the views and the training are worth."""
    scenes = [lesson.scenes for lesson in lessons if lesson.scenes]
    return sum(len(lesson.examples) for lesson in lessons) + sum(len(each.missing) + fitting.WORK for each in scenes)


def study(
    lessons: Sequence[Lesson], encoder: Encoder, executor: Executor, skips: SkipLog, advance: Advance
) -> Iterator[Studied]:
    """The lessons in which anything could be read. The rest is told to `skips`."""
    viewer = Viewer(SearchEncoder(executor.device, devices.precision()), executor.each)
    for studied in _with_words(lessons, encoder, executor, advance):
        blank = {} if studied.lesson.header.role == BACKGROUND else _blank_pictures(studied)
        for failure in (*studied.failures.values(), *blank.values()):
            skips.skip(failure)
        for example, encoded in studied.read.values():
            if encoded.remarks:
                skips.remark(example.name, encoded.remarks)
        if len(studied.read) > len(blank):
            finders = (viewer.finder_of(studied.lesson.scenes, advance),) if studied.lesson.scenes else ()
            yield replace(studied.without(blank), failures=studied.failures | blank, finders=finders)


def _with_words(lessons: Sequence[Lesson], encoder: Encoder, executor: Executor, advance: Advance) -> Iterator[Studied]:
    """All words are read here, at once, since the text half takes seconds to load."""
    phrases = sorted({example.words for lesson in lessons for example in lesson.examples if example.words})
    if not phrases:
        yield from executor.study(lessons, encoder, advance)
        return
    from brickwork.encoders import words

    vector_of = dict(zip(phrases, words.vectors_of(encoder, phrases), strict=True))
    for lesson in lessons:
        is_picture = np.array([not example.words for example in lesson.examples])
        examples = list(itertools.compress(lesson.examples, is_picture))
        pictures = replace(lesson, examples=examples, hashes=lesson.hashes[is_picture])
        (studied,) = executor.study([pictures], encoder, advance) if examples else [Studied(lesson, {})]
        described = {
            digest: Seen(example, Encoded(b"", vector=vector_of[example.words]))
            for digest, example in zip(lesson.hashes.tolist(), lesson.examples, strict=True)
            if example.words
        }
        advance(len(described))
        yield Studied(lesson, studied.read | described, studied.failures)


def _blank_pictures(studied: Studied) -> dict[int, Skipped]:
    why = f"it is blank, with nothing to learn from. If that is meant, add {option('anyway', True)}."
    blank = {}
    for digest, (example, encoded) in studied.read.items():
        if encoded.is_blank and not waivers.covers(featureless.CODE, f"{example.name} is blank."):
            blank[digest] = Skipped(example.name, why, featureless.CODE)
    return blank
