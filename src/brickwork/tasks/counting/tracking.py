"""Following boxes from look to look. Distances are in each object's own size, so that no scale is assumed."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from brickwork.tasks.finding.found import FoundObject

STRIDE = 0.3  # How far a thing should move between looks. Under a half, it is nearer its last place than a neighbour's.
_REACH = 0.9  # The farthest that a find may lie from where its track was expected.
_GROWN = 2  # A find so many times larger or smaller than a track is another thing.
_SURPRISE = 1.5  # So much better must a stop or a turn fit, since things mostly go on.
_UNPAIRED = 1.2  # What it costs to pair a track with nothing.
_CONFIRMED = 3  # Looks.
_SETTLING = 0.08  # Seconds in which a velocity follows a change.
_PATIENCE, _FARTHEST = 2.0, 5.0  # How long a hidden thing is waited for with nothing to go by, and how far.


@dataclass(eq=False)
class Track:
    number: int
    middle: np.ndarray
    size: np.ndarray
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))
    votes: Counter[str | None] = field(default_factory=Counter)  # None is for `unknown`.
    named_area: float = 0.0  # Of its box at the last vote, which counted for as much.
    hits: int = 0
    misses: int = 0  # In a row.
    age: float = 0.0
    unseen: float = 0.0  # Seconds since it was found.
    alone: float = 0.0  # Of those, the ones in which nothing moved along with it.
    guessed: np.ndarray = field(default_factory=lambda: np.zeros(2))  # How far it is taken to have moved in them.

    @property
    def is_confirmed(self) -> bool:
        return self.hits >= _CONFIRMED

    @property
    def is_to_be_named(self) -> bool:
        """At its 1st, 2nd, 4th, 8th… look, and when its box has doubled, since it is clearer when it is nearer."""
        return self.hits & (self.hits + 1) == 0 or self.size.prod() > _GROWN * self.named_area

    @property
    def label(self) -> str | None:
        return self.votes.most_common(1)[0][0]

    @property
    def speed(self) -> float:
        return float(np.hypot(*(self.velocity / self.size)))

    def take(self, found: FoundObject, seconds: float) -> None:
        middle, size = _shapes(np.array(found.box, float))
        elapsed = self.unseen + seconds
        if self.hits and elapsed:
            measured = (middle - self.middle + self.guessed) / elapsed
            share = elapsed / (elapsed + min(self.age, _SETTLING))
            self.velocity = self.velocity + (measured - self.velocity) * (0 if self.misses > 1 else share)
        if self.is_to_be_named:
            self.votes[None if found.unknown else found.label] += round(size.prod())
            self.named_area = size.prod()
        # A thing that slips behind another seems to shrink, so its size is slower to fall than to rise.
        self.middle, self.size = middle, np.maximum(size, 0.8 * self.size + 0.2 * size)
        self.hits, self.age = self.hits + 1, self.age + elapsed
        self.misses, self.unseen, self.alone, self.guessed = 0, 0.0, 0.0, np.zeros(2)


class Tracker:
    def __init__(self, sure: float) -> None:
        """Only a find whose score is `sure` starts a track. A fainter one may carry it on."""
        self.tracks: list[Track] = []
        self._sure = sure
        self._numbers = itertools.count(1)

    def update(self, objects: Sequence[FoundObject], seconds: float) -> None:
        """`seconds` have passed since the last look."""
        pairs = self._paired(np.array([each.box for each in objects], float).reshape(-1, 4), seconds)
        before = {track: track.velocity for track in pairs if track.is_confirmed and not track.misses}
        for track, row in pairs.items():
            track.take(objects[row], seconds)
        for track in self.tracks:
            if track not in pairs:
                _carry(track, before, seconds)
        self.tracks = [track for track in self.tracks if not _is_lost(track)]
        for row, found in enumerate(objects):
            if found.score >= self._sure and row not in pairs.values() and not _covers_any(found, pairs):
                self.tracks.append(Track(next(self._numbers), *_shapes(np.array(found.box, float))))
                self.tracks[-1].take(found, 0)

    def are_named(self, boxes: np.ndarray, seconds: float) -> np.ndarray:
        """Which of the next look's boxes need no name."""
        rows = [row for track, row in self._paired(boxes, seconds).items() if not track.is_to_be_named]
        return np.isin(np.arange(len(boxes)), rows)

    def _paired(self, boxes: np.ndarray, seconds: float) -> dict[Track, int]:
        """Things may have gone on, stopped or turned back, as a belt does. The best fit says which."""
        if not self.tracks or not len(boxes):
            return {}
        middles, sizes = _shapes(boxes)
        own = np.array([track.size for track in self.tracks])[:, None]
        doubts = np.array([0.3 * bool(each.misses) + 0.1 * (not each.is_confirmed) for each in self.tracks])[:, None]
        unlikeness = abs(np.log(sizes / own)).mean(2)
        doubts = doubts + np.where(unlikeness < np.log(_GROWN), 0.5 * unlikeness, _UNPAIRED)

        def fit(share: int) -> tuple[float, dict[Track, int]]:
            expected = np.array([track.middle + share * seconds * track.velocity for track in self.tracks])[:, None]
            apart = np.linalg.norm((middles - expected) / np.maximum(own, sizes), axis=2)
            costs = np.where(apart < _REACH, apart + doubts, _UNPAIRED).clip(max=_UNPAIRED)
            rows, columns = linear_sum_assignment(costs)
            pairs = zip(rows.tolist(), columns.tolist(), strict=True)
            misfit = costs[rows, columns].sum() * (1 if share == 1 else _SURPRISE)
            return misfit, {self.tracks[r]: c for r, c in pairs if costs[r, c] < _UNPAIRED}

        return min(map(fit, (1, 0, -1)), key=lambda each: each[0])[1]


def _carry(hidden: Track, seen: dict[Track, np.ndarray], seconds: float) -> None:
    """It does as those do that moved like it, so it stops when its belt stops. `seen` has their former velocities."""
    near = 0.6 * np.hypot(*hidden.velocity) + 0.2 * hidden.size.min()
    alike = [track.velocity for track, former in seen.items() if np.hypot(*(former - hidden.velocity)) < near]
    if alike:
        hidden.velocity = np.median(alike, axis=0)
    step = hidden.velocity * seconds
    hidden.middle, hidden.guessed = hidden.middle + step, hidden.guessed + step
    hidden.misses, hidden.unseen = hidden.misses + 1, hidden.unseen + seconds
    hidden.alone += 0 if alike else seconds


def _covers_any(found: FoundObject, followed: Iterable[Track]) -> bool:
    """A near thing may be boxed both whole and in part. Two things that merely touch cover no middle."""
    middle, size = _shapes(np.array(found.box, float))
    return any(track.label == found.label and (abs(track.middle - middle) < size / 2).all() for track in followed)


def _is_lost(track: Track) -> bool:
    if not track.is_confirmed:
        return track.misses > 1
    return track.alone > _PATIENCE or bool(np.hypot(*(track.guessed / track.size)) > _FARTHEST)


def _shapes(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]
