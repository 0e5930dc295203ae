"""`examples`: what a model was taught."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from brickwork import sources
from brickwork.base import NotFound, labels
from brickwork.bricks.brick import Brick
from brickwork.bricks.detector.finder import places_in
from brickwork.learning.correcting.lookup import ExampleLookup
from brickwork.sources.origin import Box, Origin
from brickwork.storage.formats import album as albums
from brickwork.storage.formats.album import Note
from brickwork.storage.formats.settings import example_id
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import Folder, album_name, require_model


@dataclass(frozen=True)
class Taught:
    """One example of one label. What no album recorded is None."""

    label: str | None  # None for an image that was asked about, and that no label holds.
    id: str
    name: str | None
    taught: str | None  # When, in UTC.
    thumbnail: bool  # Whether one is kept.
    source: str | None = None  # The image that was asked about.
    box: Box | None = None


def listed(folder: Folder, wanted: Sequence[Any]) -> list[Taught]:
    """Every example if nothing is `wanted`, the examples of some labels, or the labels that hold some images."""
    require_model(folder.path)
    bricks = {brick.label: brick for brick in folder.bricks().sound().files.values()}
    if not wanted:
        return _examples_of(folder, bricks.values())
    names = [labels.normalise(item) for item in wanted if isinstance(item, str | int)]
    if len(names) == len(wanted) and all(name in bricks for name in names):
        return _examples_of(folder, [bricks[name] for name in names])
    return _holders_of(folder, bricks, wanted)


def boxes_on(folder: Folder, picture: Any) -> list[Taught] | None:
    """A picture that was taught as empty has none."""
    digest, rows = sources.read_unlabelled(picture)[0].digest(), None
    for brick in folder.bricks().sound().files.values():
        places = places_in(brick)
        is_on_it = places.pictures == np.uint64(digest)
        if not is_on_it.any():
            continue
        rows, taught = rows or [], rows_by_digest(LabelContents.read(folder.path, brick))
        in_pixels = (places.boxes * np.tile(places.sizes, 2)).round().astype(int)
        for held, box in zip(places.examples[is_on_it].tolist(), in_pixels[is_on_it].tolist(), strict=True):
            if any(box):
                rows.append(replace(taught[held], box=taught[held].box or tuple(box)))
    return rows


def rows_by_digest(contents: LabelContents) -> dict[int, Taught]:
    notes = contents.album.by_id()
    rows = {}
    for digest in contents.brick.hashes.tolist():
        note = notes.get(digest, Note())
        box = Origin.parse(note.name or "").box
        rows[digest] = Taught(contents.label, example_id(digest), note.name, note.taught, bool(note.thumbnail), box=box)
    return rows


def thumbnail(folder: Folder, label: str, wanted_id: str | None) -> bytes:
    """The JPEG kept of one example, or with no id, of the first that has one."""
    path = folder.path / album_name(label)
    try:
        status = path.stat()
        thumbnails = _thumbnails(path, (status.st_ino, status.st_mtime_ns, status.st_size))
    except OSError:
        thumbnails = {}
    wanted_id = wanted_id or next(iter(thumbnails), "")
    if wanted_id not in thumbnails:
        message = f"The model keeps no such picture of {label!r}. Turn thumbnails on, and teach the photo again."
        raise NotFound("no_thumbnail", message, label=label)
    return thumbnails[wanted_id]


@functools.lru_cache(maxsize=8)
def _thumbnails(path: Path, _stamp: tuple[int, ...]) -> dict[str, bytes]:
    """Cached, since a page asks for a whole album's, one at a time."""
    found = albums.read_any(path)
    notes = found[1].by_id() if found else {}
    return {example_id(digest): note.thumbnail for digest, note in notes.items() if note.thumbnail}


def _examples_of(folder: Folder, bricks: Iterable[Brick]) -> list[Taught]:
    rows: list[Taught] = []
    for brick in bricks:
        rows += rows_by_digest(LabelContents.read(folder.path, brick)).values()
    return sorted(rows, key=lambda row: (labels.natural_key(row.label or ""), labels.natural_key(row.name or "")))


def _holders_of(folder: Folder, bricks: dict[str, Brick], wanted: Sequence[Any]) -> list[Taught]:
    """A row for each image and label that holds it, or one row with no label."""
    matches = ExampleLookup(folder).find(wanted, hint=f"; its labels are {labels.listing(bricks)}")
    wanted_digests = np.array([match.digest for match in matches], np.uint64)
    holders = [brick for brick in bricks.values() if brick.holds(wanted_digests).any()]
    rows_of_holders = [rows_by_digest(LabelContents.read(folder.path, brick)) for brick in holders]
    rows = []
    for match in matches:
        held = [label_rows[match.digest] for label_rows in rows_of_holders if match.digest in label_rows]
        not_held = Taught(label=None, id=example_id(match.digest), name=None, taught=None, thumbnail=False)
        box = Origin.parse(match.name).box
        rows += [replace(row, source=match.name, box=box) for row in held or [not_held]]
    return rows
