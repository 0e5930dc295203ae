"""A predictor is an encoder with an assembly, frozen: later changes to the model do not touch it."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from brickwork import sources
from brickwork.answering.explain import explained
from brickwork.base import workers
from brickwork.base.errors import Skipped
from brickwork.base.notices import Notices
from brickwork.base.progress import Progress, counter
from brickwork.bricks.assembly import Assembly, Prediction, Question
from brickwork.encoders.encoder import Encoded, Encoder
from brickwork.sources import Example
from brickwork.storage.album import Album
from brickwork.storage.holding import Holding

_BATCHES_SCORED_TOGETHER = 32
_MOST_SCORED_TOGETHER = 2048
_ALBUMS_AT_HAND = 128


@dataclass(frozen=True, eq=False)
class Predictor:
    encoder: Encoder
    assembly: Assembly
    version: str
    folder: Path  # Where its albums are.

    @property
    def labels(self) -> list[str]:
        return list(self.assembly.labels)

    def prepare(self) -> None:
        """Does now the work that the first predictions would otherwise wait for."""
        self.encoder.prepare()
        self.assembly.scorer()

    def predict_each(
        self,
        source: Any,
        *,
        top: int = 3,
        mortar: bool = True,
        tolerance: float = 1.0,
        explain: bool = False,
        progress: Progress | None = None,
    ) -> Iterator[Prediction | Skipped]:
        question = Question(top, mortar, tolerance)
        return self.answers(sources.read_unlabelled(source), question, progress, explain)

    def answers(
        self, examples: Sequence[Example], question: Question, progress: Progress | None = None, explain: bool = False
    ) -> Iterator[Prediction | Skipped]:
        """One for each example, whether or not it could be read. The workers encode, and this thread scores."""
        advance, notices, size = counter(progress, len(examples)), Notices(), self.encoder.batch_size
        self.encoder.expect(len(examples))
        self.assembly.scorer(question.mortar)  # Built now, with every core.
        stream = workers.map_ahead(self.encoder.encode_batch, self.encoder.batches(examples))
        album_of = functools.lru_cache(_ALBUMS_AT_HAND)(self._album)
        batches = min(_BATCHES_SCORED_TOGETHER, _MOST_SCORED_TOGETHER // size)
        for group in workers.chunks(examples, batches * size):
            encoded = Encoded.join(itertools.islice(stream, batches), len(group))
            names = [example.name for example in encoded.keep_read(group)]
            predictions: Iterator[Prediction] = iter(self.assembly.predict(encoded.vectors, names, question))
            if explain:
                predictions = map(explained, predictions, encoded.vectors, itertools.repeat(album_of))
            notices.cropped(encoded.mostly_cropped)
            yield from (encoded.failures.get(index) or next(predictions) for index in range(len(group)))
            advance(len(group))
        notices.finish(anything_read=True)

    def _album(self, label: str) -> Album:
        return Holding.read(self.folder, self.assembly.bricks[self.assembly.labels.index(label)]).known
