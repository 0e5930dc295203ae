"""What several routes take. Uploads last only as long as their request."""

import functools
from collections.abc import Iterable
from typing import Annotated, TypeVar

from fastapi import File, HTTPException, Query, UploadFile

from brickwork.base import labels
from brickwork.base.errors import BrickworkError, Skipped
from brickwork.model import Model
from brickwork.sources import Example
from brickwork.storage.listing import Entry

Files = Annotated[list[UploadFile], File(description="One or more files.")]
Label = Annotated[str, Query(description="A label of the model.")]
Tolerance = Annotated[
    float | None, Query(description="Lower flags more as unknown. The default is the calibrated one.")
]
Row = TypeVar("Row")


def examples(files: list[UploadFile]) -> list[Example]:
    return [Example(file.filename or "upload", None, functools.partial(content, file)) for file in files]


def content(file: UploadFile) -> bytes:
    file.file.seek(0)
    return file.file.read()


def some_read(answers: Iterable[Row]) -> list[Row]:
    rows = list(answers)
    if all(isinstance(row, Skipped) for row in rows):
        raise BrickworkError("\n".join(map(str, rows)))
    return rows


def entry_of(model: Model, label: str) -> Entry:
    known = {entry.label: entry for entry in model.describe(deep=True).entries}
    if (entry := known.get(labels.normalise(label))) is None:
        raise no_label(label, labels.suggestion(label, known))
    return entry


def no_label(label: str, hint: str = "") -> HTTPException:
    return HTTPException(404, f"There is no label {label!r}.{hint} See /api/labels.")
