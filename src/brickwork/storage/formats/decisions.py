"""The record of decisions: for each example that a person has put somewhere or taken out, where it belongs.

Two records merge by taking the later decision for each example, so models agree in any order of exchange.
"""

import json
import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field

from brickwork.storage.formats.settings import example_id, parse_ids

DECISIONS = "brickwork-decisions.json"
_FORMAT = 1


@dataclass(frozen=True, order=True)
class Decision:
    time: int  # Microseconds since 1970.
    labels: tuple[str, ...]  # Those that may hold the example, in plain order. Nearly always one, or none.
    moved: bool = False  # Whether it came there from another label, and was not only added or taken out.


@dataclass(frozen=True)
class Decisions:
    by_example: Mapping[int, Decision] = field(default_factory=dict)

    def against(self, label: str, ids: Iterable[int]) -> set[int]:
        """Those of `ids` that were decided to be somewhere else than in `label`, or nowhere."""
        decided = self.by_example.keys() & ids if self.by_example else ()
        return {digest for digest in decided if label not in self.by_example[digest].labels}

    def moved_away(self, label: str, ids: Iterable[int]) -> set[int]:
        """Those of `ids` that were moved to another label. Naming them as `label` moves them again."""
        return {digest for digest in self.against(label, ids) if self.by_example[digest].moved}

    def merged(self, other: "Decisions") -> "Decisions":
        latest = dict(self.by_example)
        for digest, decision in other.by_example.items():
            latest[digest] = max(decision, latest.get(digest, decision))
        return Decisions(latest)

    def with_new(self, labels_by_example: Mapping[int, Iterable[str]], moved: set[int]) -> "Decisions":
        """A new decision is later than every one that we know of, even if another machine's clock was ahead."""
        latest = max((decision.time for decision in self.by_example.values()), default=0)
        now = max(time.time_ns() // 1000, latest + 1)
        new = {
            digest: Decision(now, tuple(sorted(labels)), digest in moved)
            for digest, labels in labels_by_example.items()
        }
        return Decisions({**self.by_example, **new})

    def without(self, ids: set[int]) -> "Decisions":
        return Decisions({digest: decision for digest, decision in self.by_example.items() if digest not in ids})

    def to_text(self) -> str:
        """One line for each decision, with all the examples that it was made for. Empty if there is none."""
        examples_of: dict[Decision, list[str]] = {}
        for digest, decision in sorted(self.by_example.items()):
            examples_of.setdefault(decision, []).append(example_id(digest))
        lines = [
            json.dumps({**asdict(decision), "ids": ids}, ensure_ascii=False)
            for decision, ids in sorted(examples_of.items())
        ]
        return f'{{"format": {_FORMAT}, "decisions": [\n' + ",\n".join(lines) + "\n]}\n" if lines else ""

    @staticmethod
    def parse(text: str) -> "Decisions":
        stored = json.loads(text)
        if stored["format"] != _FORMAT:
            raise ValueError("its format is a newer release's")
        by_example: dict[int, Decision] = {}
        for entry in stored["decisions"]:
            labels = entry["labels"]
            if (
                type(entry["time"]) is not int
                or type(labels) is not list
                or not all(type(name) is str for name in labels)
            ):
                raise ValueError("a decision has no time, or no list of labels")
            "".join(labels).encode()  # Half of a surrogate pair could not be written back.
            by_example |= dict.fromkeys(
                parse_ids(entry["ids"]), Decision(entry["time"], tuple(sorted(labels)), entry["moved"] is True)
            )
        return Decisions(by_example)
