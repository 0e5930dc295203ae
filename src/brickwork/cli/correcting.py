"""The commands that show what a model was taught, and take it back."""

from collections.abc import Iterator
from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from brickwork.base.labels import counted, listing
from brickwork.cli import console, options
from brickwork.cli.outcomes import show_outcome
from brickwork.model import Model

if TYPE_CHECKING:
    from brickwork.storage.history import Step


def examples(
    model: options.ModelFolder,
    wanted: Annotated[
        list[str] | None, Argument(metavar="[LABEL | IMAGE...]", help="A label, or images to look for.")
    ] = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
) -> None:
    """List a label's examples, or say which labels hold some images.

    \b
    Examples:
      brickwork examples shop Lime
      brickwork examples shop lemon-7.jpg
    """
    from brickwork.learning.examples import Taught

    options.one_format(as_json, as_csv)
    rows = Model(model).examples(*wanted or ())
    if as_json:
        console.show_json(list(map(asdict, rows)))
    elif as_csv:
        console.show_csv([field.name for field in fields(Taught) if field.name != "box"], map(asdict, rows))
    else:
        asked = ["Image"] if any(row.source for row in rows) else []
        cells = (
            [*[row.source][: len(asked)], row.label or "(none)", row.id, row.taught or "", row.name or ""]
            for row in rows
        )
        console.show_table([*asked, "Label", "Id", "Taught", "Name"], cells)
        if nameless := sum(row.label is not None and row.name is None for row in rows):
            console.say(
                f"No album names {counted(nameless, 'example')}. To fill it in, run `learn` on their source again."
            )


def forget(
    model: options.ModelFolder,
    wanted: Annotated[list[str], Argument(metavar="EXAMPLE", help="An image file, a recorded name, or an id.")],
    label: Annotated[str | None, Option(metavar="NAME", help="Take them out of this label alone.")] = None,
    erase: options.Erase = False,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Take examples out, as if they had never been taught.

    \b
    Examples:
      brickwork forget shop photos/Lime/lemon-7.jpg
      brickwork forget shop 3f9c0a51d2e47b86 --erase
    """
    show_outcome(Model(model).forget(*wanted, label=label, erase=erase, dry_run=dry_run), as_json, dry_run)
    if erase and not (as_json or dry_run):
        console.show("Erased from the history too. No undo brings that back.")


def log(model: options.ModelFolder, as_json: options.Json = False) -> None:
    """Show the steps that changed a model, the latest last.

    \b
    Examples:
      brickwork log shop
    """
    steps = (opened := Model(model)).log()
    if as_json:
        console.show_json(list(map(asdict, steps)))
        return
    rows = ([step.step, step.time, step.version or "", "; ".join(_phrases(step))] for step in steps)
    console.show_table([">Step", "Time", "Version", "What"], rows)
    console.show(f"{counted(len(steps), 'step')}. The version is now {opened.version}.")


def undo(
    model: options.ModelFolder,
    to: Annotated[int | None, Option(metavar="STEP", help="Return to the model as it was after this step.")] = None,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Take back the latest change, or return to any step in the log.

    \b
    Examples:
      brickwork undo shop
      brickwork undo shop --to 12
    """
    show_outcome(Model(model).undo(to, dry_run=dry_run), as_json, dry_run)


def diff(
    model: options.ModelFolder,
    other: Annotated[str, Argument(metavar="OTHER", help="Another model folder.")],
    as_json: options.Json = False,
) -> None:
    """Say how two models differ.

    \b
    Examples:
      brickwork diff shop till-3
    """
    difference = Model(model).diff(other)
    if as_json:
        console.show_json(asdict(difference))
        return
    if difference.labels:
        rows = (
            [d.label, d.status, f"{d.examples:,}", f"{d.other_examples:,}", f"{d.shared:,}"] for d in difference.labels
        )
        console.show_table(["Label", "Difference", ">Here", ">There", ">Shared"], rows)
    if difference.settings:
        console.show(f"These settings differ: {', '.join(difference.settings)}.")
    if difference.same:
        console.show(f"The same answers: both are version {difference.version}.")
    else:
        console.show(f"{model} is version {difference.version}, and {other} is version {difference.other_version}.")


def _phrases(step: "Step") -> Iterator[str]:
    yield step.action if step.to is None else f"undo, to step {step.to}"
    if step.label_count:
        yield listing(step.labels) if len(step.labels) == step.label_count <= 5 else counted(step.label_count, "label")
    for count, verb in ((step.added, "added"), (step.dropped, "dropped")):
        if count:
            yield f"{counted(count, 'example')} {verb}"
