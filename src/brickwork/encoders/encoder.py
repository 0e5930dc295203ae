"""A frozen encoder, and the pipeline that feeds it."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from brickwork.base import workers
from brickwork.base.errors import Skipped, UnreadableImage
from brickwork.base.notices import Notice, listening
from brickwork.encoders.identity import EncoderIdentity
from brickwork.encoders.looks import Look
from brickwork.sources import Example
from brickwork.sources.decoding import blanks, images
from brickwork.sources.decoding import sketches as sketching

_FOR_EACH_VECTOR = ("sizes", "looks", "sketches", "sightings")
_WORTH_COMPILING = 8  # Compiling takes longer than it would save on this many photos.


@dataclass
class Encoded:
    """`vectors` has a row for each example that was read; `failures` has the others, by position."""

    vectors: np.ndarray
    failures: dict[int, Skipped] = field(default_factory=dict)
    remarks: dict[int, list[Notice]] = field(default_factory=dict)  # What decoding each said, by position.
    sizes: list[tuple[int, int]] = field(default_factory=list)  # One for each vector, if the encoder notes them.
    looks: list[Look] = field(default_factory=list)  # Likewise.
    sketches: list[bytes] = field(default_factory=list)  # One for each vector.
    sightings: list[Any] = field(default_factory=list)  # Likewise, while a model is taught to find.
    blank: list[int] = field(default_factory=list)  # The positions of the pictures in which nothing shows.

    def __len__(self) -> int:
        return len(self.vectors) + len(self.failures)

    def blank_rows(self) -> list[bool]:
        """For each vector, whether its picture is blank."""
        blank = set(self.blank)
        return [index in blank for index in self.keep_read(range(len(self)))]

    def remarks_of_rows(self) -> list[list[Notice]]:
        return [self.remarks.get(index, []) for index in self.keep_read(range(len(self)))]

    def keep_read(self, items: Sequence) -> list:
        """Of one item for each example, those that have a vector."""
        return [item for index, item in enumerate(items) if index not in self.failures]

    def failing(self, failures: dict[int, Skipped]) -> "Encoded":
        """With some examples that were read taken out, as if they had not been."""
        kept = self.only([index not in failures for index in self.keep_read(range(len(self)))])
        blank = [index for index in self.blank if index not in failures]
        return replace(kept, failures=self.failures | failures, remarks=self.remarks, blank=blank)

    def only(self, kept: Sequence[bool]) -> "Encoded":
        """Some of the vectors, with what goes with each."""
        lists: dict[str, Any] = {name: list(itertools.compress(getattr(self, name), kept)) for name in _FOR_EACH_VECTOR}
        return Encoded(self.vectors[np.array(kept, bool)], **lists)

    @staticmethod
    def join(parts: Iterable["Encoded"], examples: int) -> "Encoded":
        """Copies each part in as it comes, so that they need not all be held at once."""
        whole = Encoded(np.empty(0))
        start = 0
        for part in parts:
            if start == 0:
                whole.vectors = np.empty((examples, *part.vectors.shape[1:]), part.vectors.dtype)
            row = start - len(whole.failures)
            whole.vectors[row : row + len(part.vectors)] = part.vectors
            whole.failures |= {start + index: failure for index, failure in part.failures.items()}
            whole.remarks |= {start + index: heard for index, heard in part.remarks.items()}
            whole.blank += [start + index for index in part.blank]
            for name in _FOR_EACH_VECTOR:
                getattr(whole, name).extend(getattr(part, name))
            start += len(part)
        whole.vectors = whole.vectors[: start - len(whole.failures)]
        return whole


@dataclass(eq=False)
class Encoder:
    """`network` maps uint8 pixels, batch × side × side × channels, to float32 vectors, and can be traced."""

    identity: EncoderIdentity
    network: Callable[[np.ndarray], np.ndarray]
    side: int
    grey: bool
    origin: str  # The name or folder by which another process can load the same encoder.
    batch_size: int
    prepare: Callable[[], None] = lambda: None  # Makes `network` as fast as it can be, which may take seconds.
    in_srgb: bool = False  # Whether it takes pictures with their colour profile converted.
    _expected: int = 0
    cost: ClassVar[int] = 1  # Of one image, in photos.

    def expect(self, count: int) -> None:
        """Prepares once enough images have come to repay it, so that a first answer does not wait."""
        self._expected += count * self.cost
        if self._expected > _WORTH_COMPILING:
            self.prepare()

    def batches(self, examples: Sequence[Example]) -> Iterator[Sequence[Example]]:
        return workers.chunks(examples, self.batch_size)

    def encode_batch(self, examples: Sequence[Example]) -> Encoded:
        pictures, encoded = self._decode(examples)
        encoded.vectors = self._vectors(pictures)
        return encoded

    def sketches(self, examples: Sequence[Example]) -> list[bytes]:
        """One for each example, with no encoding. That of an unreadable one is empty."""

        def of_batch(batch: Sequence[Example]) -> list[bytes]:
            _, encoded = self._decode(batch)
            read = iter(encoded.sketches)
            return [b"" if index in encoded.failures else next(read) for index in range(len(batch))]

        return list(itertools.chain.from_iterable(workers.map_ahead(of_batch, self.batches(examples))))

    def _decode(self, examples: Sequence[Example]) -> tuple[np.ndarray, Encoded]:
        """The pixels of those that can be read, and all that is known of them but their vectors."""
        encoded = Encoded(np.empty(0))
        read = {}
        with listening(hold_back=True) as heard:
            for index, example in enumerate(examples):
                try:
                    read[index] = self.pixels(example, encoded)
                    if heard:
                        encoded.remarks[index] = heard.copy()
                except UnreadableImage as error:
                    encoded.failures[index] = Skipped.of(example.name, error)
                heard.clear()
        pictures = np.array(list(read.values()))
        if read:
            with workers.small_products():
                small = sketching.of(pictures)
            encoded.sketches = [sketch.tobytes() for sketch in small]
            encoded.blank = [list(read)[row] for row in blanks.among(pictures, small)]
        return pictures, encoded

    def pixels(self, example: Example, notes: Encoded) -> np.ndarray:
        return images.decode(example.picture(), self.side, self.identity.fit, self.grey, self.in_srgb)

    def _vectors(self, pictures: np.ndarray) -> np.ndarray:
        return self.network(pictures) if len(pictures) else np.empty((0, self.identity.dimension), np.float32)

    def encode(self, examples: Sequence[Example]) -> Encoded:
        self.prepare()
        return Encoded.join(workers.map_ahead(self.encode_batch, self.batches(examples)), len(examples))
