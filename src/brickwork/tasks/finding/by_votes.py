"""Searching with the labels that release 0.2.0 taught: their patches propose boxes, and the crops name them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from brickwork.base import Skipped, UnreadableImage, listening, workers
from brickwork.bricks.assembly import Prediction
from brickwork.bricks.detector.earlier import KEPT_VALUES
from brickwork.bricks.detector.geometry import overlaps
from brickwork.bricks.votes import proposals
from brickwork.bricks.votes.proposals import Proposal
from brickwork.bricks.votes.voting import Voter
from brickwork.encoders import devices, search
from brickwork.encoders.encoder import Encoder, Seen
from brickwork.encoders.search import SearchEncoder
from brickwork.learning.teaching.study import Executor
from brickwork.sources import Example
from brickwork.sources.decoding import images
from brickwork.sources.origin import Box
from brickwork.tasks.finding.found import Found, FoundObject, by_crop, found_in, in_pixels
from brickwork.tasks.finding.scanning import MARGIN
from brickwork.tasks.frozen import FrozenModel

Searching = Callable[[Sequence[Seen]], Iterator[Found | Skipped]]
_SAME_OBJECT = 0.5  # The overlap of two boxes.
_DOUBT = 0.02  # Added to each label's share of the patches, so that they alone cannot rule it out.
_TOLERANCE = 0.6  # Only what looks like a label is boxed, so a stranger here lies nearer than most do.


@dataclass(frozen=True)
class _Polling:
    """It can be sent to a cluster."""

    voter: Voter
    encoder: SearchEncoder

    def __call__(self, examples: Sequence[Example]) -> list[list[Proposal] | Skipped]:
        encoder = self.encoder.load()
        encoder.prepare()
        found: list[list[Proposal] | Skipped] = []
        for example in examples:
            try:
                with listening(hold_back=True), images.upright(example.picture()) as image, workers.small_products():
                    found.append(proposals.propose(self.voter, self._grid(encoder, image)))
            except UnreadableImage as error:
                found.append(Skipped.of(example.name, error))
        return found

    def _grid(self, encoder: Encoder, image: Image.Image) -> np.ndarray:
        tiles = search.tiles_of(image.size, self.voter.detail)
        grid = np.empty((tiles[0].rows, tiles[0].columns, KEPT_VALUES), np.float32)
        for tile in tiles:
            seen = tile.widened(MARGIN)
            patches = search.grid_of(encoder, image, seen)[tile.top - seen.top :, tile.left - seen.left :]
            rows, columns = tile.shape
            grid[tile.top : tile.bottom, tile.left : tile.right] = patches[:rows, :columns, :KEPT_VALUES]
        return grid


class VotingSearch:
    def __init__(
        self, model: FrozenModel, voter: Voter, executor: Executor, min_score: float, besides: Searching | None
    ) -> None:
        """`besides` searches for the labels that have detectors."""
        self._model = model
        self._voter = voter
        self._executor = executor
        self._min_score = min_score
        self._besides = besides

    def __call__(self, pictures: Sequence[Seen]) -> Iterator[Found | Skipped]:
        polling = _Polling(self._voter, SearchEncoder(self._model.device, devices.precision()))
        polled = self._executor.each(polling, [picture.example for picture in pictures])
        others = self._besides(pictures) if self._besides else [None] * len(pictures)
        for (example, encoded), proposed, other in zip(pictures, polled, others, strict=True):
            if isinstance(proposed, Skipped):
                yield proposed
                continue
            objects = [] if encoded.is_blank else self._named(example, encoded.size, proposed)
            yield found_in(
                example, encoded.size, _distinct(objects + (other.objects if isinstance(other, Found) else []))
            )

    def _named(self, picture: Example, size: tuple[int, int], proposed: list[Proposal]) -> list[FoundObject]:
        proposed = [each for each in proposed if self._score(each.score) >= self._min_score]
        boxes = [in_pixels(each.box, size) for each in proposed]
        with workers.small_products():  # The workers have the cores.
            objects = map(self._object, boxes, proposed, by_crop(self._model, self._executor, picture, boxes))
        return [each for each in objects if each.score >= self._min_score]

    def _object(self, box: Box, proposal: Proposal, of_crop: Prediction) -> FoundObject:
        """The patches share out again what the crop gave to the labels that vote."""
        shares = {near.label: near.probability for near in of_crop.top}
        by_both = {
            label: share * (proposal.label_shares.get(label, 0) + _DOUBT)
            for label, share in shares.items()
            if label in self._voter.labels
        }
        scale = sum(shares[label] for label in by_both) / max(sum(by_both.values()), 1e-30)
        shares |= {label: scale * weight for label, weight in by_both.items()}
        label, calibration = max(shares, key=shares.__getitem__), self._model.calibration
        usual = _TOLERANCE * (1 + 1 / self._model.assembly.brick_of[label].distinct)
        is_unknown = (of_crop.remoteness or 0) > (calibration.tolerance if calibration else usual)
        return FoundObject(box, label, self._score(proposal.score * math.sqrt(min(shares[label], 1))), is_unknown)

    def _score(self, share: float) -> float:
        """On the detectors' scale, where an object counts from a half."""
        return round(float(np.interp(share, [0, proposals.min_score(self._voter), 1], [0, 0.5, 1])), 5)


def _distinct(objects: list[FoundObject]) -> list[FoundObject]:
    """The best first. A detector and the votes may both have found an object."""
    ranked = sorted(objects, key=lambda each: -each.score)
    boxes = np.array([each.box for each in ranked], float).reshape(-1, 4)
    repeats = np.tril(overlaps(boxes, boxes) >= _SAME_OBJECT, -1).sum(1)
    return [ranked[row] for row in np.flatnonzero(repeats == 0)]
