"""The detectors of a model, ready to search. They depend only on its set of bricks, and not on their names."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from brickwork.base import log
from brickwork.bricks import records
from brickwork.bricks.brick import Brick
from brickwork.bricks.detector import earlier, finder, looks, network, peaks
from brickwork.bricks.detector.finder import Finder
from brickwork.bricks.detector.geometry import area
from brickwork.bricks.detector.looks import Namer, Taught
from brickwork.bricks.memory import Memory, recalled
from brickwork.encoders.search import VALUES

_ALWAYS_RUN = 16  # Labels. Of more, the others run only where their probe leads.
_AT_ANOTHER_SCALE = 0.9
_SMALLEST, _LARGEST = 0.8, 1.5  # Of the taught size: at a coarser scale, and at a finer one.
_STRETCH = 2  # Past this, a detector sees an object in pieces.
_OF_ANOTHER_LABEL = 0.7  # What a find counts that looks like another label than its detector's.
_RESPONSE = 0.5  # Of a probe, which gives 1 for its label's mean look.


@dataclass(frozen=True, eq=False)
class Detector:
    column: int  # Its label's, among the namer's.
    weights: network.Weights
    probe: np.ndarray  # A plane that rises towards the label, with its offset last.
    detail: int  # With how many patches it searches a picture.
    size: float  # Of a typical taught box: the root of its share of the picture.
    largest: float  # The same, of the largest.
    pixels: float  # Of a typical taught picture. 0 if that is not known.

    def sides_at(self, detail: int) -> tuple[float, float]:
        """The least and the most of a box's size in patches, at which this scale has a say."""
        taught = self.size * self.detail**0.5
        if detail == self.detail:
            return 0, _STRETCH * self.largest * self.detail**0.5
        return (_SMALLEST * taught, math.inf) if detail < self.detail else (0, _LARGEST * taught)

    def trust_at(self, detail: int) -> float:
        """Where two scales find one object, the label's own has the better box."""
        return 1.0 if detail == self.detail else _AT_ANOTHER_SCALE

    def boxes_in(self, grid: np.ndarray, detail: int) -> tuple[np.ndarray, np.ndarray]:
        boxes, heats = peaks.boxes_of(network.by_cell(network.forward(self.weights, grid[None]))[0])
        least, most = self.sides_at(detail)
        fits = peaks.are_distinct(boxes, heats) & (least**2 <= area(boxes)) & (area(boxes) <= most**2)
        return boxes[fits], self.trust_at(detail) * heats[fits]


class Candidates(NamedTuple):
    boxes: np.ndarray
    scores: np.ndarray
    looks: np.ndarray
    columns: np.ndarray  # Of the label that each looks most like.

    @staticmethod
    def joined(parts: Sequence["Candidates"]) -> "Candidates":
        nothing = Candidates(np.empty((0, 4)), np.empty(0), np.empty((0, VALUES), np.float32), np.empty(0, int))
        return Candidates(*map(np.concatenate, zip(nothing, *parts, strict=True)))

    def rows(self, rows: np.ndarray) -> "Candidates":
        return Candidates(*(column[rows] for column in self))

    def distinct(self) -> "Candidates":
        """The best first."""
        kept = self.rows(peaks.are_distinct(self.boxes, self.scores, self.columns))
        return kept.rows(np.argsort(-kept.scores, kind="stable"))


def candidates_in(grid: np.ndarray, detectors: Sequence[Detector], detail: int, namer: Namer) -> Candidates:
    """In the patches of one tile, of a picture that is cut into `detail` of them."""
    detectors = _worth_running(detectors, grid)
    found = [each.boxes_in(grid, detail) for each in detectors]
    boxes, scores = map(np.concatenate, zip(*found, strict=True))
    counts = [len(heats) for _, heats in found]
    found_by = np.repeat([each.column for each in detectors], counts)
    its_looks = looks.of(grid, boxes)
    scores = scores * looks.likeness(its_looks, np.repeat([each.probe for each in detectors], counts, axis=0))
    probabilities, _ = namer(its_looks)
    agreement = probabilities[np.arange(len(boxes)), found_by] / probabilities.max(1)
    return Candidates(boxes, scores * weight_of(agreement), its_looks, probabilities.argmax(1)).distinct()


def _worth_running(detectors: Sequence[Detector], grid: np.ndarray) -> Sequence[Detector]:
    """So the time follows what the tile shows. A look-alike's detector will do, since the namer has the last word."""
    if len(detectors) <= _ALWAYS_RUN:
        return detectors
    probes = np.array([detector.probe for detector in detectors])
    responses = grid.reshape(-1, VALUES) @ probes[:, :-1].T + probes[:, -1]
    leaders = responses.argmax(1)[responses.max(1) >= _RESPONSE]
    return [detectors[row] for row in np.union1d(leaders, responses.max(0).argsort()[-_ALWAYS_RUN:])]


def weight_of(agreement: np.ndarray) -> np.ndarray:
    return _OF_ANOTHER_LABEL + (1 - _OF_ANOTHER_LABEL) * agreement


class Detectors:
    def __init__(self, bricks: Sequence[Brick], memory: Memory) -> None:
        finding = sorted((brick for brick in bricks if brick.header.find_detail), key=lambda brick: brick.ids)
        self.labels: list[str] = []
        self.all: list[Detector] = []
        taught, background = [], np.empty((0, VALUES), np.float32)
        for brick in finding:
            tensors = _tensors(brick, memory)
            if brick.header.role:
                background = records.unpacked(tensors["looks"])
            elif len(tensors["looks"]):
                self.labels.append(brick.label)
                self.all.append(_detector(len(self.all), brick, tensors))
                taught.append(Taught(records.unpacked(tensors["looks"]), tensors["look_pictures"]))
        self.namer = Namer(taught, background)


def _tensors(brick: Brick, memory: Memory) -> dict[str, np.ndarray]:
    tensors = finder.tensors_in(brick)
    if not earlier.has_votes(tensors):
        return tensors
    return recalled(
        memory, f"detector-{brick.checksum[:16]}", brick.checksum, functools.partial(_in_place_of_votes, brick)
    )


def _in_place_of_votes(brick: Brick) -> dict[str, np.ndarray]:
    log.info(f"Training a detector for {brick.label!r}, once, from the patches that an earlier release kept.")
    return finder.trained_tensors(Finder.joined(Finder.in_brick(brick), brick.hashes), bool(brick.header.role))


def _detector(column: int, brick: Brick, tensors: dict[str, np.ndarray]) -> Detector:
    has_sizes = not earlier.has_votes(finder.tensors_in(brick))
    return Detector(
        column=column,
        weights={name: tensors[name] for name in network.shapes(VALUES)},
        probe=tensors["probe"],
        detail=brick.header.find_detail,
        size=float(np.median(area(tensors["boxes"]))) ** 0.5,
        largest=float(area(tensors["boxes"]).max()) ** 0.5,
        pixels=float(np.median(tensors["sizes"].prod(1))) if has_sizes else 0,
    )
