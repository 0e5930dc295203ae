"""The words for what to do next: an option, a command to paste, or an extra to install."""

import contextlib
import importlib.util
import re
import shlex
import sys
from collections.abc import Iterator
from contextvars import ContextVar

from brickwork.base.errors import BrickworkError

_SOURCE_OPTIONS = ("path_column", "label_column", "images", "split", "encoding", "box_format", "orientation")
_on_command_line = ContextVar("on_command_line", default=False)


@contextlib.contextmanager
def on_command_line() -> Iterator[None]:
    """Inside, messages speak of flags. Elsewhere they speak of Python's arguments."""
    token = _on_command_line.set(True)
    try:
        yield
    finally:
        _on_command_line.reset(token)


def option(name: str, value: object = None) -> str:
    """An option as the caller would write it: `--split all`, or `Source(…, split='all')`. True is for a switch."""
    if _on_command_line.get():
        flag = f"--{name.replace('_', '-')}"
        return flag if value is None or value is True else f"{flag} {_quoted(str(value))}"
    if value is None:
        return f"`{name}`"
    argument = f"{name}={value if isinstance(value, int) else str(value)!r}"
    return f"Source(…, {argument})" if name in _SOURCE_OPTIONS else argument


def waiver_option(codes: list[str]) -> str:
    return " ".join(f"--waive {code}" for code in codes) if _on_command_line.get() else f"anyway={codes!r}"


def command(*words: object) -> str:
    """A brickwork command that is safe to paste into a shell."""
    return " ".join(_quoted(str(word)) for word in ("brickwork", *words))


def _quoted(word: str) -> str:
    if sys.platform != "win32":
        return shlex.quote(word)
    # cmd.exe would keep single quotes as part of the word.
    return word if re.fullmatch(r"[\w.:/\\-]+", word) else '"' + word.replace('"', '""') + '"'


def install_advice(extra: str) -> str:
    return f'In Brickwork\'s checkout, run: pip install ".[{extra}]"'


def contradiction(one: str, other: str) -> BrickworkError:
    message = f"{option(one)} and {option(other)} contradict each other. Give one of them."
    return BrickworkError("options_clash", message, options=[one, other])


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    if not all(importlib.util.find_spec(module) for module in modules):
        message = f"{purpose} needs the {extra} extra. {install_advice(extra)}"
        raise BrickworkError("extra_missing", message, extra=extra)
