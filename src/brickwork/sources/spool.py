"""Pixels that can be read only once or in order wait in a temporary file, not in memory."""

import contextlib
import math
import tempfile
import threading
import weakref
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from brickwork.base import BrickworkError, bad_source, limits, on_os_error

_BLOCK = 2**22


def _needing_room() -> contextlib.AbstractContextManager[None]:
    problem = f"The temporary folder {tempfile.tempdir or ''} cannot take the unpacked images"
    return on_os_error("no_temporary_space", problem, "Free some space there, or set TMPDIR to a folder that has room.")


def _temporary_file() -> IO[bytes]:
    with _needing_room():
        return tempfile.TemporaryFile(buffering=0)  # A buffer would put off a failure until it is read or closed.


def _write(file: IO[bytes], data: bytes) -> None:
    with _needing_room():
        rest = memoryview(data)
        while rest:
            rest = rest[file.write(rest) :]


def map_array(
    name: str, stream: IO[bytes], shape: tuple[int, ...], dtype: np.dtype, fortran: bool = False
) -> np.ndarray:
    """The rest of `stream`, which must be exactly the array that its header promised."""
    promised = math.prod(shape) * dtype.itemsize
    if promised > limits.UNPACKED_BYTES or (shape and shape[0] > limits.ARRAY_EXAMPLES):
        problem = (
            f"claims an array of shape {shape} and {promised:,} bytes; the limits are "
            f"{limits.ARRAY_EXAMPLES:,} examples and {limits.UNPACKED_BYTES:,} bytes. Split it, or get a whole copy."
        )
        raise bad_source("past_limit", name, problem)
    if promised <= 0:
        raise bad_source("no_images", name, f"holds an empty array, of shape {shape}. Give a source with images in it.")
    with _temporary_file() as file:
        while file.tell() < promised + _BLOCK and (block := stream.read(_BLOCK)):
            _write(file, block)
        if (found := file.tell()) != promised:
            problem = (
                f"should hold {promised:,} bytes of data for its shape {shape}, but holds "
                f"{'at least ' if found >= promised + _BLOCK else ''}{found:,}. Get a whole copy."
            )
            raise bad_source("damaged_source", name, problem)
        return np.asarray(np.memmap(file, dtype, "r", shape=shape, order="F" if fortran else "C"))


class Spool:
    """Keeps pictures one at a time, and hands back a way to read each again."""

    def __init__(self) -> None:
        self._file = _temporary_file()
        self.size = 0
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()

    def keep(self, picture: bytes | np.ndarray) -> "Kept":
        layout = (picture.dtype, picture.shape) if isinstance(picture, np.ndarray) else None
        with self._lock:
            start = self._file.seek(0, 2)
            if start > limits.UNPACKED_BYTES:
                raise BrickworkError(
                    "past_limit",
                    f"These images pass {limits.UNPACKED_BYTES:,} bytes. Give paths, or fewer at once.",
                    limit=limits.UNPACKED_BYTES,
                )
            _write(self._file, data := picture.tobytes() if isinstance(picture, np.ndarray) else picture)
            self.size = start + len(data)
        return Kept(self, start, len(data), layout)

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

    def rows(self, top: int, bottom: int) -> np.ndarray:
        """Some rows of a kept array, without reading the rest."""
        assert self.layout
        dtype, (height, *row) = self.layout
        step = self.size // height
        return np.frombuffer(self.spool.read(self.start + top * step, (bottom - top) * step), dtype).reshape(-1, *row)

    def __reduce__(self) -> tuple[Any, ...]:
        # Another machine cannot see our temporary file, so the picture itself travels.
        return (np.asarray if self.layout else bytes), (self(),)
