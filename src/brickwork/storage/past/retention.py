"""Which steps the history drops, and when."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from brickwork.base import limits, warn
from brickwork.base.labels import counted
from brickwork.storage.past import history
from brickwork.storage.past.history import Record


def prune(model: Path) -> None:
    """Drops steps until the history is within its bounds, after saying which."""
    for number in _announced(model, due(model), "are"):
        history.drop(model, number)


def foretell(model: Path, new_bytes: int) -> None:
    """Says what would be dropped after one more step, which keeps so many bytes."""
    _announced(model, due(model, new_bytes), "would be")


def due(model: Path, new_bytes: int | None = None) -> list[int]:
    """A step goes when it is both old and far back, or when room is short. The latest always stays."""
    numbers = history.numbers(model)
    if not numbers:
        return []
    latest = numbers[-1] if new_bytes is None else numbers[-1] + 1
    candidates = [number for number in numbers if number != latest]
    long_ago = history.time_text(datetime.now(UTC) - timedelta(days=limits.HISTORY_DAYS))
    expired = []
    for number in candidates:
        record = history.read(model, number)
        if record and (latest - number < limits.HISTORY_STEPS or record.step.time > long_ago):
            break
        expired.append(number)
    rest = candidates[len(expired) :]
    return expired + (_for_room(model, rest, numbers[-1], new_bytes or 0) if rest else [])


def _for_room(model: Path, candidates: list[int], newest: int, new_bytes: int) -> list[int]:
    """Steps that only added go first, so that what was destroyed can be brought back for as long as possible."""
    oldest, last = history.read(model, candidates[0]), history.read(model, newest)
    if oldest and last:  # The running totals settle the usual case in two reads.
        at_most = last.total_bytes - oldest.total_bytes + history.size(model, candidates[0]) + new_bytes
        if at_most <= limits.HISTORY_BYTES:
            return []
    sizes = {number: history.size(model, number) for number in {*candidates, newest}}
    excess = sum(sizes.values()) + new_bytes - limits.HISTORY_BYTES
    going = []
    for number in sorted(candidates, key=lambda number: _destroyed(history.read(model, number))):
        if excess <= 0:
            break
        going.append(number)
        excess -= sizes[number]
    return sorted(going)


def _destroyed(record: Record | None) -> bool:
    return record is not None and record.step.dropped > 0


def _announced(model: Path, numbers: Sequence[int], verb: str) -> Sequence[int]:
    if numbers:
        records = [history.read(model, number) for number in numbers]
        lost = sum(record.step.dropped for record in records if record)
        message = (
            f"To keep the history within its limits, {counted(len(numbers), 'step')} up to step {numbers[-1]} {verb} "
            "dropped."
        )
        if lost:
            message += f" That includes the last copy of {counted(lost, 'example')} that had been taken out."
        warn("history_dropped", message, count=len(numbers), steps=list(numbers[:100]))
    return numbers
