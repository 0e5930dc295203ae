"""Streaming examples through an encoder and an assembly."""

import itertools
import math
from collections.abc import Iterator, Sequence

from brickwork import lessons
from brickwork.assembly import Assembly, Prediction
from brickwork.encoders.encoder import Encoded, Encoder
from brickwork.errors import BrickworkError
from brickwork.notices import Notices
from brickwork.sources import Example, Skipped

_BATCHES_SCORED_TOGETHER = 16


def check_options(top: int, tolerance: float) -> None:
    if top < 1:
        raise BrickworkError(f"top is {top}. Ask for at least 1 label.")
    if not 0 < tolerance < math.inf:
        raise BrickworkError(
            f"tolerance is {tolerance}. Give a number above 0; below 1 is stricter, above 1 looser."
        )


def predict(
    assembly: Assembly,
    encoder: Encoder,
    examples: Sequence[Example],
    top: int,
    with_mortar: bool,
    tolerance: float,
    progress: lessons.Progress | None,
) -> Iterator[Prediction | Skipped]:
    advance, notices = lessons.counter(progress, len(examples)), Notices()
    stream, names = encoder.encode(examples), (example.name for example in examples)
    while batches := list(itertools.islice(stream, _BATCHES_SCORED_TOGETHER)):
        encoded = Encoded.join(batches)
        notices.cropped(encoded.mostly_cropped)
        sources = encoded.keep_read(list(itertools.islice(names, len(encoded))))
        predictions = iter(assembly.predict(encoded.vectors, sources, top, with_mortar, tolerance))
        for index in range(len(encoded)):
            yield encoded.failures.get(index) or next(predictions)
        advance(len(encoded))
    notices.finish(anything_read=True)
