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
    action: str
    changing: tuple[str, ...]
    last_step: int


class LiveModel:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._standby: _Standby | None = None
        self._last_step = 0  # So that each change reads only the steps since the one before.
        self._asked = self._answered = 0
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def answering(self) -> Iterator[Predictor]:
        with self._counted():
            latest = self._model.predictor()
            standby = self._standby
            yield standby.predictor if standby and self._stands_in(standby, latest) else latest

    def _stands_in(self, standby: _Standby, latest: Predictor) -> bool:
        """Only while the change in progress is the one thing that has happened since."""
        since = [step.action for step in self._model.log(after=standby.last_step)]
        return since in ([], [standby.action]) and standby.predictor.same_except(latest, standby.changing)

    @contextlib.contextmanager
    def changing(self, action: str, *changed: str) -> Iterator[None]:
        """`action` is that of the step which the change will make."""
        with self._lock, contextlib.suppress(BrickworkError):  # An empty or damaged model cannot stand by.
            answered_before = self._answered
            self._last_step = max((step.step for step in self._model.log(after=self._last_step - 1)), default=0)
            self._standby = _Standby(self._model.predictor(), action, changed, self._last_step)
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
