"""A picture that the caller holds, or that a file holds among others."""

import os
from typing import Any

import numpy as np
from PIL import Image

from brickwork.base import NamedBytes, UnreadableImage, user_path
from brickwork.sources.decoding import images
from brickwork.sources.example import Example
from brickwork.sources.spool import Spool


def in_memory(name: str, picture: Any, label: str | None, spool: Spool | None) -> Example:
    """`name` is for a picture that has none of its own."""
    if isinstance(picture, str | os.PathLike):
        return Example(str(picture), label, user_path(picture))
    if isinstance(picture, NamedBytes):
        return Example(picture.name, label, picture.data)
    name = str(getattr(picture, "filename", "") or name)
    if hasattr(picture, "detach"):
        picture = picture.detach().cpu()
        if str(picture.dtype) == "torch.bfloat16":  # NumPy has no such type.
            picture = picture.float()
    try:
        if spool and isinstance(picture, Image.Image):
            with images.upright(picture) as image:
                picture = np.asarray(image)
        if not isinstance(picture, bytes | Image.Image):
            picture = np.asarray(picture)
            if picture.dtype.kind not in "buif":
                raise ValueError("not numbers")
    except UnreadableImage as error:
        return Example(name, label, error)
    except ValueError:
        return Example(
            name,
            label,
            UnreadableImage("not_an_image", "it is not an image. Give a path, bytes, a PIL image or an array."),
        )
    return Example(name, label, spool.keep(picture) if spool else picture)
