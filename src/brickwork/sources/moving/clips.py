"""A video or an animation is an example until it is used. It then gives an example for some of its frames."""

import contextlib
import datetime
import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from brickwork.base import UnreadableImage, warn
from brickwork.sources import names
from brickwork.sources.example import Content, Example, Part, part_digest
from brickwork.sources.moving import changes, video
from brickwork.sources.moving.video import CutOff, Shown
from brickwork.sources.origin import Origin

EVERY = 1.0  # Seconds between the frames that are answered.
QUICK = 0.2  # The same, while they change, where nothing may pass unseen.
_TICK = 1e-4  # Less than the millisecond to which names are rounded.


class Clip:
    def __init__(self, example: Example) -> None:
        content = example.content
        self.whole = Example(example.file, None, content.absolute() if isinstance(content, Path) else content)
        self._span = example.span
        self._said: set[str] = set()

    @functools.cached_property
    def digest(self) -> int:
        return self.whole.digest()

    @functools.cached_property
    def started(self) -> datetime.datetime | None:
        return video.started(self._data()) if names.is_video(self.whole.file) else None

    @property
    def length(self) -> float:
        """In seconds, as it is stated. 0 if it is not."""
        return video.length(self._data()) if names.is_video(self.whole.file) else 0

    def frames(self) -> Iterator[Shown]:
        """Those of its span."""
        start, end, _ = self._span
        frames = (frame for frame in self._from(start, self._say) if frame.end > start + _TICK)
        first = next(frames, None)
        if first is None:
            message = f"it ends before {start:g} s. Give an earlier time to start from."
            raise UnreadableImage("damaged_image", message)
        yield first
        yield from itertools.takewhile(lambda frame: frame.start < end - _TICK, frames)

    def _from(self, seek: float, say: video.Say = lambda *_: None) -> Iterator[Shown]:
        if names.is_video(self.whole.file):
            return video.video_frames(self._data(), seek, say)
        return video.animation_frames(self._data())

    def _say(self, code: str, words: str) -> None:
        if code not in self._said:
            self._said.add(code)
            warn(code, f"{self.whole.file}: {words}", source=self.whole.file)

    def pixels_at(self, time: float) -> np.ndarray:
        for seek in (time, 0):  # A file with no index may not find the key frame before.
            with contextlib.suppress(CutOff):
                shown = next((frame for frame in self._from(seek) if round(frame.end, 3) > time + _TICK), None)
                if shown and (round(shown.start, 3) <= time + _TICK or not seek):
                    return shown.pixels()
        raise UnreadableImage("damaged_image", f"its clip has no frame at {time:g} s. Give an earlier time.")

    def _data(self) -> Path | bytes:
        data = self.whole.picture()
        assert isinstance(data, Path | bytes)
        return data


@dataclass(frozen=True, slots=True)
class Frame(Part):
    clip: Clip
    time: float = 0.0
    pixels: Callable[[], np.ndarray | bytes] | np.ndarray | None = None  # Without them, the clip is decoded again.

    def __call__(self) -> np.ndarray | bytes:
        if self.pixels is None:
            return self.clip.pixels_at(self.time)
        return self.pixels() if callable(self.pixels) else self.pixels

    def digest(self) -> int:
        return part_digest(self.clip.digest, Origin("", None, self.time))

    def whole_digest(self) -> int:
        return self.clip.digest

    def whole(self) -> Content:
        return self.clip.whole.content

    def taken(self) -> datetime.datetime | None:
        return self.clip.started and self.clip.started + datetime.timedelta(seconds=self.time)


def is_clip(example: Example) -> bool:
    if isinstance(example.content, Part | UnreadableImage | np.ndarray):
        return False
    if names.suffix(example.file) not in (".gif", ".webp"):
        return names.is_video(example.file)
    try:
        picture = example.picture()
        return isinstance(picture, Path | bytes) and video.is_animated(picture)
    except UnreadableImage:  # It is reported as a picture.
        return False


def frame_at(clip: Example, time: float | None) -> Example:
    """What a name such as `clip.mp4#t=3.2` stands for."""
    return clip if time is None else replace(clip, content=Frame(Clip(clip), round(time, 3)))


def sampled(examples: Iterable[Example], every: float, on_change: bool = False) -> Iterator[Example]:
    """Each clip gives way to the frames that show at 0, `every`, 2·`every` and so on. They are decoded as asked for.

    `on_change` adds the frames in which something has changed.
    """
    for example in examples:
        if not is_clip(example):
            yield example
            continue
        clip = Clip(example)
        count, last_time, last_glimpse = 0, -math.inf, None
        try:
            for shown in clip.frames():
                next_tick = math.ceil((shown.start - _TICK) / every) * every
                is_due = not (count or example.span.continues) or next_tick < shown.end - _TICK
                if on_change and (is_due or shown.start > last_time + QUICK - _TICK):
                    glimpse = changes.glimpse_of(shown)
                    is_due = is_due or not changes.are_alike(glimpse, last_glimpse)
                    if is_due:
                        last_time, last_glimpse = shown.start, glimpse
                if is_due:
                    count += 1
                    yield replace(example, content=Frame(clip, round(shown.start, 3), shown.pixels()))
        except UnreadableImage as error:
            yield from failed(example, error, count)


def failed(clip: Example, error: UnreadableImage, frames_read: int) -> list[Example]:
    """What is left to give for a clip that ended in an error."""
    if not frames_read:
        return [replace(clip, content=error.with_traceback(None))]
    warn("clip_cut_off", f"{clip.name}: {error} What came before is used.", source=clip.name, **error.fields)
    return []
