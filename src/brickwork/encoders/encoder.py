"""A frozen encoder, and the pipeline that feeds it."""

import contextlib
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from brickwork import compute, images
from brickwork.encoders.identity import EncoderIdentity
from brickwork.errors import UnreadableImage
from brickwork.sources import Example, Skipped

_one_batch_on_the_gpu = threading.Lock()


@dataclass
class Encoded:
    """`vectors` has a row for each example that was read; `failures` has the others, by position."""

    vectors: Tensor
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
            # NumPy copies on this thread alone, where PyTorch would take the workers' cores.
            vectors[row : row + len(part.vectors)] = part.vectors.numpy()
            failures |= {start + index: failure for index, failure in part.failures.items()}
            mostly_cropped += part.mostly_cropped
            start += len(part)
        return Encoded(torch.from_numpy(vectors[: start - len(failures)]), failures, mostly_cropped)


@dataclass(frozen=True)
class Encoder:
    """`network` maps uint8 pixels, batch × side × side × channels, to float32 vectors."""

    identity: EncoderIdentity
    network: nn.Module
    side: int
    grey: bool
    device: torch.device
    origin: str  # The name or folder by which another process can load the same encoder.

    @property
    def batch_size(self) -> int:
        # On a processor, a batch should fit a core's cache. A GPU wants more at once.
        return (256 if self.grey else 2) * (1 if self.device.type == "cpu" else 16)

    def batches(self, examples: Sequence[Example]) -> Iterator[Sequence[Example]]:
        return (examples[start : start + self.batch_size] for start in range(0, len(examples), self.batch_size))

    def encode_batch(self, examples: Sequence[Example]) -> Encoded:
        encoded, squares = Encoded(torch.empty(0, self.identity.dimension)), []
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
            turn = contextlib.nullcontext() if self.device.type == "cpu" else _one_batch_on_the_gpu
            with turn, torch.inference_mode():
                encoded.vectors = self.network(torch.from_numpy(np.array(squares)).to(self.device)).cpu()
        return encoded

    def encode_here(self, examples: Sequence[Example]) -> Encoded:
        """On the calling thread, for a caller that is one of many."""
        return Encoded.join(map(self.encode_batch, self.batches(examples)), len(examples))

    def encode(self, examples: Sequence[Example]) -> Iterator[Encoded]:
        """Batch by batch and in order, decoded and encoded on the workers."""
        return compute.map_ahead(self.encode_batch, self.batches(examples))
