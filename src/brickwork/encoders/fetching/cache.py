"""Our own cache: the tested encoders' files, and notes on other weights. No other program prunes it."""

import contextlib
import os
from pathlib import Path

import platformdirs

from brickwork.base import BrickworkError, on_os_error, outputs
from brickwork.encoders.table import Row


def root() -> Path:
    return Path(os.environ.get("BRICKWORK_CACHE") or platformdirs.user_cache_dir("brickwork")).absolute()


def weights_root() -> Path:
    return (root() / "weights").resolve()


def vectors_file() -> Path:
    return root() / "vectors" / "vectors.sqlite"


def clear_vectors() -> int:
    """Deletes the vectors that are kept so that no photo is encoded twice. Gives the bytes that they took."""
    folder, freed = vectors_file().parent, 0
    with on_os_error("cannot_write", f"{folder} cannot be emptied", "Delete it yourself.", path=folder):
        for file in folder.glob("*"):
            with contextlib.suppress(FileNotFoundError):
                freed += file.stat().st_size
                file.unlink()
    return freed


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
