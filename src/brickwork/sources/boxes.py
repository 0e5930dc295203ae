"""Boxes as examples. A picture is decoded once, at full size, and its boxes wait in a temporary file."""

import copy
import hashlib
import math
import re
import struct
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from PIL import Image

from brickwork.base import labels, limits, workers
from brickwork.base.errors import UnreadableImage
from brickwork.base.notices import Notice, warn
from brickwork.sources import images
from brickwork.sources.example import Box, Content, Example, Part, Recurring
from brickwork.sources.source import Reading
from brickwork.sources.spool import Kept, Spool

Corners: TypeAlias = tuple[float, float, float, float]
_IN_A_NAME = re.compile(r"(.+)#(\d{1,9}),(\d{1,9}),(\d{1,9}),(\d{1,9})", re.DOTALL)


class NoArea(Recurring):
    pass


@dataclass(frozen=True, slots=True)
class Drawn:
    """A box as its annotation gives it. Without corners, it stands for the whole picture."""

    label: str | None
    corners: Corners | None
    shares: bool = False  # Of the picture's width and height, and not pixels.
    size: tuple[float, float] | None = None  # Of the picture that it was drawn on.


def from_size(left: float, top: float, width: float, height: float) -> Corners:
    return left, top, left + width, top + height


def from_centre(x: float, y: float, width: float, height: float) -> Corners:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def around(points: Sequence[float]) -> Corners:
    return min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])


def numbers(values: Iterable[Any]) -> list[float]:
    """Raises ValueError or TypeError for anything else. A decimal comma is a point."""
    found = [float(value.replace(",", ".") if isinstance(value, str) else value) for value in values]
    if not all(abs(value) < 1e12 for value in found):
        raise ValueError("a coordinate is not a finite number")
    return found


def split_name(name: str) -> tuple[str, Box | None]:
    """The picture and the place that a box's name holds."""
    if found := _IN_A_NAME.fullmatch(name):
        return found[1], (int(found[2]), int(found[3]), int(found[4]), int(found[5]))
    return name, None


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
        self._picture = Example("", None, content.absolute() if isinstance(content, Path) else content)
        self._boxes, self._store, self._digest = boxes, store, digest
        self._lock = threading.Lock()  # Also its key in the store, which must not keep the scene alive.
        self.profile: bytes | None = None  # Its colour profile, once it has been decoded.
        self._failure: UnreadableImage | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Scene, (self._picture.content, self._boxes, self._store, self._digest)

    def digest(self) -> int:
        with self._lock:
            if self._digest is None:
                self._digest = self._picture.digest()
            return self._digest

    def cut(self, box: Box) -> np.ndarray:
        with self._lock:
            if self._failure:
                raise copy.copy(self._failure)
            if (kept := self._store.kept.get(self._lock)) is None:
                picture = self._picture if self._digest is None else self._picture.pinned(self._digest)
                try:
                    with images.upright(picture.picture(), with_remarks=True) as image:
                        self.profile = image.info.get("icc_profile")
                        if len(self._boxes) == 1:
                            return images.cut(image, box)
                        whole = (0, 0, *image.size)
                        pieces = self._boxes if sum(map(_area, self._boxes)) <= _area(whole) else [whole]
                        kept = self._store.keep(self._lock, ((each, images.cut(image, each)) for each in pieces))
                except UnreadableImage as error:
                    self._failure = copy.copy(error)  # Without its traceback, which holds the picture.
                    raise
        if box in kept:
            return kept[box].rows(0, box[3] - box[1])
        return next(iter(kept.values())).rows(box[1], box[3])[:, box[0] : box[2]].copy()


@dataclass(frozen=True, slots=True)
class _Cut(Part):
    scene: _Scene
    box: Box

    def __call__(self) -> images.Picture:
        pixels = self.scene.cut(self.box)
        if not self.scene.profile:
            return pixels
        image = Image.fromarray(pixels)
        image.info["icc_profile"] = self.scene.profile
        return image

    def digest(self) -> int:
        return box_digest(self.scene.digest(), self.box)

    def whole_digest(self) -> int:
        return self.scene.digest()


def box_digest(picture: int, box: Box) -> int:
    return int.from_bytes(hashlib.sha256(struct.pack("<3sQ4I", b"box", picture, *box)).digest()[:8], "little")


def cut_out(where: object, drawn: Sequence[tuple[Example, Drawn]], reading: Reading) -> list[Example]:
    """An example for each box, in order. Pictures are told apart by name, and only their headers are read."""
    pictures = {picture.name: picture for picture, box in drawn if box.corners}
    measured = workers.map_ahead(lambda some: list(map(_frame, some)), workers.chunks(list(pictures.values()), 64))
    frames = dict(zip(pictures, (frame for some in measured for frame in some), strict=True))
    store = reading.once(_Store, _Store)
    scenes, remarks = dict[str, tuple[_Scene, list[Box]]](), dict[Notice, list[str]]()
    examples = []
    for picture, each in drawn:
        frame = frames[picture.name] if each.corners else None
        if not isinstance(frame, images.Frame):
            examples.append(Example(picture.name, each.label, frame or picture.content))
            continue
        asked, remark = _in_pixels(each, frame)
        if remark:
            remarks.setdefault(remark, []).append(picture.name)
        left, top, right, bottom = asked
        box = max(left, 0), max(top, 0), min(right, frame.width), min(bottom, frame.height)
        if box[0] >= box[2] or box[1] >= box[3]:
            fault = "has no area" if not _area(asked) else f"lies outside its {frame.width}×{frame.height} picture"
            error = NoArea("bad_box", f"the box {fault}. Correct it, or delete it.")
            examples.append(Example(box_name(picture.name, asked), each.label, error))
            continue
        if picture.name not in scenes:
            scenes[picture.name] = _Scene(picture.content, its := list[Box](), store), its
        scene, its = scenes[picture.name]
        its.append(box)
        examples.append(Example(box_name(picture.name, box), each.label, _Cut(scene, box)))
    for remark, struck in remarks.items():
        count = len(set(struck))
        message = f"In {where}, for {labels.counted(count, 'picture')} such as {struck[0]}, {remark}"
        warn(remark.code, message, source=struck[0], count=count)
    return examples


def box_name(picture: str, box: Box) -> str:
    return f"{picture}#{','.join(map(str, box))}"


def _area(box: Box) -> int:
    return (box[2] - box[0]) * (box[3] - box[1])


def _frame(picture: Example) -> images.Frame | UnreadableImage:
    try:
        return images.frame(picture.picture())
    except UnreadableImage as error:
        return error.with_traceback(None)


def _in_pixels(drawn: Drawn, frame: images.Frame) -> tuple[Box, Notice | None]:
    """The box in the upright picture, and what the user should hear about it."""
    assert drawn.corners
    (x0, y0, x1, y1), size, remark = drawn.corners, (frame.width, frame.height), None
    if x0 > x1 or y0 > y1:
        remark = Notice(
            "box_corners_swapped",
            "a box ends before it starts, so its corners were swapped. Check which numbers are sizes.",
        )
    if drawn.size and drawn.size != size and min(drawn.size) > 0 and not drawn.shares:
        turned = frame.orientation > 4 and size[0] != size[1] and _same_shape(drawn.size[::-1], size)
        if turned or _same_shape(drawn.size, size):
            if sorted(drawn.size) != sorted(size):
                remark = Notice(
                    "boxes_scaled",
                    "the annotation gives another size than the file has, so the boxes were scaled. Check a few.",
                )
            x0, x1, y0, y1 = x0 / drawn.size[0], x1 / drawn.size[0], y0 / drawn.size[1], y1 / drawn.size[1]
            if turned:  # The tool that drew it ignored the EXIF orientation.
                x0, x1, y0, y1 = y0, y1, x0, x1
                x0, x1 = (1 - x0, 1 - x1) if frame.orientation in (6, 7) else (x0, x1)
                y0, y1 = (1 - y0, 1 - y1) if frame.orientation in (7, 8) else (y0, y1)
            drawn = replace(drawn, shares=True)
        else:
            remark = Notice(
                "box_shape_differs",
                "the annotation gives another shape than the file has. The boxes are used as written; check a few.",
            )
    across, down = size if drawn.shares else (1, 1)
    (left, right), (top, bottom) = _edges(x0, x1, across), _edges(y0, y1, down)
    box = left, top, right, bottom
    inside = max(0, min(right, size[0]) - max(left, 0)) * max(0, min(bottom, size[1]) - max(top, 0))
    if 0 < inside < _area(box) / 2:
        remark = Notice(
            "box_outside", "most of a box lies outside the picture, and was cut off. Check the coordinates."
        )
    return box, remark


def _edges(one: float, other: float, scale: int) -> list[int]:
    # Half a pixel goes the same way in every format, whatever a share lost when it was printed.
    return sorted(math.floor(value * scale + 0.51) for value in (one, other))


def _same_shape(one: Sequence[float], other: Sequence[float]) -> bool:
    return math.isclose(one[0] * other[1], one[1] * other[0], rel_tol=0.01)
