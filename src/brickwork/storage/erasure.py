"""Cleaning the history and the albums of erased examples and labels. It can be killed and run again."""

import contextlib
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np

from brickwork.base.errors import BrickworkError
from brickwork.base.labels import counted
from brickwork.base.notices import warn
from brickwork.storage import album as albums
from brickwork.storage import brickfile, history, journal, settings
from brickwork.storage.contents import LabelContents
from brickwork.storage.folder import ALBUM_SUFFIX, ALBUMS, Folder, album_name
from brickwork.storage.history import NEW, OLD, Record
from brickwork.storage.journal import Journal
from brickwork.storage.traces import Traces, is_brick


def clean(folder: Folder, order: str) -> None:
    """Call under the lock. The file `order` names the labels and files to erase, and is deleted at the end."""
    model, erased = folder.path, settings.read_erased(folder.path / settings.ERASED)
    traces, numbers = Traces.read(model / order), history.numbers(model)
    for number in reversed(numbers):
        if not _clean_step(model, number, erased, traces):
            # The model as it was before this step cannot be rebuilt, and so neither can any earlier one.
            dropped = numbers[: numbers.index(number) + 1]
            for older in dropped:
                history.drop(model, older)
            warn(
                "history_dropped",
                f"The history's oldest {counted(len(dropped), 'step')} could not be cleaned, and so had to go.",
                count=len(dropped),
            )
            break
    change = Journal(model)
    for file in (model / ALBUMS).glob("*"):  # That of a brick which was deleted by hand may be among them.
        if file.is_file() and not _clean_album(change, file, erased):
            change.delete(f"{ALBUMS}/{file.name}")
    change.delete(order)
    change.commit()
    journal.finish(model)


def ids_in(files: Iterable[tuple[str, Path]]) -> set[int]:
    """The examples of those that are bricks or albums, and can still be read."""
    ids = set[int]()
    for name, file in files:
        with contextlib.suppress(BrickworkError):
            if is_brick(name, file):
                ids.update(brickfile.example_hashes(file).tolist())
            elif name.endswith(ALBUM_SUFFIX) and (found := albums.read_any(file)):
                ids.update(found[1].ids.tolist())
    return ids


def _clean_step(model: Path, number: int, erased: set[int], traces: Traces) -> bool:
    """False if the step keeps an erased example that cannot be taken out."""
    change, record = Journal(model), history.read(model, number)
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
            elif file.suffix == OLD and name == settings.FORGOTTEN and labels:
                others = {label: ids for label, ids in settings.read_forgotten(file).items() if label not in labels}
                _replace(change, file, settings.forgotten_bytes(others))
        except BrickworkError:  # There is no telling what a damaged file holds.
            return False
    _finish_step(change, record, labels)
    return True


def _finish_step(change: Journal, record: Record, labels: Collection[str]) -> None:
    if change.moves or any(label in labels for label in record.step.labels):
        record.step.labels = [label for label in record.step.labels if label not in labels]
        change.write(history.place_for(record.step.step, history.RECORD), record.to_bytes())
        change.commit()
        journal.finish(change.model)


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
