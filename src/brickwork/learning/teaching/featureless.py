"""One check behind every reader: an example must show something, and labels must not all show the same."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from PIL import Image

from brickwork.base import labels, workers
from brickwork.base.advice import option
from brickwork.base.errors import BrickworkError, Skipped, UnreadableImage
from brickwork.base.notices import listening
from brickwork.encoders.encoder import Encoded, Encoder
from brickwork.sources import Example
from brickwork.sources.decoding import blanks

CODE = "featureless"
_COMPARED = 6  # Pictures of each label.
_SAME = 1e-3  # The most by which one value of two vectors may differ.


def left_out(examples: Sequence[Example], encoded: Encoded) -> Encoded:
    """With each blank picture among the failures."""
    why = f"it is blank, with nothing to learn from. If that is meant, add {option('anyway', True)}."
    return encoded.failing({index: Skipped(examples[index].name, why, CODE) for index in encoded.blank})


def require_something_to_learn(new_labels: Mapping[str, Mapping[int, Example]], encoder: Encoder) -> None:
    """It runs before anything is encoded or saved, and usually decodes one picture of each label."""
    by_outline: dict[bytes, list[str]] = {}
    outlines = workers.map_ahead(lambda label: _first_outline(label, new_labels[label], encoder), new_labels)
    for label, outline in zip(new_labels, outlines, strict=True):
        if outline:
            by_outline.setdefault(outline, []).append(label)
    for alike in by_outline.values():
        for one, other in itertools.pairwise(alike):
            if new_labels[one].keys().isdisjoint(new_labels[other]) and _all_the_same(
                [example for label in (one, other) for example in _first_few(new_labels[label])], encoder
            ):
                raise BrickworkError(
                    "labels_look_the_same",
                    f"The pictures of {one!r} and {other!r} are all the same to the encoder {encoder.identity.name}. "
                    f"Check what they show, or choose another {option('encoder')}. To learn "
                    f"them all the same, add {option('anyway', True)}.",
                    label=one,
                    other=other,
                )


def _first_few(examples: Mapping[int, Example]) -> Iterator[Example]:
    return itertools.islice(examples.values(), _COMPARED)


def _first_outline(label: str, examples: Mapping[int, Example], encoder: Encoder) -> bytes | None:
    """Where the label's first picture that shows something is light and where dark. None if none can be read."""
    blank = []
    for example in examples.values():
        try:
            with listening(hold_back=True):
                pixels = encoder.pixels(example, Encoded(np.empty(0)))
        except UnreadableImage:
            continue
        if not blanks.is_blank(pixels):
            small = np.asarray(Image.fromarray(pixels.mean(2, np.float32)).resize((16, 16), Image.Resampling.BOX))
            return np.packbits(small > small.mean()).tobytes()
        blank.append(example)
    if not blank:
        return None
    cause = " The boxes may lie in the wrong place: check their format and orientation." if blank[0].box else ""
    raise BrickworkError(
        "label_is_blank",
        f"{label!r} has {labels.counted(len(blank), 'example')}, such as {blank[0].name}, and nothing shows in any of "
        f"them.{cause} If blank pictures are what the label is for, add {option('anyway', True)}.",
        label=label,
        source=blank[0].name,
    )


def _all_the_same(examples: Sequence[Example], encoder: Encoder) -> bool:
    vectors = Encoded.join(map(encoder.encode_batch, encoder.batches(examples)), len(examples)).vectors
    return all(vector.shape == vectors[0].shape and np.allclose(vector, vectors[0], atol=_SAME) for vector in vectors)
