"""`sort --into`: copies of files in a folder for each label and group. No file is moved, changed or overwritten."""

import functools
import hashlib
import io
import itertools
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from brickwork.base import (
    BrickworkError,
    UnreadableImage,
    bad_source,
    log,
    on_os_error,
    option,
    outputs,
    refuse,
)
from brickwork.base.labels import counted
from brickwork.base.paths import last_part
from brickwork.sources import Example, names
from brickwork.sources.decoding import images
from brickwork.sources.files import trees
from brickwork.sources.folders import sorted_folders
from brickwork.tasks.sorting.answers import Sorted

_UNFINISHED = ".copying-"  # The start of a file's name until it is whole.


def require_own_folder(root: Path) -> None:
    """Guesses that were copied among a person's own labelled photos would be learned as truth."""
    if not (root / sorted_folders.MARK).exists() and trees.holds_images(root):
        message = (
            f"{root} holds images that `sort` did not put there, and its guesses would be mixed with them. Give a new "
            f"folder, or add {option('anyway', True)}."
        )
        refuse(BrickworkError("would_mix_with_photos", message, path=root))


def copy_into(root: Path, wanted: Sequence[tuple[Example, Sorted]]) -> list[Path]:
    """Where each whole file lies afterwards. One that is in `root` already stays where a person may have moved it."""
    advice = "Check the path, its permissions and the free space, and run the command again."
    with on_os_error("cannot_write", f"{root} cannot be written to", advice, path=root):
        root.mkdir(parents=True, exist_ok=True)
        for left_by_a_kill in root.glob(f"{_UNFINISHED}*"):
            left_by_a_kill.unlink()
        of_label = sorted_folders.folders_for(row.label for _, row in wanted if row.label and row.status == "sure")
        _mark(root / sorted_folders.MARK, sorted_folders.mark_text(of_label))
        held = _Held(root)
        asked_for = _Held(root, sorted_folders.SUGGESTED)  # A suggestion goes there even if it lies elsewhere too.
        earlier = [(asked_for if row.suggested else held).find(original) for original, row in wanted]
        of_group = _group_folders(root, [row.group for _, row in wanted], earlier)
        if count := len(set(filter(None, earlier))):
            log.info(f"{root} already has {counted(count, 'file')} of these, which stay where they are.")

        def folder_of(row: Sorted) -> str:
            if row.suggested:
                return sorted_folders.SUGGESTED
            if row.status == "empty":
                return sorted_folders.EMPTY
            if row.group:
                return of_group[row.group]
            return of_label[row.label] if row.label and row.status == "sure" else sorted_folders.UNSURE

        copier = _Copier(root)
        return [path or copier.copy(each, folder_of(row)) for (each, row), path in zip(wanted, earlier, strict=True)]


class _Held:
    """The files that were there before this run, hashed only when one of their size is sought."""

    def __init__(self, root: Path, folder: str = "*") -> None:
        self._by_size: dict[int, list[Path]] = {}
        self._by_digest: dict[bytes, Path] = {}
        self._found: dict[int, Path | None] = {}  # By the identity of an example, since a clip has many rows.
        for file in root.glob(f"{folder}/**/*"):
            if file.is_file() and not file.name.startswith("."):
                self._by_size.setdefault(file.stat().st_size, []).append(file)

    def find(self, example: Example) -> Path | None:
        if self._by_size and id(example) not in self._found:
            data, _ = _content(example)
            same_size = self._by_size.get(data.stat().st_size if isinstance(data, Path) else len(data))
            while same_size:
                file = same_size.pop()
                self._by_digest[_sha256(file)] = file
            self._found[id(example)] = None if same_size is None else self._by_digest.get(_sha256(data))
        return self._found.get(id(example))


class _Copier:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._made: dict[tuple[int, str], Path] = {}
        self._last_number: Counter[tuple[str, str]] = Counter()  # So that many files of one name need no long search.
        self._companions = functools.lru_cache(maxsize=16)(_companions_by_stem)

    def copy(self, example: Example, folder: str) -> Path:
        if (id(example), folder) not in self._made:
            self._made[id(example), folder] = self._copy(example, folder)
        return self._made[id(example), folder]

    def _copy(self, example: Example, folder: str) -> Path:
        data, suffix = _content(example)
        by_ending = {suffix: data}
        for companion in self._companions(data.parent).get(data.stem, ()) if isinstance(data, Path) else ():
            by_ending.setdefault(companion.name.removeprefix(names.owner_stem(companion.name)), companion)
        (self._root / folder).mkdir(exist_ok=True)
        stem = next(
            stem
            for stem in self._stems(folder, names.file_stem(example.file.removesuffix(suffix)))
            if not any(os.path.lexists(self._root / folder / f"{stem}{ending}") for ending in by_ending)
        )
        # The picture goes last, so that one which is there has its companions.
        for ending, content in reversed(by_ending.items()):
            unfinished = self._root / f"{_UNFINISHED}{os.getpid()}"
            try:
                _write(content, unfinished)
                unfinished.replace(self._root / folder / f"{stem}{ending}")
            finally:
                unfinished.unlink(missing_ok=True)
        return self._root / folder / f"{stem}{suffix}"

    def _stems(self, folder: str, stem: str) -> Iterator[str]:
        while True:
            self._last_number[folder, stem] += 1
            number = self._last_number[folder, stem]
            yield f"{stem}-{number}" if number > 1 else stem


def _write(content: Path | bytes, file: Path) -> None:
    if isinstance(content, bytes):
        file.write_bytes(content)
        return
    shutil.copyfile(content, file)
    status = content.stat()
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))  # For many cameras, that is when it was taken.


def _companions_by_stem(folder: Path) -> dict[str, list[Path]]:
    companions: dict[str, list[Path]] = {}
    for file in folder.iterdir():
        if names.may_be_companion(file.name) and file.is_file():
            companions.setdefault(names.owner_stem(file.name), []).append(file)
    return companions


def _sha256(data: Path | bytes) -> bytes:
    with data.open("rb") if isinstance(data, Path) else io.BytesIO(data) as file:
        return hashlib.file_digest(file, "sha256").digest()


def _group_folders(root: Path, groups: Sequence[int | None], earlier: Sequence[Path | None]) -> dict[int, str]:
    """A group goes on in the unnamed folder that has some of it. Otherwise it gets a folder that no run has used."""
    chosen: dict[int, str] = {}
    for group, path in zip(groups, earlier, strict=True):
        if group and path and re.fullmatch(r"group-\d+", path.parent.name):
            chosen.setdefault(group, path.parent.name)
    free = (name for name in map(sorted_folders.group_folder, itertools.count(1)) if not os.path.lexists(root / name))
    new = {group for group, path in zip(groups, earlier, strict=True) if group and not path}
    return chosen | dict(zip(sorted(new - chosen.keys()), free, strict=False))


def _content(example: Example) -> tuple[Path | bytes, str]:
    """A file as it is, so that `learn` knows the copy as the same example, and its suffix. Pixels become a PNG."""
    try:
        picture = example.picture()
        if isinstance(picture, Path | bytes):
            name = last_part(example.file)
            return picture, name[name.rfind(".") :] if names.is_image(name) or names.is_video(name) else ".jpg"
        with images.upright(picture) as image:
            image.save(file := io.BytesIO(), "PNG")
    except UnreadableImage as error:
        problem = "changed while it was being sorted. Run the command again."
        raise bad_source("file_changed", example.name, problem) from error
    return file.getvalue(), ".png"


def _mark(file: Path, text: str) -> None:
    """Keeps the lines of earlier runs."""
    old = file.read_text(encoding="utf-8").splitlines() if file.exists() else []
    if new := [line for line in text.splitlines() if line not in old]:
        outputs.write(file, "".join(f"{line}\n" for line in [*old, *new]).encode())
