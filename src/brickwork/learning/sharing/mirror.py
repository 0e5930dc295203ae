"""`assemble --mirror`: making a model equal to another, by writing only what differs."""

from collections.abc import Iterable, Sequence

from brickwork.base import Conflict, bad_source, labels, option, refuse
from brickwork.bricks.brick import Brick
from brickwork.learning.changes import Change, Outcome, outcome
from brickwork.learning.correcting import erasing
from brickwork.learning.sharing.snapshot import Snapshot
from brickwork.learning.sharing.sync import Meeting
from brickwork.storage.journal import View
from brickwork.storage.past import history
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import Folder, album_name, brick_names, file_names
from brickwork.storage.recording import Recording
from brickwork.storage.transaction import Transaction


def mirror(folder: Folder, other: Snapshot, erase: bool, dry_run: bool) -> Outcome:
    if not other.labels:
        problem = "holds no bricks, and its mirror would be empty. Give a model folder."
        raise bad_source("no_bricks", other.origin, problem)
    with Recording(folder, "mirror", dry_run) as recording, recording.changing() as transaction:
        for contents in other.labels.values():
            transaction.require_not_erased(contents.brick)
        meeting = Meeting(transaction, other)
        if not _is_as_mirrored(folder):
            _require_nothing_lost(meeting, other.origin, folder)
        transaction.put_decisions(other.decisions)
        transaction.put_settings(other.settings)
        changes = _hold_exactly(transaction, [contents.brick for contents in other.labels.values()])
        for theirs in other.labels.values():
            transaction.put_album(theirs.informed_by(LabelContents.read(folder.path, theirs.brick).album))
        erasing.adopt(transaction, meeting.newly_erased, is_allowed=erase)
    return outcome(recording, changes)


def _is_as_mirrored(folder: Folder) -> bool:
    """Then it has nothing of its own."""
    version = folder.summaries().version
    return any(step.action == "mirror" and step.version == version for step in history.steps(folder.path))


def _require_nothing_lost(meeting: Meeting, origin: str, folder: Folder) -> None:
    """Refuses to drop what only we have, or to reverse a decision that the other model has not heard of."""
    anywhere_there = set[int]().union(*meeting.there.values())
    only_ours = {label: ids - anywhere_there for label, ids in meeting.together.items()}
    taken_out = {label: ids - meeting.together[label] for label, ids in meeting.there.items()}
    harms, names, count = [], list[str](), 0
    for ids_by_label, harm in (
        (only_ours, "drop {} that only this model has"),
        (taken_out, "bring back {} that this model took out"),
    ):
        if harmed := [label for label, ids in ids_by_label.items() if ids]:
            examples = sum(map(len, ids_by_label.values()))
            harms.append(f"{harm.format(labels.counted(examples, 'example'))}, in {labels.listing(harmed)}")
            names, count = names + harmed, count + examples
    if harms:
        message = (
            f"The mirror would {', and '.join(harms)}. Nothing was changed. To give that up, add "
            f"{option('anyway', True)}. To keep it, first have {origin} take it, with `sync` from {folder.path}."
        )
        refuse(Conflict("mirror_would_lose", message, labels=list(dict.fromkeys(names)), count=count))


def save(folder: Folder, bricks: Sequence[Brick]) -> Outcome:
    """Makes the folder hold exactly these bricks, unless it is a model of another kind or encoder."""
    with Recording(folder, "save") as recording, recording.changing() as transaction:
        if recipe := folder.summaries().sound().recipe:
            recipe.require_same(bricks[0].header.recipe, str(folder.path), "this classifier", "Give another folder.")
        transaction.put_decisions(transaction.decisions)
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
