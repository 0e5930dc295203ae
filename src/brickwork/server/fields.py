"""What several routes take. Uploads last only as long as their request."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, get_origin

from fastapi import File, Query, Request, UploadFile
from fastapi.exceptions import RequestValidationError

from brickwork import BrickworkError, NamedBytes

Files = Annotated[list[UploadFile], File(description="One or more files.")]
Anyway = Annotated[bool, Query(description="Waives the refusal that the request gets without this.")]
Waive = Annotated[list[str], Query(default_factory=list, description="The code of a refusal to waive.")]
Label = Annotated[str, Query(description="A label of the model.")]
Zones = Annotated[list[str], Query(default_factory=list, description="NAME=X1,Y1,X2,Y2, once for each.")]
Tolerance = Annotated[
    float | None, Query(description="Lower flags more as unknown. The default is the calibrated one.")
]


def uploads(files: list[UploadFile]) -> list[NamedBytes]:
    return [NamedBytes(file.filename or "upload", functools.partial(_content, file)) for file in files]


def checked_ids(ids: list[str]) -> list[str]:
    """Anything else would be taken for a path on this machine."""
    for text in ids:
        if not re.fullmatch("[0-9a-fA-F]{16}", text):
            raise BrickworkError(
                "no_such_example", f"{text!r:.60} is not an example's id. See /api/examples.", name=text
            )
    return ids


async def refuse_unknown_fields(request: Request) -> None:
    """A mistyped field would otherwise be ignored, and the request would do something else than was meant."""
    declared = request.scope["route"].dependant
    faults = list(_faults("query", [name for name, _ in request.query_params.multi_items()], declared.query_params))
    content_type = request.headers.get("content-type", "")
    if "form" in content_type:
        faults += _faults("body", [name for name, _ in (await request.form()).multi_items()], declared.body_params)
    elif "json" in content_type and declared.body_params and await request.body():
        body = await request.json()
        faults += _faults("body", body if isinstance(body, dict) else [], declared.body_params)
    if faults:
        raise RequestValidationError(faults)


def _faults(place: str, given: Iterable[str], declared: Iterable[Any]) -> Iterator[dict[str, object]]:
    takes_several = {field.alias: get_origin(field.field_info.annotation) is list for field in declared}
    seen = set()
    for name in given:
        if name not in takes_several:
            yield {"loc": (place, name), "msg": f"There is no such field in the {place}"}
        elif name in seen and not takes_several[name]:
            yield {"loc": (place, name), "msg": "It may be given only once"}
        seen.add(name)


def _content(file: UploadFile) -> bytes:
    file.file.seek(0)
    return file.file.read()
