"""A source, with the answers to whatever it leaves open."""

import math
import os
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypeVar

from brickwork.base import bad_option
from brickwork.sources.example import Span

Made = TypeVar("Made")
UPRIGHT, STORED = "upright", "stored"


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
        box_format: What a box's numbers are: "xyxy", "xywh", "cxcywh", "yxyx" or "polygon". "none" ignores a table's.
        orientation: Whether boxes were drawn on the "upright" photo, or on its pixels as "stored". For EMNIST, which
            of the two to read.
        start: The second from which each clip is used.
        end: The second up to which it is.
    """

    source: Any
    _: KW_ONLY
    path_column: str | int | None = None
    label_column: str | int | None = None
    images: str | os.PathLike[str] | None = None
    split: str | None = None
    encoding: str | None = None
    box_format: str | None = None
    orientation: str | None = None
    start: float | None = None
    end: float | None = None

    @property
    def span(self) -> Span:
        span = Span(self.start or 0.0, math.inf if self.end is None else self.end)
        if not 0 <= span.start < span.end:
            message = f"No clip has a part from {span.start:g} to {span.end:g} s. Give a start, and a later end."
            raise bad_option("start", message)
        return span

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
    pictures_in: Callable[[Path], list[Any]]  # Reads another file as unlabelled examples, for a table that names them.
    must_exist: bool = False
    finding: bool = False  # Whether whole pictures matter, so that one with no box is not left out.
    split_is_chosen: bool = False  # Whether the user has chosen the split that is being read.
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

    def orientation(self) -> str | None:
        chosen = self.ask("orientation")
        if chosen not in (None, UPRIGHT, STORED):
            raise bad_option("orientation", f"There is no orientation {chosen!r}. Give {UPRIGHT} or {STORED}.")
        return chosen

    def once(self, key: object, make: Callable[[], Made]) -> Made:
        """What a thousand files of one source must not each pay for, such as a listing or an open file."""
        if key not in self.made:
            self.made[key] = make()
        return self.made[key]

    def inside_split(self) -> "Reading":
        """For the inside of a split that has been chosen."""
        return replace(self, options=replace(self.options, split=None), split_is_chosen=True)

    def note(self, finding: str) -> None:
        if finding not in self.understood:
            self.understood.append(finding)
