"""The columns of a table that hold boxes."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from brickwork.base import bad_source, labels, option
from brickwork.sources.boxes import label_studio, shapes
from brickwork.sources.boxes.shapes import BadBox, Drawn
from brickwork.sources.files import texts
from brickwork.sources.files.document import holds_shapes
from brickwork.sources.names import mentions_image
from brickwork.sources.source import Reading
from brickwork.sources.tables import cells

_UNCLEAR = "x y w h"  # Some tools mean the corner, and others the centre.
_HEADERS = {
    **dict.fromkeys(("left top right bottom", "xmin ymin xmax ymax", "minx miny maxx maxy"), "xyxy"),
    **dict.fromkeys(("x0 y0 x1 y1", "x1 y1 x2 y2", "xtl ytl xbr ybr"), "xyxy"),
    **dict.fromkeys(("left top w h", "xmin ymin w h", "x1 y1 w h", _UNCLEAR), "xywh"),
    **dict.fromkeys(("cx cy w h", "xc yc w h", "xcenter ycenter w h", "centerx centery w h"), "cxcywh"),
}
_PACKED = re.compile("(b|bounding|bnd)?box(es)?|xyxy|xywh|polygons?|coordinates")
_CLASS_KEYS = ("category", "categories", "label", "labels", "class", "name", "category_id")
_DOTS = ("x", "y"), ("xm", "ym"), ("cx", "cy"), ("centerx", "centery"), ("centroidx", "centroidy")
_EVERY_FORMAT = ("xyxy", "xywh", "cxcywh", shapes.NO_BOXES)


@dataclass(frozen=True)
class BoxColumns:
    indexes: Sequence[int]
    split: Callable[[list[Any]], Sequence[Any]]  # From these columns' cells, to what stands for each box of the row.
    drawn: Callable[[Any], Drawn]
    has_labels: bool = False  # Whether each box brings its own.
    last_row_counts: bool = False  # Whether several rows for one picture are several people's versions of it.

    def read(self, where: str, row: Sequence[Any]) -> list[Drawn]:
        values = [cells.structure(cells.value(row[index])) for index in self.indexes]
        if all(map(cells.is_blank, values)):
            return []
        try:
            parts = self.split(values)
        except (TypeError, ValueError, KeyError):
            return [shapes.read_one(where, _misshapen, values)]
        return [shapes.read_one(where, self.drawn, part) for part in parts]


def choose(
    where: str,
    header: Sequence[str],
    sample: Sequence[Sequence[Any]],
    classes: Mapping[str, Sequence[str]],
    reading: Reading,
) -> BoxColumns | None:
    """Refuses a table that plainly has boxes and does not say how they are written."""
    asked = shapes.chosen_format(reading)
    if asked == shapes.NO_BOXES:
        return None

    def layout(problem: str) -> shapes.Layout:
        if asked is None:
            raise shapes.format_needed(where, problem, *_EVERY_FORMAT)
        return shapes.LAYOUTS[asked]

    names = [cells.plain(name) for name in header]
    if named := _by_header(names):
        keys, indexes = named
        if keys == _UNCLEAR and names[indexes[0]] == "x" and not asked and _may_be_centres(sample, indexes):
            raise shapes.format_needed(where, "has boxes whose x and y may be a corner or the centre", "xywh", "cxcywh")
        return _of_numbers(indexes, shapes.LAYOUTS[asked or _HEADERS[keys]])
    for index, name in enumerate(header):
        filled = [cells.structure(row[index]) for row in sample if not cells.is_blank(row[index])]
        first = filled[0] if filled and not cells.is_picture(filled[0]) else None
        problem = f"has boxes in the column {name!r}, and does not say which number is which"
        if any(map(label_studio.holds_regions, filled)):
            return BoxColumns(
                [index], lambda values: _listed(values[0]), label_studio.drawn, has_labels=True, last_row_counts=True
            )
        if isinstance(first, Mapping) and (keyed := _by_header([cells.plain(str(key)) for key in first])):
            its_layout = layout(problem) if keyed[0] == _UNCLEAR else shapes.LAYOUTS[asked or _HEADERS[keyed[0]]]
            return _of_dictionary(index, [list(first)[at] for at in keyed[1]], its_layout)
        if objects := _objects_in(filled):
            return _of_objects(index, *objects, classes.get(f"{name}.{objects[1]}"), layout(problem))
        if _PACKED.fullmatch(names[index]) and any(re.search(r"\d\D+\d+\D+\d+\D+\d", str(cell)) for cell in filled):
            return _of_one_cell(index, layout(problem))
        if isinstance(first, list | Mapping) and holds_shapes(str(first)):
            problem = (
                f"has annotations in the column {name!r}, in a format that we do not read. Export COCO, YOLO, "
                f"Pascal VOC or a table of boxes. To use whole pictures, add {option('box_format', shapes.NO_BOXES)}."
            )
            raise bad_source("unsupported_format", where, problem)
    dots = next(([names.index(name) for name in pair] for pair in _DOTS if set(pair) <= set(names)), None)
    if dots and not asked and (reading.finding or _has_several_rows_each(sample, dots)):
        return BoxColumns(dots, lambda values: [values], _dot)
    if header[0] == "1" and (indexes := _four_numbers(sample)):
        listed = labels.listing(header[index] for index in indexes)
        return _of_numbers(indexes, layout(f"has no header, and its columns {listed} look like a box"))
    if asked:
        advice = f"Call them left, top, right and bottom, or leave {option('box_format')} out."
        raise bad_source("no_boxes", where, f"has no columns that we know for a box. {advice}")
    return None


def size_columns(header: Sequence[str], box: BoxColumns) -> list[int]:
    """Those with the width and height of the picture."""
    names = [cells.plain(name) for name in header]
    for pair in (("imagewidth", "imageheight"), ("width", "height")):
        found = [names.index(name) for name in pair if name in names]
        if len(found) == 2 and set(found).isdisjoint(box.indexes):
            return found
    return []


def _by_header(names: Sequence[str]) -> tuple[str, list[int]] | None:
    short = [re.sub("^(b?box|roi)(?=.)|(?<=.)(px|pixels?)$", "", name).replace("centre", "center") for name in names]
    short = [{"width": "w", "height": "h"}.get(name, name) for name in short]
    # A later `bbox_width` wins over the picture's own `width`.
    at = {short[index]: index for index in sorted(range(len(short)), key=lambda index: "box" in names[index])}
    for keys in _HEADERS:
        if all(key in at for key in keys.split()):
            return keys, [at[key] for key in keys.split()]
    return None


def _may_be_centres(sample: Sequence[Sequence[Any]], indexes: Sequence[int]) -> bool:
    """They cannot be if a box around one would start well outside its picture."""
    for row in sample:
        if _are_numbers([row[index] for index in indexes]):
            x, y, width, height = shapes.numbers(row[index] for index in indexes)
            if x < 0.35 * width or y < 0.35 * height:
                return False
    return True


def _four_numbers(sample: Sequence[Sequence[Any]]) -> list[int]:
    """The last four columns in a row that hold numbers. A class number may stand before them."""
    starts = reversed(range(1, len(sample[0]) - 3))
    start = next((at for at in starts if all(_are_numbers(row[at : at + 4]) for row in sample)), None)
    are_flags = start and all(cells.flag(cell) is not None for row in sample for cell in row[start : start + 4])
    return [] if start is None or are_flags else list(range(start, start + 4))


def _are_numbers(values: Sequence[Any]) -> bool:
    try:
        return bool(shapes.numbers(values))
    except ValueError:
        return False


def _objects_in(filled: Sequence[Any]) -> tuple[str, str] | None:
    """The keys of the box and the class, in cells such as Hugging Face's `objects`."""
    for cell in filled:
        first = cell[0] if isinstance(cell, list) and cell else cell
        if isinstance(first, Mapping):
            box_key = next((key for key in first if _PACKED.fullmatch(cells.plain(str(key)))), None)
            class_key = next((key for key in _CLASS_KEYS if key in first), None)
            if box_key and class_key and not isinstance(first[box_key], Mapping):
                return box_key, class_key
    return None


def _has_several_rows_each(sample: Sequence[Sequence[Any]], dots: Sequence[int]) -> bool:
    """Otherwise x and y may say where each picture was taken."""
    pictures = [cell for row in sample for cell in row if mentions_image(cell)]
    has_a_dot = any(_are_numbers([row[index] for index in dots]) for row in sample if len(row) > max(dots))
    return has_a_dot and len(set(map(str, pictures))) < len(pictures)


def _dot(values: Sequence[Any]) -> Drawn:
    return Drawn(None, shapes.at_point(*shapes.numbers(values, 2)), is_dot=True)


def _corners(values: Any, layout: shapes.Layout) -> shapes.Corners:
    return layout(*shapes.numbers(values, None if layout is shapes.around else 4))


def _of_numbers(indexes: Sequence[int], layout: shapes.Layout) -> BoxColumns:
    return BoxColumns(indexes, lambda values: [values], lambda values: Drawn(None, _corners(values, layout)))


def _of_dictionary(index: int, keys: Sequence[str], layout: shapes.Layout) -> BoxColumns:
    return BoxColumns([index], list, lambda box: Drawn(None, _corners([box[key] for key in keys], layout)))


def _of_one_cell(index: int, layout: shapes.Layout) -> BoxColumns:
    def split(values: list[Any]) -> list[Any]:
        (cell,) = values
        if isinstance(cell, str):
            return [re.split(r"[\s,;]+", cell.strip("[]() "))]
        return list(cell) if hasattr(cell[0], "__len__") and not isinstance(cell[0], str) else [cell]

    return BoxColumns([index], split, lambda values: Drawn(None, _corners(values, layout)))


def _of_objects(
    index: int, box_key: str, class_key: str, classes: Sequence[str] | None, layout: shapes.Layout
) -> BoxColumns:
    def split(values: list[Any]) -> list[Any]:
        (cell,) = values
        if isinstance(cell, Mapping):
            return list(zip(cell[box_key], cell[class_key], strict=True))
        return [(each[box_key], each[class_key]) for each in cell]

    def drawn(pair: tuple[Any, Any]) -> Drawn:
        box, name = pair
        if classes:
            name = classes[name] if 0 <= name < len(classes) else None
        return Drawn(texts.label_or_none(name), _corners(box, layout))

    return BoxColumns([index], split, drawn, has_labels=True)


def _listed(cell: Any) -> list[Any]:
    if not isinstance(cell, list):
        raise TypeError(cell)
    return cell


def _misshapen(values: list[Any]) -> Drawn:
    raise BadBox("bad_box", f"its cell {values[0]!r:.60} is not of the shape of the others. Correct it, or delete it.")
