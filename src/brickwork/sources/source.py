"""A source, with the answers to whatever it leaves open."""

import os
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from typing import Any, TypeVar

Made = TypeVar("Made")


@dataclass(frozen=True)
class Source:
    """Wraps any source, to say how it is to be read. A column is given by its name, or by its number counted from 1.

    Args:
        source: Anything that `Model.learn` or `Model.predict` takes.
        path_column: The table's column that names the images.
        label_column: The table's column that holds the labels, or the level of folders that does.
        images: The folder that holds the images of a table or of annotations.
        split: The part of the data set to take, such as "train", "test" or "all".
        encoding: The code page of text that is not Unicode.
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
        unset = [each.name for each in fields(self)[1:] if getattr(self, each.name) is None]
        return replace(self, **{name: getattr(outer, name) for name in unset})


@dataclass
class Reading:
    """What a source is being read for, and what the readers have made of it so far."""

    options: Source
    labelled: bool
    testing: bool
    must_exist: bool = False
    asked: set[str] = field(default_factory=set)
    understood: list[str] = field(default_factory=list)
    made: dict[object, Any] = field(default_factory=dict)

    @property
    def predicting(self) -> bool:
        return self.testing and not self.labelled

    def ask(self, name: str) -> Any:
        """An option's value. One that no reader asks for is reported as having had no effect."""
        self.asked.add(name)
        return getattr(self.options, name)

    def once(self, key: object, make: Callable[[], Made]) -> Made:
        """What a thousand files of one source must not each pay for, such as a listing or an open file."""
        if key not in self.made:
            self.made[key] = make()
        return self.made[key]

    def without(self, name: str) -> "Reading":
        """For the inside of what an option has already chosen."""
        unset: dict[str, Any] = {name: None}
        return replace(self, options=replace(self.options, **unset))

    def note(self, finding: str) -> None:
        if finding not in self.understood:
            self.understood.append(finding)
