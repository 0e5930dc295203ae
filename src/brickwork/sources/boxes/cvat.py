"""CVAT's own XML, for images."""

import re
from xml.etree.ElementTree import Element

from brickwork.base import bad_source
from brickwork.sources.boxes import annotations, shapes
from brickwork.sources.boxes.annotations import Annotated
from brickwork.sources.boxes.shapes import Drawn
from brickwork.sources.example import Example
from brickwork.sources.files import splits, texts
from brickwork.sources.files.document import Document, expecting
from brickwork.sources.source import Reading


def is_mine(document: Document) -> bool:
    return document.suffix == ".xml" and bool(re.search(r"(?s)<annotations>.*<(version|meta|image )", document.start))


def read(document: Document, reading: Reading) -> list[Example]:
    with expecting(document, "CVAT XML"):
        root = document.xml()
        if root.find("track") is not None:
            problem = "holds tracks in a video. Export it as `CVAT for images`, with its images."
            raise bad_source("unsupported_format", document, problem)
        pictures = root.findall("image")
        wanted = splits.choose(document, (picture.get("subset", "") for picture in pictures), reading)
        has_shapes = any(element.tag != "tag" for picture in pictures for element in picture)
        found = [_annotated(document, each, has_shapes) for each in pictures if each.get("subset", "") in wanted]
    declared = [texts.label_or_none(name.text) for name in root.findall("meta//labels/label/name")]
    return annotations.beside(document.place, found, reading, declared)


def _annotated(document: Document, picture: Element, has_shapes: bool) -> Annotated:
    """Tags label whole pictures, in a file that has no shapes."""
    name, subset = picture.attrib["name"], picture.get("subset")
    found = Annotated(f"{document}, {name}", [f"{subset}/{name}", name] if subset else [name])
    size = shapes.size_of(picture.get("width"), picture.get("height"))
    for number, element in enumerate(picture, 1):
        where = f"{found.where}, shape {number}"
        if element.tag == "points":  # One shape may hold many.
            points = element.get("points", "").split(";")
            found.drawn += [shapes.read_one(where, _dot, element, point, size) for point in points]
        elif element.tag != "tag":
            found.drawn.append(shapes.read_one(where, _drawn, element, size))
    if len(picture) and not has_shapes:
        tags = [texts.label_of(tag.attrib["label"]) for tag in picture]
        found.drawn.append(shapes.read_one(found.where, shapes.whole_picture, tags))
    return found


def _dot(element: Element, point: str, size: tuple[float, float] | None) -> Drawn:
    corners = shapes.one_dot(shapes.numbers(point.split(",")))
    return Drawn(texts.label_or_none(element.get("label")), corners, size=size, is_upright=True, is_dot=True)


def _drawn(element: Element, size: tuple[float, float] | None) -> Drawn:
    def values(keys: str) -> list[float]:
        return shapes.numbers(element.attrib[key] for key in keys.split())

    (degrees,) = shapes.numbers([element.get("rotation", 0)])
    if element.tag == "box":
        corners = shapes.turned(shapes.from_corners(*values("xtl ytl xbr ybr")), degrees)
    elif element.tag == "polygon":
        corners = shapes.around(*shapes.numbers(re.split("[,;]", element.attrib["points"])))
    elif element.tag == "ellipse":
        x, y, across, down = values("cx cy rx ry")
        corners = shapes.around_ellipse(x, y, across, down, degrees)
    elif element.tag == "mask":
        corners = shapes.from_size(*values("left top width height"))
    else:
        raise ValueError(f"<{element.tag}> is no box, polygon, ellipse, mask or point")
    return Drawn(texts.label_or_none(element.get("label")), corners, size=size, is_upright=True)
