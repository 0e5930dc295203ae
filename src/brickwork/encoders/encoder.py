"""A frozen encoder, and the pipeline that feeds it."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from brickwork.base import Notice, Skipped, UnreadableImage, listening, workers
from brickwork.encoders.identity import EncoderIdentity
from brickwork.sources import Example
from brickwork.sources.decoding import blanks, images
from brickwork.sources.decoding import sketches as sketching

_WORTH_COMPILING = 8  # Compiling takes longer than it would save on this many photos.


@dataclass(slots=True, eq=False)
class Encoded:
    """What an encoder made of one picture. Outputs that this encoder does not give are None."""

    sketch: bytes
    is_blank: bool = False
    remarks: Sequence[Notice] = ()  # What decoding it said.
    vector: Any = None
    grid: Any = None  # Rows × columns × values.
    size: Any = None  # The width and height of the picture that has the grid.
    look: Any = None  # What the grid is blind to.


Result: TypeAlias = Encoded | Skipped


class Seen(NamedTuple):
    """An example that could be read."""

    example: Example
    encoded: Encoded


class Decoded(NamedTuple):
    pixels: np.ndarray
    size: tuple[int, int] | None = None  # Before it was scaled, if the encoder notes that.
    remarks: Sequence[Notice] = ()
    is_frame: bool = False


def stacked(pictures: Iterable[Encoded]) -> np.ndarray:
    """What bricks score: the pictures' vectors, or their grids, which must then be of one shape."""
    return np.array([picture.grid if picture.vector is None else picture.vector for picture in pictures])


@dataclass(eq=False)
class Encoder:
    """`network` maps uint8 pixels, batch × side × side × channels, to float32 vectors, and can be traced."""

    identity: EncoderIdentity
    network: Callable[[np.ndarray], np.ndarray]
    side: int
    grey: bool
    origin: str  # The name or folder by which another process can load the same encoder.
    batch_size: int
    compile: Callable[[], None] = lambda: None  # Makes `network` as fast as it can be, which may take seconds.
    in_srgb: bool = False  # Whether it takes pictures with their colour profile converted.
    _expected: int = 0
    cost: ClassVar[int] = 1  # Of one image, in photos.
    is_worth_sending: ClassVar[bool] = True  # To a cluster.

    @property
    def is_busy(self) -> bool:
        return self._expected > _WORTH_COMPILING

    def prepare(self) -> None:
        self._expected += _WORTH_COMPILING + 1
        self.compile()

    def expect(self, count: int) -> None:
        """Prepares once enough images have come to repay it, so that a first answer does not wait."""
        self._expected += count * self.cost
        if self.is_busy:
            self.compile()

    def batches(self, examples: Sequence[Example]) -> Iterator[Sequence[Example]]:
        return workers.chunks(examples, self.batch_size)

    def encode(self, examples: Sequence[Example]) -> list[Result]:
        self.prepare()
        return list(itertools.chain.from_iterable(workers.map_ahead(self.encode_batch, self.batches(examples))))

    def encode_batch(self, examples: Sequence[Example]) -> list[Result]:
        decoded = self.decode_batch(examples)
        read = [picture for picture in decoded if isinstance(picture, Decoded)]
        encoded = iter(self._encoded(read) if read else ())
        return [next(encoded) if isinstance(picture, Decoded) else picture for picture in decoded]

    def decode_batch(self, examples: Sequence[Example]) -> list[Decoded | Skipped]:
        decoded: list[Decoded | Skipped] = []
        with listening(hold_back=True) as heard:
            for example in examples:
                try:
                    picture = self.decode(example)
                    decoded.append(picture._replace(remarks=heard.copy()) if heard else picture)
                except UnreadableImage as error:
                    decoded.append(Skipped.of(example.name, error))
                heard.clear()
        return decoded

    def decode(self, example: Example) -> Decoded:
        pixels = images.decode(example.picture(), self.side, self.identity.fit, self.grey, self.in_srgb)
        return Decoded(pixels, is_frame=example.origin.time is not None)

    def sketches(self, examples: Sequence[Example]) -> list[bytes]:
        """One for each example, with no encoding. That of an unreadable one is empty."""

        def of_batch(batch: Sequence[Example]) -> list[bytes]:
            decoded = self.decode_batch(batch)
            return [sketching.of(one.pixels[None]).tobytes() if isinstance(one, Decoded) else b"" for one in decoded]

        with workers.small_products():
            return list(itertools.chain.from_iterable(workers.map_ahead(of_batch, self.batches(examples))))

    def _encoded(self, pictures: Sequence[Decoded]) -> list[Encoded]:
        pixels = np.array([picture.pixels for picture in pictures])
        with workers.small_products():
            sketches = sketching.of(pixels)
        blank = set(blanks.among(pixels, sketches))
        outputs = self._outputs(pictures, pixels)
        return [
            Encoded(sketches[row].tobytes(), row in blank, picture.remarks, **outputs[row])
            for row, picture in enumerate(pictures)
        ]

    def _outputs(self, pictures: Sequence[Decoded], pixels: np.ndarray) -> list[dict[str, Any]]:
        return [{"vector": vector} for vector in self.network(pixels)]
