"""What a model has measured of itself, from examples that it held out. It needs no encoder."""

from collections.abc import Collection
from dataclasses import dataclass

from brickwork.bricks.assembly import Assembly
from brickwork.bricks.detector.finder import count_error_of
from brickwork.bricks.false_alarms import FalseAlarms
from brickwork.bricks.kinds import kind_of
from brickwork.storage.reading.folder import Folder

_MOST_LABELS = 300  # It takes every brick to tell, which a lesson in a larger model should not wait for.


@dataclass(frozen=True)
class Measures:
    """How well a model expects to do."""

    confused: list[tuple[str, str]]  # Pairs of labels that are often taken for each other, the worst first.
    count_errors: dict[str, float | None]  # For each label that finds. None if it has too few pictures to know.
    false_alarms: dict[str, FalseAlarms]  # For each part.


def of(folder: Folder, labels: Collection[str] | None = None) -> Measures:
    """Of all labels, or of what bears on some."""
    scan = folder.summaries().sound()
    bricks = filter(None, map(folder.brick, [label for label in scan.file_of if labels is None or label in labels]))
    if scan.task == "inspecting":
        expected = {brick.label: kind_of(brick).false_alarms(brick) for brick in bricks}
        return Measures([], {}, {label: its for label, its in expected.items() if its})
    if scan.task == "finding":
        finders = [brick for brick in bricks if brick.header.find_detail and not brick.header.role]
        return Measures([], {brick.label: count_error_of(brick) for brick in finders}, {})
    if len(scan.files) > _MOST_LABELS or all(kind_of(brick).vectors(brick) is None for brick in bricks):
        return Measures([], {}, {})
    every = [brick for brick in folder.bricks().files.values() if not brick.header.role]
    pairs = Assembly(every).confused if len(every) > 1 else []
    return Measures([pair for pair in pairs if labels is None or not set(pair).isdisjoint(labels)], {}, {})
