"""From a source to one row for each image, for every command that answers so."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from brickwork import sources
from brickwork.base import workers
from brickwork.base.errors import BrickworkError, Skipped, UnreadableImage, listening, log
from brickwork.base.notices import MOSTLY_CROPPED, Notices
from brickwork.base.paths import user_path
from brickwork.base.progress import Progress, counter
from brickwork.encoders.encoder import Encoded, Encoder
from brickwork.sources import Example

Row = TypeVar("Row")  # A dataclass with `box` and `warnings`.
Answer: TypeAlias = Callable[[Sequence[Example], Encoded], Iterable[Row]]  # A row for each example that was read.

_BATCHES_TOGETHER = 32


@dataclass(frozen=True)
class Intake:
    """A source, read as far as it can be without waiting: a generator is left to give its images one by one."""

    parts: Iterable[Sequence[Example]]
    warnings: list[str] = field(default_factory=list)  # About the whole run. They go on its first row.

    @staticmethod
    def of(source: Any, whole: bool = False) -> "Intake":
        if isinstance(source, Intake):
            return source
        if not whole and sources.is_stream(source):
            return Intake(sources.stream_unlabelled(source))
        with listening() as heard:
            return Intake([sources.read_unlabelled(source)], heard)

    @property
    def examples(self) -> Sequence[Example]:
        """Those that are known beforehand."""
        return self.parts[0] if isinstance(self.parts, list) else []

    def outside(self, output: str | os.PathLike[str]) -> "Intake":
        """Without what an earlier run wrote to the folder `output`, which may lie inside the source."""
        if os.path.lexists(folder := user_path(output)) and not folder.is_dir():
            raise BrickworkError(f"{folder} is a file. Give a folder to write to.")
        inside = os.path.join(os.path.abspath(folder), "")
        rest = [
            e
            for e in self.examples
            if not (isinstance(e.content, Path) and os.path.abspath(e.content).startswith(inside))
        ]
        if self.examples and not rest:
            raise BrickworkError(f"{folder} holds the images themselves. Give another folder to write to.")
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
                failures.append(Skipped(example.name, str(error)))
        return failures


def rows(
    intake: Intake, encoder: Encoder, answer: Answer[Row], together: int, progress: Progress | None = None
) -> Iterator[Row | Skipped]:
    """The workers encode, and this thread gives `answer` up to `together` images at a time."""
    notices, unsaid = Notices(), list(intake.warnings)
    batches = max(1, min(_BATCHES_TOGETHER, together // encoder.batch_size))
    done = 0
    for examples in intake.parts:
        advance = counter(progress, done + len(examples), done)
        encoder.expect(len(examples))
        stream = workers.map_ahead(encoder.encode_batch, encoder.batches(examples))
        for group in workers.chunks(examples, batches * encoder.batch_size):
            encoded = Encoded.join(itertools.islice(stream, batches), len(group))
            answers, cropped = iter(answer(encoded.keep_read(group), encoded)), set(encoded.mostly_cropped)
            notices.cropped(encoded.mostly_cropped)
            for index, example in enumerate(group):
                if index in encoded.failures:
                    yield encoded.failures[index]
                    continue
                row: Any = next(answers)
                notices.remark(example.name, encoded.warnings.get(index, ()))
                own = [MOSTLY_CROPPED.format(example.name)] if example.name in cropped else []
                warnings, unsaid = [*unsaid, *encoded.warnings.get(index, ()), *own, *row.warnings], []
                yield replace(row, box=example.box, warnings=warnings) if warnings or example.box else row
            advance(len(group))
        done += len(examples)
    notices.finish(anything_read=True)


def all_read(answers: Iterable[Row | Skipped]) -> list[Row]:
    """An unreadable image raises."""
    read = []
    for answer in answers:
        if isinstance(answer, Skipped):
            raise BrickworkError(str(answer))
        read.append(answer)
    return read
