"""A dot marks only an object's middle. Its box is as large as the blobs under that label's dots in the picture."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from PIL import Image

from brickwork.sources.decoding import images
from brickwork.sources.example import Example
from brickwork.sources.origin import Box

_MOST_DOTS = 48
_SIDES = 4 * 2 ** (np.arange(40) / 4)  # In pixels. They are few, so that one more dot seldom changes every box.
_AROUND = 1.25  # The square that stands out most lies inside a round object.
_IS_INNER = np.pad(np.ones((2, 2), bool), 1)


def boxes_around(picture: Example, dots: Sequence[tuple[str | None, tuple[int, int]]]) -> list[Box]:
    """For each label and point. The boxes may pass the picture's edge."""
    by_label = defaultdict(set)
    for label, point in dots:
        by_label[label].add(point)
    with images.upright(picture.picture()) as image:
        halves = {label: round(_AROUND * _side(image, np.array(sorted(by_label[label]))) / 2) for label in by_label}
    return [(x - halves[label], y - halves[label], x + halves[label], y + halves[label]) for label, (x, y) in dots]


def _side(image: Image.Image, points: np.ndarray) -> float:
    """Of the square around each point whose colour differs most from that of the frame around it."""
    from scipy.spatial import KDTree

    largest = min(image.size) / 3
    if len(points) > 1:
        largest = min(largest, 1.2 * float(np.median(KDTree(points).query(points, k=2)[0][:, 1])))
    sides = _SIDES[: max(1, int(_SIDES.searchsorted(largest, "right")))]
    sample = points[:: 1 + len(points) // _MOST_DOTS]
    return float(max(sides, key=lambda side: np.median([_contrast(image, point, side) for point in sample.tolist()])))


def _contrast(image: Image.Image, point: list[int], side: float) -> float:
    x, y = point
    reach = round(side)
    box = max(x - reach, 0), max(y - reach, 0), min(x + reach, image.width), min(y + reach, image.height)
    if box[0] >= box[2] or box[1] >= box[3]:
        return 0
    cells = np.asarray(image.resize((4, 4), Image.Resampling.BOX, box), float).reshape(4, 4, -1)
    return float(np.linalg.norm(cells[_IS_INNER].mean(0) - cells[~_IS_INNER].mean(0)))
