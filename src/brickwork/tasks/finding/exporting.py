"""The search of one picture as an ONNX graph.

The encoder, the detectors and the namer are traced. What lies between them has lengths that are known only when it
runs, so it is written here again in ONNX's own operators, and a test holds the two together.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from brickwork.base.tracing import Graph, Traced
from brickwork.bricks.detector import detectors, looks, network, peaks
from brickwork.bricks.detector.detectors import Detector, Detectors
from brickwork.bricks.detector.network import CELLS
from brickwork.encoders import search
from brickwork.encoders.encoder import Encoder
from brickwork.encoders.networks.pooling import unit
from brickwork.encoders.search import Tile
from brickwork.tasks.finding.scanning import MARGIN, by_detail, usual_levels

Found = list[Any]  # Boxes, scores, and the columns of their labels: each with a row for each find.


def found_in(picture: Any, encoder: Encoder, model: Detectors, min_score: float) -> dict[str, Any]:
    """`picture` is a batch of one. Boxes are shares of its width and height."""
    _, height, width, _ = picture.shape
    parts = [
        _in_tile(picture, tile, encoder, its_detectors, detail, model)
        for detail, its_detectors in by_detail(usual_levels(model.all)).items()
        for tile in search.tiles_of((width, height), detail)
    ]
    *found, is_background = _distinct(_joined(parts))
    boxes, scores, columns = _where(_op("Not", [found[1] < min_score]), found, is_background)
    return {"boxes": boxes, "scores": scores, "classes": columns.astype(np.int64)}


def _in_tile(
    picture: Any, tile: Tile, encoder: Encoder, its_detectors: Sequence[Detector], detail: int, model: Detectors
) -> Found:
    seen = tile.widened(MARGIN)
    grid = encoder.network(_pixels(picture, seen, encoder.side))
    parts = []
    for detector in its_detectors:
        boxes, heats = _boxes(network.by_cell(network.forward(detector.weights, grid)))
        least, most = detector.sides_at(detail)
        boxes, heats, _ = _distinct([boxes, heats, 0 * heats])
        misfits = _op("Or", [_area(boxes) < least**2, _area(boxes) > min(most**2, 1e30)])
        boxes, heats = _where(_op("Not", [misfits]), [boxes, heats])
        its_looks = _looks(grid, boxes)
        probabilities, _ = model.namer(its_looks)
        agreement = probabilities[:, detector.column] / probabilities.max(1)
        likeness = looks.likeness(its_looks, detector.probe[None])
        scores = detector.trust_at(detail) * heats * likeness * detectors.weight_of(agreement)
        columns = (0 - probabilities).argmin(1).astype(np.float32)
        parts.append([boxes, scores, columns, model.namer.are_background(its_looks).astype(np.float32)])
    boxes, *rest = _distinct(_joined(parts))
    shares = np.minimum(np.maximum(seen.in_shares(boxes), 0), 1)
    in_patches = (shares[:, :2] + shares[:, 2:]) * (tile.columns / 2, tile.rows / 2)
    is_outside = _op("Or", [in_patches < (tile.left, tile.top), _op("Not", [in_patches < (tile.right, tile.bottom)])])
    return _where(_area(shares) > 0, [shares, *rest], is_outside.astype(np.float32).max(1))


def _pixels(picture: Any, tile: Tile, patch: int) -> Any:
    size = [tile.rows * patch, tile.columns * patch]
    planes = picture.astype(np.float32).transpose(0, 3, 1, 2)
    # These settings are Pillow's bicubic.
    resized = _op(
        "Resize",
        [planes, np.empty(0, np.float32), np.empty(0, np.float32), [1, 3, *size]],
        (3, *size),
        mode="cubic",
        cubic_coeff_a=-0.5,
        antialias=1,
        exclude_outside=1,
    )
    pixels = np.minimum(np.maximum(resized.transpose(0, 2, 3, 1), 0), 255)
    return pixels[:, tile.top * patch : tile.bottom * patch, tile.left * patch : tile.right * patch]


def _boxes(cells: Any) -> tuple[Any, Any]:
    """As `peaks.boxes_of`."""
    _, rows, columns, _ = cells.shape
    logits = cells[:, :, :, :1].transpose(0, 3, 1, 2)
    around = _op("MaxPool", [logits], logits.shape[1:], kernel_shape=[3, 3], pads=[1] * 4)
    logits, around = (_op("Reshape", [each, [-1]], ()) for each in (logits, around))
    outputs = _op("Reshape", [cells[:, :, :, 1:], [-1, 4]], (4,))
    edges = _op("Sinh", [np.minimum(np.maximum(outputs, -peaks.FARTHEST), peaks.FARTHEST)])
    places = (np.mgrid[:rows, :columns].reshape(2, -1)[::-1].T + 0.5) / CELLS
    votes = _op("Add", [edges * (-1, -1, 1, 1), np.tile(places, 2).astype(np.float32)])
    heats = _op("Sigmoid", [logits])
    boxes, heats = _where(heats > peaks.LEAST_HEAT, [votes, heats], (logits < around).astype(np.float32))
    for _ in range(peaks.ROUNDS):
        points = boxes[:, None, :2] + (boxes[:, 2:] - boxes[:, :2])[:, None] * peaks.VOTERS
        at = np.minimum(np.maximum(_op("Floor", [points * CELLS]), 0), (columns - 1, rows - 1))
        voters = (at * (1, columns)).sum(2).astype(np.int64)
        its_votes, its_edges = (_op("Gather", [each, voters], (len(peaks.VOTERS), 4)) for each in (votes, edges))
        shared = _area(np.maximum(its_votes, boxes[:, None]), np.minimum(its_votes, boxes[:, None]))
        agreement = shared / (_area(its_votes) + _area(boxes)[:, None] - shared + 1e-9)
        weights = agreement[:, :, None] ** peaks.AGREEMENT / (abs(its_edges) + 1) ** peaks.NEARNESS + 1e-12
        boxes = (its_votes * weights).sum(1) / weights.sum(1)
    boxes, heats = _where(_area(boxes) > 0, [boxes, heats])
    return boxes, heats


def _looks(grid: Any, boxes: Any) -> Any:
    """As `looks.of`."""
    _, rows, columns, values = grid.shape
    spreads = np.maximum(looks.SPREAD * (boxes[:, 2:] - boxes[:, :2]), looks.LEAST_SPREAD)[:, None]
    middles = np.minimum(np.maximum((boxes[:, :2] + boxes[:, 2:]) / 2, 0), (columns, rows))[:, None]
    apart = (middles - (np.mgrid[:rows, :columns].reshape(2, -1)[::-1].T + 0.5)) / spreads
    weights = np.exp(-0.5 * np.minimum(apart * apart, 50).sum(2))
    return unit(_op("MatMul", [weights, _op("Reshape", [grid, [-1, values]])], (values,)))


def _distinct(found: Found) -> Found:
    """As `peaks.are_distinct`, on every pair. Here a stand-in's second length says nothing."""
    boxes, scores, columns, *_ = found

    def across(values: Any) -> Any:
        return _op("Unsqueeze", [values, [0]], (1, *values.shape[1:]))

    def pairs(combine: np.ufunc, values: Any) -> Any:
        return combine(values[:, None], across(values))

    lefts, tops, rights, bottoms = (boxes[:, side] for side in range(4))
    widths = np.maximum(pairs(np.minimum, rights) - pairs(np.maximum, lefts), 0)
    shared = widths * np.maximum(pairs(np.minimum, bottoms) - pairs(np.maximum, tops), 0)
    areas = _area(boxes)
    is_inside = _op("And", [shared > peaks.INSIDE * pairs(np.minimum, areas), abs(pairs(np.subtract, columns)) < 0.5])
    is_same = _op("Or", [is_inside, shared > peaks.SAME * (pairs(np.add, areas) - shared)])
    return _where(_op("And", [is_same, pairs(np.less, scores)]).astype(np.float32).sum(1) < 0.5, found)


def _area(starts: Any, ends: Any = None) -> Any:
    """Of boxes, or from the left and top of `starts` to the right and bottom of `ends`."""
    before = (slice(None),) * (starts.ndim - 1)
    sides = np.maximum((starts if ends is None else ends)[(*before, slice(2, 4))] - starts[(*before, slice(0, 2))], 0)
    return _op("ReduceProd", [sides, [-1]], sides.shape[1:-1], keepdims=0)


def _joined(parts: Sequence[Found]) -> Found:
    return [np.concatenate(column, axis=0) for column in zip(*parts, strict=True)]


def _where(is_kept: Any, found: Found, unless: Any = None) -> Found:
    is_kept = is_kept if unless is None else _op("And", [is_kept, unless < 0.5])
    return [_op("Compress", [column, is_kept], axis=0) for column in found]


def _op(operator: str, inputs: list[Any], item: Sequence[int] | None = None, **attributes: Any) -> Any:
    """The result is like the first input, unless `item` gives the shape of its rows."""
    first: Traced = inputs[0]
    graph: Graph = first.graph
    return graph.add(
        operator, inputs, first.sample if item is None else np.empty((0, *item), first.dtype), **attributes
    )


def size_for(model: Detectors, patch: int, aspect: float) -> tuple[int, int]:
    """The width and height at which the finest search sees a picture of this shape."""
    detail = max(detector.detail for detector in model.all)
    return patch * round(math.sqrt(detail * aspect)), patch * round(math.sqrt(detail / aspect))
