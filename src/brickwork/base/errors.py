"""Errors that a user can mend. Each has a stable code and fields, and a message that ends with what to do."""

import contextlib
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from brickwork.base.notices import Notice, plain_fields

Read = TypeVar("Read")


class BrickworkError(Exception):
    """Bad input, or a model folder that needs attention. Programs read `code` and `fields`, not the message."""

    def __init__(self, code: str, message: str, /, **fields: object) -> None:
        super().__init__(code, message)  # Pickle rebuilds an error from these, and then restores its attributes.
        self.code = code
        self.message = message
        self.fields = plain_fields(fields)

    def __str__(self) -> str:
        return self.message

    def as_notice(self) -> Notice:
        return Notice(self.code, self.message, self.fields)


class Conflict(BrickworkError):
    """The request is sound, but the model's present state does not allow it."""


class NotFound(BrickworkError):
    """The model has no such label or thumbnail."""


class BadBrick(BrickworkError):
    """A brick file is damaged, or cannot be read. `fields["file"]` names it."""


class UnreadableImage(BrickworkError):
    """One image cannot be used. Bulk work skips it and goes on."""


class InvalidValue(BrickworkError, ValueError):
    """Bad input to `BrickClassifier`. It is a ValueError too, as scikit-learn expects."""


@dataclass(frozen=True, slots=True)
class Skipped:
    """An example that could not be used. `error` says why in words, and `code` and `fields` say it for programs."""

    source: str
    error: str
    code: str
    fields: dict[str, Any] = field(default_factory=dict, hash=False)

    @staticmethod
    def of(source: str, error: BrickworkError) -> "Skipped":
        return Skipped(source, error.message, error.code, error.fields)

    def as_error(self) -> UnreadableImage:
        """For a caller that may not skip it."""
        return UnreadableImage(self.code, str(self), **(self.fields | {"source": self.source}))

    def __str__(self) -> str:
        return f"{self.source}: {self.error}"


def all_read(results: Iterable[Read | Skipped]) -> list[Read]:
    """An unreadable image raises."""
    read = []
    for result in results:
        if isinstance(result, Skipped):
            raise result.as_error()
        read.append(result)
    return read


def first_line(error: BaseException) -> str:
    """Another library's error, cut down to fit inside one of ours."""
    if isinstance(cause := getattr(error, "reason", None), BaseException):  # As urllib wraps it.
        error = cause
    text = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return textwrap.shorten(text.splitlines()[0], 200, placeholder="…").rstrip(".")


def bad_option(name: str, message: str) -> BrickworkError:
    return BrickworkError("bad_option", message, option=name)


def bad_source(code: str, source: object, problem: str, **fields: object) -> BrickworkError:
    """The message begins with the source's name."""
    return BrickworkError(code, f"{source} {problem}", source=source, **fields)


@contextlib.contextmanager
def on_os_error(code: str, problem: str, advice: str, **fields: object) -> Iterator[None]:
    """Turns the system's error into one of ours, with the cause between the `problem` and the `advice`."""
    try:
        yield
    except OSError as error:
        raise BrickworkError(code, f"{problem} ({first_line(error)}). {advice}", **fields) from error
