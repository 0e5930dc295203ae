"""Teaching a model to find: each box is also seen in its place in the whole picture."""

import collections
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from brickwork.base import BrickworkError, Skipped, UnreadableImage, listening, option, workers
from brickwork.base.labels import BACKGROUND
from brickwork.base.progress import Advance
from brickwork.bricks.detector.finder import Finder
from brickwork.bricks.detector.places import Places
from brickwork.bricks.detector.views import Shot, View
from brickwork.encoders import search
from brickwork.encoders.search import SearchEncoder
from brickwork.sources import Example
from brickwork.sources.decoding import images, opening
from brickwork.storage.reading.contents import LabelContents

_VIEWS_AT_HAND = 600  # A picture is met again for each of its labels.


@dataclass(frozen=True)
class Scenes:
    """What a source shows of where one label lies, and the views that the label still needs of it."""

    finder: Finder
    pictures: dict[int, Example]
    missing: list[Shot]


def require_boxes(examples: Sequence[Example]) -> None:
    """For the run that first teaches a model to find."""
    if not any(example.box or isinstance(example.content, UnreadableImage) for example in examples):
        raise BrickworkError(
            "no_boxes",
            "The source has no boxes, so it cannot teach where objects lie. Give annotations, such as COCO, Pascal VOC "
            f"or YOLO, or a table of dots, or leave {option('find', True)} out.",
        )


def planned(
    offered: Mapping[int, Example], held: LabelContents | None, staying: Collection[int], detail: int
) -> Scenes:
    """`staying` are the examples that the label will go on holding, and `detail` is the one asked for, or 0."""
    finders = held.album.finders if held else ()
    own = max((finder.asked_detail for finder in finders), default=0)
    if held and own and detail not in (0, own):
        message = f"{held.label!r} finds with a detail of {own}. Leave {option('detail')} out, or remove it first."
        raise BrickworkError("recipes_differ", message)
    places, pictures = places_of(offered)
    finder = Finder(places, asked_detail=detail)
    whole = Finder.joined([*finders, finder], np.fromiter([*staying, *offered], np.uint64))
    return Scenes(finder, pictures, [shot for shot in whole.missing() if shot.picture in pictures])


def places_of(offered: Mapping[int, Example]) -> tuple[Places, dict[int, Example]]:
    """Of the examples that say where their label lies, or that nothing does. With their pictures, by id."""
    pictures: dict[int, Example] = {}
    sizes: dict[int, tuple[int, int]] = {}
    rows = []
    for digest, example in sorted(offered.items()):
        if example.box is None and example.label != BACKGROUND:
            continue
        picture, picture_id = example.scene()
        try:
            if picture_id not in pictures:
                sizes[picture_id] = opening.frame(picture.picture())[:2]
                pictures[picture_id] = picture.pinned(picture_id)
        except UnreadableImage:  # It is reported when it is encoded.
            continue
        size = sizes[picture_id]
        rows.append((digest, picture_id, size, np.divide(example.box or (0, 0, 0, 0), size * 2)))
    if not rows:
        return Places.none(), {}
    types = np.uint64, np.uint64, np.int64, np.float32
    return Places(*map(np.array, zip(*rows, strict=True), types)), pictures


@dataclass(frozen=True)
class _Viewing:
    """It can be sent to a cluster."""

    encoder: SearchEncoder
    shots: Mapping[str, list[Shot]]  # By their picture's name.

    def __call__(self, pictures: Sequence[Example]) -> list[list[View] | Skipped]:
        return [self._views(picture) for picture in pictures]

    def _views(self, picture: Example) -> list[View] | Skipped:
        encoder = self.encoder.load()
        encoder.prepare()
        try:
            # What there is to say of the picture was said of its boxes.
            with listening(hold_back=True), images.upright(picture.picture()) as image:
                shots = self.shots[picture.file]
                grids = workers.map_ahead(lambda shot: search.grid_of(encoder, image, shot.tile), shots)
                return list(map(View.of, shots, grids))
        except UnreadableImage as error:
            return Skipped.of(picture.name, error)


class Viewer:
    """Encodes the views that lessons need. `each` is an executor's."""

    def __init__(self, encoder: SearchEncoder, each: Callable[[_Viewing, Sequence[Example]], Iterable]) -> None:
        self._encoder = encoder
        self._each = each
        self._at_hand: collections.OrderedDict[Shot, View] = collections.OrderedDict()

    def finder_of(self, scenes: Scenes, advance: Advance) -> Finder:
        views = [self._at_hand[shot] for shot in scenes.missing if shot in self._at_hand]
        advance(len(views))
        shots = collections.defaultdict(list)
        for shot in scenes.missing:
            if shot not in self._at_hand:
                shots[str(shot.picture)].append(shot)
        pictures = [Example(name, None, scenes.pictures[int(name)].content) for name in shots]
        for picture, its_views in zip(pictures, self._each(_Viewing(self._encoder, shots), pictures), strict=True):
            advance(len(shots[picture.file]))
            views += [] if isinstance(its_views, Skipped) else its_views
        self._at_hand.update((view.shot, view) for view in views)
        while len(self._at_hand) > _VIEWS_AT_HAND:
            self._at_hand.popitem(last=False)
        return Finder(scenes.finder.places, views, scenes.finder.asked_detail)
