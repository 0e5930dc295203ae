"""Putting a good copy in the place of a brick file that is at fault."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Response

from brickwork import BrickworkError, Conflict, Entry, Model, NamedBytes
from brickwork.server.fields import Files, uploads
from brickwork.server.responses import reply


def routes(model: Model) -> APIRouter:
    router = APIRouter()

    @router.put("/bricks", response_model=Entry)
    def replace_file(
        file: Annotated[str, Query(description="A name from the model's `at_fault`.")], files: Files
    ) -> Response:
        """Replaces a damaged brick file with the first upload. If that is not its label's brick, nothing changes."""
        at_fault = model.describe(deep=True).at_fault
        if file not in at_fault:
            raise BrickworkError("no_such_file", f"{file!r:.60} is not at fault. See /api/model.", file=file)
        with tempfile.TemporaryDirectory() as scratch:
            trial = _copy_without(model, at_fault, Path(scratch))
            label = _take_in(trial, uploads(files)[0], file)
            _copy_whole(trial.path / file, model.path / file)
        listing = model.describe(deep=True)
        return reply(listing.entry(label), listing.version)

    return router


def _copy_without(model: Model, at_fault: list[str], folder: Path) -> Model:
    """A damaged model takes nothing in, so a brick is tried on a copy of its sound files."""
    for path in model.path.iterdir():
        if path.is_file() and path.name not in at_fault and not path.name.startswith("."):
            shutil.copyfile(path, folder / path.name)
    return Model(folder)


def _take_in(trial: Model, brick: NamedBytes, file: str) -> str:
    """Gives the brick's label, which must be the one that `file` is named after."""
    offer = trial.offer(brick)
    if offer.code:
        raise BrickworkError(offer.code, offer.error or "", **offer.fields)
    if "add" in offer.choices:
        trial.assemble(brick)
    if offer.label is None or not (trial.path / file).is_file():
        message = f"{brick.name} holds {offer.label!r}, and is no usable copy of {file}. Give that label's own brick."
        raise Conflict("not_its_brick", message, file=file, label=offer.label)
    return offer.label


def _copy_whole(source: Path, target: Path) -> None:
    """A reader sees the old file or the new one, and never half of it."""
    partial = target.with_name(f".{target.name}.partial")
    try:
        shutil.copyfile(source, partial)
        os.replace(partial, target)
    except OSError as error:
        message = f"{target.name} cannot be replaced ({error.strerror}). Check that the server may write there."
        raise BrickworkError("cannot_write", message, path=target) from error
