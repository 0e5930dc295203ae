"""A calibration holds only for a model much like the one that it was made for. Then it lapses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from brickwork.bricks.header import SCORING_REVISION
from brickwork.storage.formats.settings import Calibration, example_id

_SAMPLE = 16
_LABEL_CHANGE, _EXAMPLE_CHANGE = 1.25, 2.0  # By ratio, either way.
_LEAST_STILL_HELD = 0.7


class HasIds(Protocol):
    @property
    def ids(self) -> Sequence[int]: ...


def stamped(bricks: Sequence[HasIds], keep: float, tolerance: float, lines: Mapping[int, float]) -> Calibration:
    """`lines` has the line of each calibrated part, by its position among `bricks`."""
    ids = sorted(digest for brick in bricks for digest in brick.ids)
    pictures = {position: list(map(example_id, bricks[position].ids)) for position in lines}
    return Calibration(
        keep=keep,
        scoring=SCORING_REVISION,
        labels=len(bricks),
        examples=len(ids),
        sample=list(map(example_id, ids[:_SAMPLE])),  # Hash order is random order.
        tolerance=tolerance,
        lines={pictures[position][0]: line for position, line in lines.items()},
        parts={part[0]: part for part in pictures.values()},
    )


def in_force(calibration: Calibration, bricks: Sequence[HasIds]) -> tuple[Calibration | None, str | None]:
    """What still holds of it, and why the rest has lapsed."""
    if calibration.scoring != SCORING_REVISION:
        return None, "The calibration has lapsed, since this release scores images differently."
    if calibration.lines:
        return _lines_in_force(calibration, [set(map(example_id, brick.ids)) for brick in bricks])
    ids = [digest for brick in bricks for digest in brick.ids]
    still_held = {int(text, 16) for text in calibration.sample}.intersection(ids)
    if (
        _ratio(len(bricks), calibration.labels) > _LABEL_CHANGE
        or _ratio(len(ids), calibration.examples) > _EXAMPLE_CHANGE
        or len(still_held) < _LEAST_STILL_HELD * len(set(calibration.sample))
    ):
        return None, (
            f"The calibration has lapsed, since the labels have changed much: there were {calibration.labels:,}, "
            f"with {calibration.examples:,} examples."
        )
    return calibration, None


def _lines_in_force(calibration: Calibration, parts: list[set[str]]) -> tuple[Calibration | None, str | None]:
    """A part keeps its line while it has all the pictures that it had, and not many more."""
    lines = {}
    for key, line in calibration.lines.items():
        then = set(calibration.parts.get(key, ()))
        if then:
            holds = any(then <= now and len(now) <= _EXAMPLE_CHANGE * len(then) for now in parts)
        else:  # An earlier release noted only a sample of the whole model.
            holds = {key, *calibration.sample} <= set[str]().union(*parts)
        if holds:
            lines[key] = line
    # No part affects another's scores, so one that was only removed is not worth a word.
    was_replaced = len(lines) < len(calibration.lines) and len(parts) >= calibration.labels
    reason = "A calibrated part has been replaced or changed much, and is back to its brick's own line."
    return replace(calibration, lines=lines) if lines else None, reason if was_replaced else None


def _ratio(one: int, other: int) -> float:
    return max(one, other) / max(min(one, other), 1e-9)
