"""Test images must be new to the model. A copy of a taught photo lies far too near it to say anything."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from brickwork.base import labels, warn
from brickwork.sources import Example
from brickwork.sources.decoding import sketches
from brickwork.sources.digests import digests
from brickwork.storage.reading.contents import LabelContents
from brickwork.tasks.frozen import FrozenModel


@dataclass(frozen=True)
class Fresh:
    examples: list[Example]
    learned_count: int  # The very images that the model learned from.
    near_copy_count: int  # All that were left out, those among them.


def fresh(
    model: FrozenModel,
    examples: Sequence[Example],
    *,
    calibrating: bool,
    likeness: sketches.Likeness = sketches.BURST,
    may_be_copy: Callable[[Example], bool] = lambda _: True,
) -> Fresh:
    """Whoever evaluates on nothing but the taught images has asked for that score, and gets it with a warning."""
    bricks, encoder = model.assembly.all_bricks, model.encoder
    hashes = list(digests(examples))
    held = {digest for brick in bricks for digest in brick.hashes.tolist()}
    is_learned = np.array([digest in held for digest in hashes], bool)
    learned = int(is_learned.sum())
    if not calibrating and learned and learned == sum(isinstance(digest, int) for digest in hashes):
        message = f"The model learned from all {learned:,} of these test images, so its scores are too kind."
        warn("test_images_learned", message, count=learned)
        return Fresh(list(examples), learned, 0)

    albums = (LabelContents.read(model.folder, brick).album for brick in bricks)
    taught = [note.sketch for album in albums for note in album.notes if note.sketch]
    is_copy = is_learned.copy()
    if taught:
        rows = [row for row in np.flatnonzero(~is_learned).tolist() if may_be_copy(examples[row])]
        is_copy[rows] = sketches.copies_among(encoder.sketches([examples[row] for row in rows]), taught, likeness)
    if is_copy.any():
        count, first = int(is_copy.sum()), examples[int(is_copy.argmax())].name
        message = (
            f"Left out {labels.counted(count, 'image')} that the model learned from, or near copies of such, as "
            f"{first} is. Only new photos can test it."
        )
        warn("learned_images_left_out", message, count=count)
    kept = np.flatnonzero(~is_copy).tolist()
    if calibrating:  # Each image once.
        kept = list({hashes[row]: row for row in kept}.values())
    return Fresh([examples[row] for row in kept], learned, int(is_copy.sum()))
