"""The one way to change a model. Bricks, albums, settings and the history change together, or not at all."""

import contextlib
import errno
import functools
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from brickwork.base import limits
from brickwork.base.advice import command
from brickwork.base.errors import BrickworkError, Conflict, first_line
from brickwork.storage import brickfile, history, journal, settings
from brickwork.storage.folder import Folder, album_name
from brickwork.storage.history import NEW, OLD, Record, Step
from brickwork.storage.settings import ERASED, FORGOTTEN, SETTINGS, Settings
from brickwork.storage.traces import Traces

if TYPE_CHECKING:
    from brickwork.bricks.brick import Brick
    from brickwork.storage.contents import LabelContents

ERASING = f"{journal.PRIVATE}/erasing"  # It exists until the history has been cleaned of what it names.
_LOCK = ".brickwork.lock"
_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


class Transaction:
    """The folder goes on showing the old model until the transaction ends. A dry run writes nothing."""

    def __init__(self, folder: Folder, record: Record, dry_run: bool) -> None:
        self.folder, self.record, self._dry_run = folder, record, dry_run
        self._journal = journal.Journal(folder.path)

    @functools.cached_property
    def settings(self) -> Settings:
        return Settings.read(self.folder.path / SETTINGS)

    @functools.cached_property
    def forgotten(self) -> dict[str, set[int]]:
        return settings.read_forgotten(self.folder.path / FORGOTTEN)

    @functools.cached_property
    def erased(self) -> set[int]:
        return settings.read_erased(self.folder.path / ERASED)

    def put_brick(self, name: str, brick: "Brick") -> None:
        brick.check()
        self.require_not_erased(brick)
        self.put(name, brickfile.to_bytes(brick))

    def put_album(self, contents: "LabelContents") -> None:
        """As much of it as the settings keep."""
        album, brick = contents.album, contents.brick
        if not (self.settings.albums and len(album.ids) and brick.examples <= limits.ALBUM_EXAMPLES):
            return self.put(album_name(brick.label), None)
        album = album if self.settings.thumbnails else album.without_thumbnails()
        self.put(album_name(brick.label), album.to_bytes(brick.header.recipe.encoder.id))

    def put_settings(self, wanted: Settings) -> None:
        self.settings = wanted
        self.put(SETTINGS, wanted.to_bytes())

    def put_forgotten(self, changed: Mapping[str, set[int]]) -> None:
        self.forgotten |= changed
        self.put(FORGOTTEN, settings.forgotten_bytes(self.forgotten))

    def erase(self, ids: Iterable[int], traces: Traces | None = None) -> None:
        """Has the history cleaned of these once the transaction ends. No undo takes this back."""
        if not self._dry_run:
            if ids := set(ids):
                self.erased |= ids
                self._journal.write(ERASED, settings.erased_bytes(self.erased) or b"")
            self._journal.write(ERASING, (traces or Traces()).to_bytes())

    def require_not_erased(self, brick: "Brick") -> None:
        if self.erased and (held := self.erased.intersection(brick.hashes.tolist())):
            cure = command("forget", "MODEL", *map(settings.example_id, sorted(held)[:20]), "--erase")
            raise Conflict(
                "holds_erased",
                f"The brick of {brick.label!r} holds examples that were erased from {self.folder.path}, so nothing "
                f"was changed. Take them out of the model that it comes from: {cure}",
                label=brick.label,
                count=len(held),
            )

    def put(self, name: str, data: bytes | None) -> None:
        """Writes a file, or with None deletes it. The step keeps what lay there before."""
        if self._dry_run:
            return
        path = self.folder.path / name
        exists = os.path.lexists(path)
        if name not in self._journal.moves and (_holds(path, data) if exists else data is None):
            return
        place = history.place_for(self.record.step.step, name)
        if not any(self._journal.will_have(place + suffix) for suffix in (OLD, NEW)):
            self.record.files += 1
            if path.is_file():
                self._journal.link(place + OLD, path)
                self.record.total_bytes += path.stat().st_size
            else:
                self._journal.write(place + NEW, b"", durable=False)
        if data is None:
            self._journal.delete(name)
        else:
            self._journal.write(name, data, durable="/" not in name)  # An album can be lost, and filled again.

    def note(self, label: str, added: int = 0, dropped: int = 0) -> None:
        """For the log."""
        step = self.record.step
        step.added, step.dropped = step.added + added, step.dropped + dropped
        if label not in step.labels:
            step.labels, step.label_count = [*step.labels, label][: history.MOST_LABELS], step.label_count + 1

    def commit(self) -> bool:
        """Whether there was anything to commit."""
        if self._dry_run or not (self._journal.moves or self.record.step.to is not None):
            return False
        self._journal.write(history.place_for(self.record.step.step, history.RECORD), self.record.to_bytes(), False)
        self._journal.commit()
        return True


class Recording:
    """One command, call or request. Its transactions make one step, unless another writer gets between them."""

    def __init__(self, folder: Folder, action: str, dry_run: bool = False, step: int | None = None) -> None:
        """It goes on with `step`, if that is still the latest, and of the same action."""
        self.folder, self.dry_run, self._action = folder, dry_run, action
        self._record = None if step is None or dry_run else history.read(folder.path, step)
        if self._record and (self._record.step.action != action or not self._own_record()):
            self._record = None
        self.version: str | None = None
        self._folder_was_there = folder.path.is_dir()

    @property
    def step(self) -> int | None:
        return self._record.step.step if self._record else None

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *_: object) -> None:
        """Notes the version that the step left. That takes a look at every brick, so it is done once."""
        self.version = self.folder.summaries().version
        if not self._record and not self._folder_was_there:
            self._remove_empty_folder()
        if self._record:
            with contextlib.suppress(BrickworkError), _locked(self.folder):  # The change itself is safe by now.
                if (record := self._own_record()) is not None:
                    record.step.version = self.version = self.folder.summaries().version
                    last = journal.Journal(self.folder.path)
                    last.write(history.place_for(record.step.step, history.RECORD), record.to_bytes(), durable=False)
                    last.commit()
                history.prune(self.folder.path)

    @contextlib.contextmanager
    def changing(self) -> Iterator[Transaction]:
        """An error inside changes nothing."""
        with contextlib.nullcontext() if self.dry_run else _locked(self.folder):
            transaction = Transaction(self.folder, self._own_record() or self._new_record(), self.dry_run)
            yield transaction
            if transaction.commit():
                self._record = transaction.record

    def _remove_empty_folder(self) -> None:
        """Taking the lock made the folder, and a call that changed nothing must not leave a model behind."""
        with contextlib.suppress(OSError, BrickworkError):
            if os.listdir(self.folder.path) == [_LOCK]:
                with _locked(self.folder):
                    os.unlink(self.folder.path / _LOCK)  # A writer that waits for it sees that, and makes another.
            self.folder.path.rmdir()

    def _own_record(self) -> Record | None:
        """Our step as it is stored, while it is still the latest."""
        if not self._record or history.numbers(self.folder.path)[-1:] != [self.step]:
            return None
        return history.read(self.folder.path, self._record.step.step)

    def _new_record(self) -> Record:
        latest = max(history.numbers(self.folder.path), default=0)
        before = history.read(self.folder.path, latest)
        return Record(Step(latest + 1, history.now(), self._action), 0, before.total_bytes if before else 0)


@contextlib.contextmanager
def _locked(folder: Folder) -> Iterator[None]:
    """Excludes other writers, in this process and others."""
    import filelock

    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        with folder.writer, filelock.FileLock(folder.path / _LOCK, mode=0o666):  # Other accounts must open it too.
            _settle(folder)  # After a writer that was killed.
            try:
                yield
            finally:
                _settle(folder)
    except OSError as error:
        raise BrickworkError(
            "cannot_write",
            f"{folder.path} cannot be changed ({first_line(error)}). Its bricks are whole. "
            f"{_advice(error)}, and run the command again.",
            path=folder.path,
        ) from error


def _settle(folder: Folder) -> None:
    journal.finish(folder.path)
    if os.path.lexists(folder.path / ERASING):
        from brickwork.storage import erasure

        erasure.clean(folder, ERASING)


def _holds(path: Path, data: bytes | None) -> bool:
    with contextlib.suppress(OSError):
        return data is not None and path.stat().st_size == len(data) and path.read_bytes() == data
    return False


def _advice(error: OSError) -> str:
    if error.errno in _NO_ROOM:
        return "Free some space"
    if error.errno in _NO_LOCKS:
        return "Its file system gives no locks: turn them on (on NFS, start the lock service) or use a local folder"
    return f"Check that you may write to {error.filename or 'it'} and that no other program has it open"
