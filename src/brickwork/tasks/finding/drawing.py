"""A picture with its boxes."""

import colorsys
import io
import zlib
from collections.abc import Iterable
from typing import NamedTuple

from PIL import ImageDraw, ImageFont

from brickwork.base.labels import printable
from brickwork.sources import Example
from brickwork.sources.origin import Box
from brickwork.tasks.finding.found import Found, FoundObject
from brickwork.tasks.stages import pictures

Colour = tuple[int, int, int]
_MOST_CAPTIONS = 40  # More would hide the objects.
_UNKNOWN = 110, 110, 110


class Mark(NamedTuple):
    box: Box
    caption: str
    colour: Colour


def marked(example: Example, marks: Iterable[Mark], longest: int | None = None) -> bytes:
    """A JPEG. Later marks lie on top."""
    picture, scale = pictures.shrunk(example, longest)
    pen, side = ImageDraw.Draw(picture), max(picture.size)
    font = ImageFont.load_default(max(11, side // 50))
    marks = list(marks)
    for box, caption, colour in marks:
        left, top, right, bottom = (scale * at for at in box)
        pen.rectangle(
            (left, top, right, bottom), outline=colour, width=max(1 if len(marks) > _MOST_CAPTIONS else 2, side // 400)
        )
        if len(marks) > _MOST_CAPTIONS:
            continue
        text = printable(caption)[:60]
        _, _, width, height = pen.textbbox((0, 0), text, font)
        left, top = max(0, min(left, picture.width - width - 6)), max(0, top - height - 3)
        pen.rectangle((left, top, left + width + 6, top + height + 3), colour)
        pen.text((left + 3, top), text, "white", font)
    picture.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def drawn(example: Example, found: Found) -> bytes:
    return marked(example, map(_mark, reversed(found.objects)))


def _mark(found: FoundObject) -> Mark:
    if found.unknown:
        return Mark(found.box, f"unknown {found.score:.2f}", _UNKNOWN)
    hue = zlib.crc32(found.label.encode()) / 2**32
    red, green, blue = (round(255 * share) for share in colorsys.hls_to_rgb(hue, 0.36, 0.9))
    return Mark(found.box, f"{found.label} {found.score:.2f}", (red, green, blue))
