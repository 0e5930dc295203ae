"""Options that commands take as a group. A command names the group as one parameter, and gets one value."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from typing import Annotated, Any

from typer import Option

import brickwork
from brickwork.base import contradiction
from brickwork.cli import options

_READING = {
    "path_column": ("NAME", "The table's column that names the images."),
    "label_column": ("NAME", "The table's column that holds the labels, or the level of folders, from 1."),
    "images": ("DIR", "The folder that holds the images of a table or of boxes."),
    "split": ("NAME", "The part of the data set to take, such as train, test or all."),
    "encoding": ("NAME", "The code page of a table or of an archive's names, such as cp1250 or gbk."),
    "box_format": ("NAME", "What a box's numbers are: xyxy, xywh, cxcywh, yxyx or polygon. none ignores a table's."),
    "orientation": ("HOW", "Whether boxes were drawn on the upright photo, or on its pixels as stored."),
    "start": ("SECONDS", "Use each clip from this time."),
    "end": ("SECONDS", "Use each clip up to this time."),
}
_TIMES = {"start": "--from", "end": "--to"}


@dataclass
class Opening:
    model: options.ModelFolder
    encoder: options.Encoder = None
    device: options.Device = None

    def open(self, fit: str | None = None) -> brickwork.Model:
        return brickwork.Model(self.model, encoder=self.encoder, fit=fit, device=self.device)


@dataclass
class Streaming:
    """The arguments that every stream of answers takes."""

    every: options.Every = None
    watch: options.Watch = False
    client: options.Cluster = None


@dataclass
class Rows:
    """How a row for each image is shown."""

    as_json: options.JsonLines = False
    as_csv: options.Csv = False
    strict: options.Strict = False

    def __post_init__(self) -> None:
        if self.as_json and self.as_csv:
            raise contradiction("json", "csv")


@dataclass
class Waiver:
    anyway: options.Anyway = False
    waive: options.Waive = None

    @property
    def given(self) -> list[bool | str]:
        return [self.anyway, *(self.waive or ())]


def spread(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer each group's fields in its place. A command that has `sources` also gets the options of reading."""
    own = inspect.signature(command, eval_str=True).parameters
    groups: dict[str, Any] = {name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}
    reading = _READING if "sources" in own else {}

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        for name, group in groups.items():
            arguments[name] = group(**{member: arguments.pop(member) for member in members[name]})
        values = {name: arguments.pop(name) for name in reading}
        if arguments.get("sources") and any(value is not None for value in values.values()):
            arguments["sources"] = brickwork.Source(arguments["sources"], **values)
        command(**arguments)

    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [each.replace(kind=keyword) for name in own for each in members.get(name, {name: own[name]}).values()]
    for name, (metavar, text) in reading.items():
        kind: Any = float if name in _TIMES else str
        flags = [_TIMES[name]] if name in _TIMES else []
        about = Option(*flags, metavar=metavar, help=text, rich_help_panel="Reading the source")
        annotation = Annotated[kind | None, about]
        parameters.append(inspect.Parameter(name, keyword, default=None, annotation=annotation))
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
