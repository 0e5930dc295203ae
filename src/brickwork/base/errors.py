"""Errors that a user can mend. Each message ends with what to do."""

import contextlib
import importlib.util
import logging
import re
import shlex
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

_listeners: ContextVar[tuple[list[str], ...]] = ContextVar("listeners", default=())
_held_back = ContextVar("held_back", default=False)


class _Log(logging.LoggerAdapter):
    """A warning is part of a result, whatever the host does with our logger."""

    def warning(self, msg: object, *args: object, **options: Any) -> None:
        for heard in _listeners.get():
            heard.append(str(msg))
        if not _held_back.get():
            self.logger.warning(msg, *args, **options)


log = _Log(logging.getLogger("brickwork"))


@contextlib.contextmanager
def listening(hold_back: bool = False) -> Iterator[list[str]]:
    """The warnings given inside, by this thread and the workers that serve it. With `hold_back`, no one else hears."""
    heard: list[str] = []
    tokens = (
        _listeners.set((heard,) if hold_back else (*_listeners.get(), heard)),
        _held_back.set(hold_back or _held_back.get()),
    )
    try:
        yield heard
    finally:
        _listeners.reset(tokens[0])
        _held_back.reset(tokens[1])


class BrickworkError(Exception):
    """Bad input, or a model folder that needs attention."""


class Conflict(BrickworkError):
    """The request is sound, but the model's present state does not allow it."""


class UnreadableImage(BrickworkError):
    """One image cannot be used. Bulk work skips it and goes on."""


@dataclass(frozen=True, slots=True)
class Skipped:
    """An example that could not be used, and why."""

    source: str
    error: str

    def __str__(self) -> str:
        return f"{self.source}: {self.error}"


def command(*words: object) -> str:
    """A brickwork command that is safe to paste into a shell."""
    return " ".join(map(_quoted, ["brickwork", *map(str, words)]))


def _quoted(word: str) -> str:
    if sys.platform != "win32":
        return shlex.quote(word)
    # cmd.exe would keep single quotes as part of the word.
    return word if re.fullmatch(r"[\w.:/\\-]+", word) else '"' + word.replace('"', '""') + '"'


def install_advice(extra: str) -> str:
    project = "." if importlib.util.find_spec("torch") else "./slim"
    return f'In Brickwork\'s checkout, run: pip install "{project}[{extra}]"'


def require_full_install(purpose: str, *modules: str) -> None:
    if not all(importlib.util.find_spec(module) for module in modules):
        raise BrickworkError(
            f"{purpose} needs the full install, which has PyTorch and transformers. "
            "In Brickwork's checkout, run `pip uninstall brickwork-slim`, and then: pip install ."
        )


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    if not all(importlib.util.find_spec(module) for module in modules):
        raise BrickworkError(f"{purpose} needs the {extra} extra. {install_advice(extra)}")


def first_line(error: BaseException) -> str:
    """Another library's error, cut down to fit inside one of ours."""
    text = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return text.splitlines()[0][:200].rstrip(".")
