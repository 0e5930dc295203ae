"""When a track counts: as it crosses the line, as it enters a zone or, with neither, as it is confirmed."""

import weakref
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from brickwork.base import bad_option, option
from brickwork.tasks.counting.tracking import Track
from brickwork.tasks.finding.zones import Zone, points_of

_CLEAR = 0.15  # Of its size. A thing must come from so far off the line, so that jitter on it is no crossing.


@dataclass(frozen=True, eq=False)
class Line:
    start: np.ndarray
    end: np.ndarray

    @staticmethod
    def of(numbers: Sequence[float]) -> "Line":
        ends = points_of(numbers)
        if len(ends) != 2 or (ends[0] == ends[1]).all():
            raise bad_option("line", f"A line has two ends. Give {option('line')} as X1,Y1,X2,Y2, in pixels.")
        return Line(*ends)

    def require_in_picture(self, width: int, height: int, clip: str) -> None:
        points = np.linspace(self.start, self.end, 1000)
        if not ((points > 0) & (points < (width, height))).all(1).any():
            message = (
                f"The line lies outside {clip}, which is {width}×{height}, or along its edge. Give {option('line')} in "
                "its pixels, from the top left corner."
            )
            raise bad_option("line", message)

    @property
    def across(self) -> np.ndarray:
        x, y = self.end - self.start
        return np.array([-y, x]) / np.hypot(x, y)

    def distance(self, point: np.ndarray) -> float:
        return float((point - self.start) @ self.across)

    def crossing(self, before: np.ndarray, after: np.ndarray) -> str | None:
        """The direction of a move from one side to the other, if it passes between the ends."""
        one, other = self.distance(before), self.distance(after)
        if one * other >= 0:
            return None
        along, met = self.end - self.start, before + (after - before) * one / (one - other)
        if not 0 <= (met - self.start) @ along <= along @ along:
            return None
        x, y = self.across * np.sign(other)
        return ("right" if x > 0 else "left") if abs(x) > abs(y) else ("down" if y > 0 else "up")


@dataclass
class _Passage:
    last_clear: np.ndarray | None = None  # Where it last was on one side of the line.
    direction: str | None = None
    counted_in: set[str | None] = field(default_factory=set)


class Gates:
    def __init__(self, line: Line | None, zones: Sequence[Zone]) -> None:
        self.line, self.zones = line, zones
        self._passages: weakref.WeakKeyDictionary[Track, _Passage] = weakref.WeakKeyDictionary()

    def require_in_picture(self, width: int, height: int, clip: str) -> None:
        for gate in filter(None, [self.line, *self.zones]):
            gate.require_in_picture(width, height, clip)

    def is_counted(self, track: Track) -> bool:
        return track in self._passages and bool(self._passages[track].counted_in)

    def passing(self, tracks: Iterable[Track]) -> Iterator[tuple[Track, str | None, str | None]]:
        """Those that count now, each with its zone and direction. With a line, a zone only says where it crossed."""
        for track in (track for track in tracks if not track.misses):
            passage = self._passages.setdefault(track, _Passage())
            zones: list[str | None] = [zone.name for zone in self.zones if zone.holds(track.middle[None])[0]]
            if self.line:
                _follow(passage, track, self.line)
                zones = (zones[:1] or [None]) if passage.direction and not passage.counted_in else []
            elif not self.zones:
                zones = [None]
            if track.is_confirmed and track.label is not None:
                yield from ((track, zone, passage.direction) for zone in zones if zone not in passage.counted_in)
                passage.counted_in.update(zones)


def _follow(passage: _Passage, track: Track, line: Line) -> None:
    if passage.last_clear is not None:
        passage.direction = passage.direction or line.crossing(passage.last_clear, track.middle)
    if abs(line.distance(track.middle)) > _CLEAR * abs(line.across) @ track.size:
        passage.last_clear = track.middle
