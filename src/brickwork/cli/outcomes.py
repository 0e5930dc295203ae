"""Showing what a command changed."""

from collections import Counter
from dataclasses import asdict

from brickwork import Outcome
from brickwork.base.labels import counted
from brickwork.cli import console

DRY_RUN = "This was a dry run, and nothing was changed."
_MOST_ROWS = 30
_MOST_PAIRS = 5


def show_outcome(outcome: Outcome, as_json: bool, dry_run: bool) -> None:
    if as_json:
        console.show_json(asdict(outcome))
        return
    changes = outcome.changes
    if len(changes) > _MOST_ROWS:  # Among many labels, the routine rows would hide the others.
        created = sum(change.action == "created" for change in changes)
        routine = {"unchanged", "created"} if created > _MOST_ROWS and not dry_run else {"unchanged"}
        changes = [change for change in changes if change.action not in routine or change.not_in_source]
    if changes:
        console.show_table(
            ["Label", "Result", ">Examples", ">Added", ">Dropped", ">Not in source"],
            (
                [c.label, c.action, *(f"{n:,}" for n in (c.examples, c.added, c.dropped, c.not_in_source))]
                for c in changes
            ),
        )
    for example in outcome.dropped[:_MOST_ROWS]:
        console.show(f"{'Would drop' if dry_run else 'Dropped'} {example.name or example.id} from {example.label}.")
    if len(outcome.dropped) > _MOST_ROWS:
        console.show(f"And {len(outcome.dropped) - _MOST_ROWS:,} more, which --json lists.")
    actions = Counter(change.action for change in outcome.changes)
    summary = (
        ", ".join(f"{counted(count, 'label')} {action}" for action, count in actions.items()) or "No label changed"
    )
    added, dropped = sum(c.added for c in outcome.changes), sum(c.dropped for c in outcome.changes)
    summary += f"; {counted(added, 'example')} added"
    if dropped:
        summary += f" and {dropped:,} dropped"
    if outcome.held_back:
        summary += f"; {outcome.held_back:,} held back"
    console.show(f"{summary}.")
    for label, error in list(outcome.count_errors.items())[:_MOST_ROWS]:
        if error is None:
            console.show(f"{label} has too few pictures to know how well it counts. Teach it another.")
        else:
            share = _roughly(error)
            console.show(f"Expect counts of {label} to be off by {share}, as on the pictures held out.")
    for label, expected in outcome.false_alarms.items():
        advice = "More good pictures would help." if expected.more_would_help else "More would change little."
        if expected.rate is not None:
            share = _roughly(expected.rate)
            console.show(f"Expect {share} of good pictures of {label} to be flagged, by those held out. {advice}")
    show_confused(outcome.confused)
    if dry_run:
        console.show(DRY_RUN)


def show_confused(pairs: list[tuple[str, str]]) -> None:
    for one, other in pairs[:_MOST_PAIRS]:
        console.show(f"{one} and {other} are often confused. Teach more photos of both.")
    if len(pairs) > _MOST_PAIRS:
        console.show(f"So are {counted(len(pairs) - _MOST_PAIRS, 'other pair')}, which --json lists.")


def _roughly(share: float) -> str:
    return f"about {share:.0%}" if share >= 0.01 else "under 1%"
