"""The form field `boxes`, which puts boxes on uploaded pictures."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import Form, UploadFile
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from brickwork import Boxed, BrickworkError, NamedBytes
from brickwork.server.fields import uploads

_SHAPE = 'a list for each file, of {"box": [left, top, right, bottom], "label": "…"}'
Boxes = Annotated[
    str | None, Form(description=f"JSON: {_SHAPE}, in pixels of the upright picture. Two numbers are a dot.")
]


class _Drawn(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    box: tuple[float, float, float, float] | tuple[float, float]
    label: str | None = None


def with_boxes(
    files: list[UploadFile], boxes: str | None, label: str | None = None, complete_for: Sequence[str] = ()
) -> list[NamedBytes] | list[Boxed]:
    """`label` is for a box that has none."""
    if boxes is None:
        return uploads(files)
    try:
        by_file = TypeAdapter(list[list[_Drawn]]).validate_json(boxes)
    except ValidationError as error:
        message = f"`boxes` cannot be read ({error.errors()[0]['msg']}). Give {_SHAPE}."
        raise BrickworkError("bad_field", message, names=["boxes"]) from error
    if len(by_file) != len(files):
        message = f"`boxes` has {len(by_file)} lists for {len(files)} files. Give one list for each file."
        raise BrickworkError("bad_field", message, names=["boxes"])
    return [
        Boxed(picture, [(each.box, each.label or label) for each in drawn], complete_for)
        for picture, drawn in zip(uploads(files), by_file, strict=True)
    ]
