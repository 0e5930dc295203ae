"""The frames of a clip that are worth learning: sharp ones that differ from each other."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from brickwork.base import UnreadableImage, limits
from brickwork.sources.decoding import blanks, sketches
from brickwork.sources.example import Example
from brickwork.sources.moving import clips
from brickwork.sources.moving.clips import Clip, Frame
from brickwork.sources.moving.video import CutOff, Shown
from brickwork.sources.spool import Spool

_LOOKS_A_SECOND = 10
_MOST_LOOKS = 2000  # In a long clip they are spread wider.
_LOOKED_AT_SIDE = 256
_LEAST_SHARPNESS = 0.35  # Of that of a typical chosen frame.


@dataclass(frozen=True)
class _Look:
    time: float
    sharpness: float
    sketch: bytes


def in_place_of_clips(examples: Iterable[Example]) -> Iterator[Example]:
    spool = None
    for example in examples:
        if clips.is_clip(example):
            spool = spool or Spool()
            yield from _of_clip(example, spool)
        else:
            yield example


def _of_clip(example: Example, spool: Spool) -> Iterator[Example]:
    clip = Clip(example)
    looks: list[_Look] = []
    try:
        _look_through(clip, looks)
    except UnreadableImage as error:
        if failure := clips.failed(example, error, len(looks)):
            yield from failure
            return
    wanted = {look.time for look in _chosen([look for look in looks if look.sketch] or looks[:1])}
    with contextlib.suppress(CutOff):
        for shown in clip.frames():
            time = round(shown.start, 3)
            if time in wanted:
                wanted.remove(time)
                kept = spool.keep(shown.pixels()) if spool.size < limits.BOX_BYTES else None
                yield replace(example, content=Frame(clip, time, kept))
            if not wanted:
                return


def _look_through(clip: Clip, looks: list[_Look]) -> None:
    """Fills in `looks`, so that they outlast an error."""
    step = 1 / _LOOKS_A_SECOND
    for shown in clip.frames():
        if not looks or shown.end > looks[-1].time + 1.2 * step:
            looks.append(_look_at(shown))
        if len(looks) > _MOST_LOOKS:
            del looks[1::2]
            step *= 2


def _look_at(shown: Shown) -> _Look:
    """A blank frame gets no sketch."""
    pixels = shown.pixels(_LOOKED_AT_SIDE)
    if blanks.is_blank(pixels) or min(pixels.shape[:2]) < 3:
        return _Look(round(shown.start, 3), 0, b"")
    grey = pixels[:, :, 1].astype(np.float32)
    # A moving camera blurs along one direction only, so the worse of the two counts.
    sharpness = min(float((np.diff(grey, 2, axis) ** 2).mean()) for axis in (0, 1)) / (float(grey.var()) + 1)
    return _Look(round(shown.start, 3), sharpness, sketches.of(pixels[None]).tobytes())


def _chosen(looks: list[_Look]) -> list[_Look]:
    """The clip is cut into parts in which the view changes equally, and each gives its sharpest frame."""
    if len(looks) < 2:
        return looks
    stack = sketches.stacked([look.sketch for look in looks]).astype(np.float32)
    travelled = np.cumsum([0, *np.abs(np.diff(stack, axis=0)).mean((1, 2, 3))])
    parts = (travelled / (travelled[-1] + 1e-3) * limits.FRAMES_LEARNED).astype(int)
    sharpest = [
        max((looks[at] for at in np.flatnonzero(parts == part)), key=lambda look: look.sharpness)
        for part in np.unique(parts)
    ]
    typical = np.quantile([look.sharpness for look in sharpest], 0.75)
    sharp = [look for look in sharpest if look.sharpness >= _LEAST_SHARPNESS * typical]
    sharp.sort(key=lambda look: -look.sharpness)
    return [sharp[at] for at in np.unique(sketches.originals([look.sketch for look in sharp]))]
