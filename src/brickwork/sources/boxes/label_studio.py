"""Label Studio. Its CSV and JSON-MIN have a list of regions in one cell, and its JSON is brought to that form."""

import itertools
from collections.abc import Mapping
from typing import Any

from brickwork.sources.boxes import shapes
from brickwork.sources.boxes.shapes import Drawn
from brickwork.sources.files import texts
from brickwork.sources.files.document import Document

_NAMING_KEYS = (
    "rectanglelabels",
    "polygonlabels",
    "ellipselabels",
    "brushlabels",
    "keypointlabels",
    "labels",
    "choices",
)


def is_mine(document: Document) -> bool:
    return document.has_rows("data") and isinstance(document.json[0]["data"], dict)


def holds_regions(cell: Any) -> bool:
    return isinstance(cell, list) and any(isinstance(region, Mapping) and "original_width" in region for region in cell)


def as_row(task: dict[str, Any]) -> dict[str, Any]:
    """Where several people annotated a picture, their choices must agree, and the last one's regions count."""
    submitted = [each["result"] for each in task.get("annotations", ()) if not each.get("was_cancelled")]
    regions: dict[object, dict[str, Any]] = {}
    for number, result in enumerate(submitted[-1] if submitted else ()):
        value = result.get("value", {})
        if value.keys() & {"x", "points", "rle"}:  # A region's shape and its label may be two results with one id.
            size = {key: result.get(key) for key in ("original_width", "original_height")}
            regions.setdefault(result.get("id", number), {}).update(value | size)
    choices = [
        choice for results in submitted for each in results for choice in each.get("value", {}).get("choices", ())
    ]
    return task["data"] | {"label": list(regions.values() or dict.fromkeys(choices))}


def drawn(region: Mapping[str, Any]) -> Drawn:
    """A region is given in percent, and turns about its x and y."""
    width, height = shapes.size_of(region["original_width"], region["original_height"]) or (100, 100)

    def in_pixels(values: Any) -> list[float]:
        return [value * side / 100 for value, side in zip(shapes.numbers(values), itertools.cycle((width, height)))]

    (degrees,) = shapes.numbers([region.get("rotation") or 0])
    is_dot = "x" in region and not region.keys() & {"height", "radiusX"}
    if is_dot:
        corners = shapes.at_point(*in_pixels([region["x"], region["y"]]))
    elif "points" in region:
        corners = shapes.around(*in_pixels(itertools.chain.from_iterable(region["points"])))
    elif "radiusX" in region:
        x, y, across, down = in_pixels(region[key] for key in ("x", "y", "radiusX", "radiusY"))
        corners = shapes.around_ellipse(x, y, across, down, degrees)
    else:
        x, y, across, down = in_pixels(region[key] for key in ("x", "y", "width", "height"))
        corners = shapes.turned(shapes.around(*shapes.from_size(x, y, across, down)), degrees, (x, y))
    named = next((region[key] for key in _NAMING_KEYS if region.get(key)), [None])
    if len(named) > 1:
        raise shapes.several_labels(named)
    left, top, right, bottom = corners
    in_shares = left / width, top / height, right / width, bottom / height
    return Drawn(texts.label_or_none(named[0]), in_shares, shares=True, is_upright=True, is_dot=is_dot)
