"""Reading what a model keeps out: its record of decisions, and its list of erased examples."""

import contextlib
import functools
from pathlib import Path

from brickwork.storage.formats import settings
from brickwork.storage.formats.decisions import DECISIONS, Decisions
from brickwork.storage.journal import View
from brickwork.storage.past import migrations
from brickwork.storage.reading.folder import Folder

_COARSEST_FILE_TIME = 2_000_000  # Microseconds.


def decisions_of(folder: Folder) -> Decisions:
    stored = stored_decisions(folder.path)
    return migrations.earlier_decisions(folder) if stored is None else stored


def stored_decisions(model: Path) -> Decisions | None:
    """None while they lie as an earlier release kept them."""
    file = View.of(model).file(DECISIONS)
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        if file:
            status = file.stat()
            return _read(file, status.st_mtime_ns, (status.st_ino, status.st_size, status.st_ctime_ns))
    return None if migrations.is_due(model) else Decisions()


def shared_decisions(folder: Folder) -> Decisions:
    """For another model. None of them is against what this one holds."""
    decisions = decisions_of(folder)
    return decisions.allowing(folder.summaries().ids_by_label()) if decisions.made else decisions


def erased_from(model: Path) -> set[int]:
    return settings.read_erased(View.of(model).file(settings.ERASED))


@functools.lru_cache(maxsize=4)  # A long `learn` asks once for each label.
def _read(file: Path, written: int, _stamp: tuple[int, ...]) -> Decisions | None:
    """A writer whose clock was fast cannot have decided later than its file was written."""
    none_yet: Decisions | None = Decisions()
    decisions = settings.read_file(file, Decisions.parse, none_yet)
    written //= 1000
    if decisions and any(decision.time > written + _COARSEST_FILE_TIME for decision in decisions.made):
        return decisions.no_later_than(written)
    return decisions
