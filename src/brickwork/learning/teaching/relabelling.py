"""`learn --labels-from`: teaching a model what another holds, from the photos, as when moving to another encoder."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from brickwork import sources
from brickwork.base import BrickworkError, labels, option, waivers, warn
from brickwork.bricks.header import FLAW
from brickwork.sources import Example
from brickwork.sources.digests import digests
from brickwork.sources.example import WORDS
from brickwork.storage import records
from brickwork.storage.formats.settings import example_id
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import Folder, require_model
from brickwork.storage.transaction import Transaction


def as_held_by(other: Folder, source: Any, only: Iterable[object] | None, prefix: str) -> list[Example]:
    """The examples that `other` holds, under its labels. So whatever it moved, renamed or forgot stays so."""
    require_model(other.path)
    scan = other.bricks().sound()
    new_names = labels.renaming(scan.file_of, only, prefix)
    examples = sources.read_labelled(source, label="unlabelled")  # Whatever labels it has are not looked at.
    found = {digest: example for example, digest in zip(examples, digests(examples), strict=True)}
    relabelled: list[Example] = []
    absent: list[str] = []
    for label, new_name in new_names.items():
        brick = scan.files[scan.file_of[label]]
        notes = LabelContents.read(other.path, brick).album.by_id()
        for digest in brick.hashes.tolist():
            name = (digest in notes and notes[digest].name) or example_id(digest)
            if digest in found:
                relabelled.append(replace(found[digest], label=new_name, flaw=brick.header.role == FLAW))
            elif name.startswith(WORDS):
                relabelled.append(Example.of_words(name.removeprefix(WORDS), new_name))
            else:
                absent.append(name)
    if absent or not relabelled:
        count = labels.counted(len(absent), "example")
        said = f"{other.path} holds {count} that the source lacks: {labels.listing(absent)}."
        if not (relabelled and waivers.covers("photos_absent", said)):
            message = f"{said} Give their folders too, or add {option('anyway', True)} to go on without them."
            raise BrickworkError("photos_absent", message, count=len(absent), names=absent[:20])
        warn("photos_absent", f"{said} They are left out.", count=len(absent), names=absent[:20])
    return relabelled


def copy_corrections(transaction: Transaction, other: Folder, prefix: str) -> None:
    """What `other` keeps out, the new model keeps out too."""
    known = {decision.key for decision in transaction.decisions.made}
    theirs = records.decisions_of(other).with_labels(lambda label: prefix + label)
    transaction.put_decisions(transaction.decisions.then(*(each for each in theirs.made if each.key not in known)))
    held = set[int]().union(*(summary.ids for summary in transaction.bricks_afterwards()))
    if erased := records.erased_from(other.path) - transaction.erased - held:
        transaction.erase(erased)
