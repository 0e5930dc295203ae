"""Saying beforehand what `assemble` could do with one brick file."""

import contextlib
from dataclasses import dataclass, field

from brickwork.base import BrickworkError, Conflict, NamedBytes, listening
from brickwork.learning.sharing.assemble import Incoming, Options, assemble
from brickwork.storage import records
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import Folder


@dataclass
class Offer:
    """What a brick file holds, and how a model could take it in."""

    file: str
    label: str | None = None  # None if the file cannot be read.
    examples: int = 0
    ours: int = 0  # How many examples that label has in the model.
    choices: list[str] = field(default_factory=list)  # Of "add", "replace" and "combine", those that would change it.
    ends_corrections: list[str] = field(default_factory=list)  # The choices after which no example can be taken out.
    erased: int = 0  # How many of its examples were erased from the model, and so stay out.
    error: str | None = None  # Why the model cannot take it, with `code` and `fields`.
    code: str | None = None
    fields: dict[str, object] = field(default_factory=dict)


def weigh(folder: Folder, file: NamedBytes) -> Offer:
    offer = Offer(file.name)
    try:
        lone = Incoming.of_file(file.name, file.read())
        brick = lone.contents.brick
        offer.label = brick.label
        offer.examples = brick.examples
        folder.summaries().sound()
        _, ours = folder.find(brick.label)
        offer.ours = ours.examples if ours else 0
        offer.erased = len(records.erased_from(folder.path).intersection(brick.ids))
        if _actions(folder, lone, replace=True) - {"unchanged"}:
            offer.choices.append("replace" if ours else "add")
        with contextlib.suppress(Conflict):
            if "combined" in _actions(folder, lone, combine=True):
                offer.choices.append("combine")
        offer.ends_corrections = [choice for choice in offer.choices if not _stays_correctable(folder, lone, choice)]
    except BrickworkError as error:
        offer.error, offer.code, offer.fields = error.message, error.code, error.fields
    return offer


def _stays_correctable(folder: Folder, lone: Incoming, choice: str) -> bool:
    """A large brick comes without its examples' vectors, and a label needs them all to give one example up."""
    theirs = lone.contents
    ours = LabelContents.of_label(folder, theirs.label)
    if ours is None:
        return theirs.refits()
    theirs = theirs.informed_by(ours.album)
    return theirs.refits() and (choice == "replace" or ours.informed_by(theirs.known).refits())


def _actions(folder: Folder, lone: Incoming, replace: bool = False, combine: bool = False) -> set[str]:
    with listening(hold_back=True):
        foreseen = assemble(folder, [lone], Options(replace=replace, combine=combine, dry_run=True))
    return {change.action for change in foreseen.changes}
