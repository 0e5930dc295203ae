"""Changing several files as one, whenever the writer is killed.

New files are staged out of sight. Writing the journal, which says where each belongs, commits the change, and the
files are then moved. Until that is done readers follow the journal, and a writer that finds one finishes its work.
"""

import contextlib
import json
import os
import re
import shutil
import stat
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from brickwork.base.paths import BRICK_SUFFIX

PRIVATE = ".brickwork"
_STAGED, _JOURNAL, _MARK = f"{PRIVATE}/staged", f"{PRIVATE}/journal", f"{PRIVATE}/mark"
_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 1, 2)
# A model folder may come from a stranger, whose journal must not reach any file but ours.
_OURS = re.compile(rf"[^/\\:]*(?i:\{BRICK_SUFFIX})|brickwork-\w+\.\w+|\{PRIVATE}(/(?!\.\./|\.\.$)[^/\\:]+)+")

Moves = dict[str, str | None]  # For each path in the model, the staged file that is to lie there, or None to delete it.


class Journal:
    """One change. Use it under the model's lock."""

    def __init__(self, model: Path) -> None:
        self.model, self.moves = model, Moves()

    def write(self, name: str, data: bytes, durable: bool = True) -> None:
        with self._stage(name).open("xb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())

    def link(self, name: str, source: Path) -> None:
        """A copy that costs no time or room, where the file system allows."""
        staged = self._stage(name)
        try:
            os.link(source.resolve(), staged)
        except OSError:
            shutil.copyfile(source, staged)

    def will_have(self, name: str) -> bool:
        return name in self.moves or os.path.exists(self.model / name)

    def delete(self, name: str) -> None:
        self.moves[name] = None

    def commit(self) -> None:
        if self.moves:
            if several := sum("/" not in name for name in self.moves) > 1:
                self.write(_MARK, os.urandom(8).hex().encode(), durable=False)
            self.write(_JOURNAL, json.dumps(self.moves).encode(), durable=several)
            _move(self.model, _JOURNAL, self.moves[_JOURNAL])

    def _stage(self, name: str) -> Path:
        if not (self.model / PRIVATE / ".gitignore").exists():
            _make_folder(self.model, PRIVATE)
            (self.model / PRIVATE / ".gitignore").write_text("*\n")
        _make_folder(self.model, _STAGED)
        self.moves[name] = staged = os.urandom(8).hex()
        return self.model / _STAGED / staged


@dataclass(frozen=True)
class View:
    """The model as a reader should see it. What was read between two equal views is one whole model."""

    model: Path
    moves: Moves
    mark: bytes  # It is drawn afresh by each change that a reader could see half of.

    @staticmethod
    def of(model: Path) -> "View":
        moves = {name: staged for name, staged in _read(model).items() if "/" not in name}
        try:
            return View(model, moves, (model / _MARK).read_bytes())
        except OSError:
            return View(model, moves, b"")

    def agrees_with(self, later: "View") -> bool:
        lone = len(self.moves) < 2 and len(later.moves) < 2  # One file is swapped whole, at any moment.
        return self.mark == later.mark and (lone or self.moves == later.moves)

    def names(self) -> set[str]:
        return {name for name in (*os.listdir(self.model), *self.moves) if self.moves.get(name, name)}

    def place(self, name: str) -> str:
        """As text, since this runs for every brick in every request, and Path is slow."""
        if (staged := self.moves.get(name)) and os.path.exists(path := f"{self.model}/{_STAGED}/{staged}"):
            return path
        return f"{self.model}/{name}"


def finish(model: Path) -> None:
    """Carries out the journal, if there is one, and clears away whatever was staged and never committed."""
    if os.path.lexists(model / _JOURNAL):
        for name, staged in _read(model).items():
            _move(model, name, staged)
        _move(model, _JOURNAL, None)
    with contextlib.suppress(FileNotFoundError):
        for name in os.listdir(model / _STAGED):
            _patiently(os.unlink, model / _STAGED / name)


def _read(model: Path) -> Moves:
    try:
        moves = json.loads((model / _JOURNAL).read_bytes())
        sound = all(_OURS.fullmatch(name) and (to is None or to.isalnum()) for name, to in moves.items())
    except (OSError, ValueError, AttributeError):
        return {}
    return moves if sound else {}


def _move(model: Path, name: str, staged: str | None) -> None:
    with contextlib.suppress(FileNotFoundError):  # A writer that was killed had come this far.
        if staged is None:
            _patiently(os.unlink, model / name)
        else:
            _make_folder(model, name.rpartition("/")[0])
            _patiently(os.replace, model / _STAGED / staged, model / name)


def _make_folder(model: Path, name: str) -> None:
    """With the model folder's own group and permissions, so that whoever may change it may use this too."""
    if not (folder := model / name).is_dir():
        _make_folder(model, name.rpartition("/")[0])
        folder.mkdir()
        with contextlib.suppress(OSError, AttributeError):  # Not every system has groups.
            os.chown(folder, -1, model.stat().st_gid)
        with contextlib.suppress(OSError):
            folder.chmod(stat.S_IMODE(model.stat().st_mode))


def _patiently(operation: Callable[..., object], *paths: Path) -> None:
    """Windows cannot replace or delete a file while a reader or a virus scanner has it open."""
    for pause in _PAUSES:
        with contextlib.suppress(PermissionError):
            operation(*paths)
            return
        time.sleep(pause)
    operation(*paths)
