"""A camera. Only its latest frame is kept, so a slow reader drops frames and never falls behind."""

import contextlib
import datetime
import functools
import hashlib
import os
import re
import sys
import threading
import time as clock
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from brickwork.base import advice, bad_source, warn
from brickwork.sources.example import Content, Example, Part, array_digest
from brickwork.sources.moving import video
from brickwork.sources.moving.display import Display
from brickwork.sources.moving.video import Shown

_TIMEOUT_SECONDS = 10
_PAUSES = 1, 2, 4, 8, 16, 32  # Seconds before each new try, after a camera was lost.
_OPTIONS = {
    "rtsp": {"rtsp_transport": "tcp"},
    "http": {
        "format_whitelist": "mpjpeg,mjpeg",
        "max_redirects": "0",
    },  # Nothing that it sends may name another address.
}


@dataclass(frozen=True, slots=True)
class _LiveFrame(Part):
    pixels: np.ndarray
    seen: datetime.datetime
    time: float = 0.0

    def __call__(self) -> np.ndarray:
        return self.pixels

    def digest(self) -> int:
        return array_digest(self.pixels)

    def whole_digest(self) -> int:
        return self.digest()

    def whole(self) -> Content:
        return self.pixels

    def taken(self) -> datetime.datetime:
        return self.seen


def shown_name(address: str) -> str:
    """Any part but the host may hold a password. The tag is keyed by this machine, so no guess can be tried on it."""
    if not (parts := re.fullmatch(r"(?s)(\w+)://([^/?#]*)(.*)", address)):
        return address
    scheme, authority, rest = parts.groups()
    host = re.sub(r"(?s).*@|:[^\]]*$", "", authority)
    if "@" in rest and (":" in authority or "@" in authority):  # The password may have a slash, and reach this far.
        host = "camera"
    tag = hashlib.blake2b(os.fsencode(address), key=b"%d" % uuid.getnode(), digest_size=3).hexdigest()
    return f"{scheme}://{host}/{tag}"


def frames(address: str, every: float) -> Iterator[Example]:
    """At most one in each `every` seconds."""
    due, name = 0.0, shown_name(address)
    for frame, seen in as_shown(address):
        if frame.start >= due:
            due = max(due + every, frame.start + every / 2)
            yield Example(name, None, _LiveFrame(frame.pixels(), seen, round(frame.start, 3)))


def as_shown(address: str) -> Iterator[tuple[Shown, datetime.datetime]]:
    """Each with the clock's time. It ends only in an error: at once if no frame came, or else after some tries."""
    advice.require_extra("video", "A camera", "av")
    name, zero, tries = shown_name(address), None, 0
    while True:
        with contextlib.closing(_Connection(address)) as connection:
            while latest := connection.take():
                zero = zero or latest.arrived
                yield Shown(latest.arrived - zero, latest.arrived - zero, latest.pixels, tries > 0), latest.seen
                tries = 0
        if zero is None or tries == len(_PAUSES):
            problem = (
                f"cannot be read ({connection.ending}). An address is read as a camera, so download a picture first. "
                "Check that the camera is on, that its address and password are right, and that no other program "
                "holds it."
            )
            raise bad_source("camera_failed", name, problem)
        message = f"{name} was lost ({connection.ending}). The next try is in {_PAUSES[tries]} s."
        warn("camera_lost", message, source=name, time=round(clock.monotonic() - zero, 3))
        clock.sleep(_PAUSES[tries])
        tries += 1


class _Latest(NamedTuple):
    pixels: Callable[..., np.ndarray]
    arrived: float
    seen: datetime.datetime


class _Connection:
    def __init__(self, address: str) -> None:
        self.ending = ""  # Why it is over.
        self._latest: _Latest | None = None
        self._changed = threading.Condition()
        threading.Thread(target=self._read, args=(address,), name="brickwork-camera", daemon=True).start()

    def take(self) -> _Latest | None:
        """Waits for a frame that has not been taken. None once there will be no more."""
        with self._changed:
            self._changed.wait_for(lambda: self.ending or self._latest)
            latest, self._latest = self._latest, None
            return latest

    def close(self, why: str = "it closed") -> None:
        with self._changed:
            self.ending = self.ending or why
            self._changed.notify_all()

    def _read(self, address: str) -> None:
        try:
            with _open(address) as container:
                stream = container.streams.best("video")
                display = Display(stream)
                for frame in video.Decoder().frames(container, stream):
                    if self.ending:
                        break
                    with self._changed:
                        pixels = functools.partial(display.pixels, frame)
                        self._latest = _Latest(pixels, clock.monotonic(), datetime.datetime.now())
                        self._changed.notify_all()
        except Exception as error:  # Only FFmpeg's own words are passed on, since the rest has the address.
            self.close(getattr(error, "strerror", None) or "it sends no video")
        self.close()


def _open(address: str) -> Any:
    import av

    if "://" in address:
        return video.opened_by_av(address, container_options=_OPTIONS[address[:4].lower()], timeout=_TIMEOUT_SECONDS)
    device = address.removeprefix("camera:")
    if sys.platform == "darwin":
        return av.open(device, format="avfoundation", options={"framerate": "30"})
    if sys.platform == "win32":
        return av.open(device, format="vfwcap") if device.isdecimal() else av.open(f"video={device}", format="dshow")
    return av.open(f"/dev/video{device}" if device.isdecimal() else device, format="v4l2")
