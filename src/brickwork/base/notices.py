"""Warnings that several commands share."""

from collections.abc import Sequence

from brickwork.base import labels
from brickwork.base.errors import BrickworkError, Skipped, log


class Notices:
    """Names each unreadable image as it is met, and sums up at the end."""

    def __init__(self, strict: bool = False) -> None:
        self.strict = strict
        self.skipped: list[Skipped] = []
        self.left_out = False
        self._cropped: list[str] = []

    def skip(self, failure: Skipped) -> None:
        if self.strict:
            raise BrickworkError(str(failure))
        self.skipped.append(failure)
        log.warning(f"Skipped {failure}")

    def leave_out(self, example: Skipped) -> None:
        """Skips it on purpose, which is no failure."""
        self.left_out = True
        self.skipped.append(example)
        log.warning(f"Skipped {example}")

    def cropped(self, names: Sequence[str]) -> None:
        self._cropped += names

    def finish(self, anything_read: bool) -> None:
        if self._cropped:
            log.warning(
                f"Cropping to a square cut away more than half of {labels.counted(len(self._cropped), 'image')}, "
                f"such as {self._cropped[0]}. If the ends matter, learn a new model with --fit pad."
            )
        if self.skipped and not anything_read:
            raise BrickworkError(f"No image could be read. {self.skipped[0]}")
        if self.skipped:
            log.warning(f"Skipped {labels.counted(len(self.skipped), 'file')} that could not be used.")
