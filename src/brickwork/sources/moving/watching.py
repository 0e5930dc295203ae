"""Files as they arrive in a folder. It looks again and again, since a network share tells nobody of its changes."""

import contextlib
import itertools
import math
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from brickwork.base import BrickworkError, UnreadableImage, bad_source, listening
from brickwork.sources import names
from brickwork.sources.decoding import images
from brickwork.sources.example import Example, Span
from brickwork.sources.files import places, trees
from brickwork.sources.moving import clips
from brickwork.sources.moving.video import CutOff

_PAUSE = 0.25
_PATIENCE = 10.0  # Seconds that a file may stand still, and not be whole, before it is called damaged.
_UNFINISHED = (".part", ".partial", ".tmp", ".crdownload", ".download", ".filepart")


class _Given(NamedTuple):
    """What tells a file again once it has grown or has another name, and how much of it has been answered."""

    size: int
    middle: bytes
    until: float  # In a clip, in seconds.
    first_name: str


@dataclass
class _Seen:
    stamp: tuple[int, int]
    since: float
    is_given: bool = False


def arrivals(folders: Sequence[Path], span: Span) -> Iterator[list[Example]]:
    """Those that are there already, and then each new or changed one. An empty list says that nothing came."""
    for folder in folders:
        if not folder.is_dir():
            raise bad_source("source_missing", folder, "is not a folder. Give one to watch.")
    return _arrivals(folders, span)


def _arrivals(folders: Sequence[Path], span: Span) -> Iterator[list[Example]]:
    seen: dict[Path, _Seen] = {}
    given: dict[Path, _Given] = {}
    while True:
        started = time.monotonic()
        stamps = dict(_stamps(folders))
        looked_for = time.monotonic() - started
        gone = {file: given.pop(file) for file in given.keys() - stamps.keys()}
        for file, earlier in itertools.product(stamps.keys() - seen.keys(), gone.values()):
            if earlier.until and _continues(file, earlier):
                given[file] = earlier
        unchanged = [file for file, state in seen.items() if state.stamp == stamps.get(file)]
        seen = {file: _Seen(stamp, started) for file, stamp in stamps.items()} | {
            file: seen[file] for file in unchanged
        }
        for file in unchanged:
            state = seen[file]
            if not state.is_given and ((length := _length(file)) is not None or started - state.since > _PATIENCE):
                state.is_given = True
                before = given[file] if file in given and _continues(file, given[file]) else None
                until, name = (before.until, before.first_name) if before else (0, str(file))
                given[file] = _Given(state.stamp[0], _middle(file, state.stamp[0]), length or until, name)
                rest = Span(max(span.start, until), min(span.end, length or math.inf), name if until else None)
                if not until or rest.start < rest.end:
                    yield [replace(places.example(file), span=rest)]
        yield []
        time.sleep(max(_PAUSE, 4 * looked_for))


def _stamps(folders: Sequence[Path]) -> Iterator[tuple[Path, tuple[int, int]]]:
    for folder in folders:
        try:
            with listening(hold_back=True):
                files = trees.read_tree(folder).images()
        except BrickworkError:
            if not folder.is_dir():
                raise
            files = trees.read_tree(folder).images()  # A folder inside it was moved while it was being read.
        for file in files:
            if isinstance(file, Path) and names.suffix(file.name) not in _UNFINISHED:
                try:
                    status = os.stat(file)
                except FileNotFoundError:
                    continue
                yield file, (status.st_size, status.st_mtime_ns)


def _continues(file: Path, earlier: _Given) -> bool:
    """A recorder may rewrite the start of its file, but not the middle."""
    return bool(earlier.middle) and _middle(file, earlier.size) == earlier.middle


def _middle(file: Path, size: int) -> bytes:
    with contextlib.suppress(OSError), file.open("rb") as opened:
        opened.seek(size // 2)
        return opened.read(min(size // 4, 256))
    return b""


def _length(file: Path) -> float | None:
    """In seconds, or 0 for a picture. None if it is not whole."""
    example = places.example(file)
    try:
        if clips.is_clip(example):
            # Some containers can be read while they grow, so a clip must also have stood still for a while.
            return _end_of(example) if time.time() - file.stat().st_mtime > 2 else None
        with images.upright(example.picture(), at_least=1):
            return 0
    except (UnreadableImage, OSError):
        return None


def _end_of(clip: Example) -> float | None:
    end = None
    with listening(hold_back=True), contextlib.suppress(CutOff):
        for frame in clips.Clip(clip).frames():
            end = frame.end
    return end
