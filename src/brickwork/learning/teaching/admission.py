"""Where a source's examples may go, given what was decided and what other labels hold."""

from collections import Counter
from dataclasses import dataclass, field

from brickwork.base import labels
from brickwork.base.advice import option
from brickwork.base.notices import warn
from brickwork.learning.teaching.plan import Offered
from brickwork.sources import Example
from brickwork.storage import records
from brickwork.storage.formats.decisions import Decision
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import Folder


@dataclass(frozen=True, kw_only=True)
class Intent:
    """What the user said, beyond giving the source."""

    is_named: bool  # The examples were named, by their label. That overrides a decision; a source in bulk never does.
    move: bool
    replace: bool
    has_prefix: bool


@dataclass
class Placing:
    offered: Offered  # What may be taught.
    moved_out: dict[str, set[int]] = field(default_factory=dict)  # What is to leave each label.
    held_back: Counter[str] = field(default_factory=Counter)  # How many of each label of the source stay out.

    def hold_back(self, label: str, ids: set[int]) -> None:
        for digest in ids:
            del self.offered[label][digest]
            self.held_back[label] += 1


def place(folder: Folder, offered: Offered, intent: Intent) -> Placing:
    placing = Placing({label: dict(examples) for label, examples in offered.items()})
    decisions = records.decisions_of(folder)
    overriding: set[int] = set()
    such_as = ""
    for label, examples in offered.items():
        if intent.is_named:
            overriding |= decisions.moved_away(label, examples)
            continue
        against = decisions.against(label, examples)
        placing.hold_back(label, against)
        if against and not such_as:
            such_as = _where_decided(examples[min(against)], decisions.by_example[min(against)])
        for digest in against if intent.replace else ():  # The source has it, so its right label must not drop it.
            for right_label in offered.keys() & decisions.by_example[digest].labels:
                placing.offered[right_label].setdefault(digest, examples[digest])
    if placing.held_back:
        warn_of_held_back(placing.held_back, "learn", such_as)

    holders = folder.holders(set[int]().union(*placing.offered.values()))
    new_somewhere = set[int]().union(*(placing.offered[label].keys() - holders.get(label, ()) for label in offered))
    for holder, held in holders.items():
        offered_elsewhere = held - placing.offered.get(holder, {}).keys()
        if not offered_elsewhere or (intent.replace and placing.offered.get(holder)):
            continue
        if intent.is_named:
            leaving = offered_elsewhere if intent.move else offered_elsewhere & overriding
        else:
            undecided = offered_elsewhere - decisions.by_example.keys()
            leaving = undecided if intent.move else _dragged(folder, placing, holder, undecided & new_somewhere, intent)
        if leaving:
            placing.moved_out[holder] = leaving
    placing.offered = {label: examples for label, examples in placing.offered.items() if examples}
    return placing


def warn_of_held_back(counts: Counter[str], verb: str, such_as: str = "") -> None:
    warn(
        "held_back",
        f"Held back {labels.counted(counts.total(), 'example')} of {labels.listing(counts)} that had been taken out or "
        f"put elsewhere{such_as}. To overrule that and {verb} them, add {option('again', True)}, or "
        f"{option('only')} with one label.",
        count=counts.total(),
        labels=list(counts),
    )


def _where_decided(example: Example, decision: Decision) -> str:
    return f", such as {example.name} (now in {labels.listing(decision.labels) if decision.labels else 'no label'})"


def _dragged(folder: Folder, placing: Placing, holder: str, ids: set[int], intent: Intent) -> set[int]:
    """Of the examples that `holder` has and the source gives to another label, those that are to move.

    If the source has both labels, someone moved the file between them. Otherwise it is not clear what is meant.
    """
    if not ids:
        return ids
    brick = folder.brick(holder, folder.summaries().file_of.get(holder))
    count = labels.counted(len(ids), "example")
    if holder in placing.offered and brick and LabelContents.read(folder.path, brick).can_drop(ids):
        message = f"The source now has {count} of {holder!r} under another label, so the model follows it."
        warn("moved_with_source", message, label=holder, count=len(ids))
        return ids
    if not intent.has_prefix:
        for label, examples in placing.offered.items():
            placing.hold_back(label, ids & examples.keys())
        warn(
            "held_by_another",
            f"Held back {count} that {holder!r} holds and the source gives to another label. If that is an old "
            f"name, mend the source. If it is the right label, add {option('move', True)}.",
            label=holder,
            count=len(ids),
        )
    return set()
