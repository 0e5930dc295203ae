"""The routes under /api. Uploads last only as long as their request."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, File, Form, HTTPException, Query, Response, UploadFile

from brickwork.base import labels
from brickwork.base.errors import BrickworkError
from brickwork.bricks.assembly import Prediction
from brickwork.learning.assemble import Offer
from brickwork.learning.changes import Outcome
from brickwork.model import Model
from brickwork.server.live import LiveModel
from brickwork.sources import Example, Skipped
from brickwork.storage import brickfile
from brickwork.storage.holding import Holding
from brickwork.storage.listing import Entry

Files = Annotated[list[UploadFile], File(description="One or more files.")]
Label = Annotated[str, Query(description="A label of the model.")]


@dataclass
class About:
    name: str
    read_only: bool
    problems: list[str]
    version: str
    albums: bool
    thumbnails: bool


def routes(model: Model, read_only: bool) -> APIRouter:
    router, live = APIRouter(prefix="/api"), LiveModel(model)

    def file_of(label: str) -> Path:
        known = {entry.label: entry.file for entry in model.describe(deep=True).entries}
        if (name := known.get(labels.normalise(label))) is None:
            raise _no_label(label, labels.suggestion(label, known))
        return model.path / name

    @router.get("/model")
    def describe_model() -> About:
        """The model's name and version, whether it can be changed, what it keeps, and any damage in its folder."""
        about = model.describe(deep=True)
        return About(
            model.path.absolute().name, read_only, about.problems, about.version, about.albums, about.thumbnails
        )

    @router.get("/labels")
    def list_labels() -> list[Entry]:
        """The labels in natural order, with the keys of `list --json`."""
        return model.describe(deep=True).entries

    @router.post("/predict")
    def predict(
        files: Files,
        top: Annotated[int, Query(description="How many of the nearest labels to give.")] = 3,
        tolerance: Annotated[float, Query(description="Below 1 flags more images as unknown.")] = 1.0,
    ) -> list[Prediction | Skipped]:
        """One answer for each file, with the keys of `predict --json`. If none is readable, it is a 400."""
        answers = live.predict(_examples(files), top, tolerance)
        if all(isinstance(answer, Skipped) for answer in answers):
            raise BrickworkError("\n".join(map(str, answers)))
        return answers

    @router.post("/learn")
    def learn(
        label: Annotated[str, Form(description="The label to add or extend.")],
        files: Files,
        strict: Annotated[bool, Query(description="False skips unreadable files, and lists them.")] = True,
    ) -> Outcome:
        """Teaches a label from images. An unreadable one is a 400, and nothing changes."""
        with live.changing(label):
            return model.learn(_examples(files), label, strict=strict)

    @router.patch("/labels")
    def rename(label: Label, to: Annotated[str, Query(description="Its new name.")]) -> dict[str, str]:
        """Renames a label."""
        file_of(label)
        with live.changing(label, to):
            model.rename(label, to)
        return {"label": labels.normalise(to)}

    @router.delete("/labels")
    def remove(label: Label) -> dict[str, list[str]]:
        """Removes a label, by deleting its brick."""
        file_of(label)
        with live.changing(label):
            return {"removed": model.remove(label)}

    @router.get("/bricks", response_class=Response)
    def download_brick(label: Label) -> Response:
        """A label's brick file."""
        try:
            data = file_of(label).read_bytes()
        except FileNotFoundError:
            raise _no_label(label) from None
        disposition = f"attachment; filename*=UTF-8''{quote(brickfile.file_name(labels.normalise(label)))}"
        return Response(data, media_type="application/octet-stream", headers={"Content-Disposition": disposition})

    @router.post("/bricks")
    def upload_bricks(
        files: Files,
        replace: Annotated[bool, Query(description="For a label on both sides, take the upload.")] = False,
        combine: Annotated[bool, Query(description="For a label on both sides, pool the two.")] = False,
    ) -> Outcome:
        """Assembles brick files into the model. A label on both sides is a 409 unless you say what to do."""
        offers = [_offer(file) for file in files]
        with live.changing(*(holding.label for _, holding in offers)):
            return model.assemble(*offers, replace=replace, combine=combine)

    return router


def _no_label(label: str, hint: str = "") -> HTTPException:
    return HTTPException(404, f"There is no label {label!r}.{hint} See /api/labels.")


def _examples(files: list[UploadFile]) -> list[Example]:
    return [Example(file.filename or "upload", None, functools.partial(_content, file)) for file in files]


def _content(file: UploadFile) -> bytes:
    file.file.seek(0)
    return file.file.read()


def _offer(file: UploadFile) -> Offer:
    name = file.filename or "upload"
    return name, Holding.lone(brickfile.from_bytes(name, _content(file)))
