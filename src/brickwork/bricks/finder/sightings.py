"""What a brick keeps so that its label can be found: patches from inside its boxes, and from around them.

Each patch has a priority that depends on itself alone, and the first few thousand are kept. So what is kept does not
depend on the order of teaching, nor on how bricks were combined.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from brickwork.bricks.brick import Brick, Layout
from brickwork.bricks.finder.geometry import area, edge_distances, places_in
from brickwork.encoders.identity import MOST_PATCHES

VALUES = 384  # Of a patch's vector.
MOST_KEPT = 3000  # Patches from inside, and as many from around.
_MOST_OF_ONE = 1024  # The same, for one example.
_PREFIX = "find_"


@dataclass(frozen=True)
class Sightings:
    """Places and boxes are shares of their picture's width and height."""

    examples: np.ndarray  # The ids of those that were seen in their pictures.
    pictures: np.ndarray  # The id of each one's picture.
    inside: np.ndarray  # Packed patches.
    inside_examples: np.ndarray
    inside_places: np.ndarray  # Across and down.
    inside_boxes: np.ndarray
    inside_grids: np.ndarray  # The columns and rows of the patch's picture.
    around: np.ndarray  # Packed patches that lie in no box.
    around_pictures: np.ndarray
    around_places: np.ndarray

    @staticmethod
    def of_example(
        example: int, picture: int, grid: np.ndarray, box: np.ndarray | None, boxes: np.ndarray
    ) -> "Sightings":
        """`grid` is packed, and `boxes` are all that the picture has. With no `box`, the example is the background."""
        places, patches = places_in(*grid.shape[:2]), grid.reshape(-1, grid.shape[2])
        depths = edge_distances(places[:, None], boxes).min(2)
        around = np.flatnonzero((depths <= 0).all(1))
        inside = np.empty(0, int)
        if box is not None:
            own_depths = edge_distances(places, box).min(1)
            is_in_smaller = (depths[:, area(boxes) < area(box)] > 0).any(1)  # It is most likely in front.
            inside = np.union1d(np.flatnonzero((own_depths > 0) & ~is_in_smaller), [own_depths.argmax()])
        return Sightings(
            examples=np.array([example], np.uint64),
            pictures=np.array([picture], np.uint64),
            inside=patches[inside],
            inside_examples=np.full(len(inside), example, np.uint64),
            inside_places=places[inside],
            inside_boxes=np.full((len(inside), 4), 0 if box is None else box, np.float32),
            inside_grids=np.full((len(inside), 2), grid.shape[1::-1], np.float32),
            around=patches[around],
            around_pictures=np.full(len(around), picture, np.uint64),
            around_places=places[around],
        ).trimmed(_MOST_OF_ONE, _MOST_OF_ONE)

    @staticmethod
    def in_brick(brick: Brick) -> "Sightings | None":
        if _PREFIX + "examples" not in brick.tensors:
            return None
        return Sightings(*(brick.tensors[_PREFIX + field.name] for field in fields(Sightings)))

    @staticmethod
    def joined(parts: Sequence["Sightings"]) -> "Sightings":
        return Sightings(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Sightings)))

    def of_only(self, ids: np.ndarray) -> "Sightings":
        """A picture's background stays while any of its boxes does."""
        examples, first = np.unique(self.examples, return_index=True)
        rows = first[np.isin(examples, ids)]
        rest = self.rows(np.isin(self.inside_examples, ids), np.isin(self.around_pictures, self.pictures[rows]))
        return replace(rest, examples=self.examples[rows], pictures=self.pictures[rows])

    def trimmed(self, most_inside: int, most_around: int) -> "Sightings":
        """Each patch once, in order of priority. A small box keeps a larger share of its patches."""
        chances, inside = np.unique(_chances(self.inside_examples, self.inside_places), return_index=True)
        patch_counts = area(self.inside_boxes[inside]) * self.inside_grids[inside].prod(1)
        inside = inside[np.argsort(chances * np.sqrt(patch_counts), kind="stable")]
        _, around = np.unique(_chances(self.around_pictures, self.around_places), return_index=True)
        return self.rows(inside[:most_inside], around[:most_around])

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


@dataclass(frozen=True, eq=False)
class Finder:
    """What a brick, or a lesson, has for finding."""

    detail: int  # About how many patches its pictures were cut into.
    sightings: Sightings

    @staticmethod
    def in_brick(brick: Brick) -> "tuple[Finder, ...]":
        seen = Sightings.in_brick(brick)
        return (Finder(brick.header.find_detail, seen),) if seen else ()


def with_finder(brick: Brick, finders: Sequence[Finder]) -> Brick:
    """`brick`, with whatever the `finders` have of its examples."""
    finders = [finder for finder in finders if brick.holds(finder.sightings.examples).any()]
    tensors = {name: tensor for name, tensor in brick.tensors.items() if not name.startswith(_PREFIX)}
    if finders:
        kept = Sightings.joined([finder.sightings for finder in finders])
        kept = kept.of_only(brick.hashes).trimmed(MOST_KEPT, MOST_KEPT)
        tensors |= {_PREFIX + field.name: getattr(kept, field.name) for field in fields(kept)}
    detail = max((finder.detail for finder in finders), default=0)
    result = Brick(replace(brick.header, find_detail=detail), tensors)
    return brick if detail == brick.header.find_detail and result.has_same_numbers(brick) else result


def has_seen(brick: Brick, ids: np.ndarray) -> np.ndarray:
    return np.isin(ids, brick.tensors.get(_PREFIX + "examples", np.empty(0, np.uint64)))


def layout(brick: Brick) -> Layout:
    """Raises ValueError if the tensors contradict one another."""
    held = Sightings.in_brick(brick)
    if held is None:
        raise ValueError("it lacks its patches for finding")
    if not (brick.holds(held.examples).all() and np.isin(held.inside_examples, held.examples).all()):
        raise ValueError("it has patches of examples that it does not hold")
    examples, inside, around = held.examples.size, held.inside_examples.size, held.around_pictures.size
    if max(inside, around) > MOST_KEPT or (held.inside_grids < 1).any():
        raise ValueError("its patches for finding are impossible")
    tensors: Layout = {
        "examples": ("uint64", (examples,), 0),
        "pictures": ("uint64", (examples,), 0),
        "inside": ("int8", (inside, VALUES), 127),
        "inside_examples": ("uint64", (inside,), 0),
        "inside_places": ("float32", (inside, 2), 1),
        "inside_boxes": ("float32", (inside, 4), 1),
        "inside_grids": ("float32", (inside, 2), MOST_PATCHES),
        "around": ("int8", (around, VALUES), 127),
        "around_pictures": ("uint64", (around,), 0),
        "around_places": ("float32", (around, 2), 1),
    }
    return {_PREFIX + name: entry for name, entry in tensors.items()}


def _chances(ids: np.ndarray, places: np.ndarray) -> np.ndarray:
    """A number from 0 to 1 that looks random, and depends only on each id and place."""
    bits = ids ^ np.ascontiguousarray(places).view(np.uint64).reshape(-1)
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(factor)
    return bits / 2.0**64
