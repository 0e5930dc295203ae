"""From a source to one row for each image, for every command that answers so."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from brickwork import sources
from brickwork.base import workers
from brickwork.base.errors import BrickworkError, Skipped, UnreadableImage
from brickwork.base.notices import Notice, listening, log
from brickwork.base.paths import user_path
from brickwork.base.progress import Progress, counter
from brickwork.base.skipping import SkipLog
from brickwork.encoders.encoder import Encoded, Encoder
from brickwork.sources import Example

Row = TypeVar("Row")  # A dataclass with `box`, `version` and `notices`.
Answer: TypeAlias = Callable[[Sequence[Example], Encoded], Iterable[Row]]  # A row for each example that was read.

_BATCHES_TOGETHER = 32


@dataclass(frozen=True)
class ImageFeed:
    """A source, read as far as it can be without waiting: a generator is left to give its images one by one."""

    parts: Iterable[Sequence[Example]]
    notices: list[Notice] = field(default_factory=list)  # About the whole run. They go on its first row.
    version: str | None = None  # Of the model that answers.

    @staticmethod
    def of(source: Any, whole: bool = False) -> "ImageFeed":
        if isinstance(source, ImageFeed):
            return source
        if not whole and sources.is_stream(source):
            return ImageFeed(sources.stream_unlabelled(source))
        with listening() as heard:
            return ImageFeed([sources.read_unlabelled(source)], heard)

    @property
    def examples(self) -> Sequence[Example]:
        """Those that are known beforehand."""
        return self.parts[0] if isinstance(self.parts, list) else []

    def outside(self, output: str | os.PathLike[str]) -> "ImageFeed":
        """Without what an earlier run wrote to the folder `output`, which may lie inside the source."""
        folder = user_path(output)
        if os.path.lexists(folder) and not folder.is_dir():
            raise BrickworkError("bad_output", f"{folder} is a file. Give a folder to write to.", path=folder)
        rest = [example for example in self.examples if not _lies_in(folder, example)]
        if self.examples and not rest:
            message = f"{folder} holds the images themselves. Give another folder to write to."
            raise BrickworkError("bad_output", message, path=folder)
        if len(rest) < len(self.examples):
            log.info(f"The images in {folder} are left out, since it is written to.")
        return replace(self, parts=[rest]) if rest else self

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


def rows(
    feed: ImageFeed, encoder: Encoder, answer: Answer[Row], together: int, progress: Progress | None = None
) -> Iterator[Row | Skipped]:
    """The workers encode, and this thread gives `answer` up to `together` images at a time."""
    skips = SkipLog()
    for_first_row = feed.notices
    batches = max(1, min(_BATCHES_TOGETHER, together // encoder.batch_size))
    done = 0
    for examples in feed.parts:
        advance = counter(progress, done + len(examples), done)
        encoder.expect(len(examples))
        stream = workers.map_ahead(encoder.encode_batch, encoder.batches(examples))
        for group in workers.chunks(examples, batches * encoder.batch_size):
            encoded = Encoded.join(itertools.islice(stream, batches), len(group))
            answers = iter(answer(encoded.keep_read(group), encoded))
            for index, example in enumerate(group):
                if index in encoded.failures:
                    yield encoded.failures[index]
                    continue
                row: Any = next(answers)
                remarks = encoded.remarks.get(index, [])
                skips.remark(example.name, remarks)
                notices = [*for_first_row, *remarks, *row.notices]
                for_first_row = []
                yield replace(row, box=example.box, version=feed.version, notices=notices)
            advance(len(group))
        done += len(examples)
    skips.finish(anything_read=True)


def all_read(answers: Iterable[Row | Skipped]) -> list[Row]:
    """An unreadable image raises."""
    read = []
    for answer in answers:
        if isinstance(answer, Skipped):
            raise answer.as_error()
        read.append(answer)
    return read


def _lies_in(folder: Path, example: Example) -> bool:
    return isinstance(example.content, Path) and Path(os.path.abspath(example.content)).is_relative_to(
        os.path.abspath(folder)
    )
