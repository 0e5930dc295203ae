"""The record of decisions. Each says that some examples left one label, or were taught to it again.

What counts is their order in the record, and not their times. So a decision beats all that its model knew of, whatever
the clocks say. Times only order those that two models made without knowing of each other.
"""

import functools
import hashlib
import json
import os
import time
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

from brickwork.storage.formats.settings import parse_ids, sorted_ids

DECISIONS = "brickwork-decisions.json"
FORMAT = 2
ANY_LABEL = ""  # An earlier release did not say which label an example had left. Such a decision stays in its model.
_HIDDEN = "erased:"

Reason = Literal["forgotten", "moved", "removed", "renamed", "replaced", "taught"]


def now() -> int:
    return time.time_ns() // 1000


@dataclass(frozen=True)
class Decision:
    reason: Reason
    label: str
    ids: frozenset[int]
    to: str | None = None  # The label that they went to.
    source: str | None = None  # If they only followed their files: a digest of where the source lies.
    time: int = field(default_factory=now)  # Microseconds since 1970.
    key: str = field(default_factory=lambda: os.urandom(8).hex())  # By which other models know it.

    @property
    def is_correction(self) -> bool:
        """Whether it is about the examples themselves."""
        return self.reason in ("forgotten", "moved")

    @property
    def is_about_label(self) -> bool:
        return self.reason in ("removed", "renamed")

    @functools.cached_property
    def line(self) -> str:
        stored = {name: getattr(self, name) for name in ("reason", "label", "to", "source", "time", "key")}
        stored = {name: value for name, value in stored.items() if value is not None}
        return json.dumps(stored | {"ids": sorted_ids(self.ids)}, ensure_ascii=False)

    def derived(self) -> "Decision":
        """With a key that is the same whenever it is worked out again."""
        content = repr((self.reason, self.label, sorted(self.ids), self.to, self.time))
        return replace(self, key=hashlib.sha256(content.encode()).hexdigest()[:16])


@dataclass(frozen=True)
class Decisions:
    made: tuple[Decision, ...] = ()

    def against(self, label: str, ids: Iterable[int]) -> dict[int, Decision]:
        """Those of `ids` that are to stay out of `label`, each with the decision that says so."""
        own, of_any = self._rulings.get(hidden(label), {}), self._rulings.get(hidden(ANY_LABEL), {})
        if not own and not of_any:
            return {}
        rulings = {digest: own.get(digest, of_any.get(digest)) for digest in ids}
        return {digest: decision for digest, decision in rulings.items() if decision}

    @property
    def ids(self) -> set[int]:
        return set[int]().union(*(decision.ids for decision in self.made))

    def then(self, *later: Decision) -> "Decisions":
        new = [decision for decision in later if decision.ids]
        return Decisions((*self.made, *new)) if new else self

    def unknown_to(self, other: "Decisions") -> list[Decision]:
        known = {decision.key for decision in other.made}
        return [decision for decision in self.made if decision.key not in known and decision.label != ANY_LABEL]

    def merged(self, other: "Decisions") -> "Decisions":
        """Each record keeps its own order, and the times settle the rest."""
        ours = deque(self.made)
        theirs = deque(decision for decision in other.made if decision.label != ANY_LABEL)
        our_own = {decision.key: decision for decision in ours}
        shared = our_own.keys() & {decision.key for decision in theirs}

        def turn(record: deque[Decision]) -> tuple[bool, int, str]:
            first = record[0]
            return (True, 0, first.key) if first.key in shared else (False, first.time, first.key)

        merged: dict[str, Decision] = {}
        while ours or theirs:
            decision = min(filter(None, (ours, theirs)), key=turn).popleft()
            merged[decision.key] = our_own.get(decision.key, decision)
            for record in (ours, theirs):
                while record and record[0].key in merged:
                    record.popleft()
        return Decisions(tuple(merged.values()))

    def allowing(self, held: Mapping[str, Iterable[int]]) -> "Decisions":
        """What a model holds against a decision, as after a brick was copied in by hand, has been taught again."""
        latest = self.made[-1].time if self.made else 0
        taught = (Decision("taught", label, frozenset(self.against(label, held[label])), time=latest) for label in held)
        return self.then(*(decision.derived() for decision in taught if decision.ids))

    def no_later_than(self, moment: int, shift: int = 0) -> "Decisions":
        """On another clock, which is `shift` ahead. No decision was made after `moment`, or after the next one."""
        capped = []
        for decision in reversed(self.made):
            moment = min(moment, decision.time + shift)
            capped.append(decision if moment == decision.time else replace(decision, time=moment))
        return Decisions(tuple(reversed(capped)))

    def without(self, ids: Collection[int], names: Collection[str] = ()) -> "Decisions":
        """With nothing of some erased examples, and only a hash of some erased labels' names."""
        if not ids and not names:
            return self
        rest = Decisions().then(*(replace(decision, ids=decision.ids.difference(ids)) for decision in self.made))
        return rest.with_labels(lambda label: hidden(label) if label in names else label)

    def with_labels(self, new_name: Callable[[str], str]) -> "Decisions":
        renamed = (
            replace(
                decision, label=decision.label and new_name(decision.label), to=decision.to and new_name(decision.to)
            )
            for decision in self.made
        )
        return Decisions(tuple(renamed))

    def to_text(self) -> str:
        """One line for each decision. Empty if there is none."""
        lines = [decision.line for decision in self.made]
        return f'{{"format": {FORMAT}, "decisions": [\n' + ",\n".join(lines) + "\n]}\n" if lines else ""

    @staticmethod
    def parse(text: str) -> "Decisions | None":
        """None for format 1, which only its model's history can explain."""
        stored = json.loads(text)
        if stored["format"] not in (1, FORMAT):
            raise ValueError("its format is a newer release's")
        return None if stored["format"] == 1 else Decisions(tuple(map(_parsed, stored["decisions"])))

    @functools.cached_property
    def _rulings(self) -> "_Rulings":
        rulings: _Rulings = defaultdict(dict)
        for decision in self.made:
            _apply(rulings, decision)
        return rulings


_Rulings = dict[
    str, dict[int, Decision | None]
]  # By hidden label and example: what keeps it out, or None if it may stay.


@functools.lru_cache(maxsize=2**14)
def hidden(label: str) -> str:
    """What stands for a label's name once that is erased."""
    return label if label.startswith(_HIDDEN) else _HIDDEN + hashlib.sha256(label.encode()).hexdigest()[:16]


def _apply(rulings: _Rulings, decision: Decision) -> None:
    left = rulings[hidden(decision.label)]
    entered = rulings[hidden(decision.to)] if decision.to else {}
    if decision.reason == "taught":
        left.update(dict.fromkeys(decision.ids))
        return
    for digest in decision.ids:
        earlier = left.get(digest)
        # If it had left that label already, two models decided about it without knowing of each other.
        if earlier is None or decision.is_correction or (decision.is_about_label and earlier.is_about_label):
            _take_out(rulings, digest, decision)
            entered[digest] = None
    if decision.reason == "renamed":  # A label's corrections follow it.
        for digest, earlier in left.items():
            if earlier and not earlier.is_about_label and earlier.to != decision.to:
                entered.setdefault(digest, earlier)


def _take_out(rulings: _Rulings, digest: int, decision: Decision) -> None:
    """Out of the decision's label, and out of any to which an earlier one had sent it from there."""
    label: str | None = decision.label
    while label is not None:
        earlier = rulings[hidden(label)].get(digest)
        rulings[hidden(label)][digest] = decision
        label = earlier.to if earlier and earlier is not decision else None


def _parsed(entry: dict[str, Any]) -> Decision:
    decision = replace(Decision(**entry), ids=frozenset(parse_ids(entry["ids"])))
    if decision.reason not in get_args(Reason) or type(entry["time"]) is not int:
        raise ValueError("a decision has no reason, or no time")
    "".join([decision.label, decision.to or "", decision.source or "", entry["key"]]).encode()  # All must be text.
    return decision
