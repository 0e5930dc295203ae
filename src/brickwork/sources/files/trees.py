"""The visible files of a folder, on disk or in an archive."""

import functools
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from brickwork.base import labels, on_os_error, warn
from brickwork.sources import names
from brickwork.sources.example import NotDownloaded
from brickwork.sources.files import places
from brickwork.sources.files.places import Member, Place

NOT_DOWNLOADED = "it is in iCloud, and not downloaded. In Finder, choose Download Now."


@dataclass(eq=False)
class Tree:
    place: Place
    files: list[Place] = field(default_factory=list)
    folders: dict[str, "Tree"] = field(default_factory=dict)
    marked: bool = False  # By `sort`.

    def __str__(self) -> str:
        return str(self.place)

    @property
    def name(self) -> str:
        return places.name_of(self.place)

    def walk(self) -> Iterator[Place]:
        yield from self.files
        for folder in self.folders.values():
            yield from folder.walk()

    def own_pictures(self) -> list[Place]:
        """Every file that is to be read as a picture, or else reported. That leaves out the pictures' companions."""
        if not any(names.may_be_companion(file.name) for file in self.files):
            return self.files
        photos = {names.stem(file.name) for file in self.files if names.is_image(file.name)}
        owners = photos | {names.stem(file.name) for file in self.files if names.is_video(file.name)}

        def is_companion(name: str) -> bool:
            return names.may_be_companion(name) and names.owner_stem(name) in (
                photos if names.is_video(name) else owners
            )

        return [file for file in self.files if not is_companion(file.name)]

    def pictures(self) -> list[Place]:
        return [*self.own_pictures(), *(file for folder in self.folders.values() for file in folder.pictures())]

    def images(self) -> list[Place]:
        return [file for file in self.pictures() if names.may_be_image(file.name)]

    def having(self, *suffixes: str) -> list[Place]:
        return [file for file in self.walk() if names.suffix(file.name) in suffixes]

    @functools.cached_property
    def has_images(self) -> bool:
        return bool(self.image_folders) or any(names.may_be_image(file.name) for file in self.files)

    @functools.cached_property
    def image_folders(self) -> dict[str, "Tree"]:
        return {name: folder for name, folder in self.folders.items() if folder.has_images}

    def holds_only_folders(self) -> bool:
        return bool(self.folders) and not any(names.is_image(f.name) or names.is_video(f.name) for f in self.files)

    def is_mostly_folders(self) -> bool:
        return self.holds_only_folders() or (len(self.folders) > 1 and 2 * len(self.files) < len(list(self.walk())))


def holds_images(folder: Path) -> bool:
    """Looks as deep as the files of a label folder, and no deeper."""
    return any(
        names.is_image(file.name) or names.is_video(file.name)
        for pattern in ("*", "*/*")
        for file in folder.glob(pattern)
    )


def read_tree(root: Place) -> Tree:
    absent: list[Place] = []
    if isinstance(root, Member):
        tree = _read_members(root, absent)
    else:
        tree = _read_folder(root, (root.resolve(),), set(), absent)
    if absent:
        warn(
            "not_downloaded",
            f"{labels.counted(len(absent), 'file')} in {root} {'are' if absent[1:] else 'is'} in iCloud, and not "
            f"downloaded, such as {absent[0]}. In Finder, choose Download Now on the folder.",
            source=absent[0],
            count=len(absent),
        )
    return tree


def _is_hidden(tree: Tree, name: str, absent: list[Place]) -> bool:
    """Takes note of the two kinds of hidden file that mean something."""
    tree.marked |= name == names.MARK
    if names.is_placeholder(name) and not places.is_file(real := tree.place / name[1:].removesuffix(".icloud")):
        absent.append(stand_in := Member(str(real), content=NotDownloaded("not_downloaded", NOT_DOWNLOADED)))
        tree.files.append(stand_in)
    return names.is_clutter(name)


def _read_members(folder: Member, absent: list[Place]) -> Tree:
    tree = Tree(folder)
    for member in folder.entries:
        if _is_hidden(tree, member.name, absent):
            continue
        if member.content is not None:
            tree.files.append(member)
        else:
            tree.folders[member.name] = _read_members(member, absent)
    return tree


def _read_folder(folder: Path, trail: tuple[Path, ...], seen: set[Path], absent: list[Place]) -> Tree:
    """`trail` holds the real paths from the root down. `seen` holds those met under this top folder."""
    places.check_depth(trail[0], len(trail) - 1)
    tree = Tree(folder)
    with on_os_error("cannot_open", f"{folder} cannot be read", "Check the path and its permissions.", source=folder):
        entries = sorted(os.scandir(folder), key=lambda entry: labels.natural_key(entry.name))
    for entry in entries:
        if _is_hidden(tree, entry.name, absent):
            continue
        path = folder / entry.name
        real = Path(os.path.realpath(path)) if entry.is_symlink() else trail[-1] / entry.name
        is_folder = os.path.isdir(path)
        if real in seen or (is_folder and any(above.is_relative_to(real) for above in trail)):
            continue
        if is_folder and len(trail) == 1:
            tree.folders[entry.name] = _read_folder(path, (*trail, real), {real}, absent)
            continue
        seen.add(real)
        if is_folder:
            tree.folders[entry.name] = _read_folder(path, (*trail, real), seen, absent)
        else:
            tree.files.append(path)
    return tree
