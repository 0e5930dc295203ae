"""A frozen encoder, and the pipeline that feeds it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from brickwork.base import workers
from brickwork.base.errors import Skipped, UnreadableImage
from brickwork.encoders.identity import EncoderIdentity
from brickwork.sources import Example, images

_WORTH_COMPILING = 8  # Compiling takes longer than it would save on this many photos.


@dataclass
class Encoded:
    """`vectors` has a row for each example that was read; `failures` has the others, by position."""

    vectors: np.ndarray
    failures: dict[int, Skipped] = field(default_factory=dict)
    mostly_cropped: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.vectors) + len(self.failures)

    def keep_read(self, items: Sequence) -> list:
        """Of one item for each example, those that have a vector."""
        return [item for index, item in enumerate(items) if index not in self.failures]

    @staticmethod
    def join(parts: Iterable["Encoded"], examples: int) -> "Encoded":
        """Copies each part in as it comes, so that they need not all be held at once."""
        failures: dict[int, Skipped] = {}
        start, mostly_cropped = 0, []
        for part in parts:
            if start == 0:
                vectors = np.empty((examples, part.vectors.shape[1]), np.float32)
            row = start - len(failures)
            vectors[row : row + len(part.vectors)] = part.vectors
            failures |= {start + index: failure for index, failure in part.failures.items()}
            mostly_cropped += part.mostly_cropped
            start += len(part)
        return Encoded(vectors[: start - len(failures)], failures, mostly_cropped)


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
    _expected: int = 0

    def expect(self, count: int) -> None:
        """Prepares once enough images have come to repay it, so that a first answer does not wait."""
        self._expected += count
        if self._expected > _WORTH_COMPILING:
            self.prepare()

    def batches(self, examples: Sequence[Example]) -> Iterator[Sequence[Example]]:
        return workers.chunks(examples, self.batch_size)

    def encode_batch(self, examples: Sequence[Example]) -> Encoded:
        encoded, squares = Encoded(np.empty((0, self.identity.dimension), np.float32)), []
        for index, example in enumerate(examples):
            try:
                square, cropped = images.decode(example.picture(), self.side, self.identity.fit, self.grey)
            except UnreadableImage as error:
                encoded.failures[index] = Skipped(example.name, str(error))
                continue
            squares.append(square)
            if cropped > 0.5:
                encoded.mostly_cropped.append(example.name)
        if squares:
            encoded.vectors = self.network(np.array(squares))
        return encoded

    def encode(self, examples: Sequence[Example]) -> Encoded:
        self.prepare()
        return Encoded.join(workers.map_ahead(self.encode_batch, self.batches(examples)), len(examples))
