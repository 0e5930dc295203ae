"""Changing several files as one, whenever the writer is killed.

New files are staged out of sight. Writing the journal, which says where each belongs, commits the change, and the
files are then moved. Until that is done readers follow the journal, and a writer that finds one finishes its work.
"""

import contextlib
import hashlib
import json
import os
import re
import shutil
import stat
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from brickwork.base import BRICK_SUFFIX

PRIVATE = ".brickwork"
HISTORY = f"{PRIVATE}/history"
ERASING = f"{PRIVATE}/erasing"  # It exists until the history has been cleaned of what it names.
_HEAD_BYTES = 2**12  # Enough to hold a brick's checksum.
_STAGED, _JOURNAL, _MARK = f"{PRIVATE}/staged", f"{PRIVATE}/journal", f"{PRIVATE}/mark"
_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 1, 2)
# A model folder may come from a stranger, whose journal must not reach any file but ours.
_OURS = re.compile(rf"[^/\\:]*(?i:\{BRICK_SUFFIX})|brickwork-\w+\.\w+|\{PRIVATE}(/(?!\.\./|\.\.$)[^/\\:]+)+")

Moves = dict[str, str | None]  # For each path in the model, the staged file that is to lie there, or None to delete it.


class Journal:
    """One change. Use it under the model's lock."""

    def __init__(self, model: Path) -> None:
        self.model = model
        self.moves = Moves()

    def write(self, name: str, data: bytes, durable: bool = True, like: Path | None = None) -> None:
        """The file keeps the permissions of the one that it replaces, or else takes those of `like`."""
        staged = self._stage(name)
        with staged.open("xb") as file:
            _copy_permissions(self.model / name if like is None or (self.model / name).exists() else like, staged)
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
            _copy_permissions(source, staged)

    def will_have(self, name: str) -> bool:
        return name in self.moves or os.path.exists(self.model / name)

    def delete(self, name: str) -> None:
        self.moves[name] = None

    def commit(self) -> None:
        if self.moves:
            replaced = {name: _head_digest(self.model / name) for name in self.moves if "/" not in name}
            several = len(replaced) > 1
            if several:
                self.write(_MARK, os.urandom(8).hex().encode(), durable=False)
            self.write(_JOURNAL, json.dumps({"moves": self.moves, "replaced": replaced}).encode(), durable=several)
            _move(self.model, _JOURNAL, self.moves[_JOURNAL])

    def finish(self) -> None:
        finish(self.model)

    def _stage(self, name: str) -> Path:
        make_private_folder(self.model, _STAGED)
        self.moves[name] = staged = os.urandom(8).hex()
        return self.model / _STAGED / staged


@dataclass(frozen=True)
class View:
    """The model as a reader should see it. What was read between two equal views is one whole model."""

    model: Path
    moves: Moves
    mark: bytes  # It is drawn afresh by each change that a reader could see half of.
    is_erasing: bool  # The history still holds something that was erased.

    @staticmethod
    def of(model: Path) -> "View":
        all_moves = _read(model)
        moves = {name: staged for name, staged in all_moves.items() if "/" not in name}
        is_erasing = bool(all_moves.get(ERASING)) or os.path.lexists(model / ERASING)
        try:
            return View(model, moves, (model / _MARK).read_bytes(), is_erasing)
        except OSError:
            return View(model, moves, b"", is_erasing)

    def agrees_with(self, later: "View") -> bool:
        lone = len(self.moves) < 2 and len(later.moves) < 2  # One file is swapped whole, at any moment.
        return self.mark == later.mark and (lone or self.moves == later.moves)

    def names(self) -> set[str]:
        return {name for name in (*os.listdir(self.model), *self.moves) if self.moves.get(name, name)}

    def file(self, name: str) -> Path | None:
        """Where the file's bytes lie, or None if it is being deleted."""
        return Path(self.place(name)) if self.moves.get(name, name) else None

    def place(self, name: str) -> str:
        """As text, since this runs for every brick in every request, and Path is slow."""
        if (staged := self.moves.get(name)) and os.path.exists(path := f"{self.model}/{_STAGED}/{staged}"):
            return path
        return f"{self.model}/{name}"


def finish(model: Path) -> None:
    """Carries out the journal, if there is one, and clears away whatever was staged and never committed."""
    if os.path.lexists(model / _JOURNAL):
        # New files go in before old ones go, so that a copy of the bricks alone never lacks a label.
        for name, staged in sorted(_read(model).items(), key=lambda move: move[1] is None):
            _move(model, name, staged)
        _move(model, _JOURNAL, None)
    with contextlib.suppress(FileNotFoundError):
        for name in os.listdir(model / _STAGED):
            _patiently(os.unlink, model / _STAGED / name)


def _read(model: Path) -> Moves:
    """The moves that are still to be trusted. A journal may have been copied over a newer model."""
    try:
        stored = json.loads((model / _JOURNAL).read_bytes())
        moves, replaced = (stored["moves"], dict(stored["replaced"])) if "moves" in stored else (stored, {})
        if not all(_OURS.fullmatch(name) and (to is None or to.isalnum()) for name, to in moves.items()):
            return {}
    except (OSError, ValueError, AttributeError, TypeError, KeyError):
        return {}
    if _is_overtaken(model, moves):
        return {}
    for name, staged in moves.items():
        is_pending = staged is None or (model / _STAGED / staged).exists()
        has_changed = is_pending and name in replaced and _head_digest(model / name) not in (replaced[name], None)
        if has_changed and (staged is None or not _same_head(model / name, model / _STAGED / staged)):
            return {}
        if not is_pending and "/" not in name and not os.path.lexists(model / name):
            return {}  # What it was to bring in is lost, so it must not delete anything either.
    return moves


def _is_overtaken(model: Path, moves: Moves) -> bool:
    """Whether the history has a step later than that of a change to the bricks."""
    steps = [name.split("/")[2] for name in moves if name.startswith(f"{HISTORY}/")]
    if not steps or all("/" in name for name in moves) or not (model / HISTORY).is_dir():
        return False
    return any(name.isdecimal() and name > max(steps) for name in os.listdir(model / HISTORY))


def _same_head(one: Path, other: Path) -> bool:
    """Also true if `other` has just been moved, by a writer that is still at work."""
    return _head_digest(other) in (_head_digest(one), None)


def _head_digest(file: Path) -> str | None:
    try:
        if not file.is_file():
            return None
        with file.open("rb") as opened:
            return hashlib.sha256(opened.read(_HEAD_BYTES)).hexdigest()[:16]
    except OSError:
        return None


def _copy_permissions(source: Path, target: Path) -> None:
    with contextlib.suppress(OSError):
        status = source.stat()
        target.chmod(stat.S_IMODE(status.st_mode) | stat.S_IRUSR)
        if hasattr(os, "chown"):
            os.chown(target, -1, status.st_gid)
            os.chown(target, status.st_uid, -1)  # Only root can, and a tight file must stay its owner's to read.


def _move(model: Path, name: str, staged: str | None) -> None:
    with contextlib.suppress(FileNotFoundError):  # A writer that was killed had come this far.
        if staged is None:
            _patiently(os.unlink, model / name)
        else:
            _make_folder(model, name.rpartition("/")[0])
            _patiently(os.replace, model / _STAGED / staged, model / name)


def make_private_folder(model: Path, name: str) -> None:
    if not (model / PRIVATE / ".gitignore").exists():
        _make_folder(model, PRIVATE)
        (model / PRIVATE / ".gitignore").write_text("*\n")
    _make_folder(model, name)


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
    """Windows cannot replace or delete a file while a reader or a virus scanner has it open, or it is read-only."""
    for pause in _PAUSES:
        with contextlib.suppress(PermissionError):
            operation(*paths)
            return
        if os.name == "nt":
            with contextlib.suppress(OSError):
                paths[-1].chmod(stat.S_IWRITE)
        time.sleep(pause)
    operation(*paths)
