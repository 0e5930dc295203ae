"""A source's images on their way to being answered."""

import contextlib
import functools
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from brickwork import sources
from brickwork.base import BrickworkError, Notice, Skipped, UnreadableImage, bad_option, listening, log, user_path
from brickwork.learning.teaching.executors import executor_for
from brickwork.learning.teaching.study import Executor
from brickwork.sources import Example, streams
from brickwork.sources.moving import clips

_CLIPS_SAMPLED = 16


@dataclass(frozen=True)
class ImageFeed:
    """A source, read as far as it can be without waiting. Clips are not decoded yet, nor is a stream begun."""

    examples: Sequence[Example]  # Those that are known beforehand.
    stream: Iterable[list[Example]] | None = None
    every: float = clips.EVERY
    notices: list[Notice] = field(default_factory=list)  # About the whole run. They go on its first row.
    is_endless: bool = False
    cluster: Executor | None = None  # Where they are encoded, if not here.
    on_change: bool = False  # Whether a clip also gives the frames in which something has changed.

    @staticmethod
    def of(
        source: Any, every: float | None = None, *, watch: bool = False, whole: bool = False, finding: bool = False
    ) -> "ImageFeed":
        """With `whole`, a generator is read to its end. For `finding`, annotations give their pictures, not boxes."""
        if isinstance(source, ImageFeed):
            return source
        every = clips.EVERY if every is None else every
        if not 0 < every < math.inf:
            raise bad_option("every", f"every is {every}. Give the seconds between frames, such as 0.5.")
        if not whole and (stream := streams.stream_of(source, every, watch)):
            return ImageFeed([], stream, every, is_endless=streams.is_endless(source, watch))
        with listening() as heard:
            return ImageFeed(sources.read_unlabelled(source, finding), None, every, heard)

    @functools.cached_property
    def has_frames(self) -> bool:
        return self.stream is not None or any(map(clips.is_clip, self.examples))

    @contextlib.contextmanager
    def on_cluster(self, client: Any, device: str | None) -> Iterator["ImageFeed"]:
        """With no `client`, it stays as it is."""
        if client is None:
            yield self
            return
        with executor_for(client, device) as cluster:
            cluster.require_visible(self.examples)
            yield replace(self, cluster=cluster)

    def first_pictures(self) -> list[Example]:
        """What to choose an encoder by."""
        videos = list(filter(clips.is_clip, self.examples[:_CLIPS_SAMPLED]))
        return [*(next(clips.sampled([clip], self.every)) for clip in videos), *self.examples]

    def outside(self, output: str | os.PathLike[str]) -> "ImageFeed":
        """Without what is written to the folder `output`, which may lie inside the source."""
        folder = user_path(output)
        if os.path.lexists(folder) and not folder.is_dir():
            raise BrickworkError("bad_output", f"{folder} is a file. Give a folder to write to.", path=folder)
        if self.stream is not None:
            return replace(self, stream=(list(_not_in(folder, part)) for part in self.stream))
        rest = list(_not_in(folder, self.examples))
        if self.examples and not rest:
            message = f"{folder} holds the images themselves. Give another folder to write to."
            raise BrickworkError("bad_output", message, path=folder)
        if len(rest) < len(self.examples):
            log.info(f"The images in {folder} are left out, since it is written to.")
        return replace(self, examples=rest)

    def all_missing(self) -> list[Skipped]:
        """The failures, if no image is even there. A mistyped path then need not wait for an encoder."""
        failures = []
        for example in self.examples:
            try:
                example.picture()
                return []
            except UnreadableImage as error:
                failures.append(Skipped.of(example.name, error))
        return failures


def _not_in(folder: Path, examples: Iterable[Example]) -> Iterator[Example]:
    inside = os.path.abspath(folder)
    for example in examples:
        if not (isinstance(example.content, Path) and Path(os.path.abspath(example.content)).is_relative_to(inside)):
            yield example
