"""Where a drawn box lies in the upright picture, which may have been turned or resized since it was drawn on."""

import math
from collections.abc import Sequence
from dataclasses import replace

from brickwork.base import BrickworkError, labels, option
from brickwork.sources.boxes import shapes
from brickwork.sources.boxes.shapes import Corners, Drawn
from brickwork.sources.decoding.opening import Frame
from brickwork.sources.origin import Box
from brickwork.sources.source import STORED, UPRIGHT, Reading

_OVERHANG = 1.05  # A box may pass the edge by this much without calling the declared size into doubt.
_FEWEST_MISFITS = 3


def place_all(where: object, drawn: Sequence[tuple[str, Drawn, Frame]], reading: Reading) -> list[Box]:
    """For each picture's name, box and frame, the box in pixels. It may still pass the picture's edge."""
    disproved = {name for name, box, frame in drawn if _disproves_size(box, frame)}
    drawn = [(name, replace(box, size=None) if name in disproved else box, frame) for name, box, frame in drawn]
    # One tool drew them all, so what the sizes of some pictures show holds for the rest.
    shown = {_orientation_by_size(box, frame) for _, box, frame in drawn} - {None}
    chosen = reading.orientation() or (shown.pop() if len(shown) == 1 else None)
    boxes = []
    for name, box, frame in drawn:
        orientation = _orientation_by_size(box, frame) or (UPRIGHT if box.is_upright else chosen)
        if frame.orientation != 1 and orientation is None:
            raise _orientation_needed(where, name)
        if _is_on_its_side(box, frame) and frame.orientation < 5:
            if reading.options.orientation is None:
                raise _size_swapped(where, name, frame)
            box = replace(box, size=None)
        if box.size and sorted(box.size) != sorted(frame[:2]):
            reading.note("boxes scaled to the pictures, whose size has changed")
        boxes.append(_in_pixels(box, frame, orientation == STORED))
    if reading.options.box_format is None:
        _require_most_to_fit(where, drawn, boxes)
    return boxes


def inside(box: Box, frame: Frame) -> Box:
    left, top, right, bottom = box
    left, top = max(left, 0), max(top, 0)
    return left, top, max(left, min(right, frame.width)), max(top, min(bottom, frame.height))


def area(box: Box) -> int:
    return (box[2] - box[0]) * (box[3] - box[1])


def lies_outside(box: Box, frame: Frame, is_dot: bool = False) -> bool:
    if is_dot:
        return not (0 <= box[0] + box[2] <= 2 * frame.width and 0 <= box[1] + box[3] <= 2 * frame.height)
    return area(inside(box, frame)) < area(box) / 2


def _disproves_size(box: Drawn, frame: Frame) -> bool:
    """A box that fits the picture, and not the size declared for it, shows that the size is a slip."""
    assert box.corners
    if not box.size or box.shares:
        return False
    right, bottom = max(box.corners[::2]), max(box.corners[1::2])
    fits_declared = right <= box.size[0] * _OVERHANG and bottom <= box.size[1] * _OVERHANG
    return not fits_declared and right <= frame.width and bottom <= frame.height


def _is_on_its_side(box: Drawn, frame: Frame) -> bool:
    """Whether the declared width and height are the picture's height and width."""
    return bool(box.size) and not box.shares and frame.width != frame.height and box.size == (frame.height, frame.width)


def _orientation_by_size(box: Drawn, frame: Frame) -> str | None:
    if frame.orientation < 5 or not box.size or frame.width == frame.height or box.size[0] == box.size[1]:
        return None
    return UPRIGHT if (box.size[0] > box.size[1]) == (frame.width > frame.height) else STORED


def _in_pixels(box: Drawn, frame: Frame, on_stored_pixels: bool) -> Box:
    assert box.corners
    left, top, right, bottom = shapes.around(*box.corners)
    size = (frame.height, frame.width) if on_stored_pixels and frame.orientation > 4 else frame[:2]
    across, down = (1, 1) if box.shares else box.size or size
    corners = (left - box.counts_from) / across, (top - box.counts_from) / down, right / across, bottom / down
    if on_stored_pixels:
        corners = _turned_upright(corners, frame.orientation)
    # Half a pixel goes the same way in every format, whatever a share lost when it was printed.
    left, top, right, bottom = (math.floor(s * n + 0.51) for s, n in zip(corners, frame[:2] * 2, strict=True))
    return left, top, right, bottom


def _turned_upright(shares: Corners, orientation: int) -> Corners:
    left, top, right, bottom = shares
    if orientation > 4:
        left, top, right, bottom = top, left, bottom, right
    if orientation in (2, 3, 6, 7):
        left, right = 1 - right, 1 - left
    if orientation in (3, 4, 7, 8):
        top, bottom = 1 - bottom, 1 - top
    return left, top, right, bottom


def _require_most_to_fit(where: object, drawn: Sequence[tuple[str, Drawn, Frame]], boxes: Sequence[Box]) -> None:
    """A few boxes are drawn backwards or off the edge. Many mean that the numbers are not what they claim."""
    misfits = [
        name
        for (name, box, frame), placed in zip(drawn, boxes, strict=True)
        if lies_outside(placed, frame) or (box.corners and box.corners != shapes.around(*box.corners))
    ]
    if len(misfits) >= _FEWEST_MISFITS and 3 * len(misfits) > len(boxes):
        problem = (
            f"has {labels.counted(len(misfits), 'box')} of {len(boxes):,} that end before they start or lie outside "
            f"their picture, as in {misfits[0]}, so its numbers may mean something else"
        )
        raise shapes.format_needed(where, problem, "xyxy", "xywh", "cxcywh")


def _orientation_needed(where: object, picture: str) -> BrickworkError:
    message = (
        f"{picture} is turned by its EXIF tag, and {where} does not show whether its boxes were drawn before or after "
        f"that. If your tool showed the photo the right way up, add {option('orientation', UPRIGHT)}. If it did not, "
        f"add {option('orientation', STORED)}."
    )
    return BrickworkError("orientation_needed", message, source=where)


def _size_swapped(where: object, picture: str, frame: Frame) -> BrickworkError:
    message = (
        f"{picture} is {frame.width}×{frame.height}, and {where} says {frame.height}×{frame.width}. If the picture was "
        f"turned after it was annotated, turn it back. If they fit as it is, add {option('orientation', UPRIGHT)}."
    )
    return BrickworkError("orientation_needed", message, source=where)
