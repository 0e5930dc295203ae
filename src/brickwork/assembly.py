"""Pickles made before `BrickClassifier` stored its bricks as files name this module. Nothing else imports it."""

from brickwork.bricks import assembly
from brickwork.bricks.assembly import Candidate, Prediction
from brickwork.bricks.brick import Brick

__all__ = ["Assembly", "Candidate", "Prediction"]


def Assembly(bricks: list[Brick], _device: object) -> assembly.Assembly:
    return assembly.Assembly(bricks)
