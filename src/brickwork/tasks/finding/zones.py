"""Named regions of a picture. An object is in one if its middle is."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from brickwork.base import bad_option, labels, option
from brickwork.bricks.detector.geometry import middles
from brickwork.tasks.stages.item import Item

Given = Mapping[str, Sequence[float]]


@dataclass(frozen=True, eq=False)
class Zone:
    name: str
    corners: np.ndarray  # In pixels, going round.

    @staticmethod
    def of(name: object, numbers: Sequence[float]) -> "Zone":
        """From two opposite corners of a rectangle, or from the corners of a polygon."""
        corners = points_of(numbers)
        if len(corners) == 2:
            (left, top), (right, bottom) = corners
            corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        if len(corners) < 3 or np.linalg.matrix_rank(corners - corners[0]) < 2:
            message = (
                f"The zone {name!r} has no area, or lacks a number. Give {option('zone')} two opposite corners of a "
                "rectangle, as X1,Y1,X2,Y2 in pixels, or three or more corners of a polygon."
            )
            raise bad_option("zone", message)
        return Zone(labels.normalise(name), corners)

    def holds(self, points: np.ndarray) -> np.ndarray:
        """A point is inside if a ray to its right crosses the outline an odd number of times."""
        starts, ends = self.corners, np.roll(self.corners, 1, axis=0)
        x, y = points[:, :1], points[:, 1:]
        spans = (starts[:, 1] <= y) != (ends[:, 1] <= y)
        rises = np.where(spans, ends[:, 1] - starts[:, 1], 1)
        crossings = starts[:, 0] + (y - starts[:, 1]) * (ends[:, 0] - starts[:, 0]) / rises
        return (spans & (x < crossings)).sum(1) % 2 == 1

    def require_in_picture(self, width: int, height: int, picture: str) -> None:
        if (self.corners.min(0) >= (width, height)).any() or (self.corners.max(0) <= 0).any():
            message = (
                f"The zone {self.name!r} lies outside {picture}, which is {width}×{height}. Give {option('zone')} in "
                "its pixels, from the top left corner."
            )
            raise bad_option("zone", message)


def points_of(numbers: Sequence[float]) -> np.ndarray:
    """None at all, unless they are pairs of finite numbers."""
    try:
        points = np.array(numbers, float).reshape(-1, 2)
    except (ValueError, TypeError):
        return np.empty((0, 2))
    return points if np.isfinite(points).all() else points[:0]


def checked(given: Given | None) -> list[Zone]:
    if not isinstance(given or {}, Mapping):
        raise bad_option("zone", "Give the zones by name, such as {'tray': (0, 0, 320, 240)}.")
    return [Zone.of(name, numbers) for name, numbers in (given or {}).items()]


def zoned(zones: Sequence[Zone], items: Iterable[Item]) -> Iterator[Item]:
    """The stage that says which zones each found object is in."""
    for item in items:
        if item.is_answered:
            found = item.row
            for zone in zones:
                zone.require_in_picture(found.width, found.height, found.source)
            points = middles(np.array([each.box for each in found.objects], float).reshape(-1, 4))
            inside = {zone.name: zone.holds(points) for zone in zones}
            objects = [
                replace(each, zones=[name for name in inside if inside[name][row]])
                for row, each in enumerate(found.objects)
            ]
            counted = [each for each in objects if not each.unknown]
            counts = {name: dict(Counter(each.label for each in counted if name in each.zones)) for name in inside}
            item.row = replace(found, objects=objects, zone_counts=counts)
        yield item
