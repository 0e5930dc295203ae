"""A lesson is some examples of one label. Studying it gives their vectors, here or on a cluster."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

import numpy as np

from brickwork.base import workers
from brickwork.base.advice import require_extra
from brickwork.base.errors import Skipped
from brickwork.base.progress import Advance, Progress, counter
from brickwork.base.skipping import SkipLog
from brickwork.bricks.brick import Brick
from brickwork.bricks.header import BACKGROUND, Header
from brickwork.bricks.kind import Hardware
from brickwork.encoders.encoder import Encoded, Encoder
from brickwork.learning.teaching import featureless
from brickwork.learning.teaching.scenes import SceneReader
from brickwork.sources import Example
from brickwork.sources.digests import digests
from brickwork.storage.formats.album import Album, Note

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True)
class Lesson:
    header: Header
    examples: Sequence[Example]
    hashes: np.ndarray
    afresh: bool  # The brick is to hold these examples and no others.
    find_detail: int = 0  # If its boxes are also to be seen in their pictures, with about how many patches.


@dataclass(frozen=True)
class Studied:
    lesson: Lesson
    encoded: Encoded
    brick: Brick | None = None  # A brick of this lesson alone, if one was fitted on the way.

    @property
    def hashes(self) -> np.ndarray:
        """One for each vector."""
        return np.delete(self.lesson.hashes, list(self.encoded.failures))

    @property
    def examples(self) -> list[Example]:
        """One for each vector."""
        return self.encoded.keep_read(self.lesson.examples)

    def fitted(self, hardware: Hardware) -> Brick | None:
        """A brick of this lesson alone, if its vectors are all that one needs."""
        header = self.lesson.header
        if header.recipe.kind.refits and not header.recipe.kind.keeps_vectors:
            return None
        album = Album(self.hashes, self.encoded.vectors, [Note(sketch=sketch) for sketch in self.encoded.sketches])
        vectors = album.merged_vectors() if header.recipe.kind.keeps_vectors else album.vectors
        return header.recipe.kind.learn(header, self.hashes, vectors, hardware)

    def without(self, ids: set[int]) -> "Studied":
        kept = ~np.isin(self.hashes, np.fromiter(ids, np.uint64))
        examples = list(itertools.compress(self.examples, kept))
        lesson = replace(self.lesson, examples=examples, hashes=self.hashes[kept])
        return Studied(lesson, self.encoded.only(kept.tolist()))


class Executor(Protocol):
    """Where images are hashed and encoded."""

    def digests(self, examples: Sequence[Example]) -> Iterable[int | Skipped]: ...

    def study(self, lessons: Sequence[Lesson], encoder: Encoder, advance: Advance) -> Iterator[Studied]: ...

    def require_visible(self, examples: Sequence[Example]) -> None:
        """Refuses if the workers cannot reach these files."""

    def encoded(self, encoder: Encoder, batches: Iterable[Sequence[Example]]) -> Iterator[Encoded]:
        """One for each batch, in order."""


@dataclass(frozen=True)
class LocalExecutor:
    device: str | None = None

    def digests(self, examples: Sequence[Example]) -> Iterable[int | Skipped]:
        return digests(examples)

    def require_visible(self, examples: Sequence[Example]) -> None:
        return None

    def encoded(self, encoder: Encoder, batches: Iterable[Sequence[Example]]) -> Iterator[Encoded]:
        def expected() -> Iterator[Sequence[Example]]:
            for batch in batches:
                encoder.expect(len(batch))
                yield batch

        return workers.map_ahead(encoder.encode_batch, expected())

    def study(self, lessons: Sequence[Lesson], encoder: Encoder, advance: Advance) -> Iterator[Studied]:
        """One stream of batches runs through all lessons, so that the workers never wait between labels."""
        if lessons:
            encoder.prepare()  # Even for one image, whose vector must not depend on how many came with it.
        batches = (batch for lesson in lessons for batch in encoder.batches(lesson.examples))
        detail = max((lesson.find_detail for lesson in lessons), default=0)
        reader = SceneReader(encoder, detail, self.device) if detail else encoder
        stream = workers.map_ahead(reader.encode_batch, batches)

        def parts(lesson: Lesson) -> Iterator[Encoded]:
            for batch in encoder.batches(lesson.examples):
                yield next(stream)
                advance(len(batch))

        return (Studied(lesson, Encoded.join(parts(lesson), len(lesson.examples))) for lesson in lessons)


def study(
    lessons: Sequence[Lesson],
    encoder: Encoder,
    executor: Executor,
    skips: SkipLog,
    progress: Progress | None,
    keeps_blanks: bool = False,
) -> Iterator[Studied]:
    """The lessons in which anything could be read. The rest is told to `skips`."""
    advance = counter(progress, sum(len(lesson.examples) for lesson in lessons))
    for studied in executor.study(lessons, encoder, advance):
        if studied.encoded.blank and not keeps_blanks and studied.lesson.header.role != BACKGROUND:
            studied = Studied(studied.lesson, featureless.left_out(studied.lesson.examples, studied.encoded))
        for failure in studied.encoded.failures.values():
            skips.skip(failure)
        for index, remarks in studied.encoded.remarks.items():
            skips.remark(studied.lesson.examples[index].name, remarks)
        if len(studied.encoded.vectors):
            yield studied


@contextlib.contextmanager
def executor_for(client: "Client | str | None", device: str | None) -> Iterator[Executor]:
    if client is None:
        yield LocalExecutor(device)
        return
    require_extra("cluster", "Working on a cluster", "distributed")
    from brickwork.learning.teaching import cluster

    with cluster.connected(client) as connected:
        yield cluster.DaskExecutor(connected, device)
