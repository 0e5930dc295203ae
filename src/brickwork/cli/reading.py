"""The options of every command that reads a source."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

from brickwork.base.paths import is_live_address

_OPTIONS = {
    "path_column": ("NAME", "The table's column that names the images."),
    "label_column": ("NAME", "The table's column that holds the labels, or the level of folders, from 1."),
    "images": ("DIR", "The folder that holds the images of a table or of boxes."),
    "split": ("NAME", "The part of the data set to take, such as train, test or all."),
    "encoding": ("NAME", "The code page of a table or of an archive's names, such as cp1250 or gbk."),
    "box_format": ("NAME", "What a box's numbers are: xyxy, xywh, cxcywh, yxyx or polygon. none ignores a table's."),
    "orientation": ("HOW", "Whether boxes were drawn on the upright photo, or on its pixels as stored."),
}


def is_endless(sources: Any, watch: bool) -> bool:
    """Whether each row must be shown as it comes."""
    return watch or any(map(is_live_address, getattr(sources, "source", sources)))


def reads_sources(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options to a command, and hands it `sources` wrapped in a `Source` if any was given."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        values = {name: arguments.pop(name, None) for name in _OPTIONS}
        given = {name: value for name, value in values.items() if value is not None}
        if given:
            from brickwork import Source

            arguments["sources"] = Source(arguments["sources"], **given)
        command(**arguments)

    added: dict[str, Any] = {
        name: Annotated[str | None, Option(metavar=metavar, help=text, rich_help_panel="Reading the source")]
        for name, (metavar, text) in _OPTIONS.items()
    }
    signature = inspect.signature(command, eval_str=True)
    parameters = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in added.items()
    ]
    run.__signature__ = signature.replace(parameters=[*signature.parameters.values(), *parameters])  # type: ignore[attr-defined]
    run.__annotations__ = command.__annotations__ | added
    return run
