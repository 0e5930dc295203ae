"""The routes that take images and change nothing."""

import base64
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Annotated, TypeVar

import numpy as np
from fastapi import APIRouter, Body, Query, Response

from brickwork import (
    BrickworkError,
    Candidate,
    Counted,
    Explained,
    Found,
    Inspection,
    Model,
    Prediction,
    Skipped,
    Sorted,
    group,
    suggest,
    thumbnail,
)
from brickwork.base.regions import numbers_of, zones_of
from brickwork.server.boxes import Boxes, with_boxes
from brickwork.server.fields import Files, Tolerance, Zones, uploads
from brickwork.server.live import LiveModel
from brickwork.server.responses import reply

Row = TypeVar("Row")
Groups = Annotated[int | None, Query(ge=1, description="How many groups. The default is to choose.")]
_PREVIEW = 1024


@dataclass(frozen=True)
class Answer(Prediction):
    """A prediction as the schema shows it."""

    top: list[Explained | Candidate] = field(default_factory=list)


@dataclass(frozen=True)
class Piled(Sorted):
    """A sorted image as the schema shows it."""

    vector: str | None = None


def routes(model: Model, live: LiveModel) -> APIRouter:
    router = APIRouter()

    @router.post("/predict", response_model=list[Answer | Skipped])
    def predict(
        files: Files,
        boxes: Boxes = None,
        top: Annotated[int, Query(description="How many of the nearest labels to give.")] = 3,
        tolerance: Tolerance = None,
        explain: Annotated[bool, Query(description="Adds each label's nearest `examples`.")] = False,
    ) -> Response:
        """One answer for each picture or frame, with the keys of `predict --json`. If none is readable, it is a 400."""
        with live.answering() as predictor:
            answers = predictor.predict_each(with_boxes(files, boxes), top=top, tolerance=tolerance, explain=explain)
            return reply(_some_read(answers), predictor.version)

    @router.post("/find", response_model=list[Found | Skipped])
    def find(
        files: Files,
        zone: Zones,
        min_score: Annotated[float | None, Query(description="From which an object counts. 0 gives all.")] = None,
    ) -> Response:
        """One answer for each picture or frame, with the keys of `find --json`."""
        with live.answering() as predictor:
            found = predictor.find_each(uploads(files), min_score=min_score, zones=zones_of(zone))
            return reply(_some_read(found), predictor.version)

    @router.post("/count", response_model=list[Counted])
    def count(
        files: Files,
        zone: Zones,
        line: Annotated[str | None, Query(description="X1,Y1,X2,Y2. What crosses it is counted.")] = None,
        min_score: Annotated[float | None, Query(description="The score from which a find starts a track.")] = None,
    ) -> Response:
        """One row for each object that passes in the clips, with the keys of `count --json`."""
        ends = None if line is None else numbers_of("line", line)
        with live.answering() as predictor:
            rows = predictor.count(uploads(files), line=ends, zones=zones_of(zone), min_score=min_score)
            return reply(rows, predictor.version)

    @router.post("/inspect", response_model=list[Inspection | Skipped])
    def inspect(files: Files) -> Response:
        """One answer for each file, with the keys of `inspect --json` and the `heat` map as rows of numbers."""
        with live.answering() as predictor:
            return reply(_some_read(predictor.inspect_each(uploads(files))), predictor.version)

    @router.post("/sort", response_model=list[Piled | Skipped])
    def sort(files: Files, tolerance: Tolerance = None, groups: Groups = None) -> Response:
        """One answer for each file, with the keys of `sort --json`. An unknown or unsure one has a `vector`."""
        pile = model.pile(uploads(files), tolerance)
        vectors = {"unknown": map(_packed, pile.unknown_vectors), "unsure": map(_packed, pile.unsure_vectors)}
        rows, version = [], None
        for row in pile.grouped(groups):
            rows.append(asdict(row))
            if isinstance(row, Sorted):
                rows[-1]["vector"] = next(vectors[row.status]) if row.status in vectors else None
                version = row.version
        return reply(rows, version)

    @router.post("/groups")
    def group_vectors(
        vectors: Annotated[list[str], Body(embed=True, description="From any number of calls of /api/sort.")],
        groups: Groups = None,
    ) -> list[int]:
        """Groups a pile that was sorted in several requests: a number for each vector, the largest group first."""
        return group(_unpacked(vectors), groups).tolist() if vectors else []

    @router.post("/suggestions")
    def suggest_among(
        vectors: Annotated[list[str], Body(embed=True, description="From any number of calls of /api/sort.")],
        count: Annotated[int, Query(ge=1, description="How many to pick.")],
    ) -> list[int]:
        """The positions of the vectors whose photos are most worth labelling."""
        return suggest(_unpacked(vectors), count) if vectors else []

    @router.post("/previews", response_class=Response)
    def preview(files: Files) -> Response:
        """The first file as a JPEG, for the formats that browsers cannot show."""
        return Response(thumbnail(uploads(files)[0].read(), _PREVIEW), media_type="image/jpeg")

    return router


def _some_read(answers: Iterable[Row | Skipped]) -> list[Row | Skipped]:
    rows = list(answers)
    skipped = [row for row in rows if isinstance(row, Skipped)]
    if len(skipped) == len(rows):
        raise BrickworkError("nothing_readable", "\n".join(map(str, skipped)), skipped=list(map(asdict, skipped)))
    return rows


def _packed(vector: np.ndarray) -> str:
    return base64.b64encode(vector.astype("<f2").tobytes()).decode()


def _unpacked(texts: list[str]) -> np.ndarray:
    try:
        return np.array([np.frombuffer(base64.b64decode(text), "<f2") for text in texts], np.float32)
    except ValueError as error:
        raise BrickworkError("bad_vectors", "These are not the vectors of /api/sort. Sort the pile again.") from error
