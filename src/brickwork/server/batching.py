"""Answers together the single images that are waiting, which is faster than one after another."""

import threading
from concurrent.futures import Future
from dataclasses import dataclass

from brickwork import compute, predicting
from brickwork.assembly import Assembly, Prediction
from brickwork.encoders.encoder import Encoder
from brickwork.sources import Example, Skipped


@dataclass(frozen=True)
class Question:
    """What images must have in common to be answered together."""

    assembly: Assembly
    top: int
    tolerance: float


class Batcher:
    """No image waits for company: a worker that comes free takes the oldest, with any like it."""

    def __init__(self) -> None:
        self._waiting: dict[Future[Prediction | Skipped], tuple[Question, Example]] = {}
        self._lock = threading.Lock()

    def answer(self, question: Question, encoder: Encoder, example: Example) -> Prediction | Skipped:
        future: Future[Prediction | Skipped] = Future()
        with self._lock:
            self._waiting[future] = question, example
        compute.workers().submit(self._answer_waiting, question, encoder)
        question.assembly.network()  # New mortar is built here, with every core, while the image is encoded.
        return future.result()

    def _answer_waiting(self, question: Question, encoder: Encoder) -> None:
        with self._lock:
            alike = [future for future, (its, _) in self._waiting.items() if its == question]
            taken = {future: self._waiting.pop(future)[1] for future in alike[: encoder.batch_size]}
        if not taken:
            return
        try:
            examples = list(taken.values())
            encoded = encoder.encode_batch(examples)
            answers = predicting.answers(question.assembly, examples, encoded, question.top, True, question.tolerance)
        except Exception as error:
            for future in taken:
                future.set_exception(error)
        else:
            for future, answer in zip(taken, answers, strict=True):
                future.set_result(answer)
