"""The frames of a video, through PyAV, or of an animated GIF or WebP, through Pillow."""

import contextlib
import datetime
import functools
import importlib.util
import io
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from brickwork.base import UnreadableImage, first_line
from brickwork.base.advice import install_advice
from brickwork.sources.decoding import causes, images, opening

# A playlist is no clip: it could name other files, or addresses.
_ONLY_CLIPS = {"format_whitelist": "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg", "protocol_whitelist": "none"}
_USUAL_DURATION = 0.1  # What browsers give to an animation's frame that states none.
_CUT_OFF_BY = 1.0  # Seconds by which the frames may end before the length that the file states.


class Shown(NamedTuple):
    """A frame, which is shown from `start` until `end`, in seconds."""

    start: float
    end: float
    pixels: Callable[..., np.ndarray]  # Upright. It takes the most pixels that a side may have.


class CutOff(UnreadableImage):
    """Raised after the frames that could be read."""


def require_extra() -> None:
    if not importlib.util.find_spec("av"):
        raise UnreadableImage("video_extra_missing", f"video needs the video extra. {install_advice('video')}")


def is_animated(picture: Path | bytes) -> bool:
    with opening.opened(picture) as image:
        return image.format in ("GIF", "WEBP") and getattr(image, "is_animated", False)


def animation_frames(picture: Path | bytes) -> Iterator[Shown]:
    start = 0.0
    with opening.opened(picture) as image:
        for index in itertools.count():
            try:
                image.seek(index)
                frame = image.copy()
            except EOFError:
                return
            except Exception as error:  # Decoders raise almost anything on a damaged file.
                raise _cut_off(start, error) from error
            end = start + (image.info.get("duration") or 1000 * _USUAL_DURATION) / 1000
            yield Shown(start, end, functools.partial(_of_image, frame))
            start = end


def video_frames(clip: Path | bytes, seek: float = 0) -> Iterator[Shown]:
    """From the key frame before `seek`. Each frame lasts until the next, so the rate may vary."""
    with _opened(clip) as container:
        stream = container.streams.video[0]
        stream.thread_type = "SLICE"  # Threads for whole frames would hide a decoding error.
        zero = float((stream.start_time or 0) * stream.time_base)
        stated = float(stream.duration * stream.time_base) if stream.duration else 0
        usual = 1 / float(stream.guessed_rate or 1 / _USUAL_DURATION)
        held: Shown | None = None
        failure: Exception | None = None
        try:
            if seek:
                container.seek(int((seek + zero) / stream.time_base), stream=stream)
            for frame in container.decode(stream):
                start = frame.time - zero if frame.time is not None else held.end if held else 0.0
                if held and start > held.start:
                    yield held._replace(end=start)
                duration = float((frame.duration or 0) * stream.time_base) or usual
                held = Shown(max(start, 0), start + duration, functools.partial(upright, frame))
        except _decoding_errors() as error:
            failure = error
        if held:
            yield held
        if failure or not held or held.end < stated - _CUT_OFF_BY:
            raise _cut_off(held.end if held else 0, failure or EOFError("it ends early"))


def started(clip: Path | bytes) -> datetime.datetime | None:
    """By the camera's clock. Apple's tag has the local time, and the usual one UTC."""
    with _opened(clip) as container, contextlib.suppress(ValueError):
        tags = container.metadata
        return datetime.datetime.fromisoformat(
            tags.get("com.apple.quicktime.creationdate") or tags.get("creation_time", "")
        )
    return None


def upright(frame: Any, side: int | None = None) -> np.ndarray:
    scale = min(1, (side or 1e9) / max(frame.width, frame.height))
    opening.check_pixels(frame.width, frame.height)
    size = {"width": max(1, round(frame.width * scale)), "height": max(1, round(frame.height * scale))}
    pixels = frame.to_ndarray(format="rgb24", interpolation="AREA", **size)
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))


@contextlib.contextmanager
def _opened(clip: Path | bytes) -> Iterator[Any]:
    require_extra()
    import av

    with contextlib.ExitStack() as stack:
        start = b""
        try:
            file = stack.enter_context(clip.open("rb") if isinstance(clip, Path) else io.BytesIO(clip))
            start = file.read(causes.START)
            file.seek(0)
            container = stack.enter_context(av.open(file, "r", container_options=_ONLY_CLIPS, metadata_errors="ignore"))
        except _decoding_errors() as error:
            cause = causes.what_it_is(start) if start.startswith((b"version", b"<")) else None
            damaged = (
                f"a damaged video, or cut off before its index ({first_line(error)}). Replace it with a whole copy."
            )
            raise UnreadableImage("damaged_image", f"it is {cause or damaged}") from error
        if not container.streams.video:
            raise UnreadableImage("unsupported_format", "it has no pictures, only sound. Give a video.")
        yield container


def _decoding_errors() -> tuple[type[Exception], ...]:
    import av

    return av.FFmpegError, OSError


def _cut_off(time: float, error: Exception) -> CutOff:
    message = f"it is damaged or cut off at {time:.1f} s ({first_line(error)}). For the rest, get a whole copy."
    return CutOff("clip_cut_off", message, time=round(time, 3))


def _of_image(frame: Image.Image, side: int | None = None) -> np.ndarray:
    with images.upright(frame) as image:
        if side:
            image = image.copy()
            image.thumbnail((side, side))
        return np.asarray(image.convert("RGB"))
