"""A brick is a header and some arrays. This module knows those that every kind has."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from brickwork.bricks.header import Header
from brickwork.encoders.table import text_half_of

Layout: TypeAlias = dict[str, tuple[str, tuple[int, ...], float]]  # Each tensor's type, shape and largest magnitude.

COPIES = "copies"  # The tensor of a brick in which some examples are near copies of others.
LONE = "lone"  # An empty tensor, in a brick of one photo. Without it, as in format 2, that gives no mortar.
PHRASES, PHRASE_IDS = "phrases", "phrase_ids"  # The tensors of a brick in which some examples are words.
QUANTILES = 21
MEDIAN, HIGH = 10, 19  # Where the 50th and 95th percentiles lie in `held_out`.


@dataclass(frozen=True, eq=False)
class Brick:
    header: Header
    tensors: Mapping[str, np.ndarray]
    checksum: str = ""  # Of the file that it was read from.

    @property
    def label(self) -> str:
        return self.header.label

    @property
    def hashes(self) -> np.ndarray:
        """One for each example, in increasing order."""
        return self.tensors["hashes"]

    @property
    def ids(self) -> list[int]:
        return self.hashes.tolist()

    @property
    def examples(self) -> int:
        return len(self.hashes)

    @property
    def distinct(self) -> int:
        """Its photos, with near copies counted once. Words alone count as one."""
        is_counted = COPIES in self.tensors or PHRASES in self.tensors
        return int(self.tensors["counts"].sum()) if is_counted else self.examples

    @property
    def has_photos(self) -> bool:
        return self.examples > len(self.tensors.get(PHRASE_IDS, ()))

    def holds(self, hashes: np.ndarray) -> np.ndarray:
        return np.isin(hashes, self.hashes)

    def has_same_examples(self, other: "Brick") -> bool:
        return np.array_equal(self.hashes, other.hashes)

    def has_same_numbers(self, other: "Brick") -> bool:
        return self is other or (
            self.header.recipe == other.header.recipe
            and self.tensors.keys() == other.tensors.keys()
            and all(np.array_equal(tensor, other.tensors[name]) for name, tensor in self.tensors.items())
        )

    def is_same_as(self, other: "Brick") -> bool:
        """Whether their files would be the same."""
        if self.checksum and other.checksum:
            return self.checksum == other.checksum
        return self.header == other.header and self.has_same_numbers(other)

    def renamed(self, label: str) -> "Brick":
        stays_whole_number = self.header.label_type == "int" and re.fullmatch("0|-?[1-9][0-9]{0,17}", label)
        label_type = self.header.label_type if label == self.label or stays_whole_number else "str"
        return Brick(replace(self.header, label=label, label_type=label_type), self.tensors)


def are_phrases(header: Header, vectors: np.ndarray) -> np.ndarray:
    """Words have only the first half of a vector, which is the half that knows what a thing is."""
    if not text_half_of(header.recipe.encoder):
        return np.zeros(len(vectors), bool)
    return np.count_nonzero(vectors[:, vectors.shape[1] // 2 :], axis=1) == 0


def held_out_shape(examples: int) -> tuple[int]:
    return (QUANTILES if examples > 1 else 0,)


def quantiles(distances: np.ndarray) -> np.ndarray:
    return np.quantile(distances.astype(np.float64), np.linspace(0, 1, QUANTILES))


def mixed_quantiles(samples: Sequence[np.ndarray], counts: Sequence[int]) -> np.ndarray:
    """The quantiles of several samples together, from those of each. A sample of one has none."""
    known = [at for at, sample in enumerate(samples) if len(sample)]
    if not known:
        return np.zeros(QUANTILES)
    levels = np.linspace(0, 1, QUANTILES)
    values = np.sort(np.concatenate(samples))
    shares = [np.interp(values, samples[at], levels) for at in known]
    below = np.average(shares, axis=0, weights=[counts[at] for at in known])
    return np.maximum.accumulate(np.interp(levels, below, values))


def pooled_quantiles(bricks: Sequence[Brick]) -> np.ndarray:
    return mixed_quantiles([brick.tensors["held_out"] for brick in bricks], [brick.distinct for brick in bricks])


def largest_first(bricks: Sequence[Brick]) -> tuple[Brick, ...]:
    """In an order that depends on the bricks alone."""
    return tuple(sorted(bricks, key=lambda brick: (brick.examples, int(brick.hashes[0])), reverse=True))
