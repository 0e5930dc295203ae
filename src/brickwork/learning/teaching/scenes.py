"""Teaching a model to find: each box is also seen in its place in the whole picture."""

import collections
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace

import numpy as np

from brickwork.base import BrickworkError, Skipped, UnreadableImage, listening, option
from brickwork.base.labels import BACKGROUND
from brickwork.bricks import records
from brickwork.bricks.finder.geometry import overlaps
from brickwork.bricks.finder.sightings import Finder, Sightings
from brickwork.bricks.methods import USUAL_DETAIL
from brickwork.encoders import loading
from brickwork.encoders.encoder import Encoder, Result
from brickwork.sources import Example
from brickwork.sources.origin import Origin
from brickwork.storage.reading.contents import LabelContents

LESSON_SIZE = 256  # An example's sightings take up to 1 MB until they are saved.
_SAME_OBJECT = 0.6  # The overlap from which two boxes of one label are taken for one.
_PATCHES_AT_HAND = 500_000  # A picture is met again for each of its labels.

Scene = tuple[np.ndarray, tuple[int, int]]  # A picture's packed grid, and its width and height.


def detail_for(held: LabelContents | None, asked: int | None, usual: int) -> int:
    """With how many patches a label looks at its pictures. One that finds already keeps its own."""
    own = held.brick.header.find_detail if held else 0
    if held and own and asked not in (None, own):
        message = f"{held.label!r} finds with a detail of {own}. Leave {option('detail')} out, or remove it first."
        raise BrickworkError("recipes_differ", message)
    return own or asked or usual or USUAL_DETAIL


def require_boxes(examples: Sequence[Example]) -> None:
    """For the run that first teaches a model to find."""
    if not any(example.box or isinstance(example.content, UnreadableImage) for example in examples):
        raise BrickworkError(
            "no_boxes",
            "The source has no boxes, so it cannot teach where objects lie. Give annotations, such as COCO, Pascal VOC "
            f"or YOLO, or leave {option('find', True)} out.",
        )


def is_placed(example: Example) -> bool:
    """Whether it says where its label lies, or that nothing does."""
    return example.box is not None or example.label == BACKGROUND


def redrawn(held: LabelContents, offered: Mapping[int, Example]) -> set[int]:
    """The label's boxes that the source no longer has, and has drawn again nearly where they were."""
    seen = Sightings.in_brick(held.brick)
    if seen is None:
        return set()
    by_picture = collections.defaultdict(list)
    for example in offered.values():
        if example.box:
            by_picture[example.scene()[1]].append(example.box)
    notes = held.album.by_id()
    old = set()
    for digest, picture in zip(seen.examples.tolist(), seen.pictures.tolist(), strict=True):
        box = Origin.parse(notes[digest].name or "").box if digest in notes and digest not in offered else None
        new_boxes = by_picture.get(picture)
        if box and new_boxes and overlaps(np.array([box]), np.array(new_boxes)).max() >= _SAME_OBJECT:
            old.add(digest)
    return old


class SceneReader:
    """Encodes examples as `encoder` does, and adds their sightings. Workers may share one."""

    def __init__(self, encoder: Encoder, detail: int, device: str | None, precision: str | None = None) -> None:
        self._encoder = encoder
        self._patches = loading.for_finding(detail, device, precision)
        self._patches.prepare()
        self._scenes: collections.OrderedDict[int, Future[Scene]] = collections.OrderedDict()
        self._most_scenes = _PATCHES_AT_HAND // detail
        self._lock = threading.Lock()

    def encode_batch(self, examples: Sequence[Example]) -> list[Result]:
        return list(map(self._with_finder, examples, self._encoder.encode_batch(examples)))

    def _with_finder(self, example: Example, result: Result) -> Result:
        if isinstance(result, Skipped) or not is_placed(example):
            return result
        try:
            return replace(result, finder=Finder(self._patches.identity.detail, self._sightings(example)))
        except UnreadableImage as error:
            return Skipped.of(example.name, error)

    def _sightings(self, example: Example) -> Sightings:
        picture, picture_id, boxes = example.scene()
        grid, size = self._scene(picture_id, picture)
        extent = np.array([*size, *size], np.float32)
        box = np.array(example.box, np.float32) / extent if example.box else None
        shares = np.array(boxes, np.float32).reshape(-1, 4) / extent
        return Sightings.of_example(example.digest(), picture_id, grid, box, shares)

    def _scene(self, picture_id: int, picture: Example) -> Scene:
        """The first worker to ask encodes it, and the others wait for that."""
        ours: Future[Scene] = Future()
        with self._lock:
            scene = self._scenes.setdefault(picture_id, ours)
            if len(self._scenes) > self._most_scenes:
                self._scenes.popitem(last=False)
        if scene is ours:
            try:
                with listening(hold_back=True):  # What there is to say of the picture was said of its box.
                    pixels, size, _ = self._patches.decode(picture)
                assert size
                ours.set_result((records.packed(self._patches.network(pixels[None])[0]), size))
            except Exception as error:
                ours.set_exception(error)
        return scene.result()
