"""The commands that do no arithmetic, and so start at once."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from brickwork import Model
from brickwork.base import bad_option
from brickwork.base.labels import counted
from brickwork.base.labels import listing as listed
from brickwork.cli import console, options


def list_labels(model: options.ModelFolder, as_json: options.Json = False) -> None:
    """Show a model's labels, and report any damaged brick.

    \b
    Examples:
      brickwork list shop
      brickwork list shop --json
    """
    listing = Model(model).describe(must_exist=True)
    if as_json:
        console.show_json(list(map(asdict, listing.entries)))
    else:
        rows = ([entry.label, f"{entry.examples:,}", entry.file] for entry in listing.entries)
        console.show_table(["Label", ">Examples", "File"], rows)
        examples = sum(entry.examples for entry in listing.entries)
        facts = [f"{counted(len(listing.entries), 'label')}, {counted(examples, 'example')}"]
        if listing.recipe:
            facts.append(listing.recipe)
        if listing.tolerance:
            facts.append(f"calibrated, with the tolerance {listing.tolerance:.3g}")
        console.show(f"{'; '.join(facts)}; version {listing.version}.")
        if older := [entry.label for entry in listing.entries if entry.lacks_checks]:
            console.show(f"Teach {listed(older)} their good pictures again, to add the checks of view and arrangement.")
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
    if not labels and not file and not erase:  # With --erase alone, it finishes an erasure that was cut short.
        raise bad_option("labels", "There is nothing to remove. Name a label, or a brick with --file.")
    outcome = Model(model).remove(*labels or (), files=file or (), erase=erase, dry_run=dry_run)
    if as_json:
        console.show_json(asdict(outcome))
        return
    verb = "Would remove" if dry_run else "Erased" if erase else "Removed"
    for name in outcome.removed:
        console.show(f"{verb} {name}.")


def rename(
    model: options.ModelFolder,
    old: Annotated[str, Argument(metavar="OLD", help="The label's present name.")],
    new: Annotated[str, Argument(metavar="NEW", help="Its new name.")],
    combine: Annotated[bool, Option("--combine", help="If NEW is a label already, join the two.")] = False,
    anyway: options.Anyway = False,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Give a label another name.

    \b
    Examples:
      brickwork rename shop Kiwi "Green kiwi"
    """
    outcome = Model(model).rename(old, new, combine=combine, anyway=anyway, dry_run=dry_run)
    if as_json:
        console.show_json(asdict(outcome))
    else:
        console.show(f"{'Would rename' if dry_run else 'Renamed'} {old} to {new}.")
