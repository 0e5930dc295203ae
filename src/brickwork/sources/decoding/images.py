"""The one decoder: a path, bytes, PIL image or array becomes upright 8-bit pixels of a given size."""

import contextlib
import io
import re
import threading
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageOps

from brickwork.base import UnreadableImage, option, report, warn
from brickwork.sources.decoding import opening, pixels, profiles, tiffs
from brickwork.sources.decoding.opening import Picture

_THUMBNAIL = 160
_LARGE_PIXELS = 30_000_000
_one_large_image = threading.Lock()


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


@contextlib.contextmanager
def upright(
    picture: Picture, at_least: int | None = None, with_remarks: bool = False, in_srgb: bool = False
) -> Iterator[Image.Image]:
    """The first frame, turned upright, in mode L or RGB. Only one very large image is open at a time."""
    with contextlib.ExitStack() as stack:
        with opening.explained():
            image = opening.enter(stack, picture)
            whole_size = image.width * image.height
            if at_least and image.format in ("JPEG", "MPO") and image is not picture:
                image.draft(None, (at_least, at_least))
            # A progressive JPEG needs memory for its whole size, however small it is decoded.
            if (whole_size if image.info.get("progressive") else image.width * image.height) > _LARGE_PIXELS:
                stack.enter_context(_one_large_image)
                if image is not picture:
                    stack.callback(image.close)
            layout = str(next((tile.args for tile in getattr(image, "tile", ())), ""))
            key, stored = pixels.colour_key(image, layout), image
            remarks = list(tiffs.left_out(image)) if image.format == "TIFF" else []
            if image.format == "TIFF" and image is not picture:
                opening.allocate(image)
            image.load()
            if re.search("RGB[AX]?;16", layout):
                pixels.refuse_dim_colour(image, layout)
            if (turn := opening.TURNS.get(opening.orientation_of(image, type(image).getexif))) is not None:
                image = image.transpose(turn)
            profile = stored.info.get("icc_profile") if in_srgb else None
            if image.mode == "CMYK":  # Flattening would turn its inks into RGB by a rough rule.
                image = profiles.in_srgb(image, profile)
            image = profiles.in_srgb(pixels.flatten(image, key, stored, remarks), profile)
        for remark in remarks if with_remarks else ():
            report(remark)
        try:
            yield image
        except MemoryError as error:
            raise UnreadableImage("out_of_memory", opening.NO_MEMORY) from error


def _fit(image: Image.Image, side: int, fit: str) -> Image.Image:
    resample = Image.Resampling.BICUBIC
    if fit == "crop":
        return ImageOps.fit(image, (side, side), resample)
    if fit == "stretch":
        return image.resize((side, side), resample)
    width, height = (max(1, round(side * length / max(image.size))) for length in image.size)
    image = image.resize((width, height), resample)
    values = np.atleast_3d(np.asarray(image))
    border = np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])
    square = Image.new(image.mode, (side, side), tuple(int(value) for value in np.median(border, axis=0)))
    square.paste(image, ((side - width) // 2, (side - height) // 2))
    return square
