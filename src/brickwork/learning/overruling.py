"""Which decisions a command overrules, and telling the user what it held back or reverses."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from brickwork.base import Conflict, Notice, command, option, report, warn
from brickwork.base.labels import counted, listing
from brickwork.storage.formats.decisions import Decision

_MOST_NAMED = 20


class Case(NamedTuple):
    """An example that a source gives to a label, against a decision."""

    label: str
    name: str
    decision: Decision

    def __str__(self) -> str:
        fate = self.decision.reason if self.decision.to is None else f"moved to {self.decision.to!r}"
        return f"{self.name} of {self.label!r} ({fate})"


@dataclass(frozen=True, kw_only=True)
class Naming:
    """What the user named, beyond giving the source."""

    label: bool = False
    example: bool = False
    again: bool = False
    replacing: bool = False  # Whether the source's word counts above an earlier source's.

    def overrules(self, decision: Decision) -> bool:
        if decision.is_correction:
            return self.again or self.example
        return self.again or self.label or (self.replacing and decision.reason == "replaced")

    def moves_back(self, decision: Decision) -> bool:
        return decision.reason == "moved" or (self.again and decision.reason == "renamed")


class Verdicts:
    """What one run holds back, and which corrections it reverses."""

    def __init__(self, model: Path) -> None:
        self._model = model
        self._held_back: list[Case] = []
        self._reversed: list[Case] = []
        self._others: list[Notice] = []

    def allow(self, case: Case, naming: Naming) -> bool:
        is_allowed = naming.overrules(case.decision)
        if not is_allowed:
            self._held_back.append(case)
        elif case.decision.is_correction or naming.moves_back(case.decision):
            self._reversed.append(case)
        return is_allowed

    def hold_back(self, notice: Notice) -> None:
        """For another cause than a decision. Its `count` is that of the examples."""
        self._others.append(notice)

    @property
    def count(self) -> int:
        """Of the examples that are held back."""
        return len(self._held_back) + sum(notice.fields["count"] for notice in self._others)

    def announce(self) -> None:
        if self._reversed:
            names = [str(case) for case in self._reversed]
            shown = "; ".join(names[:_MOST_NAMED]) + ("; and more" if len(names) > _MOST_NAMED else "")
            message = f"This reverses {counted(len(names), 'correction')}: {shown}."
            warn("corrections_reversed", message, count=len(names), names=[case.name for case in self._reversed])

    def finish(self, has_changed: bool) -> int:
        """How many were held back. A run that did nothing else is refused."""
        by_reason = defaultdict(list)
        for case in self._held_back:
            by_reason["corrected" if case.decision.is_correction else case.decision.reason].append(case)
        notices = [*map(self._notice, by_reason.values()), *self._others]
        if notices and not has_changed:
            message = " ".join(["Nothing else is new, so nothing was changed.", *map(str, notices)])
            raise Conflict(notices[0].code, message, **notices[0].fields | {"count": self.count})
        for notice in notices:
            report(notice)
        return self.count

    def _notice(self, cases: list[Case]) -> Notice:
        """Its advice overrules these decisions, and no others."""
        first = cases[0]
        labels = list(dict.fromkeys(case.label for case in cases))
        if first.decision.is_correction:
            one = command("learn", self._model, first.name, "--label", first.label)
            cause = (
                f"that you corrected, such as {first}. Delete or move such files in the source. To reverse every "
                f"correction, add {option('again', True)}. To reverse one, name its file: {one}"
            )
        elif first.decision.reason == "renamed":
            cause = f"of {listing(labels)}. {first.label!r} is now {first.decision.to!r}: rename it in the source too."
        else:
            cause = (
                f"of {listing(labels)} that had been {first.decision.reason}. To take them again, add "
                f"{option('only', first.label)}."
            )
        message = f"Held back {counted(len(cases), 'example')} {cause}"
        return Notice.of("held_back", message, count=len(cases), labels=labels)
