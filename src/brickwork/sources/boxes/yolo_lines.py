"""The lines of YOLO's text files. A long one may be a box with more after it, or an outline."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from brickwork.base import UnreadableImage
from brickwork.sources.boxes import shapes
from brickwork.sources.boxes.shapes import BadBox, Drawn
from brickwork.sources.files import texts
from brickwork.sources.source import Reading

LINE = re.compile(r"\W*\d+(\.0*)?([ \t]+[-+\d.eE]+){4,}\s*(\n|\r|$)")
_TURNED_BOX = 8
_MARGIN = 0.05  # Of the picture. A keypoint may lie this far outside its box.


@dataclass(frozen=True)
class LineFormat:
    layout: shapes.Layout
    keypoint_values: int | None = 0  # How many follow a box. None if that is unknown.
    has_track: bool = False

    @staticmethod
    def of(where: object, lines: Sequence[str], keypoint_values: int | None, reading: Reading) -> "LineFormat":
        """One format holds for a whole data set. `keypoint_values` is what its data.yaml declares."""
        rows = [shapes.numbers(line.split())[1:] for line in lines if LINE.match(line) and _is_numbers(line)]
        long_rows = [row for row in rows if len(row) > 5]
        has_track = bool(long_rows) and all(row[-1] >= 1 and row[-1].is_integer() for row in long_rows)
        if chosen := shapes.LAYOUTS.get(shapes.chosen_format(reading) or ""):
            return LineFormat(chosen, keypoint_values, has_track)
        if keypoint_values:
            return LineFormat(shapes.from_centre, keypoint_values)
        if not long_rows or (has_track and max(map(len, rows)) == 6):
            return LineFormat(shapes.from_centre)
        if all(map(_ends_in_visibilities, long_rows)):
            return LineFormat(shapes.from_centre, None)
        lengths = {len(row) - has_track for row in long_rows}
        if len(lengths) == 1 and all(map(_may_be_pose, long_rows)) and not all(map(_is_turned_box, long_rows)):
            problem = "has long lines, which may be boxes with keypoints after them, or outlines"
            raise shapes.format_needed(where, problem, "cxcywh", "polygon")
        return LineFormat(shapes.around, has_track=has_track)

    def drawn(self, line: str, classes: dict[int, str]) -> Drawn:
        number, *values = shapes.numbers(line.split())
        if len(values) < 4 or number % 1:
            raise BadBox("bad_box", "it is not `class x y width height`. Correct the line.")
        if self.layout is shapes.around and len(values) > 5:
            end = (len(values) - self.has_track) // 2 * 2
            coordinates, rest, layout = values[:end], values[end:], self.layout
        else:
            rest = [] if self.keypoint_values is None else values[4 + self.keypoint_values :]
            coordinates, layout = values[:4], shapes.from_centre if self.layout is shapes.around else self.layout
        if max(coordinates) > 1.5:
            raise BadBox("bad_box", "its numbers are not shares of the picture. Divide them by its width and height.")
        if classes and int(number) not in classes:
            message = f"its class {int(number)} is not among the {len(classes)} that have names. Name it."
            raise UnreadableImage("label_missing", message)
        label = texts.label_or_none(classes.get(int(number), number))
        # A zero there is a track's number or a flag: no detector writes a box that it has no confidence in.
        confidence = rest[0] if rest and 0 < rest[0] < 1 else None
        doubt = shapes.doubt_of(confidence)
        return Drawn(label, layout(*coordinates), shares=True, confidence=confidence, category=label, doubt=doubt)


def _is_numbers(line: str) -> bool:
    try:
        return bool(shapes.numbers(line.split()))
    except ValueError:
        return False


def _ends_in_visibilities(row: Sequence[float]) -> bool:
    return len(row) % 3 == 1 and all(flag in (0, 1, 2) for flag in row[6::3])


def _is_turned_box(row: Sequence[float]) -> bool:
    """Four corners that go round, with at most a confidence and a track's number after them."""
    if not _TURNED_BOX <= len(row) <= _TURNED_BOX + 2:
        return False
    corners = [complex(*row[at : at + 2]) for at in range(0, _TURNED_BOX, 2)]
    sides = [corners[at] - corners[at - 1] for at in range(4)]
    return len({(sides[at] * sides[at - 1].conjugate()).imag > 0 for at in range(4)}) == 1


def _may_be_pose(row: Sequence[float]) -> bool:
    """Whether what follows the first four numbers could be points, of two or three numbers each, inside that box."""
    left, top, right, bottom = shapes.from_centre(row[0], row[1], row[2] + 2 * _MARGIN, row[3] + 2 * _MARGIN)
    for step in (2, 3):
        points = list(zip(row[4:-1:step], row[5::step], strict=False))
        inside = sum((left <= x <= right and top <= y <= bottom) or x == y == 0 for x, y in points)
        if inside >= 0.75 * len(points):
            return True
    return False
