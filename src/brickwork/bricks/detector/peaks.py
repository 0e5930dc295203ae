"""From a detector's cells to boxes, which are in patches."""

import numpy as np
from scipy.special import expit

from brickwork.bricks.detector.geometry import area, middles, shared_area
from brickwork.bricks.detector.network import CELLS

LEAST_HEAT = 0.1
SAME, INSIDE = 0.5, 0.7  # Two boxes are of one object from this overlap, or if one has this share inside the other.
FARTHEST = 5.0  # Of an edge's output.
ROUNDS = 2
VOTERS = (np.mgrid[:7, :7].reshape(2, -1).T + 0.5) / 7  # Places in a box, as shares of it.
AGREEMENT, NEARNESS = 8, 2  # The powers by which a voter is trusted.
_AROUND = np.mgrid[-1:2, -1:2].reshape(2, 1, 9)


def boxes_of(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A box for each peak of one picture's heat, and that heat."""
    heat = np.pad(expit(cells[..., 0]), 1)
    warm = np.array(np.nonzero(heat > LEAST_HEAT))
    rows, columns = warm[:, heat[tuple(warm[:, :, None] + _AROUND)].argmax(1) == 4]
    boxes, _ = _votes(cells, np.stack([columns, rows], axis=1) - 1)
    for _ in range(ROUNDS):
        boxes = _refined(cells, boxes)
    is_box = (boxes[:, 2:] > boxes[:, :2]).all(1)
    return boxes[is_box], heat[rows, columns][is_box]


def are_distinct(boxes: np.ndarray, scores: np.ndarray, labels: np.ndarray | None = None) -> np.ndarray:
    """Whether no better box is of the same object. One label's object may lie inside another's."""
    from scipy.spatial import KDTree  # It is slow to load, and most commands never need it.

    if not len(boxes):
        return np.zeros(0, bool)
    # Of two such boxes, the smaller has its middle in the larger, so only those pairs are looked at.
    near = KDTree(middles(boxes)).query_ball_point(middles(boxes), (boxes[:, 2:] - boxes[:, :2]).max(1) / 2, p=np.inf)
    ones, others = np.repeat(np.arange(len(boxes)), list(map(len, near))), np.concatenate(near).astype(int)
    shared, areas = shared_area(boxes[ones], boxes[others]), area(boxes)
    is_inside = shared >= INSIDE * np.minimum(areas[ones], areas[others])
    if labels is not None:
        is_inside &= labels[ones] == labels[others]
    is_same = (is_inside | (shared >= SAME * (areas[ones] + areas[others] - shared))) & (ones != others)
    ranks = np.argsort(-scores, kind="stable").argsort()
    return ~np.isin(ranks, np.maximum(ranks[ones], ranks[others])[is_same])


def _refined(cells: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Cells all over a box vote for it. Each is trusted most for its nearer edges, and where it agrees."""
    points = boxes[:, None, :2] + VOTERS * (boxes[:, 2:] - boxes[:, :2])[:, None]
    votes, edges = _votes(cells, (points * CELLS).astype(int).clip(0, np.array(cells.shape[1::-1]) - 1))
    shared = shared_area(votes, boxes[:, None])
    agreement = shared / (abs(area(votes)) + abs(area(boxes))[:, None] - shared + 1e-9)
    weights = agreement[..., None] ** AGREEMENT / (abs(edges) + 1) ** NEARNESS + 1e-12
    return (votes * weights).sum(1) / weights.sum(1)


def _votes(cells: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The box of the cell at each column and row, and its distances to the edges."""
    places = (at + 0.5) / CELLS
    edges = np.sinh(cells[at[..., 1], at[..., 0], 1:].clip(-FARTHEST, FARTHEST))
    return np.concatenate([places - edges[..., :2], places + edges[..., 2:]], axis=-1), edges
