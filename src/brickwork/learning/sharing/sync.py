"""`sync`: taking the lessons and the decisions of another copy of a model."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from brickwork.base import command, labels, log, option, warn
from brickwork.learning.changes import Change, Outcome, outcome, require_album_kept, store
from brickwork.learning.correcting import erasing
from brickwork.learning.sharing import pooling
from brickwork.learning.sharing.snapshot import Snapshot
from brickwork.storage import records
from brickwork.storage.formats.decisions import ANY_LABEL, Decision
from brickwork.storage.formats.settings import example_id
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import Folder
from brickwork.storage.recording import Recording
from brickwork.storage.transaction import Transaction

Holdings = dict[str, set[int]]  # The examples of each label.


@dataclass(frozen=True)
class Disagreement:
    """An example about which two models decided differently, without knowing of each other."""

    id: str
    name: str | None
    here: list[str]  # The labels that held it in this model,
    there: list[str]  # in the other,
    chosen: list[str]  # and that hold it now.


@dataclass(frozen=True, kw_only=True)
class Synced(Outcome):
    """The outcome of `sync`."""

    conflicts: list[Disagreement] = field(default_factory=list)


class Meeting:
    """Two models side by side, and what they come to together."""

    def __init__(self, transaction: Transaction, other: Snapshot) -> None:
        self.here = transaction.folder.summaries().ids_by_label()
        self.there = {label: contents.ids for label, contents in other.labels.items()}
        self.newly_erased = erasing.new_in(transaction, other.erased)
        self._ours = records.shared_decisions(transaction.folder)
        self._theirs = other.decisions.without(transaction.erased)
        self.decisions = self._ours.merged(self._theirs)
        self.together: Holdings = {}
        for label in self.here | self.there:
            ids = self.here.get(label, set()) | self.there.get(label, set())
            ids -= transaction.erased | self.newly_erased
            self.together[label] = ids - self.decisions.against(label, ids).keys()

    def contested(self) -> set[int]:
        """The examples about which each side has a decision that the other lacks, for one label."""
        ours, theirs = _pairs(self._ours.unknown_to(self._theirs)), _pairs(self._theirs.unknown_to(self._ours))
        return {digest for digest, _ in ours & theirs}


def sync(folder: Folder, other: Snapshot, erase: bool, dry_run: bool) -> Synced:
    with Recording(folder, "sync", dry_run) as recording, recording.changing() as transaction:
        folder.summaries().sound()
        pooling.require_one_recipe(folder, ((other.origin, each.brick.header.recipe) for each in other.labels.values()))
        meeting = Meeting(transaction, other)
        conflicts = _conflicts(folder, other, meeting)
        changes = list(filter(None, (_settle(transaction, other, *pair) for pair in meeting.together.items())))
        # Without an erasure, what the other model erased is forgotten here, so that a third cannot bring it back.
        erased = [
            Decision("forgotten", label, frozenset(ids & meeting.newly_erased)) for label, ids in meeting.here.items()
        ]
        transaction.put_decisions(meeting.decisions.then(*erased))
        erasing.adopt(transaction, meeting.newly_erased, is_allowed=erase)
        _take_later_calibration(transaction, other)
    _warn_of_what_stays_apart(meeting, other)
    if conflicts:
        message = (
            f"The two models had decided differently about {labels.counted(len(conflicts), 'example')}, and the later "
            "decision won. If that is wrong, correct it here: that then wins on both."
        )
        warn("decided_differently", message, count=len(conflicts))
    if recording.step and any(change.dropped for change in changes) and not erase:
        log.info(f"To bring back what was taken out: {command('undo', folder.path)}")
    return outcome(recording, changes, Synced, conflicts=conflicts)


def _settle(transaction: Transaction, other: Snapshot, label: str, wanted: set[int]) -> Change | None:
    folder = transaction.folder
    ours, theirs = LabelContents.of_label(folder, label), other.labels.get(label)
    if ours and theirs and ours.ids == theirs.ids == wanted:
        # Two machines' arithmetic may differ, and both must choose the same brick. One that had to change comes last.
        sides = ours.informed_by(theirs.album).finished(), theirs.informed_by(ours.album).finished()
        after: LabelContents | None = min(sides, key=lambda side: (not side.brick.checksum, side.brick.checksum))
    else:
        after = pooling.holding(wanted, folder, ours, theirs, other.origin)
    if ours is None and after is None:
        return None
    require_album_kept(folder, label, len(wanted))
    return store(
        transaction, ours.brick if ours else None, after, "extended" if not ours or ours.ids != wanted else "replaced"
    )


def _conflicts(folder: Folder, other: Snapshot, meeting: Meeting) -> list[Disagreement]:
    contested = meeting.contested()
    here, there, chosen = (_holders(side, contested) for side in (meeting.here, meeting.there, meeting.together))
    ours = (LabelContents.of_label(folder, label) for label in set[str]().union(*here.values()))
    theirs = (other.labels[label] for label in set[str]().union(*there.values()))
    names = {digest: note.name for side in (*theirs, *ours) if side for digest, note in side.album.by_id().items()}
    return [
        Disagreement(example_id(digest), names.get(digest), here[digest], there[digest], chosen[digest])
        for digest in sorted(contested)
        if here[digest] != there[digest]
    ]


def _holders(holdings: Holdings, ids: set[int]) -> dict[int, list[str]]:
    holders: dict[int, list[str]] = {digest: [] for digest in ids}
    for label in sorted(holdings):
        for digest in holdings[label] & ids:
            holders[digest].append(label)
    return holders


def _pairs(decisions: Iterable[Decision]) -> set[tuple[int, str]]:
    return {(digest, decision.label) for decision in decisions for digest in decision.ids}


def _take_later_calibration(transaction: Transaction, other: Snapshot) -> None:
    """It is part of a model's version."""
    ours = transaction.settings.calibration
    later = max(filter(None, [ours, other.settings.calibration]), key=lambda one: (one.time, repr(one)), default=None)
    if later is not ours:
        transaction.put_settings(replace(transaction.settings, calibration=later))
        if later != ours:
            log.info(f"Taking the calibration of {other.origin}, which is the later one.")


def _warn_of_what_stays_apart(meeting: Meeting, other: Snapshot) -> None:
    """A decision that an earlier release stored does not travel, so the other model must be told by hand."""
    for label, ids in meeting.there.items():
        against = meeting.decisions.against(label, ids)
        local = [digest for digest, decision in against.items() if decision.label == ANY_LABEL]
        if local:
            cure = command("forget", "THEIR-MODEL", *map(example_id, sorted(local)[:20]), "--label", label)
            message = (
                f"Held back {labels.counted(len(local), 'example')} of {label!r} that an earlier release took out of "
                f"this model. To take them, run `assemble` with {option('only', label)}. Or take them out of "
                f"{other.origin} too: {cure}"
            )
            warn("held_back", message, count=len(local), labels=[label])
