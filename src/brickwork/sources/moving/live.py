"""A camera or an RTSP stream. Only its latest frame is kept, so a slow reader drops frames and never falls behind."""

import datetime
import re
import sys
import threading
import time as clock
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from brickwork.base import advice, bad_source, first_line
from brickwork.sources.example import Content, Example, Part, array_digest
from brickwork.sources.moving import video

_TIMEOUT_SECONDS = 10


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
    """Without its password, or a query that may hold one."""
    return re.sub(r"(?<=://).*@|\?.*", "", address)


def frames(address: str, every: float) -> Iterator[Example]:
    """At most one in each `every` seconds."""
    camera = _Camera(address)
    due = 0.0
    try:
        while (latest := camera.first_after(due)) is not None:
            frame, time, seen = latest
            due = max(due + every, time + every / 2)
            yield Example(camera.name, None, _LiveFrame(video.upright(frame), seen, round(time, 3)))
    finally:
        camera.is_stopped = True


class _Camera:
    def __init__(self, address: str) -> None:
        advice.require_extra("video", "A camera", "av")
        self.name = shown_name(address)
        self.is_stopped = False
        self._latest: tuple[Any, float, datetime.datetime] | None = None
        self._failure: Exception | None = None
        self._changed = threading.Condition()
        threading.Thread(target=self._read, args=(address,), name="brickwork-camera", daemon=True).start()

    def first_after(self, time: float) -> tuple[Any, float, datetime.datetime] | None:
        """The latest frame, with its time and the clock's, once there is one so late. None at the stream's end."""
        with self._changed:
            self._changed.wait_for(lambda: self.is_stopped or (self._latest and self._latest[1] >= time))
            if self._failure:
                problem = (
                    f"cannot be read ({first_line(self._failure)}). Check that the camera is on, that its "
                    "address and password are right, and that no other program holds it."
                )
                raise bad_source("camera_failed", self.name, problem)
            return self._latest if self._latest and self._latest[1] >= time else None

    def _read(self, address: str) -> None:
        start = None
        try:
            with _open(address) as container:
                for frame in container.decode(video=0):
                    if self.is_stopped:
                        break
                    start = start or clock.monotonic()
                    with self._changed:
                        self._latest = frame, clock.monotonic() - start, datetime.datetime.now()
                        self._changed.notify_all()
        except Exception as error:  # It is raised in the reader's thread.
            self._failure = error
        with self._changed:
            self.is_stopped = True
            self._changed.notify_all()


def _open(address: str) -> Any:
    import av

    if "://" in address:
        return av.open(address, options={"rtsp_transport": "tcp"}, timeout=_TIMEOUT_SECONDS)
    device = address.removeprefix("camera:")
    if sys.platform == "darwin":
        return av.open(device, format="avfoundation", options={"framerate": "30"})
    if sys.platform == "win32":
        return av.open(device, format="vfwcap") if device.isdecimal() else av.open(f"video={device}", format="dshow")
    return av.open(f"/dev/video{device}" if device.isdecimal() else device, format="v4l2")
