"""A lesson is some examples of one label. Studying it gives their vectors, here or on a cluster."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
from torch import Tensor

from brickwork import compute
from brickwork.bricks import closed_form, gradient
from brickwork.bricks.brick import Brick
from brickwork.bricks.header import Header
from brickwork.encoders.encoder import Encoded, Encoder
from brickwork.errors import UnreadableImage
from brickwork.sources import Example, Skipped

Advance: TypeAlias = Callable[[int], None]
Progress: TypeAlias = Callable[[int, int], None]
DIGESTS_AT_ONCE = 256


@dataclass(frozen=True)
class Lesson:
    header: Header
    examples: Sequence[Example]
    hashes: np.ndarray
    afresh: bool  # The brick is to hold these examples and no others.


@dataclass(frozen=True)
class Studied:
    lesson: Lesson
    encoded: Encoded
    brick: Brick | None = None  # A brick of this lesson alone, if one was fitted on the way.

    @property
    def hashes(self) -> np.ndarray:
        """One for each vector."""
        return np.delete(self.lesson.hashes, list(self.encoded.failures))


class Workplace(Protocol):
    def digests(self, examples: Sequence[Example]) -> Iterable[int | Skipped]: ...

    def study(self, lessons: Sequence[Lesson], encoder: Encoder, advance: Advance) -> Iterator[Studied]: ...


class ThisMachine:
    def digests(self, examples: Sequence[Example]) -> Iterable[int | Skipped]:
        if examples and isinstance(examples[0].content, np.ndarray):
            return digest_each(examples)  # Small arrays hash faster than threads can take turns.
        return itertools.chain.from_iterable(compute.map_ahead(digest_each, chunks(examples, DIGESTS_AT_ONCE)))

    def study(self, lessons: Sequence[Lesson], encoder: Encoder, advance: Advance) -> Iterator[Studied]:
        """One stream of batches runs through all lessons, so that the workers never wait between labels."""
        batches = (batch for lesson in lessons for batch in encoder.batches(lesson.examples))
        stream = compute.map_ahead(encoder.encode_batch, batches)

        def parts(lesson: Lesson) -> Iterator[Encoded]:
            for batch in encoder.batches(lesson.examples):
                yield next(stream)
                advance(len(batch))

        return (Studied(lesson, Encoded.join(parts(lesson), len(lesson.examples))) for lesson in lessons)


def chunks(examples: Sequence[Example], size: int) -> Iterator[Sequence[Example]]:
    return (examples[start : start + size] for start in range(0, len(examples), size))


def digest_each(examples: Sequence[Example]) -> list[int | Skipped]:
    digests: list[int | Skipped] = []
    for example in examples:
        try:
            digests.append(example.digest())
        except UnreadableImage as error:
            digests.append(Skipped(example.name, str(error)))
    return digests


def fit(header: Header, hashes: np.ndarray, vectors: Tensor) -> Brick:
    return (gradient if header.recipe.gradient else closed_form).learn(header, hashes, vectors)


def counter(progress: Progress | None, total: int) -> Advance:
    done = 0

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if progress:
            progress(done, total)

    advance(0)
    return advance
