"""The patches that such a brick kept: from inside its boxes, and from around them, each in order of priority."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from brickwork.bricks.brick import Brick
from brickwork.bricks.detector.finder import tensors_in


@dataclass(frozen=True)
class Sightings:
    """Places and boxes are shares of their picture's width and height."""

    examples: np.ndarray
    pictures: np.ndarray  # The id of each example's picture.
    inside: np.ndarray  # Packed patches.
    inside_examples: np.ndarray
    inside_places: np.ndarray  # Across and down.
    inside_boxes: np.ndarray
    inside_grids: np.ndarray  # The columns and rows of the patch's picture.
    around: np.ndarray  # Packed patches that lie in no box.
    around_pictures: np.ndarray
    around_places: np.ndarray

    @staticmethod
    def in_brick(brick: Brick) -> "Sightings":
        return Sightings(**tensors_in(brick))

    @staticmethod
    def joined(parts: Sequence["Sightings"]) -> "Sightings":
        return Sightings(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Sightings)))

    def ground(self, most: int) -> "Sightings":
        """Each patch from around the boxes once, in an order that looks random."""
        bits = self.around_pictures ^ np.ascontiguousarray(self.around_places).view(np.uint64).reshape(-1)
        for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(factor)
        return self.rows(slice(0), np.unique(bits, return_index=True)[1][:most])

    def rows(self, inside: np.ndarray | slice, around: np.ndarray | slice) -> "Sightings":
        chosen = {"inside": inside, "around": around}
        sides = {field.name: field.name.split("_")[0] for field in fields(self)}
        return replace(
            self, **{name: getattr(self, name)[chosen[side]] for name, side in sides.items() if side in chosen}
        )

    @property
    def inside_pictures(self) -> np.ndarray:
        order = self.examples.argsort()
        return self.pictures[order[np.searchsorted(self.examples, self.inside_examples, sorter=order)]]
