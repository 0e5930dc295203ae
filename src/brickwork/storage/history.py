"""The history: a numbered folder for each step, with its record and the files that it replaced."""

import contextlib
import json
import os
import shutil
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from brickwork.base import limits
from brickwork.storage.folder import ALBUM_SUFFIX, ALBUMS
from brickwork.storage.journal import PRIVATE

HISTORY = f"{PRIVATE}/history"
RECORD = "step.json"
OLD, NEW = ".old", ".new"  # A copy of the file that a step replaced, or an empty mark that there was none.
MOST_LABELS = 20
_FORMAT = 1


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass
class Step:
    """One command, call or request that changed a model."""

    step: int
    time: str
    action: str
    labels: list[str] = field(default_factory=list)  # The first few that it changed.
    label_count: int = 0
    added: int = 0
    dropped: int = 0
    to: int | None = None  # For an undo, the step that it returned to.
    version: str | None = None  # Of the model that it left. None if it was killed.

    def __post_init__(self) -> None:
        numbers = self.step, self.label_count, self.added, self.dropped, self.to or 0
        texts = self.time, self.action, self.version or "", *self.labels
        if {*map(type, numbers)} != {int} or {*map(type, texts)} != {str} or type(self.labels) is not list:
            raise TypeError("a step's record has been edited")


@dataclass
class Record:
    step: Step
    files: int = 0  # How many it keeps or marks, so that a lost one is noticed.
    total_bytes: int = 0  # Kept by this step and all before it, so that the history's size takes two reads.

    def to_bytes(self) -> bytes:
        return json.dumps({"format": _FORMAT, **asdict(self)}).encode()


def folder_of(number: int) -> str:
    return f"{HISTORY}/{number:06}"


def numbers(model: Path) -> list[int]:
    try:
        return sorted(int(name) for name in os.listdir(model / HISTORY) if name.isdecimal())
    except OSError:
        return []


def read(model: Path, number: int) -> Record | None:
    """None for a step that is gone or damaged."""
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
        fields = json.loads((model / folder_of(number) / RECORD).read_bytes())
        record = Record(Step(**fields["step"]), int(fields["files"]), int(fields["total_bytes"]))
        return record if (fields["format"], record.step.step) == (_FORMAT, number) else None
    return None


def steps(model: Path) -> list[Step]:
    records = (read(model, number) for number in numbers(model))
    return [record.step for record in records if record]


def kept(model: Path, number: int) -> dict[str, Path]:
    """For each path in the model that the step changed, its OLD copy or its NEW mark."""
    files = [file for file in (model / folder_of(number)).glob("*") if file.suffix in (OLD, NEW)]
    return {f"{ALBUMS}/{file.stem}" if file.stem.endswith(ALBUM_SUFFIX) else file.stem: file for file in files}


def place_for(number: int, name: str) -> str:
    return f"{folder_of(number)}/{name.rpartition('/')[2]}"


def drop(model: Path, number: int) -> None:
    (model / folder_of(number) / RECORD).unlink(missing_ok=True)  # First, so that half a step is no step.
    shutil.rmtree(model / folder_of(number))


def prune(model: Path) -> None:
    """Drops the oldest steps until the history is within its bounds. The latest always stays."""
    *older, latest = numbers(model) or [0]
    total = record.total_bytes if (record := read(model, latest)) else 0
    for number in older:
        oldest = read(model, number)
        if oldest and latest - number < limits.HISTORY_STEPS and total - oldest.total_bytes <= limits.HISTORY_BYTES:
            return
        drop(model, number)
