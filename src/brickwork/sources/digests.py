"""Hashing many examples, so that each is known by its bytes."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from brickwork.base import Skipped, UnreadableImage, workers
from brickwork.sources.example import Example

DIGESTS_AT_ONCE = 256


def digests(examples: Sequence[Example]) -> Iterable[int | Skipped]:
    """The hash of each example, in order, made on the workers."""
    if examples and isinstance(examples[0].content, np.ndarray):
        return digest_each(examples)  # Small arrays hash faster than threads can take turns.
    return itertools.chain.from_iterable(workers.map_ahead(digest_each, workers.chunks(examples, DIGESTS_AT_ONCE)))


def digest_each(examples: Sequence[Example]) -> list[int | Skipped]:
    found: list[int | Skipped] = []
    for example in examples:
        try:
            found.append(example.digest())
        except UnreadableImage as error:
            found.append(Skipped.of(example.name, error))
    return found
