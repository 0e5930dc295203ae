"""From a source to one row for each image, for every command that answers so."""

import datetime
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeAlias, TypeVar

from brickwork.base import workers
from brickwork.base.errors import Skipped, UnreadableImage
from brickwork.base.image_row import ImageRow
from brickwork.base.notices import Notice, listening, report
from brickwork.base.progress import Progress
from brickwork.base.skipping import SkipLog
from brickwork.encoders.encoder import Encoded, Encoder
from brickwork.sources import Example
from brickwork.sources.moving import clips
from brickwork.tasks.bursts import Bursts
from brickwork.tasks.feed import ImageFeed

Row = TypeVar("Row", bound=ImageRow)
Answer: TypeAlias = Callable[[Sequence[Example], Encoded], Iterable[Row]]  # A row for each example that was read.

_BATCHES_TOGETHER = 32
_BATCHES_IN_A_TASK = 8
_FRAMES_IN_A_BATCH = 4  # A frame holds its pixels, where a file holds only its path.


@dataclass(frozen=True)
class Answering(Generic[Row]):
    """How one model answers one question."""

    answer: Answer[Row]
    together: int = 1  # The most images that `answer` gains from being given at once.
    version: str | None = None
    cautions: Sequence[Notice] = ()
    by_detector: Callable[[Example], Row] | None = None  # The row of what a detector has settled, or found empty.
    encoder: Encoder | None = None  # The one that looks at the images first, if that is not the model's own.


@dataclass(frozen=True)
class _Looked:
    """What the workers made of a batch."""

    examples: Sequence[Example]
    encoded: Encoded  # Of those that the model is asked about.
    taken: list[datetime.datetime | None]
    notices: list[Notice]  # What was said as they were read.


def rows(
    feed: ImageFeed, encoder: Encoder, latest: Callable[[], Answering[Row]], progress: Progress | None = None
) -> Iterator[Row | Skipped]:
    """The workers encode, and this thread answers. A stream asks for the `latest` model each time."""
    answering = latest()
    has_detector_rows = answering.by_detector is not None

    def is_asked(example: Example) -> bool:
        settled = example.detection and (example.detection.is_empty or example.detection.is_settled)
        return not (has_detector_rows and settled) or isinstance(example.content, UnreadableImage)

    def look(batch: tuple[Sequence[Example], list[Notice]], encoded: Encoded | None = None) -> _Looked:
        examples, heard = batch
        encoded = encoder.encode_batch(list(filter(is_asked, examples))) if encoded is None else encoded
        return _Looked(examples, encoded, [example.taken() for example in examples], heard)

    has_frames = feed.stream is not None or any(map(clips.is_clip, feed.examples))
    batches = _batches(feed, encoder, has_frames)
    together = 1 if has_frames else max(1, min(_BATCHES_TOGETHER, answering.together // encoder.batch_size))
    if feed.cluster:
        ours, theirs = itertools.tee(batches)
        sent = feed.cluster.encoded(encoder, (list(filter(is_asked, examples)) for examples, _ in theirs))
        looked: Iterator[_Looked] = map(look, ours, sent)
        together = 1
    else:
        looked = (workers.map_ahead if feed.stream is None else workers.map_arriving)(look, batches)
    writer = _RowWriter([*feed.notices, *answering.cautions])
    done = 0
    while group := list(itertools.islice(looked, together)):
        answering = answering if feed.stream is None else latest()
        yield from writer.rows(group, is_asked, answering)
        done += sum(len(batch.examples) for batch in group)
        if progress:
            progress(done, max(done, len(feed.examples)))
    writer.skips.finish(anything_read=True)


def all_read(answers: Iterable[Row | Skipped]) -> list[Row]:
    """An unreadable image raises."""
    read = []
    for answer in answers:
        if isinstance(answer, Skipped):
            raise answer.as_error()
        read.append(answer)
    return read


def _batches(feed: ImageFeed, encoder: Encoder, has_frames: bool) -> Iterator[tuple[Sequence[Example], list[Notice]]]:
    """Each with what was said as it was read. An empty one only says that a stream is still there."""
    expect = (lambda _: None) if feed.cluster else encoder.expect
    batch_size = encoder.batch_size * (_BATCHES_IN_A_TASK if feed.cluster else 1)
    if not has_frames:
        expect(len(feed.examples))
        yield from ((batch, []) for batch in workers.chunks(feed.examples, batch_size))
        return
    for part in [feed.examples] if feed.stream is None else feed.stream:
        frames = clips.sampled(part, feed.every)
        is_over = False
        while not is_over:
            size = min(batch_size, _FRAMES_IN_A_BATCH)
            with listening(hold_back=True) as heard:
                batch = list(itertools.islice(frames, size))
            is_over = len(batch) < size
            expect(len(batch))
            if batch or heard or not part:
                yield batch, heard


class _RowWriter:
    """Adds to each answer where its image came from, and what was said of it."""

    def __init__(self, notices: list[Notice]) -> None:
        self.skips = SkipLog()
        self._waiting = notices  # For the next row.
        self._bursts = Bursts()

    def rows(
        self, group: Sequence[_Looked], is_asked: Callable[[Example], bool], answering: Answering[Row]
    ) -> Iterator[Row | Skipped]:
        for notice in (notice for batch in group for notice in batch.notices):
            report(notice)
            self._waiting.append(notice)
        examples = [example for batch in group for example in batch.examples]
        asked = list(filter(is_asked, examples))
        encoded = Encoded.join((batch.encoded for batch in group), len(asked))
        read = encoded.keep_read(asked)
        answers = zip(answering.answer(read, encoded) if read else (), encoded.sketches, strict=True)
        positions = itertools.count()
        for example, taken in zip(examples, (time for batch in group for time in batch.taken), strict=True):
            if not is_asked(example):
                assert answering.by_detector
                yield self._placed(answering.by_detector(example), example, taken, b"", [], answering.version)
            elif (position := next(positions)) in encoded.failures:
                yield encoded.failures[position]
            else:
                row, sketch = next(answers)
                yield self._placed(row, example, taken, sketch, encoded.remarks.get(position, []), answering.version)

    def _placed(
        self,
        row: Row,
        example: Example,
        taken: datetime.datetime | None,
        sketch: bytes,
        remarks: list[Notice],
        version: str | None,
    ) -> Row:
        self.skips.remark(example.name, remarks)
        notices, self._waiting = [*self._waiting, *remarks, *row.notices], []
        origin, detection = example.origin, example.detection
        return replace(
            row,
            file=origin.file,
            time=origin.time,
            box=origin.box,
            taken=taken.isoformat(timespec="milliseconds" if taken.microsecond else "seconds") if taken else None,
            burst=self._bursts.number(example, taken, sketch),
            empty=bool(detection and detection.is_empty),
            detector_confidence=detection.confidence if detection else None,
            detector_category=detection.category if detection else None,
            version=version,
            notices=notices,
        )
