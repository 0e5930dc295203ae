"""Warnings. Each has a stable code and fields, goes to the logger, and becomes part of the call's result."""

import contextlib
import functools
import json
import logging
import os
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

log = logging.getLogger("brickwork")
_listeners: ContextVar[tuple[list["Notice"], ...]] = ContextVar("listeners", default=())
_held_back = ContextVar("held_back", default=False)


@dataclass(frozen=True)
class Notice:
    """A warning or a problem. Programs read `code` and `fields`; the wording of `message` may change."""

    code: str
    message: str
    fields: dict[str, Any] = field(default_factory=dict, hash=False)

    @classmethod
    def of(cls, code: str, message: str, /, **fields: object) -> Self:
        return cls(code, message, plain_fields(fields))

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True, kw_only=True)
class Warned:
    """The base of every result. Its `warnings` are the messages of its `notices`."""

    notices: list[Notice] = field(default_factory=list)
    warnings: list[str] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "warnings", [notice.message for notice in self.notices])


def plain_fields(fields: dict[str, object]) -> dict[str, Any]:
    """The fields as JSON holds them, so that they are the same in Python, JSON and HTTP."""
    return json.loads(json.dumps(fields, default=_plain))


def _plain(value: Any) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def warn(code: str, message: str, /, **fields: object) -> None:
    report(Notice.of(code, message, **fields))


def report(notice: Notice) -> None:
    """Gives a warning to whoever is listening, whatever the host program does with our logger."""
    for heard in _listeners.get():
        heard.append(notice)
    if not _held_back.get():
        log.warning("%s", notice.message, extra={"notice": notice})


@contextlib.contextmanager
def listening(hold_back: bool = False) -> Iterator[list[Notice]]:
    """The warnings given inside, by this thread and the workers that serve it. With `hold_back`, no one else hears."""
    heard: list[Notice] = []
    outer_listeners = () if hold_back else _listeners.get()
    listeners_token = _listeners.set((*outer_listeners, heard))
    held_back_token = _held_back.set(hold_back or _held_back.get())
    try:
        yield heard
    finally:
        _listeners.reset(listeners_token)
        _held_back.reset(held_back_token)


def with_warnings(function: Function) -> Function:
    """Adds the warnings given during the call to the `notices` of its result."""

    @functools.wraps(function)
    def listened_to(*arguments: Any, **options: Any) -> Any:
        with listening() as heard:
            result = function(*arguments, **options)
        return replace(result, notices=list(dict.fromkeys([*result.notices, *heard])))

    return cast(Function, listened_to)
