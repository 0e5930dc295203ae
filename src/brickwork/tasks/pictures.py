"""Pictures that we draw on, and the folder that they are written to."""

import itertools
from pathlib import Path

from PIL import Image

from brickwork.base import outputs
from brickwork.base.errors import BrickworkError, first_line
from brickwork.sources import Example, names
from brickwork.sources.decoding import images

_MOST_PIXELS = 16_000_000
_LONGEST_JPEG = 65_000


def shrunk(example: Example, longest: int | None) -> tuple[Image.Image, float]:
    """The upright picture, with none of its metadata, and the factor by which it was scaled."""
    with images.upright(example.picture()) as image:
        scale = min(1, (longest or _LONGEST_JPEG) / max(image.size), (_MOST_PIXELS / image.width / image.height) ** 0.5)
        picture = image.resize([max(1, round(scale * length)) for length in image.size]).convert("RGB")
    picture.info.clear()
    return picture, scale


class Output:
    """Gives each picture of a run a file of its own."""

    def __init__(self, folder: Path, ending: str) -> None:
        self._folder = folder
        self._ending = ending
        self._taken: set[str] = set()

    def write(self, example: Example, jpeg: bytes) -> str:
        stem = names.file_stem(example.name)
        candidates = (f"{stem}{f'-{number}' if number > 1 else ''}-{self._ending}.jpg" for number in itertools.count(1))
        name = next(name for name in candidates if name.casefold() not in self._taken)
        if example.origin.time is None:  # A frame's name never comes again, and a camera's never end.
            self._taken.add(name.casefold())
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            message = f"{self._folder} cannot be made ({first_line(error)}). Give another place."
            raise BrickworkError("cannot_write", message, path=self._folder) from error
        outputs.write(self._folder / name, jpeg)
        return str(self._folder / name)
