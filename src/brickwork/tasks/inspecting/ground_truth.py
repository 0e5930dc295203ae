"""Reading the pictures that a model of parts is tested on, and which of them are good."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from brickwork import sources
from brickwork.base import labels
from brickwork.sources import Example, part_folders
from brickwork.sources.part_folders import GOOD


def read(source: Any, only: Iterable[object] | None, prefix: str, unlabelled_are_good: bool) -> list[Example]:
    """Pictures with no label folders are good, or else take the name of the folder that they lie in."""
    items = source if isinstance(source, list | tuple) and len(source) else [source]
    if all(isinstance(item, np.ndarray | Image.Image | bytes) for item in items):
        return sources.read_labelled(source, GOOD)
    pictures = part_folders.read(source, testing=True)
    if pictures is None:
        return sources.read_labelled(source, None, only, prefix, testing=True)
    examples = []
    for picture in pictures:
        own_folder = GOOD if unlabelled_are_good else Path(picture.example.file).absolute().parent.name or GOOD
        examples.append(replace(picture.example, label=labels.normalise(picture.kind or picture.part or own_folder)))
    new_names = labels.renaming((example.label or "" for example in examples), only, prefix)
    for example in examples:
        example.label = (
            example.label if example.label in new_names and is_good(example, ()) else new_names.get(example.label or "")
        )
    return [example for example in examples if example.label]


def is_good(example: Example, parts: Collection[str]) -> bool:
    return example.label in parts or part_folders.is_good(example.label)
