"""`inspect`: which part a picture shows, whether it is flawed, and where."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from brickwork.base import BrickworkError, Notice, command, report
from brickwork.base.image_row import ImageRow
from brickwork.base.workers import small_products
from brickwork.bricks.assembly import Question
from brickwork.bricks.header import flaw_label, part_of
from brickwork.bricks.kind import OF_THE_PICTURE, Findings, Flaws, Reason
from brickwork.bricks.kinds import kind_of
from brickwork.encoders.encoder import Encoded, Seen
from brickwork.sources import Example
from brickwork.sources.decoding import sketches
from brickwork.sources.origin import Box
from brickwork.tasks.frozen import FrozenModel
from brickwork.tasks.stages.answering import Answering

Verdict = Literal["good", "flawed", "unknown", "retake", "empty"]
_STILL_THE_PART = 1.4  # Up to this remoteness, a picture is taken to be unknown only because it is poor.
_FURTHER_REGION = 1.15  # A good picture has a patch or two over the line, so any region but the worst needs this.
_STANDS_OUT, _SPECKS = 30, 0.01  # In a plain frame, under this share differs from the rest by so many shades.
_CORE = 0.5  # A flaw makes its surroundings odd too. Its box holds what is at least this share of its peak.


@dataclass(frozen=True)
class Region:
    """A flawed place in a picture."""

    box: Box
    score: float


@dataclass(frozen=True)
class Inspection(ImageRow):
    """Which part a picture shows, whether it is flawed, and where."""

    label: str  # The nearest part, even if the picture is `unknown`.
    verdict: Verdict
    flaw: str | None  # The known kind of flaw that a flawed picture shows, if there is evidence of one.
    score: float  # Above 1 is flawed.
    flawed: bool  # Whether the verdict is anything but good or empty.
    regions: list[Region]  # The worst first.
    unknown: bool  # Whether it shows no known part.
    width: int
    height: int
    heat: list[list[float]] = field(repr=False)  # Rows of patches, on the scale of `score`.
    map: str | None = None  # The file that shows it.
    patch_score: float = 0.0  # By odd patches alone. It is what `calibrate` moves.
    reasons: list[Reason] = field(default_factory=list)  # Why it is flawed, or must be taken again.


class Inspector:
    def __init__(self, model: FrozenModel) -> None:
        self._assembly = model.assembly
        self._lines = model.calibration.lines if model.calibration else {}  # Each under the id of one good picture.
        self._bricks = model.assembly.brick_of
        self._flaws: dict[str, Flaws] = {}

    def flaws(self, label: str) -> Flaws:
        """Built on first use, so that a picture pays for its own part alone."""
        if label not in self._flaws:
            assert self._assembly.kind.flaws
            known = [b for b in self._assembly.all_bricks if b.header.role and part_of(b.label, self._bricks) == label]
            self._flaws[label] = self._assembly.kind.flaws(self._bricks[label], known)
        return self._flaws[label]

    def calibrated_by(self, label: str) -> str | None:
        """The id under which the part's calibrated line is stored."""
        held = self._bricks[label].holds(np.array([int(key, 16) for key in self._lines], np.uint64))
        return max(itertools.compress(self._lines, held), key=self._lines.__getitem__, default=None)

    def line(self, label: str) -> float:
        key = self.calibrated_by(label)
        return self._lines[key] if key else self.flaws(label).line

    def inspect(self, example: Example, encoded: Encoded) -> Inspection:
        grids, size = encoded.grid[None], encoded.size
        (part,) = self._assembly.predict(grids, [example.name], Question())
        assert part.label is not None and part.remoteness is not None
        brick = self._bricks[part.label]
        flaws = self.flaws(part.label)
        findings = flaws(grids, encoded.look, self.line(part.label))
        score = max(float(findings.score[0]), part.remoteness if part.unknown else 0)
        failed = [reason for reason, figures in findings.checks.items() if figures[0] > 1]
        verdict, reasons = _verdict(failed, part.remoteness, encoded)
        if example.origin.time is not None and (part.unknown or "view" in failed) and _is_bare(findings, encoded):
            verdict, reasons, score = "empty", [], 0.0
        left, top = example.box[:2] if example.box else (0, 0)
        width, height = size
        regions = []
        if score > 1:
            whole_picture = Region((left, top, left + width, top + height), score)
            regions = _regions(findings.patches[0], size, left, top) or [whole_picture]
        flaw = flaws.nearest_flaw(grids[0], findings) if verdict == "flawed" else None
        caution = kind_of(brick).caution(brick)
        if caution and caution.code == "too_few_good_pictures" and self.calibrated_by(part.label):
            caution = None
        return Inspection(
            source=example.name,
            label=part.label,
            verdict=verdict,
            flaw=flaw and flaw.removeprefix(flaw_label(part.label, "")),
            score=score,
            flawed=verdict not in ("good", "empty"),
            reasons=reasons,
            regions=regions,
            unknown=part.unknown,
            width=width,
            height=height,
            heat=findings.heat[0].astype(float).round(3).tolist(),
            patch_score=float(findings.by_patches[0]),
            notices=[caution] if caution else [],
        )


def inspecting(model: FrozenModel) -> Answering:
    if model.task != "inspecting":
        raise BrickworkError(
            "wrong_task",
            f"{model.folder} names images, and cannot find flaws. Learn good pictures into a new model: "
            f"{command('learn', 'NEW-MODEL', 'PICTURES', '--label', 'PART', '--method', 'patches')}",
            task=model.assembly.recipe.method.task,
        )
    model.assembly.prepare()
    cautioned: set[Notice] = set()  # Each part's caution is logged once.

    def answer(pictures: Sequence[Seen]) -> Iterator[Inspection]:
        for picture in pictures:
            with small_products():  # The workers have the cores.
                found = model.derived(Inspector).inspect(*picture)
            for caution in set(found.notices) - cautioned:
                cautioned.add(caution)
                report(caution)
            yield found

    return Answering(model.encoder, answer, 1, model.version, model.cautions)


def _verdict(failed: list[Reason], remoteness: float, encoded: Encoded) -> tuple[Verdict, list[Reason]]:
    poor: list[Reason] = [reason for reason in failed if reason in OF_THE_PICTURE and reason != "view"]
    if encoded.is_blank and (failed or remoteness > 1):
        return "retake", ["light"]
    if poor and remoteness < _STILL_THE_PART:
        return "retake", poor
    if remoteness > 1:
        return "unknown", []
    if "view" in failed:
        return "retake", ["view"]
    if not failed and any(remark.code == "pages_dropped" for remark in encoded.remarks):
        return "retake", ["view"]  # The flaw may be on another page.
    return "flawed" if failed else "good", failed


def _is_bare(findings: Findings, encoded: Encoded) -> bool:
    """Whether a frame that shows no whole part shows nothing else either: it is plain, or all of it is known ground."""
    cells = sketches.stacked([encoded.sketch])[0].reshape(-1, sketches.SIDE**2).T
    is_plain = (abs(cells - np.median(cells, axis=0)).max(1) > _STANDS_OUT).mean() < _SPECKS
    return bool(is_plain or (findings.by_patches[0] <= 1 and findings.checks.get("view", [0])[0] <= 1))


def _regions(patches: np.ndarray, size: tuple[int, int], left: int, top: int) -> list[Region]:
    """A box in pixels around each connected area of patches that are over the line."""
    from scipy import ndimage

    areas, count = ndimage.label(patches > 1, np.ones((3, 3)))
    width, height = size
    patch_width, patch_height = width / patches.shape[1], height / patches.shape[0]
    regions = []
    for area in range(1, count + 1):
        own = np.where(areas == area, patches, 0)
        rows, columns = np.nonzero(own >= _CORE * own.max())
        box = (
            left + int(columns.min() * patch_width),
            top + int(rows.min() * patch_height),
            left + min(math.ceil((columns.max() + 1) * patch_width), width),
            top + min(math.ceil((rows.max() + 1) * patch_height), height),
        )
        regions.append(Region(box, float(own.max())))
    regions.sort(key=lambda region: -region.score)
    return regions[:1] + [region for region in regions[1:] if region.score > _FURTHER_REGION]
