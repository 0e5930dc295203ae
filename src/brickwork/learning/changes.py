"""What `learn` and `assemble` report."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from brickwork.base.errors import Skipped

if TYPE_CHECKING:
    from brickwork.bricks.brick import Brick

Action = Literal["created", "extended", "replaced", "combined", "unchanged"]


@dataclass(frozen=True)
class Change:
    label: str
    action: Action
    examples: int  # What the brick holds now.
    added: int = 0
    dropped: int = 0
    not_in_source: int = 0

    @staticmethod
    def between(before: "Brick | None", after: "Brick", action: Action, not_in_source: int = 0) -> "Change":
        if before is None:
            return Change(after.label, "created", after.examples, after.examples, 0, not_in_source)
        kept = int(after.holds(before.hashes).sum())
        added, dropped = after.examples - kept, before.examples - kept
        return Change(
            after.label, action if added or dropped else "unchanged", after.examples, added, dropped, not_in_source
        )

    def after(self, earlier: "Change | None", afresh: bool) -> "Change":
        """This and an `earlier` change of the same run, as one."""
        if earlier is None:
            return self
        action = self.action if earlier.action == "unchanged" else earlier.action
        not_in_source = 0 if afresh else earlier.not_in_source
        return replace(self, action=action, added=earlier.added + self.added, not_in_source=not_in_source)


@dataclass(frozen=True)
class Outcome:
    changes: list[Change]
    skipped: list[Skipped] = field(default_factory=list)
