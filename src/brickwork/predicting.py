"""Streaming examples through an encoder and an assembly."""

import math
from collections.abc import Iterator, Sequence

import torch

from brickwork import compute, lessons
from brickwork.assembly import Assembly, Prediction
from brickwork.encoders.encoder import Encoded, Encoder
from brickwork.errors import BrickworkError
from brickwork.notices import Notices
from brickwork.sources import Example, Skipped

_MOST_BATCHES_SCORED_TOGETHER = 16


def check_options(top: int, tolerance: float) -> None:
    if top < 1:
        raise BrickworkError(f"top is {top}. Ask for at least 1 label.")
    if not 0 < tolerance < math.inf:
        raise BrickworkError(f"tolerance is {tolerance}. Give a number above 0; below 1 is stricter, above 1 looser.")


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
    assembly.network(with_mortar)  # Built here, with every core, and not by one worker while the rest wait.

    def answer(group: Sequence[Example]) -> tuple[Encoded, list[Prediction | Skipped]]:
        encoded = encoder.encode_here(group)
        return encoded, answers(assembly, group, encoded, top, with_mortar, tolerance)

    # Large groups score faster, but there must be enough of them to share out evenly.
    batches = len(examples) // (8 * torch.get_num_threads() * encoder.batch_size)
    size = encoder.batch_size * min(max(batches, 1), _MOST_BATCHES_SCORED_TOGETHER)
    for encoded, answered in compute.map_ahead(answer, lessons.chunks(examples, size)):
        notices.cropped(encoded.mostly_cropped)
        yield from answered
        advance(len(encoded))
    notices.finish(anything_read=True)


def answers(
    assembly: Assembly, examples: Sequence[Example], encoded: Encoded, top: int, with_mortar: bool, tolerance: float
) -> list[Prediction | Skipped]:
    """One for each example, whether or not it could be read."""
    sources = [example.name for example in encoded.keep_read(examples)]
    predictions = iter(assembly.predict(encoded.vectors, sources, top, with_mortar, tolerance))
    return [encoded.failures.get(index) or next(predictions) for index in range(len(encoded))]
