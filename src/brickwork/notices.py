"""Warnings that several commands share."""

from collections.abc import Sequence

from brickwork import labels
from brickwork.encoders.encoder import Encoded
from brickwork.errors import BrickworkError, log
from brickwork.sources import Skipped


class Notices:
    """Names each unreadable image as it is met, and sums up at the end."""

    def __init__(self, strict: bool = False) -> None:
        self.strict = strict
        self.skipped: list[Skipped] = []
        self._cropped: list[str] = []

    def skip(self, failure: Skipped) -> None:
        if self.strict:
            raise BrickworkError(str(failure))
        self.skipped.append(failure)
        log.warning(f"Skipped {failure}")

    def take(self, encoded: Encoded) -> None:
        for failure in encoded.failures.values():
            self.skip(failure)
        self.cropped(encoded.mostly_cropped)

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
