"""The stage that asks the model. When the model changes under a long stream, this stage alone is swapped."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from brickwork.base import BrickworkError, Conflict, Notice, Skipped, warn
from brickwork.base.image_row import ImageRow
from brickwork.encoders.encoder import Encoder, Seen
from brickwork.sources import Example
from brickwork.tasks.stages.item import Batch, Item

_SHARE_OF_TIME = 0.02  # That may go on looking for changes. A model of many labels is looked at less often.
_LONGEST_PAUSE = 5.0


@dataclass(frozen=True)
class Answering:
    """How one model answers one question."""

    encoder: Encoder
    answer: Callable[[Sequence[Seen]], Iterable[ImageRow | Skipped]]
    together: int = 1  # The most images that `answer` gains from being given at once.
    version: str | None = None
    cautions: Sequence[Notice] = ()
    by_detector: Callable[[Example], ImageRow] | None = None  # The row of what a detector has settled.


def answered(batches: Iterator[Batch], latest: Callable[[], Answering], batches_together: int) -> Iterator[Item]:
    while group := list(itertools.islice(batches, batches_together)):
        answering = latest()
        items = list(itertools.chain(*group))
        seen = [Seen(item.example, item.encoded) for item in items if item.encoded]
        rows = iter(answering.answer(seen) if seen else ())
        for item in items:
            if item.encoded:
                item.row = next(rows)
            if item.is_answered:
                item.row = replace(item.row, version=answering.version)
            yield item


class Following:
    """Gives the answering stage of the latest whole model."""

    def __init__(self, first: Answering, anew: Callable[[], Answering]) -> None:
        self._answering = first
        self._anew = anew
        self._next_look = 0.0
        self._is_waiting = False

    def __call__(self) -> Answering:
        started = time.monotonic()
        if started >= self._next_look:
            self._look()
            self._next_look = started + min((time.monotonic() - started) / _SHARE_OF_TIME, _LONGEST_PAUSE)
        return self._answering

    def _look(self) -> None:
        try:
            latest = self._anew()
        except BrickworkError as error:  # As while a brick is being copied in.
            if not self._is_waiting:
                message = f"The answers stay those of version {self._answering.version} for now. {error}"
                warn("model_not_whole", message, version=self._answering.version, cause=error.code)
            self._is_waiting = True
            return
        if latest.encoder.identity != self._answering.encoder.identity:
            raise Conflict("changed_meanwhile", "The model now has another encoder. Run the command again.")
        self._answering, self._is_waiting = latest, False
