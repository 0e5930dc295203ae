"""A picture that is taught again takes its new boxes whole, for the labels that its source lists."""

from collections import defaultdict

import numpy as np

from brickwork.base.labels import BACKGROUND
from brickwork.bricks.detector.finder import places_in
from brickwork.bricks.detector.geometry import overlaps
from brickwork.bricks.detector.places import Places
from brickwork.learning.teaching.plan import Offered
from brickwork.learning.teaching.scenes import places_of
from brickwork.storage.reading.folder import Folder

_SAME_OBJECT = 0.6  # The overlap from which a new box takes the place of a taught one, whatever its label.


def outdated(folder: Folder, given: Offered, admitted: Offered) -> dict[str, set[int]]:
    """For each label, the examples that the source no longer has. Also takes false background out of `admitted`.

    `given` has all that the source has, with what a decision holds back.
    """
    examples = {digest: example for its in given.values() for digest, example in its.items()}
    drawn, _ = places_of({digest: example for digest, example in examples.items() if example.listed is not None})
    if not len(drawn.examples):
        return {}
    listed = defaultdict[int, set[str]](set)
    for digest, picture in zip(drawn.examples.tolist(), drawn.pictures.tolist(), strict=True):
        listed[picture] |= examples[digest].listed or set()
    taken = {digest for its in admitted.values() for digest in its}
    leaving: dict[str, set[int]] = {}
    with_boxes = {picture for picture, (_, boxes) in drawn.by_picture.items() if boxes.any()}
    for brick in folder.bricks().files.values():
        held = places_in(brick)
        leaving[brick.label] = set()
        for digest, picture, box in zip(held.examples.tolist(), held.pictures.tolist(), held.boxes, strict=True):
            if picture not in listed or digest in given.get(brick.label, ()):
                continue
            if digest in examples:  # It has another label now, unless a correction put it here.
                goes = digest in taken
            else:
                is_listed = brick.label in (BACKGROUND, *listed[picture]) or not listed[picture]
                goes = is_listed or _is_redrawn(box, drawn, picture)
            if goes:
                leaving[brick.label].add(digest)
            elif box.any():
                with_boxes.add(picture)
    for picture in with_boxes:  # To a source that does not list its labels, it only seems empty.
        admitted.get(BACKGROUND, {}).pop(picture, None)
    return {label: ids for label, ids in leaving.items() if ids}


def _is_redrawn(box: np.ndarray, drawn: Places, picture: int) -> bool:
    return bool(overlaps(box[None], drawn.by_picture[picture][1]).max() >= _SAME_OBJECT)
