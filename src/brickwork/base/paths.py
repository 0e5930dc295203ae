"""Paths as users give them."""

import os
from pathlib import Path

BRICK_SUFFIX = ".brick"


def user_path(path: str | os.PathLike[str]) -> Path:
    """Expands `~`. Unlike `Path.expanduser`, it lets a name such as Office's `~$labels.xlsx` through."""
    return Path(os.path.expanduser(path))
