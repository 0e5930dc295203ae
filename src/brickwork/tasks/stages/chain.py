"""From a feed to one answered item for each picture, for every command that answers so."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from brickwork.base import Progress
from brickwork.tasks.stages import bursts, encoding, remarks
from brickwork.tasks.stages.answering import Answering, Following, answered
from brickwork.tasks.stages.feed import ImageFeed
from brickwork.tasks.stages.item import Item

_MOST_BATCHES_TOGETHER = 32


def items(
    feed: ImageFeed, answering: Answering, progress: Progress | None, anew: Callable[[], Answering] | None = None
) -> Iterator[Item]:
    """The workers encode, and this thread answers. A stream asks `anew` for the model as it then is."""
    encoder = answering.encoder
    latest = Following(answering, anew) if anew and feed.stream is not None else lambda: answering
    together = min(_MOST_BATCHES_TOGETHER, answering.together // encoder.batch_size)
    if feed.has_frames or feed.cluster:  # A frame's answer must not wait for later ones.
        together = 1

    batches = encoding.batches(feed, encoder.batch_size)
    if answering.by_detector:
        batches = encoding.settled_by_detector(batches, answering.by_detector)
    batches = encoding.encoded(batches, encoder, feed)
    stream = answered(batches, latest, max(1, together))
    stream = remarks.with_origins(stream)
    stream = remarks.with_detections(stream)
    stream = remarks.with_notices(stream, [*feed.notices, *answering.cautions])
    stream = bursts.numbered(stream)
    return _counted(stream, progress, len(feed.examples)) if progress else stream


def rows(items: Iterable[Item]) -> Iterator[Any]:
    return (item.row for item in items)


def _counted(items: Iterable[Item], progress: Progress, total: int) -> Iterator[Item]:
    for done, item in enumerate(items, 1):
        yield item
        progress(done, max(done, total))
