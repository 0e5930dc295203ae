"""Folders and ZIP archives: a tree of files, whose top folders are the labels."""

import functools
import os
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from brickwork.base import labels, limits
from brickwork.base.errors import BrickworkError, UnreadableImage, first_line, log
from brickwork.base.paths import BRICK_SUFFIX
from brickwork.sources.example import Example, check_file_size

_CLUTTER = {"__macosx", "thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "@eadir", "$recycle.bin"}
_SPLIT = re.compile(r"(train|test)(ing)?|val(id(ation)?)?", re.IGNORECASE)
_IMAGE_NAME = re.compile(r"\.(jpe?g|jfif|png|webp|avif|hei[cf]|tiff?|bmp|gif|mpo|p[bgp]m|jp2)$", re.IGNORECASE)


@dataclass
class Tree:
    name: str
    files: list[Example] = field(default_factory=list)
    folders: dict[str, "Tree"] = field(default_factory=dict)

    def walk(self) -> Iterator[Example]:
        yield from self.files
        for folder in self.folders.values():
            yield from folder.walk()

    def holds_only_folders(self) -> bool:
        return bool(self.folders) and not any(_IMAGE_NAME.search(file.name) for file in self.files)

    def is_mostly_folders(self) -> bool:
        return self.holds_only_folders() or (len(self.folders) > 1 and 2 * len(self.files) < len(list(self.walk())))


def labelled_examples(tree: Tree) -> list[Example]:
    _refuse_splits(tree)
    if tree.files and not tree.folders:
        raise BrickworkError(
            f"{tree.name} holds files but no label folders. Put each label's images in a folder of its own, "
            "or give them one label: `learn --label NAME`, or label=… in Python."
        )
    _report_loose(tree.files)
    if len(tree.folders) == 1 and len((only := next(iter(tree.folders.values()))).folders) > 1:
        log.warning(f"Everything in {only.name} is one label. If its folders are the labels, give that path.")
    examples = []
    for name, folder in tree.folders.items():
        files = list(folder.walk())
        if not files:
            log.warning(f"{folder.name} holds no images, so it gives no label.")
        label = labels.normalise(name)
        examples += [Example(file.name, label, file.content) for file in files]
    return examples


def holds_images(folder: Path) -> bool:
    """Looks as deep as the files of a label folder, and no deeper."""
    return any(_IMAGE_NAME.search(file.name) for pattern in ("*", "*/*") for file in folder.glob(pattern))


def read_folder(root: Path) -> Tree:
    return _read_folder(root, (root.resolve(),), set())


def _read_folder(folder: Path, trail: tuple[Path, ...], seen: set[Path]) -> Tree:
    """`trail` holds the real paths from the root down. `seen` holds those met under this top folder."""
    tree = Tree(str(folder))
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: labels.natural_key(entry.name))
    except OSError as error:
        raise BrickworkError(f"{folder} cannot be read ({first_line(error)}). Check its permissions.") from error
    for entry in entries:
        if _is_clutter(entry.name):
            continue
        path = folder / entry.name
        real = Path(os.path.realpath(path)) if entry.is_symlink() else trail[-1] / entry.name
        is_folder = os.path.isdir(path)
        if real in seen or (is_folder and any(above.is_relative_to(real) for above in trail)):
            continue
        if is_folder and len(trail) == 1:
            tree.folders[entry.name] = _read_folder(path, (*trail, real), {real})
            continue
        seen.add(real)
        if is_folder:
            tree.folders[entry.name] = _read_folder(path, (*trail, real), seen)
        else:
            tree.files.append(Example(str(path), None, path))
    return tree


def read_zip(path: Path, inside: tuple[str, ...] = ()) -> Tree:
    """The folder that an archive holds, or the one at `inside` within it."""
    status = path.stat()
    archive = (path.absolute(), status.st_mtime_ns, status.st_size)
    members = _open_zip(*archive).infolist()
    if (size := sum(member.file_size for member in members)) > limits.UNPACKED_BYTES:
        raise BrickworkError(
            f"{path} unpacks to {size:,} bytes, past the limit of {limits.UNPACKED_BYTES:,}. Unpack it first."
        )
    root = Tree(str(path))
    for index, member in sorted(enumerate(members), key=lambda pair: labels.natural_key(pair[1].filename)):
        *parents, name = member.filename.replace("\\", "/").split("/")
        parents = [part for part in parents if part not in ("", ".", "..")]
        if any(map(_is_clutter, [*parents, name])):
            continue
        tree = root
        for part in parents:
            tree = tree.folders.setdefault(part, Tree(f"{tree.name}/{part}"))
        if name:
            content: Callable[[], bytes] = functools.partial(_read_member, archive, index)
            tree.files.append(Example(f"{tree.name}/{name}", None, content))
    for part in inside:
        if part not in root.folders:
            raise BrickworkError(f"{root.name} has no folder {part!r}. Check the path.")
        root = root.folders[part]
    # Compressing a folder wraps its label folders in one more.
    if not inside and len(root.folders) == 1 and (wrapper := next(iter(root.folders.values()))).is_mostly_folders():
        wrapper.files += root.files
        return wrapper
    return root


@functools.lru_cache(maxsize=8)
def _open_zip(path: Path, _modified: int, _size: int) -> zipfile.ZipFile:
    try:
        try:
            # macOS and Linux write UTF-8 names without the flag that says so.
            return zipfile.ZipFile(path, metadata_encoding="utf-8")
        except UnicodeDecodeError:
            return zipfile.ZipFile(path)
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as error:
        raise BrickworkError(f"{path} is a damaged archive ({first_line(error)}). Export it again.") from error


if hasattr(os, "register_at_fork"):  # A forked process would share each open archive's position with its parent.
    os.register_at_fork(after_in_child=_open_zip.cache_clear)


def _read_member(archive: tuple[Path, int, int], index: int) -> bytes:
    opened = _open_zip(*archive)
    member = opened.infolist()[index]
    check_file_size(member.file_size)
    if member.flag_bits & 1:
        raise UnreadableImage("it is locked with a password. Unpack the archive first.")
    try:
        with opened.open(member) as file:
            return file.read(member.file_size)
    except Exception as error:  # Each compression method has errors of its own.
        raise UnreadableImage(f"it cannot be unpacked ({first_line(error)}). Export it again.") from error


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in _CLUTTER or name.lower().endswith(BRICK_SUFFIX)


def _report_loose(files: list[Example]) -> None:
    for file in files:
        log.warning(f"{file.name} is in no label's folder, so it is left out.")


def _refuse_splits(tree: Tree) -> None:
    splits = [name for name in tree.folders if _SPLIT.fullmatch(name)]
    nested = any(tree.folders[name].holds_only_folders() for name in splits)
    if nested and (len(splits) > 1 or len(tree.folders) == 1):
        train = next((name for name in splits if name.lower().startswith("train")), splits[0])
        raise BrickworkError(
            f"{tree.name} holds splits of a data set ({labels.listing(splits)}), not labels. "
            f"Give one of them, such as {tree.folders[train].name}"
        )
