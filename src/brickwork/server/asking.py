"""The routes that take images and change nothing."""

import base64
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Body, Query, Response

from brickwork.answering import grouping
from brickwork.answering.explain import Explained
from brickwork.answering.inspection import Inspection
from brickwork.answering.sorting import Sorted
from brickwork.base import limits
from brickwork.base.errors import BrickworkError, Skipped
from brickwork.bricks.assembly import Candidate, Prediction
from brickwork.model import Model
from brickwork.server.fields import Files, Tolerance, content, examples, some_read
from brickwork.server.live import LiveModel
from brickwork.sources import images

Groups = Annotated[int | None, Query(ge=1, description="How many groups. The default is to choose.")]
_PREVIEW = 1024


@dataclass(frozen=True)
class Answer(Prediction):
    top: list[Explained | Candidate]  # Declared, or the response would leave out the examples.


@dataclass(frozen=True)
class Piled(Sorted):
    vector: str | None = None


def routes(model: Model, live: LiveModel) -> APIRouter:
    router = APIRouter()

    @router.post("/predict")
    def predict(
        files: Files,
        top: Annotated[int, Query(description="How many of the nearest labels to give.")] = 3,
        tolerance: Tolerance = None,
        explain: Annotated[bool, Query(description="Adds each label's nearest `examples`.")] = False,
    ) -> list[Answer | Skipped]:
        """One answer for each file, with the keys of `predict --json`. If none is readable, it is a 400."""
        with live.answering() as predictor:
            rows = some_read(predictor.predict_each(examples(files), top=top, tolerance=tolerance, explain=explain))
        return [row if isinstance(row, Skipped) else Answer(**vars(row)) for row in rows]

    @router.post("/inspect")
    def inspect(files: Files) -> list[Inspection | Skipped]:
        """One answer for each file, with the keys of `inspect --json` and the `heat` map as rows of numbers."""
        with live.answering() as predictor:
            return some_read(predictor.inspect_each(examples(files)))

    @router.post("/sort")
    def sort(files: Files, tolerance: Tolerance = None, groups: Groups = None) -> list[Piled | Skipped]:
        """One answer for each file, with the keys of `sort --json`. An unknown one has a `vector` for /api/groups."""
        pile = model.pile(examples(files), tolerance)
        packed = (base64.b64encode((row / max(abs(row).max(), 1e-30)).astype("<f2")).decode() for row in pile.strangers)
        return [
            row if isinstance(row, Skipped) else Piled(**vars(row), vector=None if row.label else next(packed))
            for row in pile.grouped(groups)
        ]

    @router.post("/groups")
    def group(
        vectors: Annotated[list[str], Body(embed=True, description="From any number of calls of /api/sort.")],
        groups: Groups = None,
    ) -> list[int]:
        """Groups a pile that was sorted in several requests: a number for each vector, the largest group first."""
        try:
            rows = np.array([np.frombuffer(base64.b64decode(text), "<f2") for text in vectors], np.float32, ndmin=2)
        except ValueError:
            rows = np.array([[np.nan]])
        if not np.isfinite(rows).all() or rows.shape[1] > limits.VECTOR_VALUES:
            raise BrickworkError("These are not the vectors of one model. Sort the pile again.")
        return grouping.group(rows, groups).tolist() if vectors else []

    @router.post("/previews", response_class=Response)
    def preview(files: Files) -> Response:
        """The first file as a JPEG, for the formats that browsers cannot show."""
        return Response(images.thumbnail(content(files[0]), _PREVIEW), media_type="image/jpeg")

    return router
