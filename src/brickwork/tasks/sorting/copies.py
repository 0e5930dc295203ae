"""`sort --into`: copies of images in a folder for each label and group. No file is moved, changed or overwritten."""

import hashlib
import io
import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from brickwork.base import outputs
from brickwork.base.advice import option
from brickwork.base.errors import BrickworkError, UnreadableImage, first_line
from brickwork.base.labels import counted
from brickwork.base.notices import log
from brickwork.sources import Example, names, sorted_folders, trees
from brickwork.sources.decoding import images

Destination = int | str | None  # A group, a label, or the unsure ones.


def require_own_folder(root: Path) -> None:
    """Guesses that were copied among a person's own labelled photos would be learned as truth."""
    if not (root / sorted_folders.MARK).exists() and trees.holds_images(root):
        raise BrickworkError(
            "would_mix_with_photos",
            f"{root} holds images that `sort` did not put there, and its guesses would be mixed with them. Give a new "
            f"folder, or add {option('anyway', True)}.",
            path=root,
        )


def copy_into(root: Path, wanted: Sequence[tuple[Example, Destination]]) -> list[Path]:
    """Where each lies afterwards. One that is in `root` already stays where a person may have moved it."""
    try:
        root.mkdir(parents=True, exist_ok=True)
        of_label = sorted_folders.folders_for(place for _, place in wanted if isinstance(place, str))
        _mark(root / sorted_folders.MARK, sorted_folders.mark_text(of_label))
        held = _Held(root)
        earlier = [held.find(_content(example)[0]) if held.files else None for example, _ in wanted]
        folder_of: dict[Any, str] = of_label | _group_folders(root, wanted, earlier) | {None: sorted_folders.UNSURE}
        if count := sum(map(bool, earlier)):
            log.info(f"{root} already has {counted(count, 'image')} of these, which stay where they are.")
        return [
            path or _copy(example, root / folder_of[to]) for (example, to), path in zip(wanted, earlier, strict=True)
        ]
    except OSError as error:
        raise BrickworkError(
            "cannot_write",
            f"{error.filename or root} cannot be written ({first_line(error)}). Check the path, its permissions "
            "and the free space, and run the command again.",
            path=root,
        ) from error


class _Held:
    """The files that were there before this run, hashed only when one of their size is sought."""

    def __init__(self, root: Path) -> None:
        self.files: dict[int, list[Path]] = {}
        self._by_digest: dict[bytes, Path] = {}
        for file in root.glob("*/**/*"):
            if file.is_file() and not file.name.startswith("."):
                self.files.setdefault(file.stat().st_size, []).append(file)

    def find(self, data: bytes) -> Path | None:
        same_size = self.files.get(len(data), [])
        while same_size:
            file = same_size.pop()
            self._by_digest[hashlib.sha256(file.read_bytes()).digest()] = file
        return self._by_digest.get(hashlib.sha256(data).digest())


def _group_folders(
    root: Path, wanted: Sequence[tuple[Example, Destination]], earlier: Sequence[Path | None]
) -> dict[int, str]:
    """A group goes on in the unnamed folder that has some of it. Otherwise it gets a folder that no run has used."""
    chosen: dict[int, str] = {}
    for (_, place), path in zip(wanted, earlier, strict=True):
        if isinstance(place, int) and path and re.fullmatch(r"group-\d+", path.parent.name):
            chosen.setdefault(place, path.parent.name)
    free = (name for name in map(sorted_folders.group_folder, itertools.count(1)) if not os.path.lexists(root / name))
    new = {place for (_, place), path in zip(wanted, earlier, strict=True) if isinstance(place, int) and not path}
    return chosen | dict(zip(sorted(new - chosen.keys()), free, strict=False))


def _copy(example: Example, folder: Path) -> Path:
    data, suffix = _content(example)
    stem = names.file_stem(example.name)
    folder.mkdir(exist_ok=True)
    for number in itertools.count(1):
        if not os.path.lexists(path := folder / f"{stem}{f'-{number}' if number > 1 else ''}{suffix}"):
            break
    outputs.write(path, data)
    return path


def _content(example: Example) -> tuple[bytes, str]:
    """A file's own bytes, so that `learn` knows the copy as the same example. Anything else becomes a PNG."""
    try:
        picture = example.picture()
        if isinstance(picture, Path | bytes):
            suffix = example.name.removeprefix(names.without_image_suffix(example.name)) or ".jpg"
            return picture.read_bytes() if isinstance(picture, Path) else picture, suffix
        with images.upright(picture) as image:
            image.save(file := io.BytesIO(), "PNG")
    except UnreadableImage as error:
        raise BrickworkError(
            "file_changed",
            f"{example.name} changed while it was being sorted. Run the command again.",
            source=example.name,
        ) from error
    return file.getvalue(), ".png"


def _mark(file: Path, text: str) -> None:
    """Keeps the lines of earlier runs."""
    old = file.read_text(encoding="utf-8").splitlines() if file.exists() else []
    if new := [line for line in text.splitlines() if line not in old]:
        outputs.write(file, "".join(f"{line}\n" for line in [*old, *new]).encode())
