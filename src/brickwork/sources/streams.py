"""Sources that give their images one by one, and may never end: generators, cameras and watched folders."""

import dataclasses
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from brickwork.base import bad_option, option, user_path
from brickwork.base.paths import is_live_address
from brickwork.sources.example import Example
from brickwork.sources.moving import live, watching
from brickwork.sources.reading import read_unlabelled, unwrapped


def is_endless(source: Any, watch: bool) -> bool:
    given = unwrapped(source).source
    return watch or any(map(is_live_address, given if isinstance(given, list | tuple) else [given]))


def lone_camera(source: Any) -> str | None:
    """Its address, if the source is one camera and nothing else."""
    given = unwrapped(source).source
    items = given if isinstance(given, list | tuple) else [given]
    return items[0] if len(items) == 1 and is_live_address(items[0]) else None


def stream_of(source: Any, every: float, watch: bool) -> Iterator[list[Example]] | None:
    """A list for each thing that arrives. None if the source is no stream."""
    options = unwrapped(source)
    items = options.source if isinstance(options.source, list | tuple) else [options.source]
    if watch:
        if not all(isinstance(item, str | os.PathLike) for item in items):
            raise bad_option("watch", f"{option('watch')} is for folders. Give one.")
        return watching.arrivals([user_path(item) for item in items], options.span)
    if camera := lone_camera(source):
        return ([frame] for frame in live.frames(camera, every))
    return stream_unlabelled(source) if isinstance(options.source, Iterator) else None


def stream_unlabelled(source: Any) -> Iterator[list[Example]]:
    options = unwrapped(source)
    for index, item in enumerate(options.source):
        examples = read_unlabelled(dataclasses.replace(options, source=[item]))
        for example in examples:
            if example.file == "#0":
                example.file = f"#{index}"
            if isinstance(example.content, np.ndarray):  # A camera's driver may fill the same array again.
                example.content = example.content.copy()
        if examples:
            yield examples
