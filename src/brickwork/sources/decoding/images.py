"""The one decoder: a path, bytes, PIL image or array becomes upright 8-bit pixels of a given size."""

import contextlib
import datetime
import functools
import importlib.util
import io
import os
import re
import struct
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from PIL import Image, ImageOps

from brickwork.base import limits
from brickwork.base.advice import install_advice, option
from brickwork.base.errors import UnreadableImage, first_line
from brickwork.base.notices import Notice, report, warn
from brickwork.sources.decoding import causes, profiles, tiffs

Picture: TypeAlias = Path | bytes | np.ndarray | Image.Image

# Mid-grey, so that neither a black nor a white drawing on a clear ground vanishes.
BACKGROUND = (128, 128, 128)

# Raster formats only: Pillow would hand PostScript to another program.
_FORMATS = ("Jpeg", "Png", "WebP", "Avif", "Tiff", "Bmp", "Gif", "Ppm", "Jpeg2K")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_WIDTH, _HEIGHT, _ORIENTATION = 0x0100, 0x0101, 0x0112
_EXIF, _TAKEN, _TAKEN_FRACTION = 0x8769, 0x9003, 0x9291
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_NO_MEMORY = "there is not enough memory to decode it. Scale it down."
_THUMBNAIL = 160
_FEWEST_SHADES = 64
_LARGE_PIXELS = 30_000_000
_one_large_image = threading.Lock()


class Frame(NamedTuple):
    """The size of the upright picture, and the EXIF orientation that it was stored in."""

    width: int
    height: int
    orientation: int


def decode(picture: Picture, side: int, fit: str, grey: bool, in_srgb: bool = False) -> np.ndarray:
    """Pixels as `side × side × channels`."""
    if grey and isinstance(picture, np.ndarray) and picture.dtype == np.uint8 and picture.shape == (side, side):
        return picture[:, :, None]
    # A JPEG can be decoded at 1/2, 1/4 or 1/8 size. Staying above the target keeps it sharp.
    with upright(picture, at_least=max(256, side * 8 // 7), with_remarks=True, in_srgb=in_srgb) as image:
        if fit == "crop" and max(image.size) > 2 * min(image.size):
            warn(
                "mostly_cropped",
                "Cropping to a square cut away more than half of the picture. "
                f"If the ends matter, learn a new model with {option('fit', 'stretch')}.",
            )
        square = _fit(image.convert("L") if grey else image, side, fit)
    return np.asarray(square if grey else square.convert("RGB")).reshape(side, side, -1)


def thumbnail(picture: Picture, side: int = _THUMBNAIL) -> bytes:
    """A small upright JPEG, with none of the photo's tags.

    Args:
        picture: A `Path`, the bytes of an image file, a PIL image or an array.
        side: The most pixels that its longer side may have.
    """
    with upright(picture, at_least=side, in_srgb=True) as image:
        scale = min(1, side / max(image.size))
        small = image.resize((max(1, round(scale * image.width)), max(1, round(scale * image.height))))
    small.info.clear()
    small.save(file := io.BytesIO(), "JPEG", quality=80)
    return file.getvalue()


def cut(image: Image.Image, box: tuple[int, int, int, int]) -> np.ndarray:
    """`Image.crop` would apply Pillow's own size limit."""
    piece = Image.new(image.mode, (box[2] - box[0], box[3] - box[1]))
    piece.paste(image, (-box[0], -box[1]))
    return np.asarray(piece)


def frame(picture: Picture) -> Frame:
    """From the header, without decoding."""
    with opened(picture) as image:
        if image.format == "PNG" and _ends_with_its_pixels(image):
            orientation = _orientation(image, Image.Image.getexif)  # A PNG's own method would decode it.
        else:
            orientation = _orientation(image, type(image).getexif)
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
    with contextlib.ExitStack() as stack, _explained():
        yield _enter(stack, picture)


@contextlib.contextmanager
def upright(
    picture: Picture, at_least: int | None = None, with_remarks: bool = False, in_srgb: bool = False
) -> Iterator[Image.Image]:
    """The first frame, turned upright, in mode L or RGB. Only one very large image is open at a time."""
    with contextlib.ExitStack() as stack:
        with _explained():
            image = _enter(stack, picture)
            whole_size = image.width * image.height
            if at_least and image.format in ("JPEG", "MPO") and image is not picture:
                image.draft(None, (at_least, at_least))
            # A progressive JPEG needs memory for its whole size, however small it is decoded.
            if (whole_size if image.info.get("progressive") else image.width * image.height) > _LARGE_PIXELS:
                stack.enter_context(_one_large_image)
                if image is not picture:
                    stack.callback(image.close)
            layout = str(next((tile.args for tile in getattr(image, "tile", ())), ""))
            key, stored = _colour_key(image, layout), image
            remarks = list(tiffs.left_out(image)) if image.format == "TIFF" else []
            if image.format == "TIFF" and image is not picture:
                _allocate(image)
            image.load()
            if re.search("RGB[AX]?;16", layout):
                _refuse_dim_colour(image, layout)
            if (turn := _TURNS.get(_orientation(image, type(image).getexif))) is not None:
                image = image.transpose(turn)
            profile = stored.info.get("icc_profile") if in_srgb else None
            if image.mode == "CMYK":  # Flattening would turn its inks into RGB by a rough rule.
                image = profiles.in_srgb(image, profile)
            image = profiles.in_srgb(_flatten(image, key, stored, remarks), profile)
        for remark in remarks if with_remarks else ():
            report(remark)
        try:
            yield image
        except MemoryError as error:
            raise UnreadableImage("out_of_memory", _NO_MEMORY) from error


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except UnreadableImage:
        raise
    except MemoryError as error:
        raise UnreadableImage("out_of_memory", _NO_MEMORY) from error
    except Image.DecompressionBombError as error:
        raise UnreadableImage(
            "image_too_large", "it is past Pillow's limit for its format. Save it as JPEG or PNG."
        ) from error
    except Exception as error:  # Decoders raise almost anything on a damaged file.
        raise UnreadableImage(
            "damaged_image", f"it is damaged or cut off ({first_line(error)}). Replace it with a whole copy."
        ) from error


def _enter(stack: contextlib.ExitStack, picture: Picture) -> Image.Image:
    if isinstance(picture, np.ndarray):
        return _from_array(picture)
    if isinstance(picture, Image.Image):
        image = picture
    else:
        file = stack.enter_context(picture.open("rb") if isinstance(picture, Path) else io.BytesIO(picture))
        image = stack.enter_context(contextlib.closing(_open(file)))
    check_pixels(*image.size)
    return image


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


def _refuse_dim_colour(image: Any, layout: str) -> None:
    """Only the top 8 bits are read, and a sensor's 12 bits leave few shades there."""
    brightest = max(high for _, high in image.getextrema()[:3])
    if brightest < _FEWEST_SHADES and "RGBX" not in layout:
        message = "its 16-bit colours use under a quarter of their range, and would be read too dark. Rescale it."
        raise UnreadableImage("image_too_dark", message)


@functools.cache
def _readers() -> list[tuple[Callable[..., Image.Image], Any]]:
    """Each format's opener and its test. `Image.open` would apply a size limit that is the host's to set."""
    for name in _FORMATS:
        importlib.import_module(f"PIL.{name}ImagePlugin")
    return [Image.OPEN[name.upper().replace("2K", "2000")] for name in _FORMATS]


def _allocate(tiff: Any) -> None:
    """Pillow checks its own size limit again when it makes room for a TIFF, unless the room is there."""
    tiff.im = Image.new(tiff.mode, (tiff.tag_v2[_WIDTH], tiff.tag_v2[_HEIGHT]), None).im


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
    return Image.fromarray(_eight_bits(array))


def _eight_bits(values: np.ndarray) -> np.ndarray:
    """Zero is black, and white is the top of the smallest bit depth that holds the brightest value."""
    if values.dtype == np.uint8:
        return values
    sixteen_bits = values.dtype.itemsize == 2 and values.dtype.kind == "u"
    scaled = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    black, peak = min(float(scaled.min()), 0.0), float(scaled.max())
    if black < 0:
        white = peak
    elif not sixteen_bits and 1 < peak <= 255 and (scaled == scaled.round()).all():
        white = 255  # Ordinary 8-bit pixels, kept in a wider type.
    else:
        white = 2 ** max(1, round(peak).bit_length()) - 1
    scaled -= black
    scaled *= 255 / ((white - black) or 1)
    return scaled.round(out=scaled).clip(0, 255, out=scaled).astype(np.uint8)


def _orientation(image: Image.Image, exif: Callable[[Any], Image.Exif]) -> int:
    """Pillow's own `exif_transpose` also rewrites the tags, which fails on many cameras' malformed ones."""
    try:
        return int(found) if (found := exif(image).get(_ORIENTATION, 1)) in _TURNS else 1
    except (SyntaxError, ValueError, struct.error):
        return 1


def _colour_key(image: Image.Image, layout: str) -> Any:
    """The transparent colour of a grey or RGB image, on the scale of its decoded pixels."""
    key = image.info.get("transparency")
    if key is None or image.mode not in ("L", "I;16", "RGB"):
        return None
    # Pillow rescales the pixels of these PNG layouts, but not their key.
    if layout == "RGB;16B":
        return np.array(key) >> 8
    return key * {"L;2": 85, "L;4": 17}.get(layout, 1)


def _flatten(image: Image.Image, key: Any, stored: Image.Image, remarks: list[Notice]) -> Image.Image:
    opaque = None
    if key is not None:
        opaque = Image.fromarray((np.atleast_3d(np.asarray(image)) != key).any(axis=2))
    if image.mode.startswith(("I", "F")):
        shades = _eight_bits(values := np.asarray(image))
        mended = tiffs.without_no_data(stored, values, shades, remarks)
        image = Image.fromarray(shades if mended is None else _eight_bits(mended))
    if opaque is None and image.has_transparency_data:
        image = opaque = image if image.mode == "RGBA" else image.convert("RGBA")
        alphas = image.getchannel("A").histogram()
        is_faded = sum(alphas[8:240]) > sum(alphas) / 2
        if is_faded and (stored.format == "TIFF" or not any(alphas[128:])):
            message = (
                "its last band is marked as transparency, and hardly a pixel is opaque, so it would fade to grey. "
                "If that band is infrared or depth, save the image without it."
            )
            raise UnreadableImage("band_as_transparency", message)
    if opaque is not None:
        ground = Image.new("RGB", image.size, BACKGROUND)
        ground.paste(image, mask=opaque)
        return ground
    return image if image.mode in ("L", "RGB") else image.convert("L" if image.mode == "1" else "RGB")


def _fit(image: Image.Image, side: int, fit: str) -> Image.Image:
    resample = Image.Resampling.BICUBIC
    if fit == "crop":
        return ImageOps.fit(image, (side, side), resample)
    if fit == "stretch":
        return image.resize((side, side), resample)
    width, height = (max(1, round(side * length / max(image.size))) for length in image.size)
    image = image.resize((width, height), resample)
    pixels = np.atleast_3d(np.asarray(image))
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    square = Image.new(image.mode, (side, side), tuple(int(value) for value in np.median(border, axis=0)))
    square.paste(image, ((side - width) // 2, (side - height) // 2))
    return square
