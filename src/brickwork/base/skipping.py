"""Keeping count of the images that a run cannot use, and of what decoding said of the others."""

from collections.abc import Sequence
from dataclasses import asdict

from brickwork.base import labels
from brickwork.base.errors import BrickworkError, Skipped
from brickwork.base.notices import Notice, warn

_MOST_NAMED = 20


class SkipLog:
    """Names each unreadable image as it is met, and sums up at the end. If `strict`, the first one raises."""

    def __init__(self, strict: bool = False, keeps_all: bool = True) -> None:
        """A stream that never ends must not keep them all."""
        self.strict = strict
        self._keeps_all = keeps_all
        self._count = 0
        self.skipped: list[Skipped] = []
        self.left_out = False
        self._remarks: dict[Notice, tuple[str, int]] = {}  # The first image that each was said of, and the count.

    def skip(self, failure: Skipped) -> None:
        if self.strict:
            raise failure.as_error()
        self._count += 1
        if self._keeps_all or self._count <= _MOST_NAMED:
            self.skipped.append(failure)
        if self._count <= _MOST_NAMED:
            _warn_of(failure)

    def leave_out(self, example: Skipped) -> None:
        """Skips it on purpose, which is no failure. Only the first is named."""
        if not self.left_out:  # It happens at every run, and must not bury the real failures.
            _warn_of(example)
        self.left_out = True
        self._count += 1
        self.skipped.append(example)

    def remark(self, source: str, remarks: Sequence[Notice]) -> None:
        """Notes what decoding said of one image. The same is often said of many."""
        for remark in remarks:
            first, count = self._remarks.get(remark, (source, 0))
            self._remarks[remark] = first, count + 1

    def finish(self, anything_read: bool) -> None:
        for remark, (first, count) in self._remarks.items():
            images = first if count == 1 else f"{first} and {count - 1:,} more"
            warn(remark.code, f"{images}: {remark.message}", **remark.fields, source=first, count=count)
        if self.skipped and not anything_read:
            raise nothing_readable(self.skipped)
        if self.skipped:
            message = f"Skipped {labels.counted(self._count, 'file')} that could not be used."
            if self._count > _MOST_NAMED:
                message += " Some are named above, and the result's JSON has all."
            warn("files_skipped", message, count=self._count)


def nothing_readable(skipped: Sequence[Skipped]) -> BrickworkError:
    failures = [asdict(failure) for failure in skipped]
    return BrickworkError("nothing_readable", f"Nothing could be read. {skipped[0]}", skipped=failures)


def _warn_of(failure: Skipped) -> None:
    warn("file_skipped", f"Skipped {failure}", source=failure.source, cause=failure.code)
