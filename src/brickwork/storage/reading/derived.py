"""What a large model keeps in `.brickwork/derived`, only to start faster. Any of it may be deleted at any time.

A reader writes here without the lock. Each file says which bricks it is of, and is checked as it is read.
"""

import contextlib
import os
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING

from brickwork.base import Conflict
from brickwork.storage import journal
from brickwork.storage.formats.settings import ERASED, read_erased

if TYPE_CHECKING:
    from brickwork.bricks.memory import Arrays

DERIVED = f"{journal.PRIVATE}/derived"


def clear(model: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        shutil.rmtree(model / DERIVED)


def write(model: Path, name: str, erased: set[int], fill: Callable[[IO[bytes]], object]) -> None:
    """A model that cannot be written to only starts more slowly. What was read before an erasure is never kept."""
    with contextlib.suppress(OSError, Conflict), _temporary(model) as file:
        # Any later erasure deletes the temporary file, and the move then fails.
        if read_erased(model / ERASED) == erased and not journal.View.of(model).is_erasing:
            fill(file)
            file.close()
            os.replace(file.name, model / DERIVED / name)


@contextlib.contextmanager
def _temporary(model: Path) -> Iterator[IO[bytes]]:
    """Only its owner can read it, since it holds what bricks with tight permissions hold."""
    journal.make_private_folder(model, DERIVED)
    with tempfile.NamedTemporaryFile(dir=model / DERIVED, suffix=".tmp", delete=False) as file:
        try:
            yield file
        finally:
            file.close()
            Path(file.name).unlink(missing_ok=True)


class FolderMemory:
    """For bricks that were read when these were the examples `erased`."""

    def __init__(self, model: Path, erased: set[int]) -> None:
        self._model = model
        self._erased = erased

    def get(self, name: str, key: str) -> "Arrays | None":
        import numpy as np

        damage = (OSError, ValueError, KeyError, EOFError, NotImplementedError, RuntimeError, zipfile.BadZipFile)
        with contextlib.suppress(*damage), (self._model / DERIVED / f"{name}.npz").open("rb") as file:
            arrays = np.lib.npyio.NpzFile(file, allow_pickle=False)
            if arrays["key"].item() == key:
                return {part: arrays[part] for part in arrays.files if part != "key"}
        return None

    def put(self, name: str, key: str, arrays: "Arrays") -> None:
        import numpy as np

        write(
            self._model, f"{name}.npz", self._erased, lambda file: np.savez(file, allow_pickle=False, key=key, **arrays)
        )
