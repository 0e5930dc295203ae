"""Joining the transactions of one command into one step of the history, under the model's lock."""

import contextlib
import errno
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from brickwork.base import BrickworkError, first_line
from brickwork.storage import journal
from brickwork.storage.formats.settings import example_id
from brickwork.storage.past import history, migrations, retention
from brickwork.storage.past.history import Record, Step
from brickwork.storage.reading.folder import ALBUMS, Folder, album_name
from brickwork.storage.transaction import Transaction

_LOCK = ".brickwork.lock"
_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


@dataclass(frozen=True)
class Dropped:
    """An example that left a label which still stands."""

    label: str
    id: str
    name: str | None


class Recording:
    """One command, call or request. Its transactions make one step, even while other writers make theirs."""

    def __init__(self, folder: Folder, action: str, dry_run: bool = False, step: int | None = None) -> None:
        """It goes on with `step`, if that is still the latest, and of the same action."""
        self.folder = folder
        self.dry_run = dry_run
        self.step: int | None = None
        self.version: str | None = None
        self.dropped: list[Dropped] = []
        self._action = action
        self._folder_was_there = folder.path.is_dir()
        if step is not None and not dry_run and history.numbers(folder.path)[-1:] == [step]:
            record = history.read(folder.path, step)
            self.step = step if record and record.step.action == action else None

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *_: object) -> None:
        """Notes the version that the step left. That takes a look at every brick, so it is done once."""
        self.version = self.folder.summaries().version
        if self.step is None:
            if not self._folder_was_there:
                self._remove_empty_folder()
            return
        with contextlib.suppress(BrickworkError), _locked(self.folder):  # The change itself is safe by now.
            last = journal.Journal(self.folder.path)
            record = history.read(self.folder.path, self.step)
            if record and not self._later_steps():
                record.step.version = self.version = self.folder.summaries().version
                history.write(last, record)
            if not (self.folder.path / migrations.NAMES_CLEANED).exists():
                migrations.clean_names(last)
            last.commit()
            last.finish()
            retention.prune(self.folder.path)

    @contextlib.contextmanager
    def changing(self, files: Collection[str] | None = None) -> Iterator[Transaction]:
        """An error inside changes nothing. A command that has several transactions names the `files` of each."""
        with contextlib.nullcontext() if self.dry_run else _locked(self.folder):
            record = self._own_record(files) or self._new_record()
            bytes_before = record.total_bytes
            transaction = Transaction(self.folder, record, self.dry_run)
            is_first_album = not (self.folder.path / ALBUMS).exists() and not history.numbers(self.folder.path)
            yield transaction
            for label, (before, after) in transaction.turnover().items():
                self.note_dropped(label, before - after if after else ())
            if transaction.journal.moves and record.step.step == self.step:
                self._amend_later_steps(transaction, record.total_bytes - bytes_before)
            if transaction.journal.moves and is_first_album:
                transaction.journal.write(migrations.NAMES_CLEANED, b"", durable=False)
            if transaction.commit():
                self.step = record.step.step

    def note_dropped(self, label: str, ids: Collection[int]) -> None:
        """Call while the label's album still has their names."""
        if ids:
            from brickwork.storage.formats import album as albums

            names = {digest: entry.name for digest, entry in albums.peek(self.folder.path / album_name(label)).items()}
            self.dropped += [Dropped(label, example_id(digest), names.get(digest)) for digest in sorted(ids)]

    def _own_record(self, files: Collection[str] | None) -> Record | None:
        """Our step, if this transaction can be counted as having come before all later ones."""
        if self.step is None:
            return None
        for number in self._later_steps():
            later = history.read(self.folder.path, number)
            if files is None or later is None or later.step.to is not None:
                return None
            if any(history.has_changed(self.folder.path, number, name) for name in files):
                return None
        return history.read(self.folder.path, self.step)

    def _amend_later_steps(self, transaction: Transaction, more_bytes: int) -> None:
        for number in self._later_steps():
            if later := history.read(self.folder.path, number):
                later.step.version = None  # The model after that step now has this change too.
                later.total_bytes += more_bytes
                history.write(transaction.journal, later)

    def _later_steps(self) -> list[int]:
        return [number for number in history.numbers(self.folder.path) if number > (self.step or 0)]

    def _new_record(self) -> Record:
        latest = max(history.numbers(self.folder.path), default=0)
        before = history.read(self.folder.path, latest)
        return Record(Step(latest + 1, history.now(), self._action), 0, before.total_bytes if before else 0)

    def _remove_empty_folder(self) -> None:
        """Taking the lock made the folder, and a call that changed nothing must not leave a model behind."""
        with contextlib.suppress(OSError, BrickworkError):
            if os.listdir(self.folder.path) == [_LOCK]:
                with _locked(self.folder):
                    os.unlink(self.folder.path / _LOCK)  # A writer that waits for it sees that, and makes another.
            self.folder.path.rmdir()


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
    if os.path.lexists(folder.path / journal.ERASING):
        from brickwork.storage.past import erasure

        erasure.clean(folder)


def _advice(error: OSError) -> str:
    if error.errno in _NO_ROOM:
        return "Free some space"
    if error.errno in _NO_LOCKS:
        return "Its file system gives no locks: turn them on (on NFS, start the lock service) or use a local folder"
    return f"Check that you may write to {error.filename or 'it'} and that no other program has it open"
