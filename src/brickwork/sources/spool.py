"""Pixels that can be read only once or in order wait in a temporary file, not in memory."""

import math
import tempfile
import threading
import weakref
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from brickwork.base import limits
from brickwork.base.errors import BrickworkError

_BLOCK = 2**22


def map_array(
    name: str, stream: IO[bytes], shape: tuple[int, ...], dtype: np.dtype, fortran: bool = False
) -> np.ndarray:
    """The rest of `stream`, which must be exactly the array that its header promised."""
    promised = math.prod(shape) * dtype.itemsize
    if promised > limits.UNPACKED_BYTES or (shape and shape[0] > limits.ARRAY_EXAMPLES):
        raise BrickworkError(
            f"{name} claims an array of shape {shape} and {promised:,} bytes; the limits are "
            f"{limits.ARRAY_EXAMPLES:,} examples and {limits.UNPACKED_BYTES:,} bytes. Split it, or get a whole copy."
        )
    if promised <= 0:
        raise BrickworkError(f"{name} holds an empty array, of shape {shape}. Give a source with images in it.")
    with tempfile.TemporaryFile() as file:
        while file.tell() < promised + _BLOCK and (block := stream.read(_BLOCK)):
            file.write(block)
        if (found := file.tell()) != promised:
            raise BrickworkError(
                f"{name} should hold {promised:,} bytes of data for its shape {shape}, but holds "
                f"{'at least ' if found >= promised + _BLOCK else ''}{found:,}. Get a whole copy."
            )
        file.flush()
        return np.asarray(np.memmap(file, dtype, "r", shape=shape, order="F" if fortran else "C"))


class Spool:
    """Keeps pictures one at a time, and hands back a way to read each again."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - It lives as long as its examples.
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()

    def keep(self, picture: bytes | np.ndarray) -> "Kept":
        layout = (picture.dtype, picture.shape) if isinstance(picture, np.ndarray) else None
        with self._lock:
            start = self._file.seek(0, 2)
            if start > limits.UNPACKED_BYTES:
                raise BrickworkError(
                    f"These images pass {limits.UNPACKED_BYTES:,} bytes. Give paths, or fewer at once."
                )
            size = self._file.write(picture.tobytes() if isinstance(picture, np.ndarray) else picture)
        return Kept(self, start, size, layout)

    def read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)


@dataclass(frozen=True, slots=True)
class Kept:
    spool: Spool
    start: int
    size: int
    layout: tuple[np.dtype, tuple[int, ...]] | None

    def __call__(self) -> bytes | np.ndarray:
        data = self.spool.read(self.start, self.size)
        return np.frombuffer(data, self.layout[0]).reshape(self.layout[1]) if self.layout else data

    def __reduce__(self) -> tuple[Any, ...]:
        # Another machine cannot see our temporary file, so the picture itself travels.
        return (np.asarray if self.layout else bytes), (self(),)
