"""LabelMe: a JSON file for each picture."""

import itertools
import math
import re
from typing import Any

from brickwork.sources import texts
from brickwork.sources.formats import shapes
from brickwork.sources.formats.annotations import Annotated
from brickwork.sources.formats.document import MISSHAPEN, Document, Unrecognised, problem_of
from brickwork.sources.formats.shapes import Drawn
from brickwork.sources.source import Reading

_OUTLINES = ("rectangle", "polygon", "mask", "rotation", "oriented_rectangle", "quadrilateral")


def is_mine(document: Document) -> bool:
    if document.suffix != ".json" or '"shapes"' not in document.start:
        return False
    return bool(re.search('"(imagePath|imageData|shape_type)"', document.start))


def read(document: Document, reading: Reading) -> Annotated:
    try:
        data = document.json
        found = Annotated.by_sidecar(document.place, data.get("imagePath") or "")
        size = shapes.size_of(data.get("imageWidth"), data.get("imageHeight"))
        for number, shape in enumerate(data["shapes"], 1):
            found.drawn.append(shapes.read_one(f"{document}, shape {number}", _drawn, shape, size))
        flags = [texts.label_of(name) for name, is_set in (data.get("flags") or {}).items() if is_set]
    except (Unrecognised, *MISSHAPEN) as error:
        why = f"it is not sound LabelMe JSON ({problem_of(error)}). Correct it, or save it again."
        return Annotated.by_sidecar(document.place).spoil(why)
    if flags and not found.drawn:
        found.drawn.append(shapes.read_one(found.where, shapes.whole_picture, flags))
    return found


def _drawn(shape: dict[str, Any], size: tuple[float, float] | None) -> Drawn:
    kind = shape.get("shape_type") or "polygon"
    points = shapes.numbers(itertools.chain.from_iterable(shape["points"]))
    if kind == "circle":
        radius = math.dist(points[:2], points[2:])
        corners = shapes.around_ellipse(points[0], points[1], radius, radius)
    elif kind in _OUTLINES:
        corners = shapes.around(*points)
    else:
        raise ValueError(f"a {kind} has no area")
    score = shape.get("score")
    label = texts.label_or_none(shape["label"])
    return Drawn(label, corners, size=size, is_upright=True, confidence=score, doubt=shapes.doubt_of(score))
