"""`assemble --mirror`: making a model equal to another, by writing only what differs."""

from collections.abc import Iterable, Sequence

from brickwork.base import labels
from brickwork.base.advice import option
from brickwork.base.errors import BrickworkError, Conflict
from brickwork.bricks.brick import Brick
from brickwork.learning.changes import Change, Outcome, outcome
from brickwork.learning.correcting import erasing
from brickwork.learning.sharing.snapshot import Snapshot
from brickwork.storage.journal import View
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import Folder, album_name, brick_names, file_names
from brickwork.storage.recording import Recording
from brickwork.storage.transaction import Transaction


def mirror(folder: Folder, other: Snapshot, anyway: bool, dry_run: bool) -> Outcome:
    if not other.labels:
        message = f"{other.origin} holds no bricks, and its mirror would be empty. Give a model folder."
        raise BrickworkError("no_bricks", message, source=other.origin)
    with Recording(folder, "mirror", dry_run) as recording, recording.changing() as transaction:
        # Erasure beats the rest: it is never lifted, and the other model's reaches our history too.
        newly_erased = erasing.with_boxes(transaction, other.erased - transaction.erased) - transaction.erased
        transaction.adopt(other.decisions)
        for contents in other.labels.values():
            transaction.require_not_erased(contents.brick)
        if not anyway:
            _require_nothing_lost(transaction, other, transaction.erased | newly_erased)
        transaction.put_settings(other.settings)
        changes = _hold_exactly(transaction, [contents.brick for contents in other.labels.values()])
        for theirs in other.labels.values():
            transaction.put_album(theirs.informed_by(LabelContents.read(folder.path, theirs.brick).album))
        erasing.adopt(transaction, newly_erased)
    return outcome(recording, changes, is_routine=not anyway)


def _require_nothing_lost(transaction: Transaction, other: Snapshot, erased: set[int]) -> None:
    """Refuses to drop what only we have, or to reverse a decision that the other model has not heard of."""
    decisions = transaction.decisions
    theirs = {label: set(contents.brick.ids) for label, contents in other.labels.items()}
    anywhere_there = set[int]().union(*theirs.values())
    only_ours: dict[str, set[int]] = {}
    for summary in transaction.folder.summaries().files.values():
        label = summary.header.label
        leaving = set(summary.ids) - theirs.get(label, set()) - erased
        undecided = leaving - decisions.against(label, leaving)
        only_ours[label] = undecided - (anywhere_there - decisions.by_example.keys())
    reversed_ = {label: decisions.against(label, ids) for label, ids in theirs.items()}
    for ids_by_label, harm in (
        (only_ours, "drop {} that only this model has"),
        (reversed_, "bring back {} that this model took out"),
    ):
        names = [label for label, ids in ids_by_label.items() if ids]
        if names:
            count = sum(map(len, ids_by_label.values()))
            raise Conflict(
                "mirror_would_lose",
                f"The mirror would {harm.format(labels.counted(count, 'example'))}, in {labels.listing(names)}. "
                f"Nothing was changed. First have {other.origin} assemble this model, with {option('combine', True)}, "
                f"or add {option('anyway', True)}.",
                labels=names,
                count=count,
            )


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
