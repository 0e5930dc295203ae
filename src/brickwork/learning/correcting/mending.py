"""Putting a good copy in the place of a brick file that is at fault."""

from brickwork.base import BrickworkError, Conflict, NamedBytes, command
from brickwork.learning.changes import Change, Outcome, outcome
from brickwork.storage.formats import brickfile
from brickwork.storage.reading import listing
from brickwork.storage.reading.folder import Folder, require_model
from brickwork.storage.recording import Recording


def mend(folder: Folder, file: str, copy: NamedBytes) -> Outcome:
    require_model(folder.path)
    brick = brickfile.from_bytes(copy.name, copy.read())
    with Recording(folder, "mend") as recording, recording.changing() as transaction:
        scan = folder.bricks()
        at_fault = listing.describe(scan, folder.path).at_fault
        if file not in at_fault:
            message = f"{file!r:.60} is not at fault. See those that are: {command('list', folder.path)}"
            raise BrickworkError("no_such_file", message, file=file)
        sound = [each for name, each in scan.files.items() if name not in at_fault]
        if brickfile.file_name(brick.label) != file or brick.label in [each.label for each in sound]:
            message = (
                f"{copy.name} holds {brick.label!r}, and is no usable copy of {file}. Give that label's own brick."
            )
            raise Conflict("not_its_brick", message, file=file, label=brick.label)
        for other in sound[:1]:
            other.header.recipe.require_same(brick.header.recipe, str(folder.path), copy.name, "Give its own brick.")
        corrections = [
            each for each in transaction.decisions.against(brick.label, brick.ids).values() if each.is_correction
        ]
        if corrections:
            message = f"{copy.name} holds examples that were since forgotten or moved. Give a later copy."
            raise Conflict("holds_forgotten", message, label=brick.label, count=len(corrections))
        transaction.put_brick(file, brick)
        transaction.note(brick.label, added=brick.examples)
    return outcome(recording, [Change(brick.label, "restored", brick.examples, brick.examples)])
