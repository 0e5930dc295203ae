"""The routes that describe the model, and manage its labels and brick files."""

from dataclasses import dataclass
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Response

from brickwork.base import labels
from brickwork.base.errors import listening
from brickwork.bricks.methods import METHODS
from brickwork.learning import managing
from brickwork.model import Model
from brickwork.server.fields import Label, entry_of, no_label
from brickwork.server.live import LiveModel
from brickwork.storage import brickfile
from brickwork.storage.folder import Folder
from brickwork.storage.listing import Entry


@dataclass
class About:
    name: str
    read_only: bool
    problems: list[str]
    version: str
    albums: bool
    thumbnails: bool
    tolerance: float | None
    inspects: bool
    at_fault: list[str]
    missing: bool


@dataclass
class Set:
    step: int | None


@dataclass
class Renamed:
    label: str
    step: int | None
    warnings: list[str]


@dataclass
class Removed:
    removed: list[str]
    step: int | None
    warnings: list[str]


def routes(model: Model, live: LiveModel, read_only: bool) -> APIRouter:
    router, has_existed = APIRouter(), model.path.is_dir()

    def latest_step() -> int | None:
        return next((step.step for step in reversed(model.log())), None)

    @router.get("/model")
    def describe_model() -> About:
        """The model's name and version, what it keeps, and any damage. `missing` says that its folder has gone."""
        nonlocal has_existed
        about, exists = model.describe(deep=True), model.path.is_dir()
        has_existed |= exists
        inspects = any(METHODS[entry.kind]().kind().flaws for entry in about.entries[:1])
        kept = about.albums, about.thumbnails, about.tolerance
        name, missing = model.path.absolute().name, has_existed and not exists
        return About(name, read_only, about.problems, about.version, *kept, inspects, about.at_fault, missing)

    @router.patch("/model")
    def set_thumbnails(thumbnails: Annotated[bool, Query(description="False also takes out those it has.")]) -> Set:
        """Says whether the model keeps a small picture of each photo that it is taught."""
        return Set(managing.keep_thumbnails(Folder(model.path), thumbnails))

    @router.get("/labels")
    def list_labels() -> list[Entry]:
        """The labels in natural order, with the keys of `list --json`."""
        return model.describe(deep=True).entries

    @router.patch("/labels")
    def rename(label: Label, to: Annotated[str, Query(description="Its new name.")]) -> Renamed:
        """Renames a label."""
        old, new = entry_of(model, label).label, labels.normalise(to)
        with live.changing(old, new), listening() as warnings:
            model.rename(old, new)
            return Renamed(new, latest_step() if new != old else None, warnings)

    @router.delete("/labels")
    def remove(label: Label, erase: Annotated[bool, Query(description="Also from the history.")] = False) -> Removed:
        """Removes a label, by deleting its brick."""
        entry_of(model, label)
        with live.changing(label), listening() as warnings:
            return Removed(model.remove(label, erase=erase), latest_step(), warnings)

    @router.get("/bricks", response_class=Response)
    def download_brick(label: Label) -> Response:
        """A label's brick file."""
        try:
            data = (model.path / entry_of(model, label).file).read_bytes()
        except FileNotFoundError:
            raise no_label(label) from None
        disposition = f"attachment; filename*=UTF-8''{quote(brickfile.file_name(labels.normalise(label)))}"
        return Response(data, media_type="application/octet-stream", headers={"Content-Disposition": disposition})

    @router.delete("/bricks")
    def remove_file(file: Annotated[str, Query(description="A name from the model's `at_fault`.")]) -> Removed:
        """Deletes a brick file, even one that cannot be read."""
        with listening() as warnings:
            return Removed(removed := model.remove(files=[file]), latest_step() if removed else None, warnings)

    return router
