"""Following what moves in one recording, with as few looks as its speed allows."""

from collections.abc import Callable, Sequence

import numpy as np

from brickwork.sources.moving import changes
from brickwork.sources.moving.video import Shown
from brickwork.tasks.counting.tracking import STRIDE, Track, Tracker
from brickwork.tasks.finding.found import FoundObject

_LONGEST_STEP = 0.4  # Seconds between two looks at a scene that changes.
_GROWTH = 1.5  # Of the step, from look to look.
_LONGEST_GAP = 3.0  # Seconds with no frame, after which nothing is taken to be the same thing.
_ENOUGH_FINDS, _MOST_STRAYS, _LONGEST_STRIDE = 10, 0.35, 0.55


class Follower:
    def __init__(self, sure: float) -> None:
        self._tracker = Tracker(sure)
        self.looked_at = self._last_frame = self._seconds = self._step = 0.0
        self._glimpse: np.ndarray | None = None
        self._found: Sequence[FoundObject] = ()
        self._finds = self._strays = 0
        self._is_latest = False  # Whether the last frame was looked at.

    @property
    def tracks(self) -> list[Track]:
        return self._tracker.tracks

    @property
    def is_outrun(self) -> bool:
        """Whether many finds came from nowhere or from too far, though no frame was passed over."""
        return self._finds >= _ENOUGH_FINDS and self._strays > _MOST_STRAYS * self._finds

    def gap_before(self, frame: Shown) -> float:
        seconds = frame.start - self._last_frame
        return seconds if self._glimpse is not None and (frame.follows_loss or seconds > _LONGEST_GAP) else 0

    def are_named(self, boxes: np.ndarray) -> np.ndarray:
        return self._tracker.are_named(boxes, self._seconds)

    def see(self, frame: Shown, find: Callable[[Shown], Sequence[FoundObject]]) -> None:
        """Looks at the frame if it is time to, and runs the encoder only if something has changed."""
        if self._glimpse is None or self.gap_before(frame) > _LONGEST_GAP:
            self._tracker.tracks, self._step, self.looked_at = [], 0, frame.start
        is_next, self._last_frame = self._is_latest, frame.end
        self._is_latest = frame.end - self.looked_at > self._step or not self._step
        if not self._is_latest:
            return
        self._seconds, self.looked_at = frame.start - self.looked_at, frame.start
        glimpse = changes.glimpse_of(frame)
        is_still = changes.are_alike(glimpse, self._glimpse)
        if not is_still:
            self._glimpse, self._found = glimpse, find(frame)
        had_tracks = bool(self.tracks)
        self._tracker.update(self._found, self._seconds)
        seen = [track for track in self.tracks if not track.misses]
        if is_next and had_tracks and not is_still:
            self._finds += len(seen)
            self._strays += sum(each.hits == 1 or each.speed * self._seconds > _LONGEST_STRIDE for each in seen)
        self._step = 0 if is_still else self._next_step(seen)

    def _next_step(self, seen: Sequence[Track]) -> float:
        """A thing whose speed is not known yet may be fast. So may whatever ends a stillness."""
        growth = 1 / _GROWTH if any(track.hits == 1 for track in seen) else _GROWTH
        fastest = max((track.speed for track in seen), default=0)
        return min(growth * max(self._step, self._seconds), STRIDE / max(fastest, STRIDE / _LONGEST_STEP))
