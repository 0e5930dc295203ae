"""Reading the pictures that a model of parts is tested on: which are good, and where their masks lie."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from brickwork import sources
from brickwork.base import labels
from brickwork.base.paths import user_path
from brickwork.sources import Example, Source, names

GOOD = "good"


def read(source: Any, only: Iterable[object] | None, prefix: str, unlabelled_are_good: bool) -> list[Example]:
    """Pictures with no label folders are good, or else take the name of the folder that they lie in."""
    items = source if isinstance(source, list | tuple) and len(source) else [source]
    if isinstance(source, Source) or not all(map(_has_no_labels, items)):
        return sources.read_labelled(source, None, only, prefix, testing=True)
    examples = sources.read_labelled(source, GOOD)
    for example in examples:
        if not unlabelled_are_good and isinstance(example.content, Path):
            example.label = labels.normalise(Path(example.name).absolute().parent.name or GOOD)
    return examples


def is_good(example: Example, parts: Collection[str]) -> bool:
    return example.label in parts or (example.label or "").casefold() == GOOD


def mask_file(example: Example) -> Path | None:
    """MVTec's layout: the mask of `test/KIND/NAME.jpg` is `ground_truth/KIND/NAME_mask.png`."""
    picture = example.content
    if not isinstance(picture, Path):
        return None
    folder = picture.absolute().parent
    masks = Path(os.path.normpath(folder)).parent.parent / "ground_truth" / folder.name
    candidates = masks / f"{picture.stem}_mask.png", masks / f"{picture.stem}.png"
    return next(filter(Path.is_file, candidates), None)


def _has_no_labels(item: Any) -> bool:
    if not isinstance(item, str | os.PathLike):
        return isinstance(item, np.ndarray | Image.Image | bytes)
    path = user_path(item)
    if not path.is_dir():
        return names.is_image(path.name)
    inside = [entry for entry in path.iterdir() if not names.is_clutter(entry.name)]
    return not any(entry.is_dir() or entry.suffix.lower() in (".csv", ".tsv", ".jsonl") for entry in inside)
