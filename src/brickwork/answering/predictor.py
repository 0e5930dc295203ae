"""A predictor is an encoder with an assembly, frozen: later changes to the model do not touch it."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from brickwork import sources
from brickwork.base import workers
from brickwork.base.errors import Skipped
from brickwork.base.notices import Notices
from brickwork.base.progress import Progress, counter
from brickwork.bricks.assembly import Assembly, Prediction, Question
from brickwork.encoders.encoder import Encoded, Encoder
from brickwork.sources import Example

_BATCHES_SCORED_TOGETHER = 32
_MOST_SCORED_TOGETHER = 2048


@dataclass(frozen=True, eq=False)
class Predictor:
    encoder: Encoder
    assembly: Assembly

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
        progress: Progress | None = None,
    ) -> Iterator[Prediction | Skipped]:
        question = Question(top, mortar, tolerance)
        return self.answers(sources.read_unlabelled(source), question, progress)

    def answers(
        self, examples: Sequence[Example], question: Question, progress: Progress | None = None
    ) -> Iterator[Prediction | Skipped]:
        """One for each example, whether or not it could be read. The workers encode, and this thread scores."""
        advance, notices, size = counter(progress, len(examples)), Notices(), self.encoder.batch_size
        self.encoder.expect(len(examples))
        self.assembly.scorer(question.mortar)  # Built now, with every core.
        stream = workers.map_ahead(self.encoder.encode_batch, self.encoder.batches(examples))
        batches = min(_BATCHES_SCORED_TOGETHER, _MOST_SCORED_TOGETHER // size)
        for group in workers.chunks(examples, batches * size):
            encoded = Encoded.join(itertools.islice(stream, batches), len(group))
            names = [example.name for example in encoded.keep_read(group)]
            predictions = iter(self.assembly.predict(encoded.vectors, names, question))
            notices.cropped(encoded.mostly_cropped)
            yield from (encoded.failures.get(index) or next(predictions) for index in range(len(group)))
            advance(len(group))
        notices.finish(anything_read=True)
