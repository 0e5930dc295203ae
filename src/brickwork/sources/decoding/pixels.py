"""How pixels of any depth, with or without transparency, become 8-bit grey or RGB."""

from typing import Any

import numpy as np
from PIL import Image

from brickwork.base import Notice, UnreadableImage
from brickwork.sources.decoding import tiffs

# Mid-grey, so that neither a black nor a white drawing on a clear ground vanishes.
BACKGROUND = (128, 128, 128)
_FEWEST_SHADES = 64


def eight_bits(values: np.ndarray) -> np.ndarray:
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


def colour_key(image: Image.Image, layout: str) -> Any:
    """The transparent colour of a grey or RGB image, on the scale of its decoded pixels."""
    key = image.info.get("transparency")
    if key is None or image.mode not in ("L", "I;16", "RGB"):
        return None
    # Pillow rescales the pixels of these PNG layouts, but not their key.
    if layout == "RGB;16B":
        return np.array(key) >> 8
    return key * {"L;2": 85, "L;4": 17}.get(layout, 1)


def flatten(image: Image.Image, key: Any, stored: Image.Image, remarks: list[Notice]) -> Image.Image:
    opaque = None
    if key is not None:
        opaque = Image.fromarray((np.atleast_3d(np.asarray(image)) != key).any(axis=2))
    if image.mode.startswith(("I", "F")):
        shades = eight_bits(values := np.asarray(image))
        mended = tiffs.without_no_data(stored, values, shades, remarks)
        image = Image.fromarray(shades if mended is None else eight_bits(mended))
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


def refuse_dim_colour(image: Any, layout: str) -> None:
    """Only the top 8 bits are read, and a sensor's 12 bits leave few shades there."""
    brightest = max(high for _, high in image.getextrema()[:3])
    if brightest < _FEWEST_SHADES and "RGBX" not in layout:
        message = "its 16-bit colours use under a quarter of their range, and would be read too dark. Rescale it."
        raise UnreadableImage("image_too_dark", message)
