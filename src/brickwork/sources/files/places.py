"""A place is a path on disk or inside an archive. Readers treat the two alike."""

import io
import os
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import IO, TypeAlias

from brickwork.base import BrickworkError, UnreadableImage, bad_source, limits, on_os_error
from brickwork.sources.example import Content, Example


class Member:
    """A file or folder of an archive, with the few methods of `Path` that the readers use."""

    __slots__ = ("_by_name", "_text", "content", "entries", "name", "parent")

    def __init__(self, text: str, parent: "Member | None" = None, content: Content | None = None) -> None:
        self.name = text if parent else os.path.basename(text)
        self._text = f"{parent}/{text}" if parent else text
        self.parent, self.content = parent or self, content
        self.entries: list[Member] = []  # An archive may hold a name twice.
        self._by_name: dict[str, Member] = {}

    def __str__(self) -> str:
        return self._text

    def __truediv__(self, relative: str) -> "Member":
        member = self
        for part in relative.split("/"):
            if part == "..":
                member = member.parent
            elif part not in ("", "."):
                member = member._by_name.get(part) or Member(part, member)
        return member

    def add(self, path: str, content: Content | None) -> "Member":
        """Adds a file and the folders above it. A path that ends in a slash adds only folders."""
        *parents, name = path.replace("\\", "/").split("/")
        check_depth(self, len(parents))
        folder = self
        for part in (part for part in parents if part not in ("", ".", "..")):
            known = folder._by_name.get(part)
            folder = known if known and known.content is None else folder._enter(Member(part, folder))
        return folder._enter(Member(name, folder, content)) if name else folder

    def is_listed(self) -> bool:
        return self.parent is self or self.name in self.parent._by_name

    def _enter(self, member: "Member") -> "Member":
        self.entries.append(member)
        self._by_name[member.name] = member
        return member


Place: TypeAlias = Path | Member


def check_depth(root: Place, depth: int) -> None:
    if depth > limits.FOLDER_DEPTH:
        problem = f"has folders nested past the limit of {limits.FOLDER_DEPTH} deep. Move the images nearer the top."
        raise bad_source("past_limit", root, problem, limit=limits.FOLDER_DEPTH)


def is_file(place: Place) -> bool:
    return os.path.isfile(place) if isinstance(place, Path) else place.content is not None


def is_folder(place: Place) -> bool:
    return os.path.isdir(place) if isinstance(place, Path) else place.content is None and place.is_listed()


def above(place: Place) -> Place:
    """Unlike `Path.parent`, it goes on past `.`."""
    return place / ".." if isinstance(place, Path) and place.name in ("", "..") else place.parent


def name_of(place: Place) -> str:
    return os.path.basename(os.path.abspath(place)) if isinstance(place, Path) else place.name


def parts_below(root: Place, place: Place) -> tuple[str, ...]:
    return PurePath(str(place)).relative_to(str(root)).parts


def listing(folder: Place) -> Iterator[tuple[str, bool]]:
    """Each name in a folder, and whether it is a folder. Nothing, if it cannot be listed."""
    if isinstance(folder, Member):
        yield from ((entry.name, entry.content is None) for entry in folder.entries)
        return
    try:
        with os.scandir(folder) as entries:
            yield from [(e.name, os.path.isdir(e) if e.is_symlink() else e.is_dir()) for e in entries]
    except (OSError, ValueError):
        return


def example(place: Place, label: str | None = None) -> Example:
    if isinstance(place, Path):
        return Example(str(place), label, place)
    absent = UnreadableImage("file_missing", "the archive has no such file. Check the path.")
    return Example(str(place), label, absent if place.content is None else place.content)


def opened(place: Place) -> IO[bytes]:
    with on_os_error("cannot_open", f"{place} cannot be read", "Check its permissions.", source=place):
        try:
            picture = place if isinstance(place, Path) and is_file(place) else example(place).picture()
        except UnreadableImage as error:
            raise BrickworkError("cannot_open", f"{place}: {error}", source=place) from error
        return picture.open("rb") if isinstance(picture, Path) else io.BytesIO(picture)  # type: ignore[arg-type]


def start_of(place: Place, size: int = 2**16) -> bytes:
    """Enough to tell what kind of file it is."""
    try:
        with opened(place) as file:
            return file.read(size)
    except BrickworkError:
        return b""
