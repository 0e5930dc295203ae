"""All the code that exists to open what an earlier release stored. tests/test_stored.py has a fixture for each."""

import sys
from collections.abc import Sequence

from brickwork.bricks import assembly
from brickwork.bricks.brick import Brick


def Assembly(bricks: Sequence[Brick], _device: object) -> assembly.Assembly:
    """The first pickles of `BrickClassifier` call this, as `brickwork.assembly.Assembly`."""
    return assembly.Assembly(bricks)


def allow_first_pickles() -> None:
    """They also name `Brick`, `Header`, `Recipe` and `EncoderIdentity`, so those stay in their modules."""
    sys.modules["brickwork.assembly"] = sys.modules[__name__]
