"""One check behind every reader: an example must show something, and labels must not all show the same."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from PIL import Image

from brickwork.base import BrickworkError, Skipped, labels, option, refuse, workers
from brickwork.encoders.encoder import Encoded, Encoder, stacked
from brickwork.sources import Example
from brickwork.sources.decoding import blanks

CODE = "featureless"
_COMPARED = 6  # Pictures of each label.
_SAME = 1e-3  # The most by which one value of two vectors may differ.


def require_something_to_learn(new_labels: Mapping[str, Mapping[int, Example]], encoder: Encoder) -> None:
    """It runs before anything is encoded or saved, and usually decodes one picture of each label."""
    by_outline: dict[bytes, list[str]] = {}
    outlines = workers.map_ahead(lambda label: _first_outline(label, new_labels[label], encoder), new_labels)
    for label, outline in zip(new_labels, outlines, strict=True):
        if outline:
            by_outline.setdefault(outline, []).append(label)
    for alike in by_outline.values():
        for one, other in itertools.pairwise(alike):
            examples = [*_first_few(new_labels[one]), *_first_few(new_labels[other])]
            if new_labels[one].keys().isdisjoint(new_labels[other]) and _all_the_same(examples, encoder):
                message = (
                    f"The pictures of {one!r} and {other!r} are all the same to the encoder {encoder.identity.name}. "
                    f"Check what they show, or choose another {option('encoder')}. To learn "
                    f"them all the same, add {option('anyway', True)}."
                )
                refuse(BrickworkError("labels_look_the_same", message, label=one, other=other))


def _first_few(examples: Mapping[int, Example]) -> Iterator[Example]:
    return itertools.islice(examples.values(), _COMPARED)


def _first_outline(label: str, examples: Mapping[int, Example], encoder: Encoder) -> bytes | None:
    """Where the label's first picture that shows something is light and where dark. None if it has none."""
    blank = []
    for example in examples.values():
        (picture,) = encoder.decode_batch([example])
        if isinstance(picture, Skipped):
            continue
        if not blanks.is_blank(picture.pixels):
            grey = Image.fromarray(picture.pixels.mean(2, np.float32))
            small = np.asarray(grey.resize((16, 16), Image.Resampling.BOX))
            return np.packbits(small > small.mean()).tobytes()
        blank.append(example)
    # Blank pictures are only skipped. Boxes that all lie on bare ground say that the whole source is misread.
    if blank and blank[0].box:
        message = (
            f"{label!r} has {labels.counted(len(blank), 'example')}, such as {blank[0].name}, and nothing shows in "
            "any of them. The boxes may lie in the wrong place: check their format and orientation. If blank pictures "
            f"are what the label is for, add {option('anyway', True)}."
        )
        refuse(BrickworkError("label_is_blank", message, label=label, source=blank[0].name))
    return None


def _all_the_same(examples: Sequence[Example], encoder: Encoder) -> bool:
    results = itertools.chain.from_iterable(map(encoder.encode_batch, encoder.batches(examples)))
    vectors = [stacked([result]) for result in results if isinstance(result, Encoded)]
    return all(vector.shape == vectors[0].shape and np.allclose(vector, vectors[0], atol=_SAME) for vector in vectors)
