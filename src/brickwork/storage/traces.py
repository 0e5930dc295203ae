"""Finding what a model and its history keep of some labels, under any name that they have had."""

import contextlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from brickwork.base.errors import BrickworkError
from brickwork.base.paths import BRICK_SUFFIX
from brickwork.storage import brickfile, history
from brickwork.storage.folder import ALBUM_SUFFIX, ALBUMS, album_name


@dataclass(frozen=True)
class Traces:
    names: dict[int, list[str]] = field(default_factory=dict)  # What the labels were called, before each step.
    files: list[str] = field(default_factory=list)  # Brick files, and their albums.

    @staticmethod
    def of(model: Path, labels: set[str], files: set[str], staying: set[str], now: int) -> "Traces":
        """A name that a `staying` label once had means that label, up to its rename. `now` is the step being made."""
        names, others = {now: labels}, set(staying)
        for step in reversed(history.steps(model)):
            if step.action == "rename" and len(step.labels) == 2:
                old, new = step.labels
                if new in labels:
                    labels = labels | {old}
                elif new in others:
                    labels, others = labels - {old}, others | {old}
            names[step.step] = labels
        theirs_alone = set[str]().union(*names.values()) - others
        albums = {f"{ALBUMS}/{Path(name).stem}{ALBUM_SUFFIX}" for name in files} - set(map(album_name, staying))
        return Traces({number: sorted(its | theirs_alone) for number, its in names.items()}, sorted(files | albums))

    @staticmethod
    def read(path: Path) -> "Traces":
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
            stored = json.loads(path.read_bytes())
            return Traces({int(number): list(its) for number, its in stored["names"].items()}, list(stored["files"]))
        return Traces()

    def to_bytes(self) -> bytes:
        return json.dumps({"names": self.names, "files": self.files}).encode()

    def among(self, number: int, kept: dict[str, Path]) -> Iterator[tuple[str, Path]]:
        """Those of a step's files that are the labels' own."""
        labels = self.names.get(number, [])
        usual = {*self.files, *map(brickfile.file_name, labels), *map(album_name, labels)}
        for name, file in kept.items():
            with contextlib.suppress(BrickworkError):
                if name in usual or (labels and is_brick(name, file) and brickfile.peek(file).header.label in labels):
                    yield name, file

    def in_model(self, model: Path, now: int, bricks: Iterable[str]) -> dict[str, Path]:
        """The labels' present files: those of `bricks` that are theirs, and their albums."""
        own = dict(self.among(now, {name: model / name for name in (*bricks, *self.files)}))
        return own | {name: model / name for name in map(album_name, self.names[now])}

    def in_history(self, model: Path) -> Iterator[tuple[str, Path]]:
        for number in self.names:
            yield from self.among(number, history.kept(model, number))


def is_brick(name: str, file: Path) -> bool:
    return file.suffix != history.NEW and name.lower().endswith(BRICK_SUFFIX)
