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
from brickwork.base.labels import counted
from brickwork.sources.decoding import causes, images, opening
from brickwork.sources.moving.display import Display

# A playlist is no clip: it could name other files, or addresses.
_FORMATS = "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg,h264,hevc,mjpeg,jpeg_pipe,mpjpeg"
_ONLY_CLIPS = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
_LONGEST_FRAME = 10.0  # Seconds. In a format whose clock may jump, a longer one is a jump.
_USUAL_DURATION = 0.1  # What browsers give to an animation's frame that states none.
_CUT_OFF_BY = 1.0  # Seconds by which the frames may end before the length that the file states.


class Shown(NamedTuple):
    """A frame, which is shown from `start` until `end`, in seconds."""

    start: float
    end: float
    pixels: Callable[..., np.ndarray]  # Upright. It takes the most pixels that a side may have.
    follows_loss: bool = False  # Whether the camera was lost since the frame before.


Say = Callable[[str, str], None]  # Takes a warning's code, and its words about the clip.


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


def video_frames(clip: Path | bytes, seek: float = 0, say: Say = lambda *_: None) -> Iterator[Shown]:
    """From the key frame before `seek`. Each frame lasts until the next, so the rate may vary."""
    with _opened(clip) as container:
        import av

        moving = [each for each in container.streams.video if not _is_still(each)] or container.streams.video[:1]
        best, flags = container.streams.best("video"), av.format.Flags
        stream, *others = sorted(moving, key=lambda each: each.index != best.index)
        if others:
            tracks = ", ".join(map(_described, others))
            say("video_left_out", f"track {stream.index} is read, and not {tracks}. To use one, save it by itself.")
        stream.codec_context.thread_type = "SLICE"  # Threads for whole frames would hide a decoding error.
        may_jump = bool(container.format.flags & (flags.ts_discont.value | flags.no_timestamps.value))
        zero = float((stream.start_time or 0) * stream.time_base)
        stated = float(stream.duration * stream.time_base) if stream.duration and not may_jump else 0
        usual = 1 / float(stream.guessed_rate or 1 / _USUAL_DURATION)
        display, decoder = Display(stream), Decoder()
        held: Shown | None = None
        try:
            if seek and not may_jump:
                container.seek(int((seek + zero) / stream.time_base), stream=stream)
            for frame in decoder.frames(container, stream):
                start = frame.time - zero if frame.time is not None else held.end if held else 0.0
                if held and may_jump and not -2 * usual <= start - held.start < _LONGEST_FRAME:
                    zero, start = zero + start - held.end, held.end
                if held and start > held.start:
                    yield held._replace(end=start)
                start = max(start, held.start if held else start)
                duration = float((frame.duration or 0) * stream.time_base) or usual
                held = Shown(max(start, 0), start + duration, functools.partial(display.pixels, frame))
        except _decoding_errors() as error:
            decoder.failure = error
        if held:
            yield held
        if decoder.failure or not held or held.end < stated - _CUT_OFF_BY:
            raise _cut_off(held.end if held else 0, decoder.failure or EOFError("it ends early"))
        if decoder.damaged:
            say("frames_damaged", f"damage cost it {counted(decoder.damaged, 'frame')}. The rest is used.")


class Decoder:
    """A damaged packet costs only its own frame."""

    def __init__(self) -> None:
        self.damaged = 0
        self.failure: Exception | None = None  # Of the latest packet.

    def frames(self, container: Any, stream: Any) -> Iterator[Any]:
        for packet in container.demux(stream):
            try:
                frames = packet.decode()
            except _decoding_errors() as error:
                self.damaged, self.failure = self.damaged + 1, error
            else:
                self.failure = None if packet.size else self.failure
                yield from frames


def opened_by_av(file: Any, **how: Any) -> Any:
    """Before its version 19, PyAV fails on a tag that is not UTF-8 unless it is told not to."""
    import av

    lenient: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
    return av.open(file, "r", **how, **lenient)


def _described(stream: Any) -> str:
    return f"track {stream.index} ({stream.codec_context.width}×{stream.codec_context.height})"


def _is_still(stream: Any) -> bool:
    return stream.frames == 1 or bool(stream.disposition & type(stream.disposition).attached_pic)


def length(clip: Path | bytes) -> float:
    with _opened(clip) as container:
        return (container.duration or 0) / 1e6


def started(clip: Path | bytes) -> datetime.datetime | None:
    """By the camera's clock. Apple's tag has the local time, and the usual one UTC."""
    with _opened(clip) as container, contextlib.suppress(ValueError):
        tags = container.metadata
        return datetime.datetime.fromisoformat(
            tags.get("com.apple.quicktime.creationdate") or tags.get("creation_time", "")
        )
    return None


@contextlib.contextmanager
def _opened(clip: Path | bytes) -> Iterator[Any]:
    require_extra()
    with contextlib.ExitStack() as stack:
        start = b""
        try:
            file = stack.enter_context(clip.open("rb") if isinstance(clip, Path) else io.BytesIO(clip))
            start = file.read(causes.START)
            file.seek(0)
            container = stack.enter_context(opened_by_av(file, container_options=_ONLY_CLIPS))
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
