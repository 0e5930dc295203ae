"""Where a large model keeps what it derives from its bricks, so that it need not derive it again."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from brickwork.bricks.brick import Brick

MANY_LABELS = 1000  # From here on, a model shortlists its labels, and keeps what it derives.
Arrays = dict[str, np.ndarray]


class Memory(Protocol):
    """Each name holds one value, under the key of the bricks that it was derived from."""

    def get(self, name: str, key: str) -> Arrays | None: ...

    def put(self, name: str, key: str, arrays: Arrays) -> None: ...


class NoMemory:
    def get(self, name: str, key: str) -> None:
        return None

    def put(self, name: str, key: str, arrays: Arrays) -> None:
        return None


def recalled(memory: Memory, name: str, key: str, derive: Callable[[], Arrays]) -> Arrays:
    """It is derived, and remembered, only if the `memory` lacks it."""
    arrays = memory.get(name, key)
    if arrays is None:
        arrays = derive()
        memory.put(name, key, arrays)
    return arrays


def key_of(bricks: Sequence[Brick]) -> str:
    """Of bricks that were read from files, in this order."""
    return hashlib.sha256(" ".join(brick.checksum for brick in bricks).encode()).hexdigest()
