"""`count`: a row for each object that passes, in clips, a watched folder or a camera."""

import contextlib
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from brickwork.base import BrickworkError, Progress, Skipped, UnreadableImage, command, warn
from brickwork.base.labels import printable
from brickwork.sources import Example
from brickwork.sources.example import Span
from brickwork.sources.moving import clips, live
from brickwork.sources.moving.video import Shown
from brickwork.sources.streams import lone_camera
from brickwork.tasks.counting.film import Film
from brickwork.tasks.counting.following import Follower
from brickwork.tasks.counting.gates import Gates
from brickwork.tasks.finding.found import FoundObject
from brickwork.tasks.finding.search import finding, usual_min_score
from brickwork.tasks.frozen import FrozenModel
from brickwork.tasks.stages import chain
from brickwork.tasks.stages.feed import ImageFeed

_LEAD_IN = 2.0  # Seconds that are followed before a part of a clip, to know from which side things come.
_FAINT = 0.6  # Of the score that starts a track. From here a find may carry one on.
_MOST_GROWING = 64  # Clips in a watched folder, whose tracks are kept in case they go on.


@dataclass(frozen=True)
class Counted:
    """One object, as it is counted."""

    file: str
    label: str
    track: int  # Its number in that file, as the drawing shows it.
    time: float  # In seconds.
    zone: str | None
    direction: str | None  # In which it crossed the line: up, down, left or right.
    missed: float = 0.0  # The seconds so far in which a camera sent nothing. More may have passed then.


@dataclass
class _Recording:
    follower: Follower
    totals: Counter[str] = field(default_factory=Counter)
    missed: float = 0.0

    @property
    def caption(self) -> str:
        total = f"Total: {self.totals.total()}" + (f", and {self.missed:.0f} s unseen" if self.missed else "")
        return "\n".join([total, *(printable(f"{name}: {count}") for name, count in sorted(self.totals.items()))])


class Counting:
    def __init__(
        self, model: FrozenModel, gates: Gates, min_score: float | None, draw: Path | None, progress: Progress | None
    ) -> None:
        finding(model, min_score)  # It refuses a model that cannot find, or a bad score, now.
        self._model, self._gates, self._draw, self._progress = model, gates, draw, progress
        self._sure = usual_min_score(model) if min_score is None else min_score
        self._names: set[str] = set()
        self._recordings: dict[str, _Recording] = {}  # The latest last.

    def rows(self, source: Any, watch: bool) -> Iterator[Counted | Skipped]:
        if (camera := lone_camera(source)) and not watch:
            frames = (frame for frame, _ in live.as_shown(camera))
            yield from self._of_frames(live.shown_name(camera), frames, Span(end=0))
            return
        feed = ImageFeed.of(source, watch=watch, whole=not watch, finding=True)
        feed = feed.outside(self._draw) if self._draw else feed
        for example in itertools.chain(feed.examples, itertools.chain.from_iterable(feed.stream or ())):
            yield from self._of_clip(example)

    def _of_clip(self, example: Example) -> Iterator[Counted | Skipped]:
        has_frames = False
        try:
            example.picture()
            if not clips.is_clip(example):
                find = command("find", self._model.folder, "PICTURES", "--counts")
                raise UnreadableImage("not_a_clip", f"it is not a clip. To count in a picture: {find}")
            span = example.span
            lead_in = _LEAD_IN if self._gates.line and not span.continues else 0
            clip = clips.Clip(replace(example, span=span._replace(start=max(0, span.start - lead_in))))
            frames = clip.frames()
            first, has_frames = next(frames), True
            yield from self._of_frames(
                example.file, itertools.chain([first], frames), span._replace(end=min(clip.length, span.end))
            )
        except UnreadableImage as error:
            yield from (Skipped.of(example.name, error) for _ in clips.failed(example, error, has_frames))

    def _of_frames(self, name: str, frames: Iterator[Shown], span: Span) -> Iterator[Counted]:
        recording = self._recording(name, span)
        follower = recording.follower
        answering = finding(self._model, _FAINT * self._sure, are_known=follower.are_named)

        def find(frame: Shown) -> Sequence[FoundObject]:
            (found,) = chain.rows(chain.items(ImageFeed([Example(name, None, frame.pixels())]), answering, None))
            self._gates.require_in_picture(found.width, found.height, name)
            return found.objects

        with contextlib.closing(Film(self._draw, name, self._names, self._gates)) as film:
            for frame in frames:
                if gap := follower.gap_before(frame):
                    recording.missed += gap
                    _warn_of_gap(name, frame.start, gap)
                follower.see(frame, find)
                passing = list(self._gates.passing(follower.tracks)) if follower.looked_at == frame.start else []
                if frame.end <= span.start:
                    continue
                for track, zone, direction in passing:
                    recording.totals[" ".join(filter(None, (track.label, direction, zone)))] += 1
                    time, missed = round(frame.start, 3), round(recording.missed, 3)
                    yield Counted(name, track.label or "", track.number, time, zone, direction, missed)
                film.add(frame, follower, recording.caption)
                if self._progress:
                    self._progress(math.ceil(frame.end), math.ceil(max(span.end, frame.end)))
                if follower.is_outrun:
                    raise _too_fast(name, frame.start)

    def _recording(self, name: str, span: Span) -> _Recording:
        first_name = span.continues or name
        earlier = self._recordings.pop(first_name, None)
        self._recordings[first_name] = earlier if earlier and span.continues else _Recording(Follower(self._sure))
        if len(self._recordings) > _MOST_GROWING:
            del self._recordings[next(iter(self._recordings))]
        return self._recordings[first_name]


def _warn_of_gap(name: str, time: float, seconds: float) -> None:
    message = f"{name} has no frame for {seconds:.0f} s before {time:.0f} s. What passed then is missed."
    warn("count_has_gap", message, source=name, time=round(time, 3), seconds=round(seconds, 3))


def _too_fast(name: str, time: float) -> BrickworkError:
    message = (
        f"Things in {name} move too far between frames to be followed, as seen by {time:.1f} s, so a total would be "
        "wrong. Record more frames a second, or from farther away. For a live camera, record a clip and count that."
    )
    return BrickworkError("too_fast_to_follow", message, source=name, time=round(time, 3))
