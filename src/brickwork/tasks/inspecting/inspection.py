"""`inspect`: which part a picture shows, whether it is flawed, and where."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from brickwork.base.image_row import ImageRow
from brickwork.base.notices import Notice, report
from brickwork.base.workers import small_products
from brickwork.bricks.assembly import Assembly, Question
from brickwork.bricks.kind import Flaws
from brickwork.encoders.encoder import Encoded
from brickwork.sources import Example
from brickwork.sources.origin import Box
from brickwork.tasks.rows import Answer

_FURTHER_REGION = 1.15  # A good picture has a patch or two over the line, so any region but the worst needs this.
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
    score: float  # Above 1 is flawed.
    flawed: bool
    regions: list[Region]  # The worst first.
    unknown: bool  # A picture of no known part is also flawed.
    width: int
    height: int
    heat: list[list[float]] = field(repr=False)  # Rows of patches, on the scale of `score`.
    map: str | None = None  # The file that shows it.


class Inspector:
    def __init__(self, assembly: Assembly, lines: Mapping[str, float]) -> None:
        """`lines` are the calibrated ones, each under the id of one picture of its part."""
        self._assembly = assembly
        self._lines = lines
        self._bricks = {brick.label: brick for brick in assembly.bricks}
        self._flaws: dict[str, Flaws] = {}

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
        key = self.calibrated_by(label)
        return self._lines[key] if key else self.flaws(label).line

    def answer(self) -> Answer[Inspection]:
        """For one run, in which each part's caution is logged once."""
        cautioned: set[Notice] = set()

        def inspect_batch(examples: Sequence[Example], encoded: Encoded) -> Iterator[Inspection]:
            for at, example in enumerate(examples):
                with small_products():  # The workers have the cores.
                    found = self._inspect(example, encoded.vectors[at : at + 1], encoded.sizes[at])
                for caution in set(found.notices) - cautioned:
                    cautioned.add(caution)
                    report(caution)
                yield found

        return inspect_batch

    def _inspect(self, example: Example, grids: np.ndarray, size: tuple[int, int]) -> Inspection:
        (part,) = self._assembly.predict(grids, [example.name], Question())
        assert part.label is not None and part.remoteness is not None
        brick = self._bricks[part.label]
        line = self.line(part.label)
        scores, patch_distances, heat_maps = self.flaws(part.label)(grids[0][None])
        score = max(float(scores[0] / line), part.remoteness if part.unknown else 0)
        left, top = example.box[:2] if example.box else (0, 0)
        width, height = size
        regions = []
        if score > 1:
            whole_picture = Region((left, top, left + width, top + height), score)
            regions = _regions(patch_distances[0] / line, size, left, top) or [whole_picture]
        caution = None if self.calibrated_by(part.label) else brick.kind.caution(brick)
        return Inspection(
            source=example.name,
            label=part.label,
            score=score,
            flawed=score > 1,
            regions=regions,
            unknown=part.unknown,
            width=width,
            height=height,
            heat=(heat_maps[0] / line).astype(float).round(3).tolist(),
            notices=[caution] if caution else [],
        )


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
