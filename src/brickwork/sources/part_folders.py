"""Folders of a part's pictures, as inspection sets lay them out: good ones, kinds of flaw, masks and a test split."""

import itertools
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from brickwork.base import BrickworkError, Skipped, UnreadableImage, bad_source, labels, listening, user_path, warn
from brickwork.sources import names
from brickwork.sources.decoding import images
from brickwork.sources.example import Example
from brickwork.sources.files import archives, splits, texts
from brickwork.sources.reading import read_labelled, unwrapped

GOOD = "good"
_GOOD_NAMES = re.compile(r"good|normal|ok|okay|pass(ed)?|accept(ed)?|(defect|flaw)[ _-]?free|no[ _-]?defects?")
_MASK_ENDING = re.compile(r"[_-](mask|gt|label)$", re.IGNORECASE)


@dataclass(frozen=True)
class PartPicture:
    example: Example
    part: str | None  # The folder above `good` and the kinds of flaw, if that lies inside the source.
    kind: str | None  # GOOD, or a kind of flaw. None if no folder says which.
    folders: tuple[str, ...]  # Those inside the source that may say what it shows, from the outermost.


def is_good(name: str | None) -> bool:
    return bool(_GOOD_NAMES.fullmatch((name or "").casefold()))


def read(source: Any, testing: bool) -> list[PartPicture] | None:
    """None unless the source is only folders and pictures. Masks are left out, and so is the other split."""
    options = unwrapped(source)
    items = options.source if isinstance(options.source, list | tuple) else [options.source]
    if options.path_column or options.label_column or options.images or not all(map(_is_of_pictures, items)):
        return None
    found: list[PartPicture] = []
    for item in items:
        root = user_path(item)
        examples = read_labelled(replace(options, source=item, split=None), GOOD)
        below = [Path(os.path.relpath(example.file, root)).parts[:-1] for example in examples]
        kept = _without_masks(list(zip(examples, below, strict=True)))
        found += _described(root, _of_split(root, kept, options.split, testing))
    if not found:
        raise BrickworkError("no_images", "The source holds masks, and no pictures. Give the pictures.")
    return found


def part_paths(paths: list[str]) -> list[tuple[str | None, str | None] | None]:
    """The part and the kind of flaw that the folders give to a picture at each of `paths`, which use `/`.

    A good picture has no kind, and the part is None where no folder names it. A mask or a test picture gives None.
    """
    pictures: list[tuple[Example, Sequence[str]]] = [(Example(path, None, b""), path.split("/")[:-1]) for path in paths]
    with listening(hold_back=True):
        kept = _of_split(Path("The folder"), _without_masks(pictures), None, testing=False) if paths else []
    # Folders that hold the whole drop say nothing, unless no folder inside them names a part.
    levels = zip(*(folders for _, folders in kept), strict=False)
    shared = [level[0] for level in itertools.takewhile(lambda level: len(set(level)) == 1, levels)]
    wrappers = [name for name in shared if not (is_good(name) or names.is_split(name) or names.is_holder(name))]
    inside = [(example, [name for name in folders if name not in wrappers]) for example, folders in kept]
    innermost = texts.label_of(wrappers[-1]) if wrappers else None
    found = {}
    for picture in _described(Path(), inside):
        found[picture.example.file] = picture.part or innermost, None if picture.kind == GOOD else picture.kind
    return [found.get(path) for path in paths]


def mask_file(example: Example) -> Path | None:
    """For `KIND/NAME.jpg`, it is `NAME_mask.png` or `NAME.png` in a folder such as `ground_truth/KIND` or `mask`."""
    if not isinstance(example.content, Path):
        return None
    picture = Path(os.path.abspath(example.content))
    folder = picture.parent
    places = [folder]
    for above in folder.parents[:2]:
        for masks in sorted(entry for entry in above.iterdir() if names.is_masks(entry.name) and entry.is_dir()):
            places += [masks / folder.name, masks / folder.parent.name / folder.name, masks]
    for place in places:
        for ending in ("_mask", "_gt", "_GT", "_label", "")[: 4 if place is folder else 5]:
            for suffix in (".png", ".bmp", ".tif", picture.suffix):
                if (file := place / f"{picture.stem}{ending}{suffix}").is_file():
                    return file
    return None


def read_mask(file: Path, size: tuple[int, int]) -> np.ndarray:
    """The share of each pixel, at this width and height, that is marked."""
    try:
        with images.upright(file) as image:
            values = np.asarray(image.convert("L"))
    except UnreadableImage as error:
        raise Skipped.of(str(file), error).as_error() from error
    is_marked = (values > values.max() // 2).astype(np.float32)  # A flaw may be marked with 1 or with 255.
    return np.asarray(Image.fromarray(is_marked).resize(size, Image.Resampling.BOX))


def _is_of_pictures(item: Any) -> bool:
    if not isinstance(item, str | os.PathLike):
        return False
    path = user_path(item)
    if path.is_dir():
        return not any(names.suffix(entry.name) in (".csv", ".tsv", ".jsonl") for entry in path.iterdir())
    return names.is_image(path.name) or names.is_video(path.name) or archives.containing(path) is not None


def _without_masks(pictures: list[tuple[Example, Sequence[str]]]) -> list[tuple[Example, Sequence[str]]]:
    stems = {names.stem(example.file) for example, _ in pictures}

    def is_mask(example: Example, folders: Sequence[str]) -> bool:
        stem = names.stem(example.file)
        owner = _MASK_ENDING.sub("", stem)
        return any(map(names.is_masks, folders)) or (owner != stem and owner in stems)

    return [picture for picture in pictures if not is_mask(*picture)]


def _of_split(
    root: Path, pictures: list[tuple[Example, Sequence[str]]], asked: str | None, testing: bool
) -> list[tuple[Example, Sequence[str]]]:
    its_splits = [next(filter(names.is_split, folders), "") for _, folders in pictures]
    available = list(dict.fromkeys(its_splits))
    training = [split for split in available if names.split_kind(split) == "train"]
    if not any(available):
        return pictures
    if asked:
        chosen = splits.matching(available, asked)
    elif testing:
        chosen = splits.matching(available, "test") or [split for split in available if split not in training]
    else:
        chosen = training or [split for split in available if not split]
    if not chosen:
        problem = f"has only the splits {labels.listing(available)}. Give the folder of the one that you mean."
        raise bad_source("no_such_split", root, problem)
    if left := [split or "(blank)" for split in available if split not in chosen]:
        message = f"{root} has splits, so {labels.listing(chosen)} is used, and not {labels.listing(left)}."
        warn("split_chosen", message, source=root, splits=chosen)
    return [picture for picture, split in zip(pictures, its_splits, strict=True) if split in chosen]


def _described(root: Path, pictures: Sequence[tuple[Example, Sequence[str]]]) -> Iterable[PartPicture]:
    """A folder that lies beside a good one is a kind of flaw, and the folder above them both is the part."""
    beside_good = {tuple(folders[:at]) for _, folders in pictures for at, name in enumerate(folders) if is_good(name)}
    for example, folders in pictures:
        depth = next((at for at in range(len(folders)) if tuple(folders[:at]) in beside_good), len(folders))
        telling = [name for name in folders[:depth] if not (names.is_split(name) or names.is_holder(name))]
        kind = None
        if depth < len(folders) and not names.is_batch(folders[depth]):
            kind = GOOD if is_good(folders[depth]) else texts.label_of(folders[depth])
        part = texts.label_of(telling[0]) if telling else None
        yield PartPicture(example, part, kind, tuple(name for name in telling if not names.is_batch(name)))
