"""The commands that do no arithmetic, and so start at once."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from brickwork.base.errors import BrickworkError, listening
from brickwork.base.labels import counted
from brickwork.cli import console, options
from brickwork.model import Model
from brickwork.storage.folder import require_model


def list_labels(model: options.ModelFolder, as_json: options.Json = False) -> None:
    """Show a model's labels, and report any damaged brick.

    \b
    Examples:
      brickwork list shop
      brickwork list shop --json
    """
    require_model((opened := Model(model)).path)
    listing = opened.describe()
    if as_json:
        console.show_json(list(map(asdict, listing.entries)))
    else:
        rows = ([entry.label, f"{entry.examples:,}", entry.file] for entry in listing.entries)
        console.show_table(["Label", ">Examples", "File"], rows)
        made, examples = f"; {listing.recipe}" if listing.recipe else "", sum(e.examples for e in listing.entries)
        totals = f"{counted(len(listing.entries), 'label')}, {counted(examples, 'example')}"
        made += f"; calibrated, with the tolerance {listing.tolerance:.3g}" if listing.tolerance else ""
        console.show(f"{totals}{made}; version {listing.version}.")
    for problem in listing.problems:
        console.say(f"Warning: {problem}")


def remove(
    model: options.ModelFolder,
    labels: Annotated[list[str] | None, Argument(metavar="LABEL", help="The labels to forget.")] = None,
    file: Annotated[
        list[str] | None, Option(metavar="NAME", help="Delete this brick file, even if it is unreadable.")
    ] = None,
    erase: options.Erase = False,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Forget labels exactly, by deleting their bricks.

    \b
    Examples:
      brickwork remove shop Kiwi Mango
      brickwork remove shop Kiwi --erase
      brickwork remove shop --file Kiwi-copy.brick
    """
    if not labels and not file:
        raise BrickworkError("There is nothing to remove. Name a label, or a brick with --file.")
    with listening() as warnings:
        removed = Model(model).remove(*labels or (), files=file or (), erase=erase, dry_run=dry_run)
    if as_json:
        console.show_json({"removed": removed, "warnings": warnings})
        return
    for name in removed:
        console.show(f"{'Would remove' if dry_run else 'Erased' if erase else 'Removed'} {name}.")


def rename(
    model: options.ModelFolder,
    old: Annotated[str, Argument(metavar="OLD", help="The label's present name.")],
    new: Annotated[str, Argument(metavar="NEW", help="Its new name.")],
) -> None:
    """Give a label another name.

    \b
    Examples:
      brickwork rename shop Kiwi "Green kiwi"
    """
    Model(model).rename(old, new)
    console.show(f"Renamed {old} to {new}.")
