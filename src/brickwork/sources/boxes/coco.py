"""COCO JSON, with what CVAT and camera-trap sets add to it."""

import itertools
from typing import Any

from brickwork.sources.boxes import annotations, shapes
from brickwork.sources.boxes.annotations import Annotated
from brickwork.sources.boxes.shapes import BadBox, Corners, Doubt, Drawn
from brickwork.sources.example import Example
from brickwork.sources.files import texts
from brickwork.sources.files.document import Document, expecting
from brickwork.sources.source import Reading


def is_mine(document: Document) -> bool:
    return document.has_keys("images") and isinstance(document.json["images"], list)


def read(document: Document, reading: Reading) -> list[Example]:
    data = document.json
    layout = shapes.LAYOUTS.get(shapes.chosen_format(reading) or "xywh")
    with expecting(document, "COCO JSON"):
        classes = _by_id(data.get("categories", ()), "categories")
        pictures = _by_id(data["images"], "images")
        found = {key: Annotated(f"{document}, image {key}", [str(pictures[key]["file_name"])]) for key in pictures}
        for number, annotation in enumerate(data["annotations"], 1):
            key = str(annotation["image_id"])
            if key not in pictures:
                found[key] = Annotated(f"{document}, image {key}", [""]).spoil("`images` lacks it. Add it there.")
                continue
            where = f"{document}, annotation {annotation.get('id', number)} of {found[key].names[0]}"
            found[key].drawn.append(shapes.read_one(where, _drawn, annotation, pictures[key], classes, layout))
    declared = [texts.label_or_none(category.get("name")) for category in classes.values()]
    return annotations.beside(document.place, list(found.values()), reading, declared)


def _by_id(rows: list[dict[str, Any]], name: str) -> dict[str, dict[str, Any]]:
    by_id = {str(row["id"]): row for row in rows}
    if any(by_id[str(row["id"])] != row for row in rows):
        raise ValueError(f"two {name} have the same id")
    return by_id


def _drawn(
    annotation: dict[str, Any], picture: dict[str, Any], classes: dict[str, Any], layout: shapes.Layout | None
) -> Drawn:
    number = annotation.get("category_id")
    label = texts.label_or_none(classes.get(str(number), {}).get("name") if classes else number)
    corners = _corners(annotation, layout) if layout else None
    score = shapes.numbers([annotation["score"]], 1)[0] if annotation.get("score") is not None else None
    # CVAT marks every mask as a crowd, and only it writes `attributes`.
    is_crowd = str(annotation.get("iscrowd")).lower() in ("1", "true") and "attributes" not in annotation
    return Drawn(
        label,
        corners,
        shares=corners is not None and shapes.look_like_shares(corners),
        size=shapes.size_of(picture.get("width"), picture.get("height")),
        confidence=score,
        category=label,
        doubt=Doubt.CROWD if is_crowd else shapes.doubt_of(score),
    )


def _corners(annotation: dict[str, Any], layout: shapes.Layout) -> Corners | None:
    box, outline = annotation.get("bbox"), annotation.get("segmentation")
    if box:
        attributes = annotation.get("attributes")
        degrees = attributes.get("rotation", 0) if isinstance(attributes, dict) else 0
        return shapes.turned(layout(*shapes.numbers(box, 4)), shapes.numbers([degrees])[0])
    if isinstance(outline, dict):
        return _around_mask(outline["counts"], outline["size"][0])
    if outline:
        return shapes.around(*shapes.numbers(itertools.chain.from_iterable(outline)))
    if box is None and outline is None:  # As in camera-trap sets, the label is the whole picture's.
        return None
    raise BadBox("bad_box", "its `bbox` is empty, so the box has no area. Correct it, or delete it.")


def _around_mask(counts: list[int], height: int) -> Corners:
    """`counts` are the lengths of runs down the columns, outside and inside the mask in turn."""
    if isinstance(counts, str):
        raise ValueError("its mask is compressed, and it has no `bbox`")
    ends = list(itertools.accumulate(counts))
    points = []
    for start, stop in zip(ends[::2], ends[1::2], strict=False):
        (left, top), (right, bottom) = divmod(start, height), divmod(stop - 1, height)
        points += [left, top, right + 1, bottom + 1] if left == right else [left, 0, right + 1, height]
    return shapes.around(*points)
