"""Another model as `assemble`, `sync` and `diff` see it, whether it lies in a folder or behind a server."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from brickwork.base import Conflict
from brickwork.storage import records
from brickwork.storage.formats.decisions import Decisions
from brickwork.storage.formats.settings import Settings
from brickwork.storage.journal import View
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import Folder, require_model

Result = TypeVar("Result")
_MOST_TRIES = 20


@dataclass(frozen=True)
class Snapshot:
    origin: str  # What to call it in messages.
    labels: dict[str, LabelContents]
    version: str
    settings: Settings
    decisions: Decisions
    erased: set[int]

    @staticmethod
    def of(folder: Folder, with_albums: bool = True) -> "Snapshot":
        def read() -> Snapshot:
            scan = folder.bricks().sound()
            labels = {
                brick.label: LabelContents.read(folder.path, brick) if with_albums else LabelContents.lone(brick)
                for brick in scan.files.values()
            }
            decisions, erased = records.shared_decisions(folder), records.erased_from(folder.path)
            return Snapshot(str(folder.path), labels, scan.version, scan.settings, decisions, erased)

        require_model(folder.path)
        return at_one_moment(folder, read)


def at_one_moment(folder: Folder, read: Callable[[], Result]) -> Result:
    """Reads again if a change came between, so that the bricks agree with the decisions."""
    for _ in range(_MOST_TRIES):
        before = View.of(folder.path)
        result = read()
        if before.agrees_with(View.of(folder.path)):
            return result
    raise Conflict("changed_meanwhile", f"{folder.path} keeps changing while it is read. Run the command again.")
