"""The stage that draws each answer on its picture, and writes that to a folder."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from PIL import Image

from brickwork.base import outputs
from brickwork.sources import Example, names
from brickwork.sources.decoding import images
from brickwork.tasks.stages.item import Item, Stage

_MOST_PIXELS = 16_000_000
_LONGEST_JPEG = 65_000


def shrunk(example: Example, longest: int | None) -> tuple[Image.Image, float]:
    """The upright picture, with none of its metadata, and the factor by which it was scaled."""
    with images.upright(example.picture()) as image:
        scale = min(1, (longest or _LONGEST_JPEG) / max(image.size), (_MOST_PIXELS / image.width / image.height) ** 0.5)
        picture = image.resize([max(1, round(scale * length)) for length in image.size]).convert("RGB")
    picture.info.clear()
    return picture, scale


def drawing(folder: Path, ending: str, field: str, draw: Callable[[Example, Any], bytes]) -> Stage:
    """`draw` gives a JPEG of a picture and its row, whose `field` then names the file."""

    def stage(items: Iterable[Item]) -> Iterator[Item]:
        taken: set[str] = set()
        for item in items:
            if item.is_answered:
                file = folder / _free_name(item.example, ending, taken)
                outputs.make_folder(folder)
                outputs.write(file, draw(item.example, item.row))
                item.row = replace(item.row, **{field: str(file)})
            yield item

    return stage


def _free_name(example: Example, ending: str, taken: set[str]) -> str:
    name = outputs.free_name(names.file_stem(example.name), f"{ending}.jpg", taken)
    if example.origin.time is None:  # A frame's name never comes again, and a camera's never end.
        taken.add(name.casefold())
    return name
