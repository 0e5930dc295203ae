"""Image classification in which every label is a file. Only the names exported here are public."""

import importlib
from typing import TYPE_CHECKING, Any

from brickwork.base.errors import BrickworkError, Skipped

if TYPE_CHECKING:
    from brickwork.answering.checking import check
    from brickwork.answering.sorting import sort
    from brickwork.bricks.assembly import Prediction
    from brickwork.estimator import BrickClassifier
    from brickwork.model import Model
    from brickwork.sources import Source

__all__ = ["BrickClassifier", "BrickworkError", "Model", "Prediction", "Skipped", "Source", "check", "sort"]

# Loaded on demand, so that commands which do no arithmetic start quickly.
_HOMES = {
    "Model": "model",
    "BrickClassifier": "estimator",
    "Prediction": "bricks.assembly",
    "Source": "sources",
    "check": "answering.checking",
    "sort": "answering.sorting",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'brickwork' has no attribute {name!r}")
    return getattr(importlib.import_module(f"brickwork.{_HOMES[name]}"), name)
