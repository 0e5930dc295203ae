"""Files as users give them: by a path, or as bytes with a name."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from brickwork.base.errors import BrickworkError

BRICK_SUFFIX = ".brick"


def user_path(path: str | os.PathLike[str]) -> Path:
    """Expands `~`. Unlike `Path.expanduser`, it lets a name such as Office's `~$labels.xlsx` through."""
    if not os.fspath(path):  # As from a shell variable that was never set. `Path` would make it the whole folder.
        raise BrickworkError(
            "empty_path", "An empty text was given for a path. Give a file or a folder, or `.` for this one."
        )
    return Path(os.path.expanduser(path))


def is_live_address(item: object) -> bool:
    """Whether an argument names a camera. What a file says is never asked this."""
    return isinstance(item, str) and bool(re.match(r"(?i)(rtsp|http)s?://|camera:.|/dev/video\d+$", item))


def last_part(name: str) -> str:
    """Of a path from any system."""
    return re.split(r"[/\\]", name)[-1]


def short_name(name: str) -> str:
    """A path that starts at a root, a home or a parent folder is cut down to its file, since it may name a person."""
    return last_part(name) if re.match(r"[/\\]|~[^/\\]*[/\\]|\.\.[/\\]|[A-Za-z]:[/\\]", name) else name


@dataclass(frozen=True)
class NamedBytes:
    """An image or a brick, with the name to show and record for it.

    `data` is its bytes, or a function that gives them each time they are needed.
    """

    name: str
    data: bytes | Callable[[], bytes] = field(repr=False)

    def read(self) -> bytes:
        return self.data() if callable(self.data) else self.data
