"""A model that goes on answering while it is changed.

Every change needs new mortar, which takes seconds for thousands of labels. Until the request for a change is
answered, predictions may still see the old model, so the new mortar is built beside them and not in their way.
"""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from brickwork import compute, labels, predicting
from brickwork.assembly import Assembly, Prediction
from brickwork.errors import BrickworkError
from brickwork.model import Model
from brickwork.server.batching import Batcher, Question
from brickwork.sources import Example, Skipped


@dataclass(frozen=True)
class _Standby:
    """The model as it was before a change to some labels began."""

    assembly: Assembly
    changing: set[str]

    def stands_in_for(self, latest: Assembly) -> bool:
        return {brick.label for brick in set(latest.bricks) ^ set(self.assembly.bricks)} <= self.changing


class LiveModel:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._batcher = Batcher()
        self._standby: _Standby | None = None
        self._asked = self._answered = 0
        self._lock = threading.Lock()

    def predict(self, examples: Sequence[Example], top: int, tolerance: float) -> list[Prediction | Skipped]:
        predicting.check_options(top, tolerance)
        with self._counted():
            assembly = self._model._assembly()
            if (standby := self._standby) and standby.stands_in_for(assembly):
                assembly = standby.assembly
            encoder = self._model._encoder(assembly.recipe)
            if len(examples) == 1:
                return [self._batcher.answer(Question(assembly, top, tolerance), encoder, examples[0])]
            return list(predicting.predict(assembly, encoder, examples, top, True, tolerance, None))

    @contextlib.contextmanager
    def changing(self, *changed: str) -> Iterator[None]:
        with self._lock, contextlib.suppress(BrickworkError):  # An empty or damaged model cannot stand by.
            answered_before = self._answered
            self._standby = _Standby(self._model._assembly(), set(map(labels.normalise, changed)))
        try:
            yield
            # If nobody is asking, the mortar is left to the next prediction: a run of changes then pays for it once.
            if self._asked > answered_before:
                with contextlib.suppress(BrickworkError):
                    compute.workers().submit(self._model._assembly().network).result()
        finally:
            with self._lock:
                self._standby = None

    @contextlib.contextmanager
    def _counted(self) -> Iterator[None]:
        with self._lock:
            self._asked += 1
        try:
            yield
        finally:
            with self._lock:
                self._answered += 1
