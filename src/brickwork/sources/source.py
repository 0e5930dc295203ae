"""A source, with the answers to whatever it leaves open."""

import os
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any

from brickwork.base.errors import command


@dataclass(frozen=True)
class Source:
    """Wraps any source, to say how it is to be read. Each option is the flag of the same name.

    A column is given by its name, or by its number counted from 1.
    """

    source: Any
    _: KW_ONLY
    path_column: str | int | None = None
    label_column: str | int | None = None
    images: str | os.PathLike[str] | None = None
    split: str | None = None
    encoding: str | None = None

    def within(self, outer: "Source") -> "Source":
        """Takes from the wrapper around it each option that it does not set itself."""
        unset = [field.name for field in fields(self)[1:] if getattr(self, field.name) is None]
        return replace(self, **{name: getattr(outer, name) for name in unset})


def option(flag: str, value: object) -> str:
    """A flag with its value, safe to paste into a shell."""
    return command(f"--{flag}", value).removeprefix("brickwork ")
