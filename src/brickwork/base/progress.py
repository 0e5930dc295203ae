"""Telling a caller how far the work has come."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[int, int], None]  # Done, and total.
Advance: TypeAlias = Callable[[int], None]


def counter(progress: Progress | None, total: int, done: int = 0) -> Advance:
    def advance(count: int) -> None:
        nonlocal done
        done += count
        if progress:
            progress(min(done, total), total)

    advance(0)
    return advance
