"""The routes that add to the model, and those that say beforehand what would happen."""

import contextlib
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import APIRouter, Body, Form, Query, UploadFile

from brickwork import sources
from brickwork.base.errors import BrickworkError, listening
from brickwork.learning.assemble import Offer
from brickwork.learning.changes import Outcome
from brickwork.model import Model
from brickwork.server.fields import Files, content, examples
from brickwork.server.live import LiveModel
from brickwork.storage import brickfile
from brickwork.storage.holding import Holding

_MOST_PATHS = 200_000


@dataclass
class Offered:
    file: str
    error: str | None = None
    label: str | None = None
    examples: int = 0
    ours: int = 0  # The examples of that label here.
    choices: list[str] = field(default_factory=list)


def routes(model: Model, live: LiveModel) -> APIRouter:
    router = APIRouter()

    @router.post("/learn")
    def learn(
        label: Annotated[str, Form(description="The label to add or extend.")],
        files: Files,
        strict: Annotated[bool, Query(description="False skips unreadable files, and lists them.")] = True,
        move: Annotated[bool, Query(description="Takes these images out of any other label.")] = False,
        method: Annotated[str | None, Query(description="`patches` starts a model that finds flaws.")] = None,
        step: Annotated[
            int | None, Query(description="Adds to this step of the history, while it is the latest.")
        ] = None,
    ) -> Outcome:
        """Teaches a label from images. An unreadable one is a 400, and nothing changes."""
        with live.changing(label):
            return model.learn(examples(files), label, strict=strict, move=move, method=method, step=step)

    @router.post("/folders")
    def label_folders(
        paths: Annotated[list[str], Body(embed=True, max_length=_MOST_PATHS, description="Relative, with `/`.")],
    ) -> list[str | None]:
        """The label that `learn` would give to an image at each path, or null."""
        with listening(hold_back=True):
            return sources.label_paths(paths) if paths else []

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

    @router.post("/offers")
    def try_bricks(files: Files) -> list[Offered]:
        """What each brick file holds, and which `choices` would change the model: `add`, `replace` or `combine`."""
        return [_tried(model, file) for file in files]

    return router


def _offer(file: UploadFile) -> Offer:
    name = file.filename or "upload"
    return name, Holding.lone(brickfile.from_bytes(name, content(file)))


def _tried(model: Model, file: UploadFile) -> Offered:
    offered = Offered(file.filename or "upload")
    try:
        offer = _offer(file)
        offered.label, offered.examples = offer[1].label, offer[1].brick.examples
        offered.ours = sum(each.examples for each in model.describe(deep=True).entries if each.label == offered.label)
        with listening(hold_back=True):
            if any(
                change.action != "unchanged" for change in model.assemble(offer, replace=True, dry_run=True).changes
            ):
                offered.choices.append("replace" if offered.ours else "add")
            with contextlib.suppress(BrickworkError):
                if any(
                    change.action == "combined" for change in model.assemble(offer, combine=True, dry_run=True).changes
                ):
                    offered.choices.append("combine")
    except BrickworkError as error:
        offered.error = str(error)
    return offered
