"""The first stages: a feed becomes batches of pictures, which the workers or a cluster encode."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

from brickwork.base import Notice, Skipped, UnreadableImage, listening, workers
from brickwork.base.image_row import ImageRow
from brickwork.encoders.encoder import Encoder, Result
from brickwork.sources import Example
from brickwork.sources.moving import clips
from brickwork.tasks.stages.feed import ImageFeed
from brickwork.tasks.stages.item import Batch, Item

_BATCHES_IN_A_TASK = 8
_FRAMES_IN_A_BATCH = 4  # A frame holds its pixels, where a file holds only its path.


def batches(feed: ImageFeed, size: int) -> Iterator[Batch]:
    """What is said while reading goes with the next picture."""
    size *= _BATCHES_IN_A_TASK if feed.cluster else 1
    if not feed.has_frames:
        yield from (list(map(Item, chunk)) for chunk in workers.chunks(feed.examples, size))
        return
    size = min(size, _FRAMES_IN_A_BATCH)
    waiting: list[Notice] = []
    for part in [feed.examples] if feed.stream is None else feed.stream:
        frames = clips.sampled(part, feed.every, feed.on_change)
        is_over = False
        while not is_over:
            with listening() as heard:
                batch = list(map(Item, itertools.islice(frames, size)))
            waiting += heard
            is_over = len(batch) < size
            if batch:
                batch[0].notices, waiting = waiting, []
            if batch or not part:
                yield batch


def settled_by_detector(batches: Iterable[Batch], row_of: Callable[[Example], ImageRow]) -> Iterator[Batch]:
    """Where a detector found nothing, or a person or a vehicle, that is the answer, and no model is asked."""
    for batch in batches:
        for item in batch:
            detection = item.example.detection
            is_settled = detection and (detection.is_empty or detection.is_settled)
            if is_settled and not isinstance(item.example.content, UnreadableImage):
                item.row = row_of(item.example)
        yield batch


def encoded(batches: Iterable[Batch], encoder: Encoder, feed: ImageFeed) -> Iterator[Batch]:
    if feed.cluster and encoder.is_worth_sending:
        ours, theirs = itertools.tee(batches)
        return map(_filled_in, ours, feed.cluster.encoded(encoder, map(_unanswered, theirs)))

    def expected() -> Iterator[Batch]:
        encoder.expect(0 if feed.has_frames else len(feed.examples))
        for batch in batches:
            encoder.expect(len(batch) if feed.has_frames else 0)
            yield batch

    on_workers = workers.map_ahead if feed.stream is None else workers.map_arriving
    return on_workers(lambda batch: _filled_in(batch, encoder.encode_batch(_unanswered(batch))), expected())


def _unanswered(batch: Batch) -> list[Example]:
    return [item.example for item in batch if item.row is None]


def _filled_in(batch: Batch, results: Sequence[Result]) -> Batch:
    for item, result in zip([item for item in batch if item.row is None], results, strict=True):
        if isinstance(result, Skipped):
            item.row = result
        else:
            item.encoded = result
    for item in batch:
        item.taken = item.example.taken()
    return batch
