"""Warnings that several commands share."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar, cast

from brickwork.base import labels
from brickwork.base.errors import BrickworkError, Skipped, listening, log

Function = TypeVar("Function", bound=Callable[..., Any])
MOSTLY_CROPPED = (
    "Cropping to a square cut away more than half of {}. If the ends matter, learn a new model with --fit pad."
)
_MOST_NAMED = 20


def with_warnings(function: Function) -> Function:
    """Fills in the `warnings` of what the function returns."""

    @functools.wraps(function)
    def listened_to(*arguments: Any, **options: Any) -> Any:
        with listening() as heard:
            result = function(*arguments, **options)
        return replace(result, warnings=list(dict.fromkeys([*result.warnings, *heard])))

    return cast(Function, listened_to)


class Notices:
    """Names each unreadable image as it is met, and sums up at the end."""

    def __init__(self, strict: bool = False) -> None:
        self.strict = strict
        self.skipped: list[Skipped] = []
        self.left_out = False
        self._cropped: list[str] = []
        self._remarks: dict[str, list[str]] = {}

    def skip(self, failure: Skipped) -> None:
        if self.strict:
            raise BrickworkError(str(failure))
        self.skipped.append(failure)
        if len(self.skipped) <= _MOST_NAMED:
            log.warning(f"Skipped {failure}")

    def leave_out(self, example: Skipped) -> None:
        """Skips it on purpose, which is no failure."""
        self.left_out = True
        self.skipped.append(example)
        log.warning(f"Skipped {example}")

    def remark(self, name: str, remarks: Sequence[str]) -> None:
        """What decoding said of one image. The same is often said of many."""
        for text in remarks:
            self._remarks.setdefault(text, []).append(name)

    def cropped(self, names: Sequence[str]) -> None:
        self._cropped += names

    def finish(self, anything_read: bool) -> None:
        for text, names in self._remarks.items():
            log.warning(f"{names[0]}{f' and {len(names) - 1:,} more' if names[1:] else ''}: {text}")
        if self._cropped:
            log.warning(
                MOSTLY_CROPPED.format(f"{labels.counted(len(self._cropped), 'image')}, such as {self._cropped[0]}")
            )
        if self.skipped and not anything_read:
            raise BrickworkError(f"No image could be read. {self.skipped[0]}")
        if self.skipped:
            rest = (
                f" The first {_MOST_NAMED} are named above, and --json has all." if self.skipped[_MOST_NAMED:] else ""
            )
            log.warning(f"Skipped {labels.counted(len(self.skipped), 'file')} that could not be used.{rest}")
