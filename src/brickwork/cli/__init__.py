"""The command line: a thin layer on `Model`. Importing it loads no arithmetic library."""

import itertools
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from brickwork.base import process
from brickwork.base.errors import BrickworkError, first_line
from brickwork.base.release import version
from brickwork.cli import asking, console, correcting, managing, measuring, running, teaching

JOBS: dict[str, list[Callable[..., None]]] = {
    "Teach": [teaching.learn, teaching.assemble, managing.rename, managing.remove],
    "Ask": [asking.predict, asking.sort, asking.inspect],
    "Measure": [measuring.evaluate, measuring.calibrate, measuring.check],
    "Look and correct": [
        managing.list_labels,
        correcting.examples,
        correcting.forget,
        correcting.log,
        correcting.undo,
        correcting.diff,
    ],
    "Run": [running.serve, running.export, running.demo, running.paper],
}


def _name(command: Callable[..., None]) -> str:
    return command.__name__.removesuffix("_labels")


class _ByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for job, commands in JOBS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(name, self.commands[name].get_short_help_str(99)) for name in map(_name, commands)]
                )


app = typer.Typer(
    name="brickwork",
    cls=_ByJob,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in itertools.chain(*JOBS.values()):
    app.command(_name(_command))(_command)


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
