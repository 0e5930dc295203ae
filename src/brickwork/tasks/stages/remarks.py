"""The stages that add to each answer what is known of its picture, and what was said of it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from brickwork.base import Notice, SkipLog
from brickwork.tasks.stages.item import Item


def with_origins(items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        if item.is_answered:
            origin, taken = item.example.origin, item.taken
            time_text = taken and taken.isoformat(timespec="milliseconds" if taken.microsecond else "seconds")
            item.row = replace(item.row, file=origin.file, time=origin.time, box=origin.box, taken=time_text)
        yield item


def with_detections(items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        found = item.example.detection
        if found and item.is_answered:
            item.row = replace(
                item.row, empty=found.is_empty, detector_confidence=found.confidence, detector_category=found.category
            )
        yield item


def with_notices(items: Iterable[Item], about_the_run: Iterable[Notice]) -> Iterator[Item]:
    """What is about the whole run goes on its first row. What decoding said is summed up at the end."""
    skips = SkipLog()
    waiting = list(about_the_run)
    for item in items:
        remarks = item.encoded.remarks if item.encoded else ()
        skips.remark(item.example.name, remarks)
        waiting += [*item.notices, *remarks]
        if waiting and item.is_answered:
            item.row, waiting = replace(item.row, notices=[*waiting, *item.row.notices]), []
        yield item
    skips.finish(anything_read=True)
