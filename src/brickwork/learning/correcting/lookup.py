"""Finding the examples that a user means: by an image, by an id, or by the name that an album recorded."""

import functools
import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from brickwork import sources
from brickwork.base import BrickworkError, Conflict, Skipped, command, option
from brickwork.base.paths import last_part
from brickwork.sources.digests import digests
from brickwork.sources.example import part_digest
from brickwork.sources.origin import Origin
from brickwork.storage.formats import album as albums
from brickwork.storage.formats.album import Album
from brickwork.storage.formats.settings import example_id, parse_id
from brickwork.storage.past import history
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import ALBUM_SUFFIX, ALBUMS, Folder


@dataclass(frozen=True)
class Match:
    name: str  # As the user gave it, or the name of a box in the picture that they gave.
    digest: int
    is_image: bool = False


class ExampleLookup:
    def __init__(self, folder: Folder, label: str | None = None, in_history: bool = False) -> None:
        """Recorded names are sought in the album of `label`, or in all. `in_history` is for erasing.

        That also looks in the history's albums, and gives a picture itself beside its boxes.
        """
        self._folder = folder
        self._label = label
        self._in_history = in_history

    def find(self, wanted: Iterable[Any], hint: str = "") -> list[Match]:
        """The examples meant. A file that was taught box by box, or frame by frame, stands for all of them."""
        matches = [match for item in wanted for match in self._matches(item, hint)]
        images = {match.digest for match in matches if match.is_image}
        holders = self._folder.holders(images)
        not_held = images.difference(*holders.values())
        found = []
        for match in matches:
            boxes = self._boxes_in(match) if match.is_image and match.digest in not_held else []
            found += [*boxes, match] if self._in_history else boxes or [match]
        return found

    def recorded(self, text: str) -> int | None:
        """The hash that an id or a recorded name stands for."""
        digest = parse_id(text)
        if digest is not None:
            return digest
        called_so = self._called(text)
        if len(called_so) > 1:
            ids = sorted(map(example_id, called_so))[:10]
            raise Conflict(
                "name_unclear",
                f"{len(called_so):,} examples are called {text}. Give {option('label')}, or one of their ids: "
                f"{', '.join(ids)}",
                name=text,
                ids=ids,
            )
        return next(iter(called_so), None)

    def boxes_cut_from(self, pictures: Collection[int]) -> set[int]:
        """The examples that are boxes or frames of these files, whatever their files were called."""
        parts = set[Origin]().union(*self._parts_by_file_name.values()) if pictures else ()
        return self._named_digests.intersection(part_digest(picture, part) for picture in pictures for part in parts)

    def _called(self, text: str) -> set[int]:
        """Albums record the end of a path, so the longest end of `text` that is recorded settles it."""
        parts = re.split(r"[/\\]", text)
        for start in range(len(parts)):
            name = "/".join(parts[start:])
            if name in self._digests_by_name and (start == 0 or name in self._whole_names):
                return self._digests_by_name[name]
        return self._digests_by_name.get(text, set())

    def _matches(self, wanted: Any, hint: str) -> Iterator[Match]:
        if isinstance(wanted, list | tuple) and all(isinstance(_id_or_itself(item), str) for item in wanted):
            yield from (match for item in wanted for match in self._matches(item, hint))
            return
        wanted = _id_or_itself(wanted)
        is_path = isinstance(wanted, str | os.PathLike)
        if isinstance(wanted, int) or (is_path and not sources.exists(os.fspath(wanted))):
            yield from self._match_name(str(wanted), hint)
            return
        examples = sources.read_unlabelled(wanted)
        for example, digest in zip(examples, digests(examples), strict=True):
            if isinstance(digest, Skipped):
                raise digest.as_error()
            yield Match(example.name, digest, is_image=True)

    def _match_name(self, name: str, hint: str) -> list[Match]:
        """The name of a picture that was taught box by box stands for all of its boxes."""
        digest = self.recorded(name)
        if digest is not None:
            return [Match(name, digest)]
        box_names = [str(part._replace(file=name)) for part in self._parts_by_file_name.get(last_part(name), ())]
        boxes = [Match(box, found) for box in box_names if (found := self.recorded(box)) is not None]
        if not boxes:
            raise BrickworkError(
                "no_such_example",
                f"{name} is no file, and {self._folder.path} has no example of that name{hint}. "
                f"See its examples: {command('examples', self._folder.path)}",
                name=name,
            )
        return boxes

    def _boxes_in(self, picture: Match) -> list[Match]:
        parts = self._parts_by_file_name.get(last_part(picture.name), ())
        candidates = [Match(str(part._replace(file=picture.name)), part_digest(picture.digest, part)) for part in parts]
        return [match for match in candidates if match.digest in self._named_digests]

    @functools.cached_property
    def _named_digests(self) -> set[int]:
        return set[int]().union(*self._digests_by_name.values())

    @functools.cached_property
    def _parts_by_file_name(self) -> dict[str, set[Origin]]:
        """The boxes and frames that are recorded, each without its file."""
        parts: dict[str, set[Origin]] = {}
        for name in self._digests_by_name:
            origin = Origin.parse(name)
            if origin.file != name:
                parts.setdefault(last_part(origin.file), set()).add(origin._replace(file=""))
        return parts

    @functools.cached_property
    def _digests_by_name(self) -> dict[str, set[int]]:
        """By the whole recorded name, and also by its last part where that is no example's whole name."""
        by_file_name: dict[str, set[int]] = {}
        for name, named in self._whole_names.items():
            by_file_name.setdefault(last_part(name), set()).update(named)
        return by_file_name | self._whole_names

    @functools.cached_property
    def _whole_names(self) -> dict[str, set[int]]:
        names: dict[str, set[int]] = {}
        for album in self._albums():
            for digest, note in album.by_id().items():
                if note.name:
                    names.setdefault(note.name, set()).add(digest)
        return names

    def _albums(self) -> Iterator[Album]:
        model = self._folder.path
        for brick in self._folder.bricks().files.values():
            if self._label in (None, brick.label):
                yield LabelContents.read(model, brick).album
        if self._in_history and self._label is None:
            old_albums = (model / history.HISTORY).glob(f"*/*{ALBUM_SUFFIX}{history.OLD}")
            for file in (*(model / ALBUMS).glob("*"), *old_albums):
                if found := albums.read_any(file):
                    yield found[1]


def _id_or_itself(wanted: Any) -> Any:
    """A row of a result, such as a `Taught`, stands for its example."""
    return wanted.id if isinstance(getattr(wanted, "id", None), str) else wanted


def only_recorded(folder: Folder, source: Any) -> list[str]:
    """The source's items, if none is a file and each is an example's id or recorded name. Otherwise nothing."""
    items = list(source) if isinstance(source, list | tuple) else [source]
    lookup = ExampleLookup(folder)
    for item in items:
        if not isinstance(item, str) or sources.exists(item) or lookup.recorded(item) is None:
            return []
    return items
