"""LabelMe: a JSON file for each picture."""

import base64
import functools
import itertools
import math
import re
from dataclasses import replace
from typing import Any

from brickwork.base import UnreadableImage
from brickwork.sources.boxes import shapes
from brickwork.sources.boxes.annotations import Annotated
from brickwork.sources.boxes.shapes import Drawn
from brickwork.sources.files import places, texts
from brickwork.sources.files.document import MISSHAPEN, Document, Unrecognised, problem_of
from brickwork.sources.files.places import Place
from brickwork.sources.source import Reading

_NO_LABELS = ("__ignore__", "_background_")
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
        objects: dict[object, Drawn] = {}
        for number, shape in enumerate(data["shapes"], 1):
            drawn = shapes.read_one(f"{document}, shape {number}", _drawn, shape, size)
            # The shapes of one label in one group are the visible parts of one object.
            is_part = drawn.corners and not drawn.is_dot and shape.get("group_id") is not None
            key = (drawn.label, shape["group_id"]) if is_part else number
            if key in objects:
                drawn = replace(drawn, corners=shapes.around(*drawn.corners or (), *objects[key].corners or ()))
            objects[key] = drawn
        found.drawn = [drawn for drawn in objects.values() if drawn.label not in _NO_LABELS]
        if data.get("imageData"):
            found.embedded = functools.partial(_embedded_picture, document.place)
        flags = [texts.label_of(name) for name, is_set in (data.get("flags") or {}).items() if is_set]
    except (Unrecognised, *MISSHAPEN) as error:
        why = f"it is not sound LabelMe JSON ({problem_of(error)}). Correct it, or save it again."
        return Annotated.by_sidecar(document.place).spoil(why)
    if flags and not found.drawn:
        found.drawn.append(shapes.read_one(found.where, shapes.whole_picture, flags))
    return found


def _embedded_picture(file: Place) -> bytes:
    try:
        with places.opened(file) as opened:
            return base64.b64decode(re.findall(rb'"imageData"\s*:\s*"([^"]*)"', opened.read())[0])
    except (ValueError, IndexError) as error:
        raise UnreadableImage("damaged_image", "its `imageData` is damaged. Put the picture beside it.") from error


def _drawn(shape: dict[str, Any], size: tuple[float, float] | None) -> Drawn:
    kind = shape.get("shape_type") or "polygon"
    points = shapes.numbers(itertools.chain.from_iterable(shape["points"]))
    if kind == "circle":
        radius = math.dist(points[:2], points[2:])
        corners = shapes.around_ellipse(points[0], points[1], radius, radius)
    elif kind == "point":
        corners = shapes.one_dot(points)
    elif kind in _OUTLINES:
        corners = shapes.around(*points)
    else:
        raise ValueError(f"a {kind} has no area")
    score = shape.get("score")
    label = texts.label_or_none(shape["label"])
    doubt = shapes.doubt_of(score)
    return Drawn(label, corners, size=size, is_upright=True, confidence=score, is_dot=kind == "point", doubt=doubt)
