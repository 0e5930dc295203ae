"""Finding the images that a table or an annotation names, on a machine other than the one that wrote it."""

import functools
import os
import re
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias
from unicodedata import normalize
from urllib.parse import unquote

from brickwork.base import BrickworkError, bad_source, labels, option, user_path
from brickwork.sources import names
from brickwork.sources.example import Example, Missing, NotDownloaded, Recurring
from brickwork.sources.files import archives, places, trees
from brickwork.sources.files.places import Member, Place
from brickwork.sources.source import Reading

Parts: TypeAlias = tuple[str, ...]
_SEARCH_DEPTH = 8
_SEARCH_FILES = 300_000  # And more for a long table. One that lies in a home folder must not start a search of it all.
_ROWS_TO_A_SEARCH = 150_000


class Wanted(NamedTuple):
    written: str
    hints: Parts = ()  # Its label and split, which may be the name of its folder.


class _File(NamedTuple):
    folder: Place
    name: str
    parts: Parts  # Below the folder that was searched.


class FileLocator:
    """Looks where a path says. Only if none of its folder's files are there does it look for the folder elsewhere."""

    def __init__(self, document: object, folder: Place, reading: Reading, title: str = "") -> None:
        self._document, self._reading, self._title = document, reading, title
        self._roots = [folder]
        if (given := reading.ask("images")) is not None:
            self._roots = [self._given_folder(folder, given)]
        elif names.is_about_images(places.name_of(folder)):
            self._roots.append(places.above(folder))
        elif names.is_about_images(places.name_of(parent := places.above(folder))):
            self._roots.append(places.above(parent))
            self._title = title if names.split_kind(title) else places.name_of(folder)
        self._may_start_here = given is None
        self._entries = reading.once(_entries, lambda: functools.cache(_entries))
        self._indexes = reading.once(_index, lambda: functools.cache(_index))

    def find(self, wanted: Sequence[Wanted], here_first: bool = False) -> list[Place | None]:
        """`here_first` is for paths that we wrote ourselves, which start at the working folder."""
        first = [Path()] if here_first and self._may_start_here else []
        found: list[Place | None] = [None] * len(wanted)
        for base in (*first, self._roots[0]):
            found = [file or self._at(base, each.written) for file, each in zip(found, wanted, strict=True)]
        for root in self._roots:
            self._search(root, wanted, found)
        if self._may_start_here and not any(found):  # As `find . > list.txt` writes them.
            found = [self._at(Path(), each.written) for each in wanted]
        lost = {i: plain for i, each in enumerate(wanted) if not found[i] and (plain := _unwrapped(each)) != each}
        if lost:
            for index, file in zip(lost, self.find(list(lost.values())), strict=True):
                found[index] = file
        return found

    def count_present(self, values: Sequence[str]) -> int:
        """How many of some cells could name an image."""
        here = sum(bool((file := self._at(self._roots[0], v)) and names.may_be_image(file.name)) for v in values)
        return here or max(sum(_parts(v)[-1:] in self._index(root, 0) for v in values) for root in self._roots)

    def absent(self, written: str) -> Recurring:
        path = self._roots[0] / written.replace("\\", "/")
        if places.is_file(path.parent / f".{path.name}.icloud"):
            return NotDownloaded("not_downloaded", trees.NOT_DOWNLOADED)
        if re.match(r"\w{2,}://", written):
            return Missing(
                "address_not_fetched",
                f"{written!r} is an address, and we download nothing. Fetch it, and add {option('images', 'DIR')}.",
                path=written,
            )
        return Missing(
            "file_missing",
            f"there is no file {written!r} in {self._roots[0]}. Correct the path, or name its folder with "
            f"{option('images', 'DIR')}.",
            path=written,
        )

    def require_any(self, examples: Sequence[Example]) -> None:
        if examples and all(isinstance(example.content, Missing) for example in examples):
            raise BrickworkError(
                "images_not_found",
                f"None of the {labels.counted(len(examples), 'image')} of {self._document} was found. "
                f"{examples[0].name}: {examples[0].content!s}",
                source=self._document,
            )

    def _given_folder(self, beside: Place, given: str | os.PathLike[str]) -> Place:
        path = user_path(given)
        archive = archives.containing(path)
        named = (
            archives.read_archive(archive, self._reading) / path.relative_to(archive).as_posix() if archive else path
        )
        for folder in (named, beside / path.as_posix()):
            if places.is_folder(folder):
                self._reading.note(f"images in {folder}")
                return folder
        raise BrickworkError("source_missing", f"There is no folder {path}. Correct {option('images')}.", source=path)

    def _at(self, base: Place, written: str) -> Place | None:
        """The file that a path names, whichever system typed its slashes, accents and capitals."""
        relative = written.replace("\\", "/")
        if places.is_file(place := base / relative):
            return place
        if isinstance(base, Path) and Path(relative).anchor:
            base, relative = Path(Path(relative).anchor), relative[len(Path(relative).anchor) :]
        for part in filter(None, relative.split("/")):
            if isinstance(base, Path) and names.is_archive(base.name) and os.path.isfile(base):
                base = archives.read_archive(base, self._reading)
            spellings = self._entries(base).get(names.folded(part), [])
            if len(spellings) > 1:  # A file beside its namesake: another accent's spelling, capital or extension.
                spellings = [each for each in spellings if normalize("NFC", each) == normalize("NFC", part)]
            if len(spellings) != 1 and part not in (".", ".."):
                return None
            base = base / (spellings[0] if spellings else part)
        return base if places.is_file(base) else None

    def _search(self, root: Place, wanted: Sequence[Wanted], found: list[Place | None]) -> None:
        """Fills in `found` with the files whose paths end most like those written."""
        if all(found):
            return
        parts = [_parts(each.written) for each in wanted]
        settled = {its[:-1] for its, file in zip(parts, found, strict=True) if file}
        matches: dict[int, tuple[int, _File]] = {}
        chosen, passed_over = set[Parts](), set[Parts]()
        for row, its in enumerate(parts):
            if found[row] or its[:-1] in settled:
                continue
            index = self._index(root, len(wanted))
            length = next((n for n in range(min(len(its), _SEARCH_DEPTH), 0, -1) if its[-n:] in index), 0)
            if length and (file := self._one_of(index, its[-length:], wanted[row])):
                if len(rivals := index[its[-length:]]) > 1:
                    chosen.add(file.parts[:-1])
                    passed_over.update(rival.parts[:-1] for rival in rivals[:8])
                matches[row] = length, file
        # A missing cat/1.png must not be taken for dog/1.png, nor a missing train/1.png for test/1.png.
        folders_matter = any(settled) or any(length > 1 for length, _ in matches.values())
        taken, rejected = {str(file) for file in found if file}, passed_over - chosen
        claims: dict[Parts, Parts] = {}
        for row, (length, file) in sorted(matches.items(), key=lambda match: -match[1][0]):
            if file.parts[:-1] in rejected or (folders_matter and length == 1 < len(parts[row])):
                continue
            place = file.folder / file.name
            if str(place) not in taken and claims.setdefault(file.parts, parts[row][:-1]) == parts[row][:-1]:
                found[row] = place
                if len(self._reading.understood) < 8:
                    self._reading.note(f"images in {_up(file, length)}")

    def _one_of(self, index: dict[Parts, list[_File]], ending: Parts, wanted: Wanted) -> _File | None:
        files = index[ending]
        for hint in wanted.hints if files[1:] else ():
            files = index.get((names.folded(hint), *ending), files)
        if written := _split_of(_parts(wanted.written)[:-1]):
            files = [file for file in files if _split_of(file.parts[:-1]) in (None, written)]
        split = _split_of((self._title, *wanted.hints[1:]))
        if split == "train":  # Rows for validation often lie in `train`, but never those for training in `test`.
            files = [file for file in files if _split_of(file.parts[:-1]) != "test"]
        if split and len(files) > 1:
            files = [file for file in files if _split_of(file.parts[:-1]) == split] or files
        if len(files) > 1:
            one, other = files[:2]
            cure = "Write its whole name." if one.folder == other.folder else f"Add {option('images', one.folder)}"
            problem = (
                f"names {wanted.written!r}, which may be {one.folder / one.name} or {other.folder / other.name}. {cure}"
            )
            raise bad_source("path_unclear", self._document, problem, path=wanted.written)
        return files[0] if files else None

    def _index(self, root: Place, rows: int) -> dict[Parts, list[_File]]:
        return self._indexes(root, _SEARCH_FILES * (1 + rows // _ROWS_TO_A_SEARCH))


def _index(root: Place, room: int) -> dict[Parts, list[_File]]:
    """Each image below a folder, under every ending of its path, with and without its extension."""
    index: dict[Parts, list[_File]] = {}
    waiting, seen = deque[tuple[Place, Parts]]([(root, ())]), set[str]()
    while waiting and room > 0:
        folder, above = waiting.popleft()
        if (real := str(folder) if isinstance(folder, Member) else os.path.realpath(folder)) in seen:
            continue
        seen.add(real)
        for name, is_folder in sorted(places.listing(folder)):
            room -= 1
            parts = (*above, names.folded(name))
            if is_folder and len(parts) < _SEARCH_DEPTH and not names.is_clutter(name):
                waiting.append((folder / name, parts))
            elif not is_folder and (names.is_image(name) or names.is_video(name)) and not names.is_clutter(name):
                file = _File(folder, name, parts)
                # An upload has `_` in place of each space.
                for last in {parts[-1], names.stem(parts[-1]), *_as_uploaded(parts[-1])}:
                    for start in range(len(parts)):
                        index.setdefault((*above[start:], last), []).append(file)
    return index


def _as_uploaded(name: str) -> tuple[str, str]:
    return name.replace(" ", "_"), names.stem(name).replace(" ", "_")


def _entries(folder: Place) -> dict[str, list[str]]:
    entries: dict[str, list[str]] = {}
    for name, is_folder in places.listing(folder):
        for key in {name, name if is_folder else names.without_image_suffix(name)}:
            entries.setdefault(names.folded(key), []).append(name)
    return entries


def _parts(written: str) -> Parts:
    return tuple(part for part in re.split(r"[/\\]", names.folded(written)) if part not in ("", ".", ".."))


@functools.lru_cache(maxsize=1024)
def _split_of(parts: Parts) -> str | None:
    return next(filter(None, map(names.split_kind, reversed(parts))), None)


def _up(file: _File, length: int) -> Place:
    """The folder at which the written path starts."""
    return functools.reduce(lambda folder, _: folder.parent, range(length - 1), file.folder)


def _unwrapped(wanted: Wanted) -> Wanted:
    """Without what an address adds to a file's name, or else what Label Studio puts before an upload's."""
    plain = unquote(re.sub(r"^.*\?d=|(?<=\w)\?[\w-]+=.*", "", wanted.written))
    return Wanted(
        re.sub(r"(?<![^/])[0-9a-f]{8}-(?=[^/]+$)", "", plain) if plain == wanted.written else plain, wanted.hints
    )
