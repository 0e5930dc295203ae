"""Files that we write for the user outside a model: reports and exports."""

import itertools
import os
from pathlib import Path

from brickwork.base.errors import BrickworkError, on_os_error
from brickwork.base.paths import user_path


def checked(file: str | os.PathLike[str], *suffixes: str) -> Path:
    """Refuses before any long work. The suffix keeps a slip from overwriting a photo or a manifest."""
    path = user_path(file)
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise BrickworkError(
            "bad_output", f"We will not write to {path}. Give a file name that ends in {suffixes[0]}.", path=path
        )
    if not path.parent.is_dir():
        raise BrickworkError(
            "bad_output", f"The folder {path.parent} does not exist. Create it, or give another.", path=path
        )
    return path


def free_name(stem: str, ending: str, taken: set[str]) -> str:
    """The first of `stem-ending`, `stem-2-ending` and so on that is not `taken`, in lower case."""
    names = (f"{stem}{f'-{number}' if number > 1 else ''}-{ending}" for number in itertools.count(1))
    return next(name for name in names if name.casefold() not in taken)


def make_folder(folder: Path) -> None:
    with on_os_error("cannot_write", f"{folder} cannot be made", "Give another place.", path=folder):
        folder.mkdir(parents=True, exist_ok=True)


def write(path: Path, data: bytes) -> None:
    """Leaves the old file or the new one, never a part."""
    temporary = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    with on_os_error("cannot_write", f"{path} cannot be written", "Give another place.", path=path):
        try:
            temporary.write_bytes(data)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
