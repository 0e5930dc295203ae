"""An example is an origin, a label and a way to get its picture. It holds no decoded file."""

import contextlib
import datetime
import functools
import hashlib
import math
import stat
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from PIL import Image

from brickwork.base import UnreadableImage, first_line, limits
from brickwork.sources import names
from brickwork.sources.decoding import images, opening
from brickwork.sources.decoding.opening import Picture
from brickwork.sources.origin import Box, Origin

WORDS = "words: "  # Starts the name of an example that is words.
Content: TypeAlias = Picture | Callable[[], Picture] | UnreadableImage


class Recurring(UnreadableImage):
    """A fault that often strikes thousands of rows alike. Each subclass is reported once when it does."""


class Missing(Recurring):
    pass


class NoLabel(Recurring):
    pass


class NotDownloaded(Recurring):
    pass


class Part(ABC):
    """Content that is taken from a larger whole: a box of a picture, or a frame of a clip."""

    __slots__ = ()
    box: Box | None = None
    time: float | None = None

    @abstractmethod
    def __call__(self) -> Picture: ...

    @abstractmethod
    def digest(self) -> int: ...

    @abstractmethod
    def whole_digest(self) -> int:
        """That of the picture which it is cut from."""

    @abstractmethod
    def whole(self) -> Content:
        """The file, or the pixels, that it is taken from."""

    @abstractmethod
    def taken(self) -> datetime.datetime | None: ...

    def scene(self) -> Content:
        """The picture that it shows or is cut from."""
        return self

    def as_first_read(self) -> "Part":
        """The same, as release 0.1.0 cut it. Models that it stored know it only in that form."""
        return self


class Detection(NamedTuple):
    """What a detector said of a box."""

    confidence: float
    category: str | None
    is_empty: bool = False  # It found nothing in the picture that passes its threshold.
    is_settled: bool = False  # Its category is the answer, and no model is asked.


class Span(NamedTuple):
    """The seconds of a clip that are used."""

    start: float = 0.0
    end: float = math.inf
    continues: str | None = None  # If what came before it has been answered: the file's name when it first was.


_WHOLE = Span()


@dataclass(slots=True)
class Example:
    file: str  # Or what stands for it, such as `data.npz#7`.
    label: str | None
    content: Content
    detection: Detection | None = None
    flaw: Path | Box | bool = False  # For a known flaw: its mask, its box, or only that it is one.
    listed: frozenset[str] | None = None  # The labels of which its source has every box on its picture.
    is_dot: bool = False  # Whether only its middle was marked.
    span: Span = _WHOLE
    words: str | None = None  # If it is a description, and no picture.

    @staticmethod
    def of_words(words: str, label: str) -> "Example":
        no_picture = UnreadableImage("not_an_image", "it is words. Give a picture.")
        return Example(WORDS + words, label, no_picture, words=words)

    @property
    def origin(self) -> Origin:
        if isinstance(self.content, Part):
            return Origin(self.file, self.content.box, self.content.time)
        return Origin(self.file)

    @property
    def name(self) -> str:
        return str(self.origin) if isinstance(self.content, Part) else self.file

    @property
    def box(self) -> Box | None:
        return self.origin.box

    def whole(self) -> "Example":
        return Example(self.file, self.label, self.content.whole() if isinstance(self.content, Part) else self.content)

    def scene(self) -> "tuple[Example, int]":
        """The picture that it shows or is cut from, and that picture's id."""
        if not isinstance(self.content, Part):
            return self, self.digest()
        return Example(
            self.file, None, self.content.scene()
        ), self.content.whole_digest() if self.box else self.digest()

    def taken(self) -> datetime.datetime | None:
        """By the camera's clock."""
        with contextlib.suppress(UnreadableImage):
            if isinstance(self.content, Part):
                return self.content.taken()
            if not isinstance(self.content, np.ndarray):
                return opening.taken(self.picture())
        return None

    def picture(self) -> Picture:
        if isinstance(self.content, np.ndarray):
            return self.content
        if isinstance(self.content, UnreadableImage):
            raise self.content
        if isinstance(self.content, Path):
            _check_file(self.content)
        return self.content() if callable(self.content) else self.content

    def digest(self) -> int:
        """64 bits that stand for the example's bytes, so that it never counts twice."""
        if self.words:
            return _first_64_bits(hashlib.sha256((WORDS + self.words.lower()).encode()).digest())
        if isinstance(self.content, np.ndarray):
            return array_digest(self.content)
        if isinstance(self.content, Part):
            return self.content.digest()
        picture = self.picture()
        if isinstance(picture, np.ndarray):
            return array_digest(picture)
        if isinstance(picture, Path):
            try:
                with picture.open("rb") as file:
                    return _first_64_bits(hashlib.file_digest(file, "sha256").digest())
            except OSError as error:
                raise _cannot_open(error) from error
        if isinstance(picture, Image.Image):
            with images.upright(picture) as image:
                return array_digest(np.asarray(image))
        return _first_64_bits(hashlib.sha256(picture).digest())

    def pinned(self, digest: int) -> "Example":
        """The same example, but unreadable if its file no longer has the bytes that were hashed."""
        if not isinstance(self.content, Path):
            return self
        return replace(self, content=functools.partial(_read_unchanged, self.content.absolute(), digest))


def _read_unchanged(path: Path, digest: int) -> bytes:
    _check_file(path)
    try:
        data = path.read_bytes()
    except OSError as error:
        raise _cannot_open(error) from error
    if _first_64_bits(hashlib.sha256(data).digest()) != digest:
        raise UnreadableImage(
            "file_changed", "it changed while it was being read. Once it is whole, run the command again."
        )
    return data


def part_digest(whole: int, origin: Origin) -> int:
    """The id of a frame or a box, from that of its file."""
    if origin.time is not None:
        whole = _first_64_bits(
            hashlib.sha256(struct.pack("<5sQQ", b"frame", whole, round(1000 * origin.time))).digest()
        )
    if origin.box:
        whole = _first_64_bits(hashlib.sha256(struct.pack("<3sQ4I", b"box", whole, *origin.box)).digest())
    return whole


def array_digest(array: np.ndarray) -> int:
    return _first_64_bits(hashlib.sha256(_layout(array.dtype, array.shape) + array.tobytes()).digest())


def check_file_size(size: int) -> None:
    if size > limits.IMAGE_FILE_BYTES:
        raise UnreadableImage(
            "image_too_large",
            f"it is larger than {limits.IMAGE_FILE_BYTES:,} bytes. Scale it down, or move it away.",
            limit=limits.IMAGE_FILE_BYTES,
        )


@functools.lru_cache
def _layout(dtype: np.dtype, shape: tuple[int, ...]) -> bytes:
    lengths = ",".join(str(length) for length in shape if length != 1)
    return f"{dtype.str}:{lengths}:".encode()


def _first_64_bits(digest: bytes) -> int:
    return int.from_bytes(digest[:8], "little")


def _cannot_open(error: OSError) -> UnreadableImage:
    return UnreadableImage(
        "cannot_open", f"it cannot be opened ({first_line(error)}). Check the path and its permissions."
    )


def _check_file(path: Path) -> None:
    try:
        status = path.stat()
    except OSError as error:
        raise _cannot_open(error) from error
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableImage("not_a_file", "it is not an ordinary file. Give an image file.")
    if not names.is_video(path.name):  # A video is never held in memory.
        check_file_size(status.st_size)
