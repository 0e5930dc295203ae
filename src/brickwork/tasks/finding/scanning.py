"""Searching one picture at several scales, tile by tile."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from brickwork.base import Skipped, UnreadableImage, listening, workers
from brickwork.bricks.detector.detectors import Candidates, Detector, candidates_in
from brickwork.bricks.detector.geometry import area, middles
from brickwork.bricks.detector.looks import Namer
from brickwork.encoders import search
from brickwork.encoders.encoder import Encoder
from brickwork.encoders.search import SearchEncoder, Tile
from brickwork.sources import Example
from brickwork.sources.decoding import images

Level = tuple[int, Detector]  # A detector, and with how many patches it is to search.

COARSER = 1, 4, 16  # A detector knows its label from half to twice the taught size, and these reach the larger ones.
MARGIN = 3  # Patches around a tile, so that an object on its edge is seen whole.
_FINER = 4
_FEWEST, _MOST = 36, 2**18  # Patches in a picture.
_SMALL = 0.75  # Of the taught size.
_FAINT, _SURE = 0.2, 0.7


@dataclass(frozen=True)
class Scanner:
    """It can be sent to a cluster."""

    detectors: Sequence[Detector]
    namer: Namer
    encoder: SearchEncoder

    def __call__(self, examples: Sequence[Example]) -> list[Candidates | Skipped]:
        encoder = self.encoder.load()
        encoder.prepare()
        found: list[Candidates | Skipped] = []
        for example in examples:
            try:
                with listening(hold_back=True), images.upright(example.picture()) as image, workers.small_products():
                    found.append(self._scanned(encoder, image))
            except UnreadableImage as error:
                found.append(Skipped.of(example.name, error))
        return found

    def _scanned(self, encoder: Encoder, image: Image.Image) -> Candidates:
        """In shares of the picture. Finer scales cost far more, so they are searched only where there is a reason."""
        found = self._at(usual_levels(self.detectors), encoder, image)
        are_settled = bool((found.scores[~self._are_small(found, 1)] >= _SURE).any())
        if not are_settled:
            levels = [level for detector in self.detectors for level in _at_taught_pixels(detector, image.size)]
            if levels:
                return self._with_finer(found, 1, levels, encoder, image)
        for factor in (1, _FINER):
            is_small, evidence = self._are_small(found, factor), found.scores**2
            if evidence[is_small].sum() <= evidence[~is_small].sum() + _FAINT**2:
                break
            levels = [(min(_FINER * factor * detector.detail, _MOST), detector) for detector in self.detectors]
            found = self._with_finer(found, factor, levels, encoder, image)
        return found

    def _are_small(self, found: Candidates, factor: int) -> np.ndarray:
        """For a search with `factor` times the usual patches."""
        taught = np.array([detector.size for detector in self.detectors])[found.columns]
        return factor * area(found.boxes) < (_SMALL * taught) ** 2

    def _with_finer(
        self, found: Candidates, factor: int, levels: Sequence[Level], encoder: Encoder, image: Image.Image
    ) -> Candidates:
        """The small boxes are loose, and give way to those of the finer search."""
        kept = found.rows(~self._are_small(found, factor))
        return Candidates.joined([kept, self._at(levels, encoder, image)]).distinct()

    def _at(self, levels: Iterable[Level], encoder: Encoder, image: Image.Image) -> Candidates:
        def in_tile(job: tuple[int, Tile]) -> Candidates:
            detail, tile = job
            seen = tile.widened(MARGIN)
            found = candidates_in(search.grid_of(encoder, image, seen), detectors[detail], detail, self.namer)
            boxes = seen.in_shares(found.boxes).clip(0, 1)
            return found._replace(boxes=boxes).rows(tile.holds(middles(boxes)) & (area(boxes) > 0))

        detectors = by_detail(levels)
        jobs = [(detail, tile) for detail in detectors for tile in search.tiles_of(image.size, detail)]
        return Candidates.joined(list(workers.map_ahead(in_tile, jobs))).distinct()


def usual_levels(detectors: Iterable[Detector]) -> list[Level]:
    levels = [(detector.detail // factor, detector) for detector in detectors for factor in COARSER]
    return [(detail, detector) for detail, detector in levels if detail >= _FEWEST]


def by_detail(levels: Iterable[Level]) -> dict[int, list[Detector]]:
    detectors = defaultdict(list)
    for detail, detector in dict.fromkeys(levels):
        detectors[detail].append(detector)
    return detectors


def _at_taught_pixels(detector: Detector, size: tuple[int, int]) -> list[Level]:
    """A far larger picture may show the same from nearer, or more at the same scale. This is for the second."""
    doublings = round(math.log2(math.prod(size) / detector.pixels)) if detector.pixels else 0
    return [(min(detector.detail * 2**count, _MOST), detector) for count in range(doublings, 1, -3)]
