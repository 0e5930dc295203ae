"""The routes that say what uploaded files are, and where the model holds them. They change nothing."""

import base64
import hashlib
import io
import itertools
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Body, Query, Response
from PIL import Image

from brickwork import Boxed, Model, Taught, clip_frames, find_alike, part_paths, thumbnail
from brickwork.server.boxes import Boxes, with_boxes
from brickwork.server.fields import Files, checked_ids, uploads
from brickwork.server.responses import reply

_MOST_PATHS = 200_000
_MOST_FRAMES = 120
_FRAME_SIDE = 1920


@dataclass
class Frame:
    time: float  # Seconds into the clip.
    jpeg: str  # In base64.
    size: tuple[int, int]  # The frame's own width and height. The JPEG may be smaller.


@dataclass
class Frames:
    frames: list[Frame]
    has_more: bool  # Whether the clip goes on past the last of these.


@dataclass
class PartFolder:
    part: str | None
    flaw: str | None


def routes(model: Model) -> APIRouter:
    router = APIRouter()

    @router.post("/frames")
    def frames_of_clip(
        files: Files,
        every: Annotated[
            float | None, Query(ge=0.01, le=3600, description="Seconds. The default is the frames that `learn` picks.")
        ] = None,
    ) -> Frames:
        """At most 120 frames of the first file, as JPEGs. A still image has none."""
        pictures = clip_frames(uploads(files)[0], every)
        frames = []
        for time, picture in itertools.islice(pictures, _MOST_FRAMES):
            size = Image.open(io.BytesIO(picture)).size if isinstance(picture, bytes) else picture.shape[1::-1]
            frames.append(Frame(time, base64.b64encode(thumbnail(picture, _FRAME_SIDE)).decode(), size))
        return Frames(frames, has_more=next(pictures, None) is not None)

    @router.post("/ids")
    def ids_of_photos(files: Files) -> list[str]:
        """The id that each image file has as an example, whether or not it was taught."""
        return [_example_id(file.read()) for file in uploads(files)]

    @router.post("/holders", response_model=list[list[str]])
    def holders(
        ids: Annotated[list[str], Body(embed=True, max_length=_MOST_PATHS, description="From /api/ids.")],
    ) -> Response:
        """For each id, the labels that hold that example now."""
        version = model.version  # Read first: if a change comes between, the asker sees an old version and asks again.
        held = model.examples(*checked_ids(ids)) if ids and model.labels else []
        labels_of: dict[str, set[str]] = {}
        for example in held:
            if example.label is not None:
                labels_of.setdefault(example.id, set()).add(example.label)
        return reply([sorted(labels_of.get(text.lower(), ())) for text in ids], version)

    @router.post("/boxes")
    def taught_boxes(files: Files) -> list[Taught] | None:
        """The boxes that were taught on the first file, or null if it was never taught."""
        return model.boxes(uploads(files)[0])

    @router.post("/alike")
    def alike(files: Files, boxes: Boxes = None) -> list[tuple[int, int, int, int]]:
        """Boxes on the other objects in the first file that are like the few in `boxes`."""
        picture = with_boxes(files, boxes or "[[]]")[0]
        assert isinstance(picture, Boxed)
        return find_alike(picture)

    @router.post("/parts")
    def part_folders(
        paths: Annotated[list[str], Body(embed=True, max_length=_MOST_PATHS, description="Relative, with `/`.")],
    ) -> list[PartFolder | None]:
        """For inspection: the part and the kind of flaw at each path, or null for a mask or a test picture."""
        return [PartFolder(*found) if found else None for found in part_paths(paths)]

    return router


def _example_id(content: bytes) -> str:
    """As docs/file-format.md defines a brick's `hashes`."""
    return f"{int.from_bytes(hashlib.sha256(content).digest()[:8], 'little'):016x}"
