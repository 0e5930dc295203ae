"""`assemble --mirror`: making a model equal to another, by writing only what differs."""

from collections.abc import Iterable, Sequence

from brickwork.base.errors import BrickworkError
from brickwork.bricks.brick import Brick
from brickwork.learning.changes import Change, Outcome, outcome
from brickwork.storage import settings
from brickwork.storage.contents import LabelContents
from brickwork.storage.folder import Folder, album_name, brick_names, file_names
from brickwork.storage.journal import View
from brickwork.storage.transaction import Recording, Transaction


def mirror(folder: Folder, other: Folder, dry_run: bool) -> Outcome:
    scan = other.bricks().sound()
    if not scan.files:
        raise BrickworkError(
            "no_bricks",
            f"{other.path} holds no bricks, and its mirror would be empty. Give a model folder.",
            source=other.path,
        )
    with Recording(folder, "mirror", dry_run) as recording, recording.changing() as transaction:
        # Erasure beats the rest: it is never lifted, and the other model's reaches our history too.
        if newly_erased := settings.read_erased(other.path / settings.ERASED) - transaction.erased:
            transaction.erase(newly_erased)
        transaction.put_settings(settings.Settings.read(other.path / settings.SETTINGS))
        transaction.put(
            settings.FORGOTTEN, settings.forgotten_bytes(settings.read_forgotten(other.path / settings.FORGOTTEN))
        )
        changes = _hold_exactly(transaction, scan.files.values())
        for brick in scan.files.values():
            theirs = LabelContents.read(other.path, brick)
            transaction.put_album(theirs.informed_by(LabelContents.read(folder.path, brick).album))
    return outcome(recording, changes)


def save(folder: Folder, bricks: Sequence[Brick]) -> Outcome:
    """Makes the folder hold exactly these bricks, unless it is a model of another kind or encoder."""
    with Recording(folder, "save") as recording, recording.changing() as transaction:
        if recipe := folder.summaries().sound().recipe:
            recipe.require_same(bricks[0].header.recipe, str(folder.path), "this classifier", "Give another folder.")
        changes = _hold_exactly(transaction, bricks)
    return outcome(recording, changes)


def _hold_exactly(transaction: Transaction, bricks: Iterable[Brick]) -> list[Change]:
    folder, changes = transaction.folder, []
    scan, wanted = folder.bricks(), {brick.label: brick for brick in bricks}
    file_of = scan.file_of
    taken = {file_of[label] for label in wanted if label in file_of}
    for name in set(brick_names(View.of(folder.path))) - taken:
        transaction.put(name, None)  # Damaged and doubled files go too.
    for label in file_of | wanted:
        before, after = scan.files.get(file_of.get(label, "")), wanted.get(label)
        same = before and after and before.header == after.header and before.has_same_numbers(after)
        changes.append(change := Change.between(before, after, "unchanged" if same else "replaced"))
        if after is None:
            transaction.put(album_name(label), None)
        elif not same or after.checksum not in ("", before and before.checksum):
            transaction.put_brick(file_of.get(label) or next(n for n in file_names(label) if n not in taken), after)
        if not same:
            transaction.note(label, change.added, change.dropped)
    return changes
