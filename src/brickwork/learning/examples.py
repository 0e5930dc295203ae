"""`examples`: what a model was taught, and finding the examples that a user means."""

import functools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from brickwork import sources
from brickwork.base import labels
from brickwork.base.errors import BrickworkError, Conflict, Skipped, command
from brickwork.learning.study import ThisMachine
from brickwork.sources.boxes import box_digest, box_name, split_name
from brickwork.sources.example import Box
from brickwork.storage import album as albums
from brickwork.storage import history
from brickwork.storage.album import Note
from brickwork.storage.folder import ALBUM_SUFFIX, ALBUMS, Folder, require_model
from brickwork.storage.holding import Holding
from brickwork.storage.settings import example_id, parse_id


@dataclass(frozen=True)
class Taught:
    """One example of one label. What no album recorded is None."""

    label: str | None  # None for an image that was asked about, and that no label holds.
    id: str
    name: str | None
    taught: str | None
    thumbnail: bool
    source: str | None = None  # The image that was asked about.
    box: Box | None = None


def listed(folder: Folder, wanted: Sequence[Any]) -> list[Taught]:
    """Every example, those of some labels, or the holders of some images."""
    require_model(folder.path)
    bricks = {brick.label: brick for brick in folder.bricks().sound().files.values()}
    names = [labels.normalise(each) for each in wanted if isinstance(each, str | int)]
    if len(names) == len(wanted) and bricks.keys() >= set(names):
        rows = [row for name in names or bricks for row in _rows(Holding.read(folder.path, bricks[name])).values()]
        return sorted(rows, key=lambda row: [labels.natural_key(text or "") for text in (row.label, row.name)])
    found = Finder(folder).find(wanted, f"labels are {labels.listing(bricks)}")
    ids = np.array([digest for _, digest in found], np.uint64)
    holders = [_rows(Holding.read(folder.path, brick)) for brick in bricks.values() if brick.holds(ids).any()]
    rows = []
    for source, digest in found:
        held = [its[digest] for its in holders if digest in its] or [
            Taught(None, example_id(digest), None, None, False)
        ]
        rows += [replace(row, source=source, box=split_name(source)[1]) for row in held]
    return rows


def only_recorded(folder: Folder, source: Any) -> list[str]:
    """The source's items, if none is a file and each is an example's id or recorded name."""
    items, finder = source if isinstance(source, list | tuple) else [source], Finder(folder)
    recorded = all(isinstance(i, str) and not sources.exists(i) and finder.recorded(i) is not None for i in items)
    return list(items) if recorded else []


def _rows(holding: Holding) -> dict[int, Taught]:
    notes, rows = holding.album.by_id(), {}
    for digest in holding.brick.hashes.tolist():
        note = notes.get(digest, Note())
        box = split_name(note.name or "")[1]
        rows[digest] = Taught(holding.label, example_id(digest), note.name, note.taught, bool(note.thumbnail), box=box)
    return rows


class Finder:
    """An example is given as an image or a source of images, as its id, or by the name that an album recorded."""

    def __init__(self, folder: Folder, label: str | None = None, in_history: bool = False) -> None:
        self._folder, self._label, self._in_history = folder, label, in_history

    def find(self, wanted: Iterable[Any], hint: str = "") -> list[tuple[str, int]]:
        """What each is called, and its hash."""
        found = [entry for each in wanted for entry in self._find(each, hint)]
        images = [digest for _, digest, is_image in found if is_image]
        strangers = set(images).difference(*self._folder.holders(images, self._folder.summaries().file_of).values())
        return [
            pair
            for name, digest, is_image in found
            for pair in (is_image and digest in strangers and self._boxes_of(name, digest)) or [(name, digest)]
        ]

    def recorded(self, text: str) -> int | None:
        if (digest := parse_id(text)) is not None:
            return digest
        if len(ids := self._names.get(text, set())) > 1:
            raise Conflict(
                f"{len(ids):,} examples are called {text}. Give --label, or one of their ids: "
                f"{', '.join(sorted(map(example_id, ids))[:10])}"
            )
        return next(iter(ids), None)

    def _find(self, wanted: Any, hint: str) -> Iterator[tuple[str, int, bool]]:
        """The name, the hash, and whether it was given as an image."""
        text = os.fspath(wanted) if isinstance(wanted, str | os.PathLike) else None
        if isinstance(wanted, int) or (text is not None and not sources.exists(text)):
            if (digest := self.recorded(str(wanted))) is None:
                raise BrickworkError(
                    f"{wanted} is no file, and {self._folder.path} has no example of that name"
                    f"{f'; its {hint}' if hint else ''}. See its examples: {command('examples', self._folder.path)}"
                )
            yield str(wanted), digest, False
            return
        examples = sources.read_unlabelled(wanted)
        for example, result in zip(examples, ThisMachine().digests(examples), strict=True):
            if isinstance(result, Skipped):
                raise BrickworkError(str(result))
            yield example.name, result, True

    def _boxes_of(self, name: str, picture: int) -> list[tuple[str, int]]:
        """A picture that was taught box by box stands for all of its boxes."""
        boxes = {box_digest(picture, box): box for box in self._boxes.get(_last_part(name), ())}
        return [(box_name(name, box), digest) for digest, box in boxes.items() if digest in self._ids]

    @functools.cached_property
    def _ids(self) -> set[int]:
        return set[int]().union(*self._names.values())

    @functools.cached_property
    def _boxes(self) -> dict[str, set[Box]]:
        boxes = dict[str, set[Box]]()
        for picture, box in map(split_name, self._names):
            if box:
                boxes.setdefault(_last_part(picture), set()).add(box)
        return boxes

    @functools.cached_property
    def _names(self) -> dict[str, set[int]]:
        """By the whole name, and by its last part."""
        path, bricks = self._folder.path, self._folder.bricks().files.values()
        found = [Holding.read(path, brick).album for brick in bricks if self._label in (None, brick.label)]
        if self._in_history:
            files = [*(path / ALBUMS).glob("*"), *(path / history.HISTORY).glob(f"*/*{ALBUM_SUFFIX}{history.OLD}")]
            found += [pair[1] for pair in map(albums.read_any, files) if pair] if self._label is None else []
        whole, last = dict[str, set[int]](), dict[str, set[int]]()
        for digest, note in (pair for album in found for pair in album.by_id().items()):
            if note.name:
                whole.setdefault(note.name, set()).add(digest)
                last.setdefault(_last_part(note.name), set()).add(digest)
        return last | whole


def _last_part(name: str) -> str:
    return re.split(r"[/\\]", name)[-1]
