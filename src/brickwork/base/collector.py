"""Holding off Python's collector of cycles."""

import contextlib
import gc
from collections.abc import Iterator

_MANY = 1000


@contextlib.contextmanager
def paused_for(items: int) -> Iterator[None]:
    """While objects are made for many `items`. It would otherwise search them all, again and again."""
    if items < _MANY or not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
