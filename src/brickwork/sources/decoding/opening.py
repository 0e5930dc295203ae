"""Opening a picture of any format, and what its header says. Nothing here decodes a file's pixels."""

import contextlib
import datetime
import functools
import importlib.util
import io
import os
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from PIL import Image

from brickwork.base import UnreadableImage, first_line, limits
from brickwork.base.advice import install_advice
from brickwork.sources.decoding import causes, pixels, tiffs

Picture: TypeAlias = Path | bytes | np.ndarray | Image.Image

# Raster formats only: Pillow would hand PostScript to another program.
_FORMATS = ("Jpeg", "Png", "WebP", "Avif", "Tiff", "Bmp", "Gif", "Ppm", "Jpeg2K")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_WIDTH, _HEIGHT, _ORIENTATION = 0x0100, 0x0101, 0x0112
_EXIF, _TAKEN, _TAKEN_FRACTION = 0x8769, 0x9003, 0x9291
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
NO_MEMORY = "there is not enough memory to decode it. Scale it down."


class Frame(NamedTuple):
    """The size of the upright picture, and the EXIF orientation that it was stored in."""

    width: int
    height: int
    orientation: int


def frame(picture: Picture) -> Frame:
    """From the header, without decoding."""
    with opened(picture) as image:
        if image.format == "PNG" and _ends_with_its_pixels(image):
            orientation = orientation_of(image, Image.Image.getexif)  # A PNG's own method would decode it.
        else:
            orientation = orientation_of(image, type(image).getexif)
        on_its_side = orientation > 4 and image.format != "TIFF"  # Pillow gives a TIFF's size as it will be.
        return Frame(*(image.size[::-1] if on_its_side else image.size), orientation)


def taken(picture: Picture) -> datetime.datetime | None:
    """By the camera's clock, from the header."""
    try:
        with opened(picture) as image:
            tags = Image.Image.getexif(image).get_ifd(_EXIF)
            time = datetime.datetime.strptime(tags[_TAKEN].strip("\0 "), "%Y:%m:%d %H:%M:%S")
            fraction = str(tags.get(_TAKEN_FRACTION, "")).strip("\0 ")
            return time + datetime.timedelta(seconds=float(f"0.{fraction}") if fraction.isdecimal() else 0)
    except UnreadableImage:  # That is also what a missing or malformed tag becomes.
        return None


@contextlib.contextmanager
def opened(picture: Picture) -> Iterator[Image.Image]:
    """As it is stored, and not yet decoded."""
    with contextlib.ExitStack() as stack, explained():
        yield enter(stack, picture)


@contextlib.contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except UnreadableImage:
        raise
    except MemoryError as error:
        raise UnreadableImage("out_of_memory", NO_MEMORY) from error
    except Image.DecompressionBombError as error:
        raise UnreadableImage(
            "image_too_large", "it is past Pillow's limit for its format. Save it as JPEG or PNG."
        ) from error
    except Exception as error:  # Decoders raise almost anything on a damaged file.
        raise UnreadableImage(
            "damaged_image", f"it is damaged or cut off ({first_line(error)}). Replace it with a whole copy."
        ) from error


def enter(stack: contextlib.ExitStack, picture: Picture) -> Image.Image:
    if isinstance(picture, np.ndarray):
        return _from_array(picture)
    if isinstance(picture, Image.Image):
        image = picture
    else:
        file = stack.enter_context(picture.open("rb") if isinstance(picture, Path) else io.BytesIO(picture))
        image = stack.enter_context(contextlib.closing(_open(file)))
    check_pixels(*image.size)
    return image


def check_pixels(width: int, height: int) -> None:
    if (count := width * height) > limits.IMAGE_PIXELS:
        raise UnreadableImage(
            "image_too_large",
            f"it has more than {limits.IMAGE_PIXELS:,} pixels. Scale it down.",
            limit=limits.IMAGE_PIXELS,
        )
    if max(width, height) > limits.IMAGE_SIDE:
        raise UnreadableImage(
            "image_too_large",
            f"it is {width:,}×{height:,}, and a side may have {limits.IMAGE_SIDE:,} pixels. Cut it up.",
            limit=limits.IMAGE_SIDE,
        )
    if count == 0:
        raise UnreadableImage("empty_file", "it has no pixels. Give an image of at least 1×1.")


def orientation_of(image: Image.Image, exif: Callable[[Any], Image.Exif]) -> int:
    """Pillow's own `exif_transpose` also rewrites the tags, which fails on many cameras' malformed ones."""
    try:
        return int(found) if (found := exif(image).get(_ORIENTATION, 1)) in TURNS else 1
    except (SyntaxError, ValueError, struct.error):
        return 1


def allocate(tiff: Any) -> None:
    """Pillow checks its own size limit again when it makes room for a TIFF, unless the room is there."""
    tiff.im = Image.new(tiff.mode, (tiff.tag_v2[_WIDTH], tiff.tag_v2[_HEIGHT]), None).im


def _ends_with_its_pixels(png: Any) -> bool:
    """Whether no chunk that could hold EXIF comes after them."""
    if not png.tile or not png.fp:
        return True
    png.fp.seek(png.tile[0].offset - 8)
    while len(head := png.fp.read(8)) == 8:
        start = png.fp.read(16)
        if head[4:] == b"eXIf" or start.startswith((b"Raw profile type", b"XML:com.adobe")):
            return False
        png.fp.seek(int.from_bytes(head[:4]) + 4 - len(start), os.SEEK_CUR)
    return True


@functools.cache
def _readers() -> list[tuple[Callable[..., Image.Image], Any]]:
    """Each format's opener and its test. `Image.open` would apply a size limit that is the host's to set."""
    for name in _FORMATS:
        importlib.import_module(f"PIL.{name}ImagePlugin")
    return [Image.OPEN[name.upper().replace("2K", "2000")] for name in _FORMATS]


def _open(file: io.BufferedIOBase) -> Image.Image:
    start = file.read(causes.START)
    for opener, accepts in _readers():
        if accepts(start[:16]) is True:
            with contextlib.suppress(SyntaxError, IndexError, TypeError, struct.error):  # It only began like one.
                file.seek(0)
                return opener(file, "")
    if not start:
        raise UnreadableImage("empty_file", "it is empty. Replace it with a whole copy.")
    if start[8:12] in _HEIF_BRANDS:
        if not importlib.util.find_spec("pillow_heif"):
            raise UnreadableImage("heic_extra_missing", f"HEIC photos need the heic extra. {install_advice('heic')}")
        from pillow_heif import HeifImageFile

        file.seek(0)
        return HeifImageFile(file)
    if tiffs.is_tiff(start):
        raise tiffs.explain_refusal(file)
    unknown = "not an image in a format we read. Save it as JPEG or PNG, or move it away."
    raise UnreadableImage(
        "unsupported_format", f"it is {causes.what_it_is(start, str(getattr(file, 'name', ''))) or unknown}"
    )


def _from_array(array: np.ndarray) -> Image.Image:
    shape = array.shape
    if array.ndim == 3 and shape[2] not in (1, 3, 4) and shape[0] in (1, 3, 4):
        array = np.moveaxis(array, 0, 2)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if array.dtype.kind not in "buif" or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (2, 3, 4))):
        raise UnreadableImage(
            "bad_array",
            f"it is an array of {array.dtype} with shape {shape}. "
            "Give numbers as height × width, with 1, 3 or 4 channels first or last.",
        )
    check_pixels(array.shape[1], array.shape[0])
    return Image.fromarray(pixels.eight_bits(array))
