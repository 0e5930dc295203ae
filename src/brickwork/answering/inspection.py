"""`inspect`: which part a picture shows, whether it is flawed, and where."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from brickwork.answering.rows import Answer
from brickwork.base.errors import log
from brickwork.base.workers import small_products
from brickwork.bricks.assembly import Assembly, Question
from brickwork.bricks.kind import Flaws
from brickwork.encoders.encoder import Encoded
from brickwork.sources import Example
from brickwork.sources.example import Box

_FURTHER_REGION = 1.15  # A good picture has a patch or two over the line, so any region but the worst needs this.
_CORE = 0.5  # A flaw makes its surroundings odd too. Its box holds what is at least this share of its peak.


@dataclass(frozen=True)
class Region:
    box: Box
    score: float


@dataclass(frozen=True)
class Inspection:
    source: str
    label: str  # The nearest part, even if the picture is `unknown`.
    score: float  # Above 1 is flawed.
    flawed: bool
    regions: list[Region]  # The worst first.
    unknown: bool  # A picture of no known part is also flawed.
    width: int
    height: int
    heat: list[list[float]] = field(repr=False)  # Rows of patches, on the scale of `score`.
    map: str | None = None  # The file that shows it.
    box: Box | None = None
    warnings: list[str] = field(default_factory=list)


class Inspector:
    def __init__(self, assembly: Assembly, lines: Mapping[str, float]) -> None:
        """`lines` are the calibrated ones, each under the id of one picture of its part."""
        self._assembly, self._lines = assembly, lines
        self._bricks, self._flaws = {brick.label: brick for brick in assembly.bricks}, dict[str, Flaws]()

    def flaws(self, label: str) -> Flaws:
        """Built on first use, so that a picture pays for its own part alone."""
        if label not in self._flaws:
            assert self._assembly.kind.flaws
            self._flaws[label] = self._assembly.kind.flaws(self._bricks[label])
        return self._flaws[label]

    def calibrated_by(self, label: str) -> str | None:
        """The id under which the part's calibrated line is stored."""
        held = self._bricks[label].holds(np.array([int(key, 16) for key in self._lines], np.uint64))
        return max(itertools.compress(self._lines, held), key=self._lines.__getitem__, default=None)

    def line(self, label: str) -> float:
        return self._lines[key] if (key := self.calibrated_by(label)) else self.flaws(label).line

    def answer(self) -> Answer[Inspection]:
        """For one run, in which each part's caution is logged once."""
        cautioned: set[str] = set()

        def each(examples: Sequence[Example], encoded: Encoded) -> Iterator[Inspection]:
            for at, example in enumerate(examples):
                with small_products():  # The workers have the cores.
                    found = self._inspect(example, encoded.vectors[at : at + 1], encoded.sizes[at])
                for caution in set(found.warnings) - cautioned:
                    cautioned.add(caution)
                    log.warning(caution)
                yield found

        return each

    def _inspect(self, example: Example, grids: np.ndarray, size: tuple[int, int]) -> Inspection:
        (part,) = self._assembly.predict(grids, [example.name], Question())
        brick, line = self._bricks[part.label], self.line(part.label)
        score, patches, heat = (each[0] / line for each in self.flaws(part.label)(grids[0][None]))
        score = max(float(score), part.remoteness if part.unknown else 0)
        left, top = example.box[:2] if example.box else (0, 0)
        regions = _regions(patches, size, left, top) if score > 1 else []
        if score > 1 and not regions:
            regions = [Region((left, top, left + size[0], top + size[1]), score)]
        caution = None if self.calibrated_by(part.label) else brick.kind.caution(brick)
        rounded, warnings = heat.astype(float).round(3).tolist(), [caution] if caution else []
        return Inspection(
            example.name, part.label, score, score > 1, regions, part.unknown, *size, rounded, warnings=warnings
        )


def _regions(patches: np.ndarray, size: tuple[int, int], left: int, top: int) -> list[Region]:
    from scipy import ndimage

    (areas, count), regions = ndimage.label(patches > 1, np.ones((3, 3))), []
    across, down = size[0] / patches.shape[1], size[1] / patches.shape[0]
    for area, window in enumerate(ndimage.find_objects(areas, count), 1):
        own = np.where(areas[window] == area, patches[window], 0)
        rows, columns = (at + part.start for at, part in zip(np.nonzero(own >= _CORE * own.max()), window, strict=True))
        x, y = (columns.min() * across, (columns.max() + 1) * across), (rows.min() * down, (rows.max() + 1) * down)
        box = (
            left + int(x[0]),
            top + int(y[0]),
            left + min(math.ceil(x[1]), size[0]),
            top + min(math.ceil(y[1]), size[1]),
        )
        regions.append(Region(box, float(own.max())))
    regions.sort(key=lambda region: -region.score)
    return regions[:1] + [region for region in regions[1:] if region.score > _FURTHER_REGION]
