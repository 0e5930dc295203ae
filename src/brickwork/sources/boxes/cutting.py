"""Boxes as examples. A picture is decoded once, at full size, and its boxes wait in a temporary file."""

import copy
import datetime
import functools
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from brickwork.base import UnreadableImage, limits
from brickwork.sources.decoding import images, opening
from brickwork.sources.example import Content, Example, Part, part_digest
from brickwork.sources.origin import Box, Origin
from brickwork.sources.spool import Kept, Spool


class _Store:
    """The cut pixels of one source. When it is full it starts again, and a picture may be decoded once more."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._spool: Spool | None = None
        self.kept: dict[object, dict[Box, Kept]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _Store, ()

    def keep(self, key: object, pieces: Iterable[tuple[Box, np.ndarray]]) -> dict[Box, Kept]:
        with self._lock:
            if self._spool is None or self._spool.size > limits.BOX_BYTES:
                self._spool, self.kept = Spool(), {}
            spool, kept = self._spool, self.kept
        kept[key] = its = {box: spool.keep(pixels) for box, pixels in pieces}
        return its


class _Scene:
    """A picture with all of its boxes."""

    def __init__(self, content: Content, boxes: Sequence[Box], store: _Store, digest: int | None = None) -> None:
        self.picture = Example("", None, content.absolute() if isinstance(content, Path) else content)
        self.boxes, self._store, self._digest = boxes, store, digest
        self._lock = threading.Lock()  # Also its key in the store, which must not keep the scene alive.
        self.profile: bytes | None = None  # Its colour profile, once it has been decoded.
        self._failure: UnreadableImage | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Scene, (self.picture.content, self.boxes, self._store, self._digest)

    def digest(self) -> int:
        with self._lock:
            if self._digest is None:
                self._digest = self.picture.digest()
            return self._digest

    @functools.cached_property
    def taken(self) -> datetime.datetime | None:
        return self.picture.taken()

    def with_only(self, box: Box) -> "_Scene":
        return _Scene(self.picture.content, [box], self._store, self.digest())

    def cut(self, box: Box) -> np.ndarray:
        with self._lock:
            if self._failure:
                raise copy.copy(self._failure)
            if (kept := self._store.kept.get(self._lock)) is None:
                picture = self.picture if self._digest is None else self.picture.pinned(self._digest)
                try:
                    with images.upright(picture.picture(), with_remarks=True) as image:
                        self.profile = image.info.get("icc_profile")
                        if len(self.boxes) == 1:
                            return images.cut(image, box)
                        whole = (0, 0, *image.size)
                        pieces = self.boxes if sum(map(_area, self.boxes)) <= _area(whole) else [whole]
                        kept = self._store.keep(self._lock, ((each, images.cut(image, each)) for each in pieces))
                except UnreadableImage as error:
                    self._failure = copy.copy(error)  # Without its traceback, which holds the picture.
                    raise
        if box in kept:
            return kept[box].rows(0, box[3] - box[1])
        return next(iter(kept.values())).rows(box[1], box[3])[:, box[0] : box[2]].copy()


@dataclass(frozen=True, slots=True)
class _Cut(Part):
    source: _Scene
    first_read: Box
    box: Box = field()
    time: float | None = None

    def __call__(self) -> opening.Picture:
        pixels = self.source.cut(self.box)
        if not self.source.profile:
            return pixels
        image = Image.fromarray(pixels)
        image.info["icc_profile"] = self.source.profile
        return image

    def digest(self) -> int:
        return part_digest(self.source.digest(), Origin("", self.box))

    def whole_digest(self) -> int:
        return self.source.digest()

    def whole(self) -> Content:
        return self.source.picture.whole().content

    def taken(self) -> datetime.datetime | None:
        return self.source.taken

    def scene(self) -> Content:
        return self.source.picture.content

    def as_first_read(self) -> Part:
        if self.first_read == self.box:
            return self
        return _Cut(self.source.with_only(self.first_read), self.first_read, self.first_read, self.time)


class Cutter:
    """Makes the examples of one source's boxes. Those of one picture share its decoding."""

    def __init__(self) -> None:
        self._store = _Store()
        # Pictures in memory may share a name, so they are told apart by identity, and kept alive for that.
        self._scenes: dict[object, tuple[Example, _Scene, list[Box]]] = {}

    def cut(self, picture: Example, box: Box, first_read: Box) -> Example:
        key = picture.name if isinstance(picture.content, Path | Part) else (picture.name, id(picture.content))
        if key not in self._scenes:
            boxes: list[Box] = []
            self._scenes[key] = picture, _Scene(picture.content, boxes, self._store), boxes
        _, scene, boxes = self._scenes[key]
        boxes.append(box)
        return Example(picture.file, None, _Cut(scene, first_read, box, picture.origin.time))


def _area(box: Box) -> int:
    return (box[2] - box[0]) * (box[3] - box[1])
