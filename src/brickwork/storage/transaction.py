"""The one way to change a model. Every write, rename and delete happens whole or not at all."""

import contextlib
import errno
from collections.abc import Iterator
from typing import TYPE_CHECKING

from brickwork.base.errors import BrickworkError, first_line
from brickwork.storage import brickfile, journal
from brickwork.storage.folder import Folder

if TYPE_CHECKING:
    from brickwork.bricks.brick import Brick

_LOCK = ".brickwork.lock"
_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


class Transaction:
    """The folder goes on showing the old model until the transaction ends."""

    def __init__(self, folder: Folder) -> None:
        self.folder, self.journal = folder, journal.Journal(folder.path)

    def write(self, name: str, brick: "Brick") -> None:
        brick.check()
        self.journal.write(name, brickfile.to_bytes(brick))

    def delete(self, name: str) -> None:
        self.journal.delete(name)


@contextlib.contextmanager
def changing(folder: Folder) -> Iterator[Transaction]:
    """Excludes other writers, in this process and others. An error inside changes nothing."""
    import filelock

    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        with folder.writer, filelock.FileLock(folder.path / _LOCK, mode=0o666):  # Other accounts must open it too.
            journal.finish(folder.path)
            try:
                yield (transaction := Transaction(folder))
                transaction.journal.commit()
            finally:
                journal.finish(folder.path)
    except OSError as error:
        raise BrickworkError(
            f"{folder.path} cannot be changed ({first_line(error)}). Its bricks are whole. "
            f"{_advice(error)}, and run the command again."
        ) from error


def _advice(error: OSError) -> str:
    if error.errno in _NO_ROOM:
        return "Free some space"
    if error.errno in _NO_LOCKS:
        return "Its file system gives no locks: turn them on (on NFS, start the lock service) or use a local folder"
    return f"Check that you may write to {error.filename or 'it'} and that no other program has it open"
