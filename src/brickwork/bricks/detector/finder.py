"""What a label has for finding: where its examples lie, views of their pictures, and the detector trained on those.

All of it travels with the label's album until the brick is stored. Only then is the detector trained, and only if
none that came along has seen the same boxes and views.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from brickwork.base.progress import Advance
from brickwork.bricks import records
from brickwork.bricks.brick import Brick, Layout
from brickwork.bricks.detector import earlier, fitting, views
from brickwork.bricks.detector.places import Places
from brickwork.bricks.detector.views import MOST_VIEWS, Shot, View
from brickwork.bricks.header import BACKGROUND

PREFIX = "find_"
_BYTES_OF_VIEWS = 3_000_000  # In the brick itself, so that a small label can be corrected with no album.


@dataclass(frozen=True, eq=False)
class Finder:
    places: Places = field(default_factory=Places.none)
    views: Sequence[View] = ()
    asked_detail: int = 0  # In place of the one that the boxes call for.
    trained: Brick | None = None  # A brick whose detector knows just these places.
    seen: frozenset[int] = frozenset()  # The keys of the views that it was trained on.

    @staticmethod
    def in_brick(brick: Brick) -> "tuple[Finder, ...]":
        if not brick.header.find_detail:
            return ()
        tensors = tensors_in(brick)
        if earlier.has_votes(tensors):
            places, its_views = earlier.converted(tensors)
            return (Finder(places, its_views, 0, brick, frozenset(view.key for view in its_views)),)
        seen = frozenset(tensors["seen"].tolist())
        return (Finder(Places.of(tensors), views.from_tensors(tensors), int(tensors["asked"][0]), brick, seen),)

    @staticmethod
    def in_records(stored: Sequence[bytes]) -> "tuple[Finder, ...]":
        found = [view for record in stored if record for view in views.from_tensors(records.from_bytes(record))]
        return (Finder(views=found),) if found else ()

    @staticmethod
    def joined(finders: Sequence["Finder"], ids: np.ndarray) -> "Finder":
        """What they have of the examples `ids`. Of two views that are the same but for rounding, the first stays."""
        places = Places.joined([finder.places for finder in finders]).of_only(ids)
        by_key = {view.key: view for finder in reversed(finders) for view in finder.views}
        its_views = [view for view in by_key.values() if view.shot.picture in places.by_picture]
        return Finder(places, its_views, max((finder.asked_detail for finder in finders), default=0))

    @functools.cached_property
    def planned(self) -> dict[Shot, float]:
        """The views that its boxes call for, each with its rank, the lowest first."""
        ranked = [
            pair
            for picture, (size, boxes) in self.places.by_picture.items()
            for pair in views.ranked(picture, size, boxes, self.asked_detail or views.detail_for(boxes))
        ]
        return {shot: rank for rank, shot in sorted(ranked)}

    def missing(self) -> list[Shot]:
        held = {view.shot for view in self.views}
        return [shot for shot in list(self.planned)[:MOST_VIEWS] if shot not in held]

    @functools.cached_property
    def chosen(self) -> list[View]:
        """Where a picture's boxes have changed and it was not at hand, the views that there are stand in."""
        ranks = {view: self.planned[view.shot] for view in self.views if view.shot in self.planned}
        as_planned = {view.shot.picture for view in ranks}
        ranks |= {view: math.inf for view in self.views if view.shot.picture not in as_planned}
        return sorted(ranks, key=lambda view: (ranks[view], view.key))[:MOST_VIEWS]

    def records(self, ids: np.ndarray) -> list[bytes]:
        """What an album keeps for each of `ids`. A picture's views lie with the first of its examples."""
        is_listed = np.isin(self.places.examples, ids)
        examples, pictures = self.places.examples[is_listed].tolist(), self.places.pictures[is_listed].tolist()
        first = dict(zip(reversed(pictures), reversed(examples), strict=True))
        held: dict[int | None, list[View]] = {}
        for view in self.chosen:
            held.setdefault(first.get(view.shot.picture), []).append(view)
        return [records.to_bytes(views.to_tensors(held[digest])) if digest in held else b"" for digest in ids.tolist()]

    @property
    def detail(self) -> int:
        """With how many patches a picture is to be searched."""
        details = sorted(views.detail_for(boxes) for _, boxes in self.places.by_picture.values())
        return self.asked_detail or details[len(details) // 2]


def with_detector(brick: Brick, finders: Sequence[Finder], advance: Advance | None = None) -> Brick:
    """`brick`, with a detector for whatever the `finders` have of its examples."""
    whole = Finder.joined(finders, brick.hashes)
    keys = {view.key for view in whole.chosen}
    fitting_ones = [one for one in finders if one.trained and one.places.is_same_as(whole.places) and keys <= one.seen]
    if fitting_ones:
        trained = max(fitting_ones, key=lambda one: len(one.seen)).trained
        assert trained
        detail, tensors = trained.header.find_detail, tensors_in(trained)
    elif keys:
        detail, tensors = whole.detail, trained_tensors(whole, brick.header.role == BACKGROUND, advance)
    else:
        detail, tensors = 0, {}
    others = {name: tensor for name, tensor in brick.tensors.items() if not name.startswith(PREFIX)}
    result = Brick(replace(brick.header, find_detail=detail), others | {PREFIX + n: t for n, t in tensors.items()})
    return brick if detail == brick.header.find_detail and result.has_same_numbers(brick) else result


def trained_tensors(finder: Finder, is_background: bool, advance: Advance | None = None) -> dict[str, np.ndarray]:
    sizes = np.cumsum([view.codes.nbytes for view in finder.chosen])
    tensors = finder.places.tensors() | views.to_tensors(finder.chosen[: max(1, sum(sizes <= _BYTES_OF_VIEWS))])
    tensors |= {"seen": np.array([view.key for view in finder.chosen], np.uint64)}
    tensors |= {"asked": np.array([finder.asked_detail], np.int64)}
    if is_background:
        return tensors | fitting.of_background(finder.chosen)
    return tensors | fitting.of_label(finder.places, finder.chosen, advance)


def tensors_in(brick: Brick) -> dict[str, np.ndarray]:
    return {name.removeprefix(PREFIX): brick.tensors[name] for name in brick.tensors if name.startswith(PREFIX)}


def places_in(brick: Brick) -> Places:
    tensors = tensors_in(brick)
    if earlier.has_votes(tensors):
        return earlier.places_of(tensors)
    return Places.of(tensors) if tensors else Places.none()


def count_error_of(brick: Brick) -> float | None:
    """On the pictures that it held out while it was trained. None if it had too few."""
    errors = brick.tensors.get(PREFIX + "count_error", np.empty(0))
    return round(float(errors.item()), 3) if len(errors) else None


def layout(brick: Brick) -> Layout:
    """Raises ValueError if the tensors contradict one another."""
    tensors = tensors_in(brick)
    if "examples" not in tensors or not brick.holds(tensors["examples"]).all():
        raise ValueError("its boxes for finding are not those of its examples")
    found = earlier.layout(tensors) if earlier.has_votes(tensors) else _layout(tensors, brick.header.role == BACKGROUND)
    return {PREFIX + name: entry for name, entry in found.items()}


def _layout(tensors: Mapping[str, np.ndarray], is_background: bool) -> Layout:
    kept, tiles = views.from_tensors(tensors), tensors["view_tiles"]
    if not kept or (tiles[:, :2] < 1).any():
        raise ValueError("its views are impossible")
    shapes = {name: (tensor.dtype.name, tensor.shape, 1e4) for name, tensor in views.to_tensors(kept).items()}
    shapes |= {"seen": ("uint64", (tensors["seen"].size,), 0), "asked": ("int64", (1,), 0)}
    return shapes | Places.layout(tensors["examples"].size) | fitting.layout(tensors, is_background)
