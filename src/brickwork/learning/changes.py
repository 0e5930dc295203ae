"""What a change to a model reports, and storing one label's part of it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from brickwork.base import Conflict, Skipped, Warned, command, labels, limits, option, refuse, warn
from brickwork.bricks.false_alarms import FalseAlarms
from brickwork.storage.past import retention
from brickwork.storage.reading.folder import Folder, album_name
from brickwork.storage.recording import Dropped, Recording
from brickwork.storage.transaction import Transaction

if TYPE_CHECKING:
    from brickwork.bricks.brick import Brick
    from brickwork.storage.formats.brickfile import Summary
    from brickwork.storage.reading.contents import LabelContents

Action = Literal[
    "created", "extended", "replaced", "combined", "reduced", "removed", "renamed", "restored", "unchanged"
]


@dataclass(frozen=True)
class Change:
    """What became of one label."""

    label: str
    action: Action
    examples: int  # What the brick holds now.
    added: int = 0
    dropped: int = 0
    not_in_source: int = 0

    @staticmethod
    def between(before: "Brick | Summary | None", after: "Brick | None", action: Action) -> "Change":
        if after is None:
            assert before
            return Change(before.header.label, "removed", 0, 0, before.examples)
        if before is None:
            return Change(after.label, "created", after.examples, after.examples)
        kept = len(set(before.ids).intersection(after.ids))
        added, dropped = after.examples - kept, before.examples - kept
        if dropped and action in ("extended", "combined", "reduced"):
            action = "replaced" if added else "reduced"
        return Change(after.label, action, after.examples, added, dropped)

    def after(self, earlier: "Change | None") -> "Change":
        """This and an `earlier` change of the same run, as one."""
        if earlier is None:
            return self
        return replace(
            self,
            action=self.action if earlier.action == "unchanged" else earlier.action,
            added=earlier.added + self.added,
            dropped=earlier.dropped + self.dropped,
            not_in_source=0 if self.action == "replaced" else max(0, earlier.not_in_source - self.dropped),
        )


@dataclass(frozen=True, kw_only=True)
class Outcome(Warned):
    """What every change to a model returns."""

    changes: list[Change] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)  # A label that went whole is only among the `changes`.
    held_back: int = 0  # Examples of the source that stayed out, since a decision was against them.
    # For each label that was taught to find: its count error on held-out pictures, or None if it has too few.
    count_errors: dict[str, float | None] = field(default_factory=dict)
    false_alarms: dict[str, FalseAlarms] = field(default_factory=dict)  # For each part that was taught.
    # Pairs of labels, with one that was taught, whose held-out photos are often taken for each other.
    confused: list[tuple[str, str]] = field(default_factory=list)
    step: int | None = None  # Its number in the history. None if nothing changed.
    version: str | None = None  # Of the model afterwards.


Result = TypeVar("Result", bound=Outcome)


def outcome(recording: Recording, changes: Iterable[Change], kind: type[Result] = Outcome, **more: Any) -> Result:  # type: ignore[assignment]
    """Call once the recording has ended."""
    changes = list(changes)
    if recording.dry_run:
        _foretell_history(recording.folder, [change for change in changes if change.action != "unchanged"])
    return kind(changes=changes, dropped=recording.dropped, step=recording.step, version=recording.version, **more)


def warn_of_replaced(recording: Recording, changes: Iterable[Change]) -> None:
    replaced = [change for change in changes if change.dropped]
    if replaced and recording.step:
        names = [change.label for change in replaced]
        dropped = sum(change.dropped for change in replaced)
        warn(
            "replacing_dropped",
            f"Replacing {labels.listing(names)} dropped {labels.counted(dropped, 'example')}. "
            f"To take that back: {command('undo', recording.folder.path)}",
            labels=names,
            count=dropped,
        )


def _foretell_history(folder: Folder, changes: list[Change]) -> None:
    file_of = folder.summaries().file_of
    names = [file_of[change.label] for change in changes if change.label in file_of]
    names += [album_name(change.label) for change in changes if change.action == "removed"]
    if changes:
        files = [folder.path / name for name in names]
        retention.foretell(folder.path, sum(file.stat().st_size for file in files if file.exists()))


def require_album_kept(folder: Folder, label: str, examples: int, most: int | None = None) -> None:
    """Refuses to take a label that has an album past the limit, where it would lose it."""
    most = most or limits.ALBUM_EXAMPLES
    if examples > most and (folder.path / album_name(label)).exists():
        message = (
            f"{label!r} would have {examples:,} examples, and past {most:,} it loses its album. No example could "
            f"then be forgotten, moved or erased. Split it into two labels, or add {option('anyway', True)}."
        )
        refuse(Conflict("album_would_go", message, label=label))


def warn_of_spellings(known: Iterable[str], wanted: Iterable[str]) -> None:
    known = set(known)
    by_spelling = {label.strip().casefold(): label for label in known}
    for label in wanted:
        if label not in known and (other := by_spelling.get(label.strip().casefold())):
            warn(
                "similar_labels",
                f"{label!r} is a new label beside {other!r}. If you meant that one, undo this.",
                label=label,
                other=other,
            )


def store(
    transaction: Transaction,
    before: "Brick | None",
    after: "LabelContents | None",
    action: Action,
    like: Path | None = None,
) -> Change:
    """Makes a label's brick and album hold `after`, or with None deletes them. See `put` for `like`."""
    brick = after.brick if after else before
    assert brick
    name, _ = transaction.folder.find(brick.label)
    if after and not transaction.dry_run:
        after = after.finished()
    unchanged = after is not None and before is not None and after.brick.is_same_as(before)
    change = Change.between(before, after.brick if after else None, "unchanged" if unchanged else action)
    if after is None:
        transaction.put(name, None)
        transaction.put(album_name(change.label), None)
    else:
        transaction.put_album(after, like)
    if after and not unchanged:
        transaction.put_brick(name, after.brick, like)
    if not unchanged:
        transaction.note(change.label, change.added, change.dropped)
    return change
