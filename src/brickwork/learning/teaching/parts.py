"""Reading the pictures that an inspection model is taught: good ones of parts, and known flaws."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from brickwork import sources
from brickwork.base import BrickworkError, bad_option, labels, option, refuse
from brickwork.bricks.header import flaw_label
from brickwork.sources import Example, names, part_folders
from brickwork.sources.decoding import opening
from brickwork.sources.part_folders import GOOD

_FLAWED_NAMES = ("bad", "abnormal", "anomaly", "anomalous", "defect", "defects", "defective", "flawed", "ng", "nok")


def read(source: Any, label: object, flaw: object, only: Iterable[object] | None, prefix: str) -> list[Example]:
    """Each under the label of its part or, with a `flaw` of its own, under that of its kind of flaw."""
    part = None if label is None else labels.normalise(label)
    kind = None if flaw is None else labels.normalise(flaw)
    if kind and not part:
        raise bad_option("flaw", f"A kind of flaw belongs to a part. Add {option('label', 'PART')}.")
    pictures = part_folders.read(source, testing=False)
    if pictures and part and not kind:
        _require_one_sort(pictures, part)
    if pictures is None or (part is None and not any(picture.kind for picture in pictures)):
        examples = sources.read_labelled(source, part)
        named = [(example, example.label, kind) for example in examples]
    elif kind:  # Good pictures beside the flawed ones are no examples of the flaw.
        named = [(picture.example, part, kind) for picture in pictures if picture.kind != GOOD]
    else:
        named = [(picture.example, part or picture.part, _kind_of(picture)) for picture in pictures]
    if not named or any(its_part is None and not isinstance(e.content, Exception) for e, its_part, _ in named):
        message = f"The source does not say which part its pictures show. Add {option('label', 'PART')}."
        raise BrickworkError("no_labels_given", message)
    new_names = labels.renaming((its_part for _, its_part, _ in named if its_part), only, prefix)
    examples = []
    for example, its_part, its_kind in named:
        if its_part is None:
            examples.append(example)
        elif its_part in new_names:
            name = new_names[its_part]
            examples.append(_as_flaw(example, flaw_label(name, its_kind)) if its_kind else replace(example, label=name))
    return examples


def marked_patches(example: Example, grid: tuple[int, ...]) -> np.ndarray | None:
    """Whether the flaw lies in each patch, row by row."""
    rows, columns = grid
    if isinstance(example.flaw, Path):
        return part_folders.read_mask(example.flaw, (columns, rows)).ravel() > 0
    if not isinstance(example.flaw, tuple):
        return None
    width, height, _ = opening.frame(example.picture())
    left, top, right, bottom = np.array(example.flaw) * [columns / width, rows / height, columns / width, rows / height]
    marked = np.zeros((rows, columns), bool)
    marked[int(top) : int(np.ceil(bottom)), int(left) : int(np.ceil(right))] = True
    return marked.ravel()


def _require_one_sort(pictures: Sequence[part_folders.PartPicture], part: str) -> None:
    """Pictures that someone has put in separate folders may be the good and the bad, in any language."""
    places = {"/".join(picture.folders) or "." for picture in pictures if not picture.kind and not _kind_of(picture)}
    if len(places) > 1:
        message = (
            f"The folders {labels.listing(sorted(places))} would all be taught as good pictures of {part!r}, so "
            f"nothing was changed. If some show flaws, name the good one `{GOOD}`, or give it alone. "
            f"If all are good, add {option('anyway', True)}."
        )
        refuse(BrickworkError("good_folder_unclear", message, label=part, folders=sorted(places)))


def _kind_of(picture: part_folders.PartPicture) -> str | None:
    if picture.kind:
        return None if picture.kind == GOOD else picture.kind
    folder = os.path.basename(os.path.dirname(os.path.abspath(picture.example.file)))
    if names.folded(folder) in _FLAWED_NAMES and picture.part:
        return folder
    return None


def _as_flaw(example: Example, label: str) -> Example:
    """A box says where the flaw lies, and the example is still its whole picture."""
    if example.box and example.origin.time is None:
        return replace(example.whole(), label=label, flaw=example.box)
    return replace(example, label=label, flaw=part_folders.mask_file(example) or True)
