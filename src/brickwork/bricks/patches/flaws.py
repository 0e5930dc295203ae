"""All that one part makes of a picture: its score, its map, and whether it must be taken again."""

import functools
from collections.abc import Sequence

import numpy as np

from brickwork.base import Notice, command
from brickwork.base.labels import counted
from brickwork.bricks import records
from brickwork.bricks.brick import Brick
from brickwork.bricks.closed_form import packing
from brickwork.bricks.confidence import NEAREST
from brickwork.bricks.false_alarms import FalseAlarms
from brickwork.bricks.kind import OF_THE_PICTURE, Findings, Reason
from brickwork.bricks.patches import lines, whole
from brickwork.bricks.patches.arrangement import Arrangement
from brickwork.bricks.patches.distances import PatchDistances, worst_and_usual
from brickwork.bricks.patches.known_flaws import KnownFlaws
from brickwork.encoders.looks import Look

_BLUR = np.exp(-0.5 * (np.arange(-2, 3) / 0.8) ** 2)
_ENOUGH_PICTURES = 4
_WORTH_MORE_PICTURES = 0.01  # Fewer false alarms.
_SOFTNESS_POWER = 1.5  # How fast a flaw's score falls as its picture loses sharpness.


class PatchFlaws:
    def __init__(self, brick: Brick, known_flaws: Sequence[Brick] = ()) -> None:
        self.distances = distances_of(brick)
        self.grid = tuple(brick.tensors["grid"].tolist())
        self.line = own_line(brick)
        self.whole = whole.WholeChecks(brick) if whole.is_in(brick) else None
        self._arrangement = Arrangement(brick.tensors) if len(brick.tensors.get("arrangement", ())) else None
        self._known = KnownFlaws(known_flaws, self.distances, self.line) if known_flaws else None
        if self._known:
            self.line = self._known.line

    def __call__(self, grids: np.ndarray, look: Look, line: float) -> Findings:
        oddness = self.distances(grids)
        worst, usual = worst_and_usual(oddness)
        by_patches = (worst - usual) / line
        patches = oddness * ((1 - usual / np.maximum(worst, NEAREST)) / line)[:, None, None]  # On the score's scale.
        checks: dict[Reason, np.ndarray] = {"patches": by_patches}
        if self._known:
            checks["known_flaw"], near_known = self._known.evidence(grids, oddness)
            patches = np.maximum(patches, _once_over(near_known))
        if self.whole:
            checks["colour"], by_patch = self.whole.colour(look, grids.shape[1:])
            patches = np.maximum(patches, _where_failed(checks["colour"], by_patch.reshape(-1, *oddness.shape[1:])))
            is_alike = not self._arrangement or self._arrangement.has_shape_of(grids)  # Or the mix would differ too.
            checks["components"] = by_patches * 0 + (self.whole.mix(grids) if is_alike else 0)
        if self._arrangement:
            out_of_place, by_patch, checks["view"] = self._arrangement(grids, look)
            checks["components"] = np.maximum(checks["components"], out_of_place)
            patches = np.maximum(patches, _where_failed(out_of_place, by_patch))
        others = [_once_over(figures) for reason, figures in checks.items() if reason not in ("patches", "view")]
        score = functools.reduce(np.maximum, others, by_patches)
        if self.whole:
            # A picture a little softer than the good ones is in doubt if, when sharp, it might have been flawed.
            if_sharp = by_patches * np.maximum(self.whole.softness(look), 1) ** _SOFTNESS_POWER
            checks["blur"] = np.maximum(self.whole.blur(look), if_sharp * (score < 1).astype(np.float32))
            checks["light"] = self.whole.exposure(look)
        retake = functools.reduce(np.maximum, [checks[each] for each in OF_THE_PICTURE if each in checks], score * 0)
        return Findings(score, by_patches, retake > 1, patches, _blurred(_blurred(patches, 1), 2), oddness, checks)

    def nearest_flaw(self, grid: np.ndarray, findings: Findings) -> str | None:
        if self._known is None:
            return None
        return self._known.shown_in(grid, findings.oddness[0], is_odd=findings.by_patches[0] > 1)


def distances_of(brick: Brick) -> PatchDistances:
    distances = PatchDistances(packing.unpack(brick))
    for patches, breadth in accepted_in(brick):
        distances.accept(records.unpacked(patches), breadth)
    return distances


def accepted_in(brick: Brick) -> list[tuple[np.ndarray, float]]:
    """For each false alarm that was taught, its odd patches as stored, and how broadly their like is accepted."""
    if "accepted" not in brick.tensors:
        return []
    parts = np.split(brick.tensors["accepted"], brick.tensors["accepted_sizes"].cumsum()[:-1])
    return list(zip(parts, brick.tensors["accepted_breadths"].tolist(), strict=True))


def own_line(brick: Brick) -> float:
    return (lines.line if whole.is_in(brick) else lines.first_release_line)(brick.tensors["scores"])


def false_alarms(brick: Brick) -> FalseAlarms | None:
    if brick.header.role:
        return None
    scores = brick.tensors["scores"]
    if len(scores) < _ENOUGH_PICTURES:
        return FalseAlarms(None, more_would_help=True)
    now, with_many = (lines.share_over(scores, own_line(brick), times * len(scores)) for times in (1, 4))
    return FalseAlarms(now, more_would_help=now - with_many > _WORTH_MORE_PICTURES)


def caution(brick: Brick) -> Notice | None:
    if brick.header.role:
        return None
    if brick.examples < _ENOUGH_PICTURES:
        return Notice.of(
            "too_few_good_pictures",
            f"With {counted(brick.examples, 'good picture')}, {brick.label!r} has too few to draw the line between "
            f"good and flawed, so its verdicts are rough. Teach it at least {_ENOUGH_PICTURES}, and better 8.",
            label=brick.label,
            count=brick.examples,
        )
    if not whole.is_in(brick):
        return Notice.of(
            "part_lacks_checks",
            f"{brick.label!r} was taught by an earlier release, so it does not notice a wrong colour, a missing "
            f"component or a poor picture. Teach it again from all of its pictures: "
            f"{command('learn', 'MODEL', 'PICTURES', '--label', brick.label)}",
            label=brick.label,
        )
    return None


def _once_over(figures: np.ndarray) -> np.ndarray:
    """A check that passes says little about how near a flaw the picture is, so under 1 it soon fades."""
    return np.minimum(figures, figures**4)


def _where_failed(figures: np.ndarray, by_patch: np.ndarray) -> np.ndarray:
    return by_patch * (figures > 1).astype(np.float32)[:, None, None]


def _blurred(maps: np.ndarray, axis: int) -> np.ndarray:
    at, weights = np.arange(maps.shape[axis]), (_BLUR / _BLUR.sum()).tolist()
    parts = [np.take(maps, (at + step).clip(0, at[-1]), axis=axis) * w for step, w in enumerate(weights, -2)]
    return sum(parts[1:], parts[0])
