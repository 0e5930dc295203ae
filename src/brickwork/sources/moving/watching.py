"""Files as they arrive in a folder. It looks again and again, since a network share tells nobody of its changes."""

import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from brickwork.base import BrickworkError, UnreadableImage, bad_source, listening
from brickwork.sources import names
from brickwork.sources.decoding import images
from brickwork.sources.example import Example
from brickwork.sources.files import places, trees
from brickwork.sources.moving import clips

_PAUSE = 0.25
_PATIENCE = 10.0  # Seconds that a file may stand still, and not be whole, before it is called damaged.
_UNFINISHED = (".part", ".partial", ".tmp", ".crdownload", ".download", ".filepart")


@dataclass
class _Seen:
    stamp: tuple[int, int]
    since: float
    is_given: bool = False


def arrivals(folders: Sequence[Path]) -> Iterator[list[Example]]:
    """Those that are there already, and then each new or changed one. An empty list says that nothing came."""
    for folder in folders:
        if not folder.is_dir():
            raise bad_source("source_missing", folder, "is not a folder. Give one to watch.")
    return _arrivals(folders)


def _arrivals(folders: Sequence[Path]) -> Iterator[list[Example]]:
    seen: dict[Path, _Seen] = {}
    while True:
        started = time.monotonic()
        stamps = dict(_stamps(folders))
        looked_for = time.monotonic() - started
        unchanged = [file for file, state in seen.items() if state.stamp == stamps.get(file)]
        seen = {file: _Seen(stamp, started) for file, stamp in stamps.items()} | {
            file: seen[file] for file in unchanged
        }
        for file in unchanged:
            state = seen[file]
            if not state.is_given and (_is_whole(file) or started - state.since > _PATIENCE):
                state.is_given = True
                yield [places.example(file)]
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


def _is_whole(file: Path) -> bool:
    example = places.example(file)
    try:
        if clips.is_clip(example):
            # Some containers can be read while they grow, so a clip must also have stood still for a while.
            return time.time() - file.stat().st_mtime > 2 and sum(1 for _ in clips.Clip(example).frames()) > 0
        with images.upright(example.picture(), at_least=1):
            return True
    except (UnreadableImage, OSError):
        return False
