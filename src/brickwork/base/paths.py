"""Paths as users give them."""

import os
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
