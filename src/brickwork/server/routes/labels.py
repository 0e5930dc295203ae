"""The routes that describe the model, and manage its labels and brick files."""

from dataclasses import dataclass
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response

from brickwork import Entry, Manifest, Measures, Model, NotFound, Notice, Outcome, Removed, Renamed
from brickwork.server.fields import Anyway, Files, Label, uploads
from brickwork.server.live import LiveModel
from brickwork.server.responses import VERSION_HEADER, changed, reply


@dataclass
class About:
    name: str
    read_only: bool
    problems: list[str]
    notices: list[Notice]  # The same problems, with their codes.
    at_fault: list[str]
    version: str
    albums: bool
    thumbnails: bool
    tolerance: float | None
    inspects: bool
    finds: bool
    missing: bool


def routes(model: Model, live: LiveModel, read_only: bool) -> APIRouter:
    router = APIRouter()
    has_existed = model.path.is_dir()

    @router.get("/model", response_model=About)
    def describe_model() -> Response:
        """The model's name and version, what it keeps, and any damage. `missing` says that its folder has gone."""
        nonlocal has_existed
        listing = model.describe(deep=True)
        exists = model.path.is_dir()
        has_existed |= exists
        about = About(
            name=model.path.absolute().name,
            read_only=read_only,
            problems=listing.problems,
            notices=listing.notices,
            at_fault=listing.at_fault,
            version=listing.version,
            albums=listing.albums,
            thumbnails=listing.thumbnails,
            tolerance=listing.tolerance,
            inspects=listing.task == "inspecting",
            finds=listing.task == "finding",
            missing=has_existed and not exists,
        )
        return reply(about, listing.version)

    @router.patch("/model", response_model=Outcome)
    def configure(
        thumbnails: Annotated[bool | None, Query(description="Whether to keep a small picture of each photo.")] = None,
        album: Annotated[bool | None, Query(description="Whether to keep each photo's name and vector.")] = None,
        anyway: Anyway = False,
    ) -> Response:
        """Sets what the model keeps. Turning something off also takes out what there is of it."""
        return changed(model.configure(album=album, thumbnails=thumbnails, anyway=anyway))

    @router.get("/labels", response_model=list[Entry])
    def list_labels() -> Response:
        """The labels in natural order, with the keys of `list --json`."""
        listing = model.describe(deep=True)
        return reply(listing.entries, listing.version)

    @router.get("/measures", response_model=Measures)
    def measures() -> Response:
        """What the model has measured of itself: the labels that it confuses, and how far off its counts may be."""
        version = model.version
        return reply(model.measures(), version)

    @router.patch("/labels", response_model=Renamed)
    def rename(
        label: Label,
        to: Annotated[str, Query(description="Its new name.")],
        combine: Annotated[bool, Query(description="Joins it to a label of that name.")] = False,
    ) -> Response:
        """Renames a label."""
        entry = model.describe(deep=True).entry(label)
        with live.changing("rename", entry.label, to):
            return changed(model.rename(entry.label, to, combine=combine))

    @router.delete("/labels", response_model=Removed)
    def remove(label: Label, erase: Annotated[bool, Query(description="Also from the history.")] = False) -> Response:
        """Removes a label, by deleting its brick."""
        entry = model.describe(deep=True).entry(label)
        with live.changing("remove", entry.label):
            return changed(model.remove(entry.label, erase=erase))

    @router.get("/bricks", response_class=Response)
    def download_brick(label: Label) -> Response:
        """A label's brick file."""
        entry = model.describe(deep=True).entry(label)
        try:
            data = (model.path / entry.file).read_bytes()
        except FileNotFoundError:
            message = f"The label {entry.label!r} has just been removed. See /api/labels."
            raise NotFound("no_such_label", message, label=entry.label) from None
        disposition = f"attachment; filename*=UTF-8''{quote(entry.file, safe='', errors='replace')}"
        headers = {"Content-Disposition": disposition, VERSION_HEADER: entry.version}
        return Response(data, media_type="application/octet-stream", headers=headers)

    @router.get("/albums", response_class=Response)
    def download_album(label: Label) -> Response:
        """A label's album, which `assemble` fetches with its brick."""
        return Response(model.album(label), media_type="application/octet-stream")

    @router.get("/manifest", response_model=Manifest)
    def manifest(
        request: Request,
        have: Annotated[list[str], Query(description="The digest of a record that the asker has.")] = [],  # noqa: B006
    ) -> Response:
        """The model in brief, by which `assemble` and `diff` fetch only what differs."""
        found = model.manifest(have)
        return reply(found, found.version, packed="gzip" in request.headers.get("accept-encoding", ""))

    @router.delete("/bricks", response_model=Removed)
    def remove_file(file: Annotated[str, Query(description="A name from the model's `at_fault`.")]) -> Response:
        """Deletes a brick file, even one that cannot be read."""
        return changed(model.remove(files=[file]))

    @router.put("/bricks", response_model=Entry)
    def replace_file(
        file: Annotated[str, Query(description="A name from the model's `at_fault`.")], files: Files
    ) -> Response:
        """Replaces a damaged brick file with the first upload. If that is not its label's brick, nothing changes."""
        (change,) = model.mend(file, uploads(files)[0]).changes
        listing = model.describe(deep=True)
        return reply(listing.entry(change.label), listing.version)

    return router
