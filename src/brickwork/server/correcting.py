"""The routes that show what a model was taught, and take it back."""

import functools
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response

from brickwork.answering import doubts
from brickwork.answering.doubts import Doubt
from brickwork.base import labels
from brickwork.base.errors import BrickworkError
from brickwork.learning.changes import Outcome
from brickwork.model import Model
from brickwork.server.fields import Label, entry_of, no_label
from brickwork.server.live import LiveModel
from brickwork.storage import album as albums
from brickwork.storage.folder import album_name
from brickwork.storage.history import Step
from brickwork.storage.settings import example_id, parse_id

Ids = Annotated[list[str], Query(alias="id", description="An example's id. Give it once for each.")]


def routes(model: Model, live: LiveModel) -> APIRouter:
    router = APIRouter()

    @router.get("/examples")
    def list_examples(label: Label) -> list[Doubt]:
        """A label's examples, the most doubtful first. A `doubt` above 1 is worth a look."""
        label, predictor = entry_of(model, label).label, model.predictor()
        if label not in predictor.labels:
            raise no_label(label)
        return doubts.ranked(predictor, label)

    @router.delete("/examples")
    def forget(
        ids: Ids,
        label: Annotated[str | None, Query(description="Takes them out of this label alone.")] = None,
        erase: Annotated[bool, Query(description="Also from the history, for good.")] = False,
    ) -> Outcome:
        """Forgets examples."""
        with live.changing(*filter(None, [label])):
            return model.forget(*_checked(ids), label=label, erase=erase)

    @router.patch("/examples")
    def move(ids: Ids, to: Annotated[str, Query(description="A label, old or new.")]) -> Outcome:
        """Moves examples out of the labels that hold them."""
        with live.changing(to):
            return model.learn(_checked(ids), to, move=True)

    @router.get("/thumbnails", response_class=Response)
    def thumbnail(
        label: Label, wanted: Annotated[str | None, Query(alias="id", description="Without it, the first.")] = None
    ) -> Response:
        """An example's small picture, as a JPEG. It is a 404 unless the model has kept one."""
        path = model.path / album_name(labels.normalise(label))
        try:
            found = _thumbnails(path, (status := path.stat()).st_ino, status.st_mtime_ns, status.st_size)
        except OSError:
            found = {}
        if not (data := found.get(wanted or next(iter(found), ""))):
            raise HTTPException(404, f"The model keeps no such picture of {label!r}. See /api/examples.")
        return Response(data, media_type="image/jpeg")

    @router.get("/history")
    def history() -> list[Step]:
        """The steps of `log --json`, the latest last."""
        return model.log() if model.path.is_dir() else []

    @router.post("/undo")
    def undo(
        to: Annotated[int | None, Query(description="Returns to the model as it was after this step.")] = None,
    ) -> Outcome:
        """Takes back the latest change that still stands."""
        return model.undo(to)

    return router


def _checked(ids: list[str]) -> list[str]:
    """Anything else would be taken for a path on this machine."""
    for text in ids:
        if parse_id(text) is None:
            raise BrickworkError(f"{text!r:.60} is not an example's id. See /api/examples.")
    return ids


@functools.lru_cache(maxsize=8)
def _thumbnails(path: Path, *_stamp: int) -> dict[str, bytes]:
    notes = found[1].by_id() if (found := albums.read_any(path)) else {}
    return {example_id(digest): note.thumbnail for digest, note in notes.items() if note.thumbnail}
