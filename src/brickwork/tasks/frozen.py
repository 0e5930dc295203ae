"""What every task works with: a model as it was at one moment, and the arguments of a test."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from brickwork.base import Notice, Progress
from brickwork.bricks.assembly import Assembly, Question
from brickwork.encoders.encoder import Encoder
from brickwork.storage.formats.settings import Calibration

Derived = TypeVar("Derived")


@dataclass(frozen=True, eq=False)
class FrozenModel:
    encoder: Encoder
    assembly: Assembly
    version: str
    folder: Path  # Where its albums are.
    task: str
    calibration: Calibration | None
    cautions: list[Notice]  # What every result of this model should warn of.
    device: str | None
    _derived: dict[object, Any] = field(default_factory=dict, init=False)

    def question(self, top: int = 1, mortar: bool = True, tolerance: float | None = None) -> Question:
        usual = self.calibration.tolerance if self.calibration else 1.0
        return Question(top, mortar, usual if tolerance is None else tolerance)

    def derived(self, derive: "Callable[[FrozenModel], Derived]") -> Derived:
        """What a task works out from the bricks, once."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return self._derived[derive]


@dataclass(frozen=True, kw_only=True)
class Testing:
    """The arguments of `Model.evaluate` and `Model.calibrate` that bear on the work."""

    strict: bool
    progress: Progress | None
    find: bool = False
    mortar: bool = True
    tolerance: float | None = None
    report: Path | None = None
    keep: float = 0.95
