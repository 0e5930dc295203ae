"""What a model can be asked. Each task has its answers, its evaluation and its report."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from brickwork.tasks.predictor import Predictor


def predictor_type(task: str) -> "type[Predictor]":
    """The predictor of the task that a kind of brick names in its `Method`."""
    return importlib.import_module(f"brickwork.tasks.{task}.predictor").PREDICTOR
