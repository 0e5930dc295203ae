"""The commands that show what a model was taught, and take it back."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from brickwork import Model
from brickwork.base import command, contradiction
from brickwork.base.labels import counted, listing
from brickwork.cli import console, options
from brickwork.cli.outcomes import show_outcome

if TYPE_CHECKING:
    from brickwork import Step, Taught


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
    if as_json and as_csv:
        raise contradiction("json", "csv")
    rows = Model(model).examples(*wanted or ())
    if as_json:
        console.show_json(list(map(asdict, rows)))
    elif as_csv:
        console.show_csv(["label", "id", "name", "taught", "thumbnail", "source"], map(asdict, rows))
    else:
        _show_examples(rows)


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
    opened = Model(model)
    steps = opened.log()
    if as_json:
        console.show_json(list(map(asdict, steps)))
        return
    about = opened.describe()
    for problem in about.problems:
        console.say(f"Warning: {problem}")
    rows = ([step.step, step.time, step.version or "", _in_words(step)] for step in steps)
    console.show_table([">Step", "Time", "Version", "What"], rows)
    console.show(f"{counted(len(steps), 'step')}. The version is now {about.version}.")
    if steps:
        console.show(f"To return to before them all: {command('undo', model, '--to', steps[0].step - 1)}")


def undo(
    model: options.ModelFolder,
    to: Annotated[int | None, Option(metavar="STEP", help="Return to the model as it was after this step.")] = None,
    step: Annotated[int | None, Option("--step", metavar="STEP", help="Take back this step, and nothing else.")] = None,
    label: Annotated[
        str | None, Option(metavar="NAME", help="Bring back this removed label, and nothing else.")
    ] = None,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Take back the latest change, or return to any step in the log.

    \b
    Examples:
      brickwork undo shop
      brickwork undo shop --to 12
      brickwork undo shop --step 9
      brickwork undo shop --label Kiwi
    """
    show_outcome(Model(model).undo(to, step=step, label=label, dry_run=dry_run), as_json, dry_run)


def diff(
    model: options.ModelFolder,
    other: Annotated[str, Argument(metavar="OTHER", help="Another model folder, or a server's address.")],
    token: options.Token = None,
    as_json: options.Json = False,
) -> None:
    """Say how two models differ.

    \b
    Examples:
      brickwork diff shop till-3
    """
    difference = Model(model).diff(other, token=token)
    if as_json:
        console.show_json(asdict(difference))
        return
    if difference.labels:
        rows = []
        for label in difference.labels:
            counts = label.examples, label.other_examples, label.shared
            rows.append([label.label, label.status, *(f"{count:,}" for count in counts)])
        console.show_table(["Label", "Difference", ">Here", ">There", ">Shared"], rows)
    if difference.settings:
        console.show(f"These settings differ: {', '.join(difference.settings)}.")
    if difference.same:
        console.show(f"The same answers: both are version {difference.version}.")
    else:
        console.show(f"{model} is version {difference.version}, and the other is version {difference.other_version}.")


def _show_examples(examples: "list[Taught]") -> None:
    images_were_given = any(example.source for example in examples)
    header = ["Label", "Id", "Taught", "Name"]
    rows = []
    for example in examples:
        cells = [example.label or "(none)", example.id, example.taught or "", example.name or ""]
        rows.append([example.source, *cells] if images_were_given else cells)
    console.show_table(["Image", *header] if images_were_given else header, rows)
    nameless = sum(example.label is not None and example.name is None for example in examples)
    if nameless:
        console.say(f"No album names {counted(nameless, 'example')}. To fill it in, run `learn` on their source again.")


def _in_words(step: "Step") -> str:
    phrases = [step.action if step.to is None else f"undo, to step {step.to}"]
    if step.label_count:
        can_name_all = len(step.labels) == step.label_count and step.label_count <= 5
        phrases.append(listing(step.labels) if can_name_all else counted(step.label_count, "label"))
    if step.added:
        phrases.append(f"{counted(step.added, 'example')} added")
    if step.dropped:
        phrases.append(f"{counted(step.dropped, 'example')} dropped")
    return "; ".join(phrases)
