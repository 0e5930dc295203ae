"""Parts that pass a camera: each must be seen, and is partly out of view as it comes and goes."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from brickwork.sources import streams
from brickwork.sources.moving import clips
from brickwork.tasks.stages.feed import ImageFeed
from brickwork.tasks.stages.item import Item

_PASSAGE = 1.0  # Seconds between a part's first or last glimpse, and a frame that shows all of it.


def feed_of(source: Any, every: float | None, watch: bool) -> ImageFeed:
    if every is not None:
        return ImageFeed.of(source, every, watch=watch)
    is_camera = not isinstance(source, ImageFeed) and streams.is_endless(source, watch=False)
    return replace(ImageFeed.of(source, clips.QUICK if is_camera else None, watch=watch), on_change=True)


def seen_whole(items: Iterable[Item]) -> Iterator[Item]:
    """Leaves out the frames that show only some of a part, if one just before or after shows it all."""
    waiting: list[Item] = []
    file, whole_at = None, -math.inf
    for item in items:
        time = item.example.origin.time if item.is_answered else None
        if time is None or item.example.file != file or item.row.verdict == "empty":
            yield from waiting
            waiting, file, whole_at = [], item.example.file, -math.inf
        if time is None:
            yield item
            continue
        while waiting and (waiting[0].row.time < time - _PASSAGE):
            yield waiting.pop(0)
        if item.row.reasons == ["view"]:
            if time > whole_at + _PASSAGE:
                waiting.append(item)
            continue
        if item.row.verdict in ("good", "flawed"):
            waiting, whole_at = [], time
        yield from waiting
        waiting = []
        yield item
    yield from waiting
