"""A picture with its heat map laid over it, always on one colour scale."""

import io
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from brickwork.base import outputs
from brickwork.base.errors import BrickworkError, first_line
from brickwork.encoders.encoder import Encoded
from brickwork.sources import Example, names
from brickwork.sources.decoding import images
from brickwork.tasks.inspecting.inspection import Inspection
from brickwork.tasks.rows import Answer

# Red, green, blue and opacity at each score. A good part stays below the first, and so looks calm.
SCALE = {0.7: (255, 220, 0, 0), 1.0: (255, 150, 0, 130), 1.6: (230, 0, 0, 175)}
_MOST_PIXELS = 16_000_000


def overlaid(example: Example, found: Inspection, longest: int | None = None) -> bytes:
    """A JPEG. Each flawed region has its box."""
    with images.upright(example.picture()) as image:
        scale = min(1, (longest or 65_000) / max(image.size), (_MOST_PIXELS / image.width / image.height) ** 0.5)
        picture = image.resize([max(1, round(scale * length)) for length in image.size]).convert("RGB")
    channels = [np.interp(found.heat, list(SCALE), stops) for stops in zip(*SCALE.values(), strict=True)]
    layer = Image.fromarray(np.dstack(channels).astype(np.uint8)).resize(picture.size, Image.Resampling.BICUBIC)
    picture.paste(layer, mask=layer)
    pen, origin = ImageDraw.Draw(picture), (found.box or (0, 0))[:2] * 2
    for region in found.regions:
        corners = [scale * (at - start) for at, start in zip(region.box, origin, strict=True)]
        pen.rectangle(corners, outline=(0, 230, 255), width=max(1, min(picture.size) // 150))
    picture.info.clear()
    picture.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def writing_maps(answer: Answer[Inspection], folder: Path) -> Answer[Inspection]:
    taken: set[str] = set()

    def answer_with_maps(examples: Sequence[Example], encoded: Encoded) -> Iterator[Inspection]:
        for example, found in zip(examples, answer(examples, encoded), strict=True):
            stem = names.file_stem(example.name)
            candidates = (f"{stem}{f'-{number}' if number > 1 else ''}-map.jpg" for number in itertools.count(1))
            name = next(name for name in candidates if name.casefold() not in taken)
            if example.origin.time is None:  # A frame's name never comes again, and a camera's never end.
                taken.add(name.casefold())
            try:
                folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise BrickworkError(
                    "cannot_write", f"{folder} cannot be made ({first_line(error)}). Give another place.", path=folder
                ) from error
            outputs.write(folder / name, overlaid(example, found))
            yield replace(found, map=str(folder / name))

    return answer_with_maps
