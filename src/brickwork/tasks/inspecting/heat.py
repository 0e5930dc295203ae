"""A picture with its heat map laid over it, always on one colour scale."""

import io

import numpy as np
from PIL import Image, ImageDraw

from brickwork.sources import Example
from brickwork.tasks.inspecting.inspection import Inspection
from brickwork.tasks.stages import pictures

# Red, green, blue and opacity at each score. A good part stays below the first, and so looks calm.
SCALE = {0.7: (255, 220, 0, 0), 1.0: (255, 150, 0, 130), 1.6: (230, 0, 0, 175)}


def overlaid(example: Example, found: Inspection, longest: int | None = None) -> bytes:
    """A JPEG. Each flawed region has its box."""
    picture, scale = pictures.shrunk(example, longest)
    channels = [np.interp(found.heat, list(SCALE), stops) for stops in zip(*SCALE.values(), strict=True)]
    layer = Image.fromarray(np.dstack(channels).astype(np.uint8)).resize(picture.size, Image.Resampling.BICUBIC)
    picture.paste(layer, mask=layer)
    pen, origin = ImageDraw.Draw(picture), (found.box or (0, 0))[:2] * 2
    for region in found.regions:
        corners = [scale * (at - start) for at, start in zip(region.box, origin, strict=True)]
        pen.rectangle(corners, outline=(0, 230, 255), width=max(1, min(picture.size) // 150))
    picture.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()
