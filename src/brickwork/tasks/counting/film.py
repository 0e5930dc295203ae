"""A clip with the line, the tracks and the running totals, by which a person can check the count."""

import contextlib
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from brickwork.base import log, on_os_error, outputs, require_extra
from brickwork.base.labels import printable
from brickwork.sources import names
from brickwork.sources.moving.video import Shown
from brickwork.tasks.counting.following import Follower
from brickwork.tasks.counting.gates import Gates

_TICKS = 1000  # In a second.
_LONGEST_SIDE = 1280
_GATE, _COUNTED, _WAITING = (255, 220, 0), (0, 230, 90), (255, 255, 255)


class Film:
    """It is written in fragments, so it plays even if the run is stopped. With no `folder`, it does nothing."""

    def __init__(self, folder: Path | None, source: str, taken: set[str], gates: Gates) -> None:
        stem = names.file_stem(names.stem(source) if names.is_video(source) else source)
        name = outputs.free_name(stem, "counted.mp4", taken)
        taken.add(name.casefold())
        self._file, self._gates = folder and folder / name, gates
        self._output: Any = None
        self._stream: Any = None
        self._tick, self._zero = -1, 0.0

    def add(self, frame: Shown, follower: Follower, caption: str) -> None:
        if not self._file:
            return
        require_extra("video", "Drawing a clip", "av")
        import av

        picture = Image.fromarray(frame.pixels())
        self._mark(picture, frame.start - follower.looked_at, follower, caption)
        with self._writing():
            if not self._output:
                self._open(self._file, picture.size)
                self._zero = frame.start
            drawn = av.VideoFrame.from_image(picture)
            self._tick = max(self._tick + 1, round(_TICKS * (frame.start - self._zero)))
            drawn.pts, drawn.time_base = self._tick, Fraction(1, _TICKS)
            self._output.mux(self._stream.encode(drawn))

    def close(self) -> None:
        if self._output:
            with self._writing(), self._output:
                self._output.mux(self._stream.encode())
            log.info(f"Drew the tracks in {self._file}")

    def _writing(self) -> contextlib.AbstractContextManager[None]:
        return on_os_error("cannot_write", f"{self._file} cannot be written", "Give another place.", path=self._file)

    def _open(self, file: Path, size: tuple[int, int]) -> None:
        import av

        outputs.make_folder(file.parent)
        self._output = av.open(str(file.absolute()), "w", "mp4", options={"movflags": "frag_keyframe+empty_moov"})
        self._stream = self._output.add_stream("libx264", options={"preset": "veryfast", "bf": "0"})
        scale = min(1, _LONGEST_SIDE / max(size))
        codec = self._stream.codec_context
        codec.width, codec.height = (2 * max(1, round(scale * side / 2)) for side in size)
        codec.pix_fmt = "yuv420p"
        self._stream.time_base = codec.time_base = Fraction(1, _TICKS)

    def _mark(self, picture: Image.Image, since_look: float, follower: Follower, caption: str) -> None:
        pen, width = ImageDraw.Draw(picture), max(2, max(picture.size) // 400)
        letters: dict[str, Any] = {"font": ImageFont.load_default(7 * width), "stroke_width": 1, "stroke_fill": "black"}
        if line := self._gates.line:
            pen.line([*line.start, *line.end], _GATE, width)
        for zone in self._gates.zones:
            pen.polygon(zone.corners.ravel().tolist(), outline=_GATE, width=width)
        for track in follower.tracks:
            if track.is_confirmed and not track.misses:
                middle = track.middle + since_look * track.velocity
                box = np.concatenate([middle - track.size / 2, middle + track.size / 2]).tolist()
                colour = _COUNTED if self._gates.is_counted(track) else _WAITING
                pen.rectangle(box, outline=colour, width=width)
                tag = printable(f"{track.number} {track.label or 'unknown'}")
                left = min(box[0], picture.width - pen.textlength(tag, letters["font"]))
                pen.text((max(left, 0), max(box[1], 0)), tag, colour, **letters)
        pen.text((3 * width, 3 * width), caption, _GATE, **letters)
