"""The history: a numbered folder for each step, with its record and the files that it replaced."""

import contextlib
import json
import os
import shutil
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from brickwork.base import BRICK_SUFFIX, BadBrick
from brickwork.storage.formats import brickfile
from brickwork.storage.journal import HISTORY, Journal
from brickwork.storage.reading.folder import ALBUM_SUFFIX, ALBUMS

RECORD = "step.json"
OLD, NEW = ".old", ".new"  # A copy of the file that a step replaced, or an empty mark that there was none.
MOST_LABELS = 20
_FORMAT = 1


def now() -> str:
    return time_text(datetime.now(UTC))


def time_text(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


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


def write(change: Journal, record: Record) -> None:
    change.write(place_for(record.step.step, RECORD), record.to_bytes(), durable=False)


def steps(model: Path, after: int = 0) -> list[Step]:
    records = (read(model, number) for number in numbers(model) if number > after)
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


def has_changed(model: Path, number: int, name: str) -> bool:
    return any((model / (place_for(number, name) + suffix)).exists() for suffix in (OLD, NEW))


def size(model: Path, number: int) -> int:
    return sum(file.stat().st_size for file in (model / folder_of(number)).glob(f"*{OLD}"))


def old_bricks(model: Path) -> list[Path]:
    return list((model / HISTORY).glob(f"*/*{BRICK_SUFFIX}{OLD}"))


def old_summary(name: str, file: Path) -> brickfile.Summary | None:
    """The head of a file that a step kept, if that is a sound brick."""
    with contextlib.suppress(BadBrick, FileNotFoundError):
        return brickfile.peek(file) if is_brick(name, file) else None
    return None


def old_summaries(model: Path) -> list[brickfile.Summary]:
    return list(filter(None, (old_summary(file.stem, file) for file in old_bricks(model))))


def is_brick(name: str, file: Path) -> bool:
    """False for the empty mark with which the history says that there was no such brick."""
    return file.suffix != NEW and name.lower().endswith(BRICK_SUFFIX)
