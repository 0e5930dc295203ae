"""Cleaning the history and the albums of erased examples and labels. It can be killed and run again."""

import contextlib
import json
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np

from brickwork.base import BrickworkError, warn
from brickwork.base.labels import counted
from brickwork.bricks.brick import Brick
from brickwork.storage import journal
from brickwork.storage.formats import album as albums
from brickwork.storage.formats import brickfile, settings
from brickwork.storage.formats.decisions import DECISIONS, Decisions
from brickwork.storage.journal import Journal
from brickwork.storage.past import history, migrations
from brickwork.storage.past.history import NEW, OLD, Record, is_brick
from brickwork.storage.past.traces import Traces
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


class _PastAlbums:
    """The albums as they were before each step, on a walk back through the history."""

    def __init__(self, model: Path) -> None:
        self._model = model
        self._albums: dict[str, albums.Stored | None] = {}

    def go_back(self, kept: dict[str, Path]) -> None:
        for name, file in kept.items():
            if name.endswith(ALBUM_SUFFIX):
                self._albums[name] = albums.before_step(file, self._get(name))

    def contents_of(self, brick: Brick) -> LabelContents:
        stored, contents = self._get(album_name(brick.label)), LabelContents.lone(brick)
        return (
            contents.informed_by(stored.album)
            if stored and stored.encoder == brick.header.recipe.encoder.id
            else contents
        )

    def _get(self, name: str) -> albums.Stored | None:
        if name not in self._albums:
            self._albums[name] = albums.read_any(self._model / name)
        return self._albums[name]


def foretell(model: Path, erased: set[int], traces: Traces) -> None:
    """Says which steps erasing would drop."""
    _steps_to_drop(_Rehearsal, model, erased, traces, "would have")


def _steps_to_drop(kind: type[Journal], model: Path, erased: set[int], traces: Traces, verb: str) -> list[int]:
    """Cleans the history from its latest step back, as far as it can be cleaned."""
    numbers = history.numbers(model)
    past_albums = _PastAlbums(model)
    for number in reversed(numbers):
        if not _clean_step(kind(model), number, erased, traces, past_albums):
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


def _clean_step(change: Journal, number: int, erased: set[int], traces: Traces, past_albums: _PastAlbums) -> bool:
    """False if the step keeps an erased example that cannot be taken out."""
    model = change.model
    record = history.read(model, number)
    if record is None:
        return False
    kept, labels = history.kept(model, number), traces.names_at(number)
    theirs = traces.own_files(number, kept)
    past_albums.go_back(kept)
    for name, file in kept.items():
        try:
            if name in theirs:
                change.delete(_inside(model, file))
                record.files -= 1
            elif is_brick(name, file) and not erased.isdisjoint(brickfile.peek(file, verify=True).ids):
                contents = past_albums.contents_of(brickfile.read(file))
                if not contents.can_drop(erased):
                    return False
                rest = contents.without(erased)
                _replace(change, file, brickfile.to_bytes(rest.finished().brick) if rest else None)
            elif file.suffix == OLD and name.endswith(ALBUM_SUFFIX) and not _clean_album(change, file, erased):
                _replace(change, file, None)
            elif file.suffix == OLD and name == DECISIONS:
                _clean_decisions(change, file, erased, traces)
            elif file.suffix == OLD and name == migrations.FORGOTTEN and labels:
                _replace(change, file, migrations.forgotten_without(file, labels))
        except BrickworkError:  # There is no telling what a damaged file holds.
            return False
    _finish_step(change, record, labels)
    return True


def _clean_decisions(change: Journal, file: Path, erased: set[int], traces: Traces) -> None:
    text = settings.read_file(file, str, "")
    # Most copies have neither, and a search is far quicker than parsing them.
    has_names = any(json.dumps(name, ensure_ascii=False) in text for name in traces.latest_names)
    if has_names or any(settings.example_id(digest) in text for digest in erased):
        decisions = settings.read_file(file, Decisions.parse, None) or Decisions()
        _replace(change, file, decisions.without(erased, traces.latest_names).to_text().encode() or None)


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
    stays = len(rest.ids) > 0 or album.added is not None
    if rest is not album and stays:
        change.write(_inside(change.model, file), rest.to_bytes(encoder))
    return stays


def _replace(change: Journal, old: Path, data: bytes | None) -> None:
    if data is None:
        change.delete(_inside(change.model, old))
    change.write(_inside(change.model, old.with_suffix(NEW) if data is None else old), data or b"")


def _inside(model: Path, file: Path) -> str:
    return file.relative_to(model).as_posix()
