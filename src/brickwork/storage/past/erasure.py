"""Cleaning the history and the albums of erased examples and labels. It can be killed and run again."""

import contextlib
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np

from brickwork.base.errors import BrickworkError
from brickwork.base.labels import counted
from brickwork.base.notices import warn
from brickwork.storage import journal
from brickwork.storage.formats import album as albums
from brickwork.storage.formats import brickfile, settings
from brickwork.storage.journal import Journal
from brickwork.storage.past import history, migrations
from brickwork.storage.past.history import NEW, OLD, Record
from brickwork.storage.past.traces import Traces, is_brick
from brickwork.storage.reading import derived
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import ALBUM_SUFFIX, ALBUMS, Folder, album_name


class _Rehearsal(Journal):
    """Writes nothing."""

    def write(self, name: str, data: bytes, durable: bool = True, like: Path | None = None) -> None:
        return None

    def commit(self) -> None:
        return None

    def finish(self) -> None:
        return None


def foretell(model: Path, erased: set[int], traces: Traces) -> None:
    """Says which steps erasing would drop."""
    _steps_to_drop(_Rehearsal, model, erased, traces, "would have")


def _steps_to_drop(kind: type[Journal], model: Path, erased: set[int], traces: Traces, verb: str) -> list[int]:
    """Cleans the history from its latest step back, as far as it can be cleaned."""
    numbers = history.numbers(model)
    for number in reversed(numbers):
        if not _clean_step(kind(model), number, erased, traces):
            # The model as it was before this step cannot be rebuilt, and so neither can any earlier one.
            dropped = numbers[: numbers.index(number) + 1]
            message = f"The history's oldest {counted(len(dropped), 'step')} cannot be cleaned, and so {verb} to go."
            warn("history_dropped", message, count=len(dropped), steps=dropped[:100])
            return dropped
    return []


def clean(folder: Folder) -> None:
    """Call under the lock. The file ERASING names the labels and files to erase, and is deleted at the end."""
    model = folder.path
    derived.clear(model)
    erased = settings.read_erased(model / settings.ERASED)
    for number in _steps_to_drop(Journal, model, erased, Traces.read(model / journal.ERASING), "have"):
        history.drop(model, number)
    change = Journal(model)
    for file in (model / ALBUMS).glob("*"):  # That of a brick which was deleted by hand may be among them.
        if file.is_file() and not _clean_album(change, file, erased):
            change.delete(f"{ALBUMS}/{file.name}")
    change.delete(journal.ERASING)
    change.commit()
    journal.finish(model)


def ids_in(files: Iterable[tuple[str, Path]]) -> set[int]:
    """The examples of those that are bricks or albums, and can still be read."""
    ids = set[int]()
    for name, file in files:
        with contextlib.suppress(BrickworkError):
            if is_brick(name, file):
                ids.update(brickfile.peek(file).ids)
            elif name.endswith(ALBUM_SUFFIX) and (found := albums.read_any(file)):
                ids.update(found[1].ids.tolist())
    return ids


def _clean_step(change: Journal, number: int, erased: set[int], traces: Traces) -> bool:
    """False if the step keeps an erased example that cannot be taken out."""
    model = change.model
    record = history.read(model, number)
    if record is None:
        return False
    kept, labels = history.kept(model, number), traces.names_at(number)
    theirs = traces.own_files(number, kept)
    for name, file in kept.items():
        try:
            brick = brickfile.read(file) if is_brick(name, file) and name not in theirs else None
            if name in theirs:
                change.delete(_inside(model, file))
                record.files -= 1
            elif brick and not erased.isdisjoint(brick.hashes.tolist()):
                contents = LabelContents.read(model, brick)
                if album := kept.get(album_name(brick.label)):
                    contents = contents.informed_by(albums.read(album, brick.header.recipe))
                if not contents.can_drop(erased):
                    return False
                rest = contents.without(erased)
                _replace(change, file, brickfile.to_bytes(rest.brick) if rest else None)
            elif file.suffix == OLD and name.endswith(ALBUM_SUFFIX) and not _clean_album(change, file, erased):
                _replace(change, file, None)
            elif file.suffix == OLD and name == migrations.FORGOTTEN and labels:
                _replace(change, file, migrations.forgotten_without(file, labels))
        except BrickworkError:  # There is no telling what a damaged file holds.
            return False
    _finish_step(change, record, labels)
    return True


def _finish_step(change: Journal, record: Record, labels: Collection[str]) -> None:
    if change.moves or any(label in labels for label in record.step.labels):
        record.step.labels = [label for label in record.step.labels if label not in labels]
        change.write(history.place_for(record.step.step, history.RECORD), record.to_bytes())
        change.commit()
        change.finish()


def _clean_album(change: Journal, file: Path, erased: set[int]) -> bool:
    """False if nothing of the file can stay."""
    if (found := albums.read_any(file)) is None:
        return False
    encoder, album = found
    rest = album.only(np.setdiff1d(album.ids, np.fromiter(erased, np.uint64)))
    if rest is not album and len(rest.ids):
        change.write(_inside(change.model, file), rest.to_bytes(encoder))
    return bool(len(rest.ids))


def _replace(change: Journal, old: Path, data: bytes | None) -> None:
    if data is None:
        change.delete(_inside(change.model, old))
    change.write(_inside(change.model, old.with_suffix(NEW) if data is None else old), data or b"")


def _inside(model: Path, file: Path) -> str:
    return file.relative_to(model).as_posix()
