"""A model that goes on answering while it is changed.

Every change needs new mortar, which takes seconds for thousands of labels. Until the request for a change is
answered, predictions may still use the old predictor, so the new one is prepared beside them and not in their way.
"""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass

from brickwork import BrickworkError, Model, Predictor


@dataclass(frozen=True)
class _Standby:
    """The model as it was before a change to some labels began."""

    predictor: Predictor
    changing: tuple[str, ...]


class LiveModel:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._standby: _Standby | None = None
        self._asked = self._answered = 0
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def answering(self) -> Iterator[Predictor]:
        with self._counted():
            latest = self._model.predictor()
            standby = self._standby
            yield standby.predictor if standby and standby.predictor.same_except(latest, standby.changing) else latest

    @contextlib.contextmanager
    def changing(self, *changed: str) -> Iterator[None]:
        with self._lock, contextlib.suppress(BrickworkError):  # An empty or damaged model cannot stand by.
            answered_before = self._answered
            self._standby = _Standby(self._model.predictor(), changed)
        try:
            yield
            # If nobody is asking, the mortar is left to the next prediction: a run of changes then pays for it once.
            if self._asked > answered_before:
                with contextlib.suppress(BrickworkError):
                    self._model.predictor().prepare()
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
