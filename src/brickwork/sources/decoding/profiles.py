"""Bringing a picture that has a colour profile of its own, as most phones' photos do, to sRGB."""

import functools
import io

from PIL import Image, ImageCms


def in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """An RGB or CMYK image. A profile that is damaged, or is for another mode, is ignored, as browsers ignore it."""
    transform = _transform(profile, image.mode) if profile and image.mode in ("RGB", "CMYK") else None
    return transform.apply(image) if transform else image


@functools.lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        # With no cache of the last pixel, several threads may use one transform.
        return ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except ImageCms.PyCMSError:
        return None
