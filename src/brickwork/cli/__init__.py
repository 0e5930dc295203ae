"""The command line: a thin layer on `Model`. Importing it loads no arithmetic library."""

import itertools
import json
import sys
from collections.abc import Callable
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup

from brickwork import __version__
from brickwork.base import BrickworkError, first_line, process
from brickwork.cli import console, groups
from brickwork.cli.commands import asking, correcting, counting, finding, managing, measuring, running, teaching

JOBS: dict[str, list[Callable[..., None]]] = {
    "Teach": [teaching.learn, teaching.assemble, teaching.sync, managing.rename, managing.remove],
    "Ask": [asking.predict, finding.find, counting.count, asking.sort, asking.inspect],
    "Measure": [measuring.evaluate, measuring.calibrate, measuring.check],
    "Look and correct": [
        managing.list_labels,
        correcting.examples,
        correcting.forget,
        correcting.log,
        correcting.undo,
        correcting.diff,
    ],
    "Run": [running.serve, running.export, running.download, running.clear_vectors, running.demo, running.paper],
}


def _name(command: Callable[..., None]) -> str:
    return command.__name__.removesuffix("_labels").replace("_", "-")


class _ByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for job, commands in JOBS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(name, self.commands[name].get_short_help_str(99)) for name in map(_name, commands)]
                )


class _Command(TyperCommand):
    def invoke(self, ctx: Any) -> Any:
        if "device" in ctx.params:  # Only these do much arithmetic. The others are spared counting the cores.
            process.heed_core_limit()
        return super().invoke(ctx)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Shows each `rich_help_panel` as a section, which Typer does only in its slower, boxed help."""
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
            if record := parameter.get_help_record(ctx):
                sections.setdefault(getattr(parameter, "rich_help_panel", None) or usual, []).append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)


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
    app.command(_name(_command), cls=_Command)(groups.spread(_command))


def _show_version(asked: bool) -> None:
    if asked:
        print(f"brickwork {__version__}")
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
    arguments = sys.argv[1:] if arguments is None else arguments
    with console.attached():
        try:
            app(arguments, prog_name="brickwork")
        except BrickworkError as error:
            _fail(error, as_json="--json" in arguments)
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            message = f"{where}{first_line(error)}. Check the path, its permissions and the free space."
            _fail(BrickworkError("cannot_open", message, source=error.filename), as_json="--json" in arguments)


def _fail(error: BrickworkError, as_json: bool) -> NoReturn:
    if as_json:  # On standard error too, so that a program which reads the results meets nothing else among them.
        console.say(json.dumps({"error": error.message, "code": error.code, "fields": error.fields}))
    console.say(f"Error: {error}")
    sys.exit(1)
