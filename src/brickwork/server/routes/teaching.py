"""The routes that add to the model, and those that say beforehand what would happen."""

from typing import Annotated

from fastapi import APIRouter, Body, File, Form, Query, Response, UploadFile
from fastapi.exceptions import RequestValidationError

from brickwork import Boxed, BrickworkError, Model, Offer, Outcome, Synced, label_paths
from brickwork.server.boxes import Boxes, with_boxes
from brickwork.server.fields import Anyway, Files, Waive, uploads
from brickwork.server.live import LiveModel
from brickwork.server.responses import changed

_MOST_PATHS = 200_000


def routes(model: Model, live: LiveModel) -> APIRouter:
    router = APIRouter()

    @router.post("/learn", response_model=Outcome)
    def learn(
        waive: Waive,
        files: Annotated[list[UploadFile], File(default_factory=list, description="Words need none.")],
        label: Annotated[str | None, Form(description="The label to add or extend. Boxes may have their own.")] = None,
        words: Annotated[str | None, Form(description="A description of the label.")] = None,
        by_name: Annotated[bool, Query(description="Also learns the label from its name.")] = False,
        boxes: Boxes = None,
        find: Annotated[bool, Query(description="Also teaches where the labels lie, from `boxes`.")] = False,
        whole: Annotated[bool, Query(description="Takes out every other box that these pictures have.")] = False,
        flaw: Annotated[str | None, Form(description="Teaches them as this kind of flaw of the part.")] = None,
        strict: Annotated[bool, Query(description="False skips unreadable files, and lists them.")] = True,
        move: Annotated[bool, Query(description="Takes these images out of any other label.")] = False,
        method: Annotated[str | None, Query(description="`patches` starts a model that finds flaws.")] = None,
        step: Annotated[
            int | None, Query(description="Adds to this step of the history, while it is the latest.")
        ] = None,
        anyway: Anyway = False,
    ) -> Response:
        """Teaches a label from images or words. An unreadable one is a 400, and nothing changes."""
        if not (files or words or by_name):
            raise RequestValidationError([{"loc": ("body", "files"), "msg": "Field required"}])
        if label is None and boxes is None:
            raise RequestValidationError([{"loc": ("body", "label"), "msg": "Field required"}])
        source = with_boxes(files, boxes, label, model.labels if whole else ())
        named = {str(name) for each in source if isinstance(each, Boxed) for _, name in each.boxes}
        with live.changing("learn", *named, *filter(None, [label])):
            outcome = model.learn(
                source or None,
                None if boxes and not flaw else label,
                words=words or (),
                by_name=by_name,
                find=find,
                flaw=flaw,
                again=True,
                strict=strict,
                move=move,
                method=method,
                step=step,
                anyway=[anyway, *waive],
            )
            return changed(outcome)

    @router.post("/folders")
    def label_folders(
        paths: Annotated[list[str], Body(embed=True, max_length=_MOST_PATHS, description="Relative, with `/`.")],
        level: Annotated[
            int | None, Body(description="Which folders are the labels, where there are two readings.")
        ] = None,
    ) -> list[str | None]:
        """The label that `learn` would give to an image at each path, or null."""
        return label_paths(paths, level)

    @router.post("/bricks", response_model=Outcome)
    def upload_bricks(
        files: Files,
        waive: Waive,
        replace: Annotated[bool, Query(description="For a label on both sides, take the upload.")] = False,
        combine: Annotated[bool, Query(description="For a label on both sides, pool the two.")] = False,
        dry_run: Annotated[bool, Query(description="Says what would change, and changes nothing.")] = False,
        anyway: Anyway = False,
    ) -> Response:
        """Assembles brick files into the model. A label on both sides is a 409 unless you say what to do."""
        bricks = uploads(files)
        foreseen = model.assemble(bricks, replace=replace, combine=combine, anyway=[anyway, *waive], dry_run=True)
        if dry_run:
            return changed(foreseen)
        with live.changing("assemble", *(change.label for change in foreseen.changes)):
            return changed(model.assemble(bricks, replace=replace, combine=combine, anyway=[anyway, *waive]))

    @router.post("/sync", response_model=Synced)
    def sync(
        other: Annotated[str, Body(description="The address of another copy's server.")],
        token: Annotated[str, Body(description="That server's token, if it is not in its address.")] = "",
        erase: Annotated[bool, Query(description="Erases for good what the other model has erased.")] = False,
        dry_run: Annotated[bool, Query(description="Says what would change, and changes nothing.")] = False,
        anyway: Anyway = False,
    ) -> Response:
        """Takes the lessons and the decisions of another copy of the model."""
        if not other.lower().startswith(("http://", "https://")):  # Anything else would be a path on this machine.
            raise BrickworkError("not_a_server", "That is not an address. Give the one that `serve` printed.")
        return changed(model.sync(other, erase=erase, anyway=anyway, token=token, dry_run=dry_run))

    @router.post("/offers")
    def try_bricks(files: Files) -> list[Offer]:
        """What each brick file holds, and which `choices` would change the model: `add`, `replace` or `combine`."""
        return [model.offer(brick) for brick in uploads(files)]

    return router
