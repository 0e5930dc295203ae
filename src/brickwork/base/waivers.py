"""`--anyway`. A waiver covers the refusals that it names, or the one that the command shows without it."""

import contextlib
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeAlias

from brickwork.base.advice import waiver_option
from brickwork.base.errors import BrickworkError, Conflict
from brickwork.base.labels import listing

Anyway: TypeAlias = bool | str | Iterable[bool | str]  # True, the codes of some refusals, or both.
_SAME_CAUSE = {"label_is_blank": "featureless"}


@dataclass
class _Waiver:
    covered: list[str] = field(default_factory=list)
    covers_the_next: bool = False
    unnamed: str | None = None  # The refusal that it covered without naming it.


_waiver: ContextVar[_Waiver | None] = ContextVar("waiver", default=None)


@contextlib.contextmanager
def waiving(anyway: Anyway) -> Iterator[None]:
    given = list(anyway) if isinstance(anyway, Iterable) and not isinstance(anyway, str) else [anyway]
    codes = [_SAME_CAUSE.get(code, code) for code in given if isinstance(code, str)]
    token = _waiver.set(_Waiver(codes, True in given) if any(given) else None)
    try:
        yield
    finally:
        _waiver.reset(token)


def is_given() -> bool:
    return _waiver.get() is not None


def covers(code: str, problem: str) -> bool:
    """Ask only once the `problem` has been met. Raises if a waiver that names nothing could be meant for two."""
    waiver = _waiver.get()
    code = _SAME_CAUSE.get(code, code)
    if waiver is None or code in waiver.covered:
        return waiver is not None
    if waiver.unnamed:
        codes = [*waiver.covered, code]
        raise Conflict(
            "waiver_unclear",
            f"{problem}\nThat is a second matter beside {listing([waiver.unnamed])}, and one waiver cannot stand for "
            f"both. Nothing was changed. Name those that you mean: {waiver_option(codes)}",
            codes=codes,
        )
    if waiver.covers_the_next:
        waiver.unnamed = code
        waiver.covered.append(code)
    return waiver.covers_the_next


def refuse(error: BrickworkError) -> None:
    """Raises the error, unless it is waived."""
    if not covers(error.code, error.message):
        raise error
