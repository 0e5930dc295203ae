"""The command line: a thin layer on `Model`. Importing it loads no arithmetic library."""

import sys
from typing import Annotated

import typer

from brickwork.base import process
from brickwork.base.errors import BrickworkError, first_line
from brickwork.base.release import version
from brickwork.cli import asking, console, managing, running, teaching

app = typer.Typer(
    name="brickwork",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for _command in (
    teaching.learn,
    asking.predict,
    asking.evaluate,
    asking.check,
    managing.list_labels,
    managing.remove,
    managing.rename,
    teaching.assemble,
    running.serve,
    running.export,
    running.demo,
    running.paper,
):
    app.command(_command.__name__.removesuffix("_labels"))(_command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"brickwork {version()}")
        raise typer.Exit


@app.callback()
def _overview(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Image classification in which every label is a file.

    \b
    Examples:
      brickwork demo
      brickwork learn shop photos
      brickwork predict shop new-photo.jpg
    """


def main(arguments: list[str] | None = None) -> None:
    process.tune()
    with console.attached():
        try:
            app(arguments, prog_name="brickwork")
        except BrickworkError as error:
            console.say(f"Error: {error}")
            sys.exit(1)
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            console.say(f"Error: {where}{first_line(error)}. Check the path, its permissions and the free space.")
            sys.exit(1)
