"""What an annotation says of one thing in a picture, and the arithmetic of its corners."""

import enum
import math
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from brickwork.base import BrickworkError, UnreadableImage, bad_option, bad_source, labels, option
from brickwork.sources.example import Example, Recurring
from brickwork.sources.files.document import MISSHAPEN, problem_of
from brickwork.sources.source import Reading

Corners: TypeAlias = tuple[float, float, float, float]
Layout: TypeAlias = Callable[..., Corners]
LEAST_CONFIDENCE = 0.2  # Where a file states none. It is MegaDetector's usual one.
NO_BOXES = "none"


class BadBox(Recurring):
    pass


class SeveralLabels(Recurring):
    pass


class Doubt(enum.Enum):
    """Why a box is no example. Each has the code of its warning, and the words that follow "Left out 2 boxes"."""

    FAINT = "faint_detections_left_out", "whose confidence is too low. To use one, raise its confidence."
    UNNAMED = (
        "unnamed_left_out",
        "with no sure species, beside others that have one. To use one, correct its row in the CSV of `predict`.",
    )
    UNKNOWN = "unknown_left_out", "that `find` could not name. To use one, give it its label."
    CROWD = "crowds_left_out", "marked as a crowd, since an example shows one thing."
    DIFFICULT = "difficult_left_out", "marked as difficult, which Pascal VOC does not score."


@dataclass(frozen=True, slots=True)
class Drawn:
    """A box as its annotation gives it. Without corners, it stands for the whole picture."""

    label: str | None
    corners: Corners | None
    shares: bool = False  # Of the picture's width and height, and not pixels.
    size: tuple[float, float] | None = None  # Of the picture that it was drawn on.
    is_upright: bool = False  # Whether its tool is known to show pictures as EXIF turns them.
    counts_from: int = 0  # The number of the first pixel.
    confidence: float | None = None
    category: str | None = None  # What a detector took it for.
    is_settled: bool = False  # Whether that is the last word, as a camera trap's `person` is.
    is_dot: bool = False  # Then its corners are one point.
    doubt: Doubt | None = None
    where: str = ""  # Its row or shape in the annotation.
    fault: Example | None = None  # Takes its place, if it could not be read.


def read_one(where: str, read: Callable[..., Drawn], *arguments: Any) -> Drawn:
    """One bad box is named and skipped, and does not take its file with it."""
    try:
        drawn = read(*arguments)
        return replace(drawn, where=where) if drawn.is_dot else drawn
    except UnreadableImage as error:
        fault = error.with_traceback(None)
    except MISSHAPEN as error:
        fault = BadBox("bad_box", f"its box cannot be read ({problem_of(error)}). Correct it, or delete it.")
    return Drawn(None, None, fault=Example(where, None, fault))


def one_dot(points: Sequence[float]) -> Corners:
    if len(points) != 2:
        raise ValueError("it is not one point")
    return at_point(*points)


def whole_picture(names: Sequence[str]) -> Drawn:
    if len(set(names)) > 1:
        raise several_labels(names)
    return Drawn(names[0], None)


def several_labels(names: Iterable[object], advice: str = "Keep one of them.") -> SeveralLabels:
    listed = labels.listing(map(str, names))
    return SeveralLabels("several_labels", f"it has several labels ({listed}), and an example can have one. {advice}")


def doubt_of(confidence: float | None, least: float = LEAST_CONFIDENCE) -> Doubt | None:
    return Doubt.FAINT if confidence is not None and confidence < least else None


def from_corners(left: float, top: float, right: float, bottom: float) -> Corners:
    return left, top, right, bottom


def from_size(left: float, top: float, width: float, height: float) -> Corners:
    return left, top, left + width, top + height


def from_centre(x: float, y: float, width: float, height: float) -> Corners:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def at_point(x: float, y: float) -> Corners:
    return x, y, x, y


def around(*points: float) -> Corners:
    """Of x, y, x, y and so on."""
    if len(points) < 4 or len(points) % 2:
        raise ValueError("it is not two points or more")
    return min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])


def turned(corners: Corners, degrees: float, pivot: tuple[float, float] | None = None) -> Corners:
    """The box around one that is turned clockwise about `pivot`, or about its centre."""
    if not degrees:
        return corners
    left, top, right, bottom = corners
    centre = complex(*pivot) if pivot else complex(left + right, top + bottom) / 2
    turn = complex(math.cos(math.radians(degrees)), math.sin(math.radians(degrees)))
    points = [centre + (complex(x, y) - centre) * turn for x in (left, right) for y in (top, bottom)]
    return around(*(value for point in points for value in (point.real, point.imag)))


def around_ellipse(x: float, y: float, across: float, down: float, degrees: float = 0) -> Corners:
    """`across` and `down` are its radii before it is turned."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return from_centre(x, y, 2 * math.hypot(across * cos, down * sin), 2 * math.hypot(across * sin, down * cos))


def numbers(values: Iterable[Any], count: int | None = None) -> list[float]:
    """Raises ValueError or TypeError for anything else. A decimal comma is a point."""
    values = list(values)
    try:
        found = [
            float(unicodedata.normalize("NFKC", value).replace(",", ".") if isinstance(value, str) else value)
            for value in values
        ]
    except (ValueError, TypeError):
        found = [math.nan]
    if count not in (None, len(values)) or not all(abs(value) < 1e12 for value in found):
        raise ValueError(f"{values!r:.80} is not {count or 'a list of'} number{'' if count == 1 else 's'}")
    return found


def size_of(width: Any, height: Any) -> tuple[float, float] | None:
    """None where a file leaves it blank, or has something else there."""
    try:
        across, down = numbers((width, height))
    except ValueError:
        return None
    return (across, down) if min(across, down) > 0 else None


def look_like_shares(values: Sequence[float]) -> bool:
    """No box in pixels lies within the first pixel or two."""
    return max(values) < 2 and any(value % 1 for value in values)


LAYOUTS: dict[str, Layout] = {
    "xyxy": from_corners,
    "xywh": from_size,
    "cxcywh": from_centre,
    "yxyx": lambda top, left, bottom, right: (left, top, right, bottom),
    "polygon": around,
}


def chosen_format(reading: Reading) -> str | None:
    name = reading.ask("box_format")
    if name not in (None, NO_BOXES, *LAYOUTS):
        message = f"There is no box format {name!r}. Give one of {', '.join(LAYOUTS)} or {NO_BOXES}."
        raise bad_option("box_format", message)
    return name


def format_needed(where: object, problem: str, *offered: str) -> BrickworkError:
    meanings = {
        "xyxy": "left, top, right and bottom",
        "xywh": "left, top, width and height",
        "cxcywh": "the centre, width and height",
        "polygon": "the points of an outline",
        NO_BOXES: "whole pictures",
    }
    choices = "; ".join(f"{option('box_format', name)} for {meanings[name]}" for name in offered)
    return bad_source("box_format_needed", where, f"{problem}. Say which it is: {choices}.", formats=list(offered))
