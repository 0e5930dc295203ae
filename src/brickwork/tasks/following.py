"""Keeping a long stream's answers in step with its model."""

import time
from collections.abc import Callable
from typing import Generic

from brickwork.base.errors import Conflict
from brickwork.tasks.predictor import Predictor
from brickwork.tasks.rows import Answering, Row

_SHARE_OF_TIME = 0.02  # That may go on looking for changes. A model of many labels is looked at less often.


class Following(Generic[Row]):
    def __init__(self, current: Callable[[], Predictor], ask: Callable[[Predictor], Answering[Row]]) -> None:
        self._current = current
        self._ask = ask
        self._predictor = current()
        self._answering = ask(self._predictor)
        self._next_look = 0.0
        self.encoder = self._answering.encoder or self._predictor.encoder

    def latest(self) -> Answering[Row]:
        started = time.monotonic()
        if started < self._next_look:
            return self._answering
        predictor = self._current()
        self._next_look = started + min((time.monotonic() - started) / _SHARE_OF_TIME, 5)
        if predictor is not self._predictor:
            if predictor.encoder.identity != self._predictor.encoder.identity:
                message = f"{predictor.folder} has been replaced by a model with another encoder. Start again."
                raise Conflict("changed_meanwhile", message)
            self._predictor, self._answering = predictor, self._ask(predictor)
        return self._answering
