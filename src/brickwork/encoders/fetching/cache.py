"""Our own cache: the tested encoders' files, and notes on other weights. No other program prunes it."""

import contextlib
import os
from pathlib import Path

import platformdirs

from brickwork.base import BrickworkError, outputs
from brickwork.encoders.table import Row


def root() -> Path:
    return Path(os.environ.get("BRICKWORK_CACHE") or platformdirs.user_cache_dir("brickwork")).absolute()


def weights_root() -> Path:
    return (root() / "weights").resolve()


def folder_of(row: Row) -> Path:
    return weights_root() / f"{row.name.replace('/', '--')}-{row.revision[:8]}"


def owns(file: Path) -> bool:
    return file.is_relative_to(weights_root())


def read_note(topic: str, key: str) -> str | None:
    try:
        return os.fsdecode((root() / topic / key).read_bytes())
    except OSError:
        return None


def write_note(topic: str, key: str, text: str) -> None:
    """A note only saves work, so a cache that cannot be written does without."""
    with contextlib.suppress(OSError, BrickworkError):
        (root() / topic).mkdir(parents=True, exist_ok=True)
        outputs.write(root() / topic / key, os.fsencode(text))
