"""What a detector is to give for each cell, and the gradient of its loss."""

import numpy as np
from scipy.special import expit

from brickwork.bricks.detector.geometry import edge_distances
from brickwork.bricks.detector.network import CELLS, OUTPUTS

_SPREAD = 0.2  # Of the heat, as a share of its box's size.
_LEAST_SPREAD = 0.25  # In patches.
NEAR = 0.003  # The heat from which a cell also learns its box. That reaches a little beyond the box's edges.
BOX_WEIGHT, FADING = 0.4, 0.3  # A cell's box counts by this power of its heat.
CLOSE = 0.1  # Below this, an edge's error counts by its square.


def targets(boxes: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """For each cell of a grid: a Gaussian on the middle of the nearest box, and its distances to that box's edges.

    A distance is given by its inverse sinh, which is like a logarithm far from the edge, and is below 0 outside.
    """
    down, across = (np.arange(CELLS * rows) + 0.5) / CELLS, (np.arange(CELLS * columns) + 0.5) / CELLS
    boxes = boxes[(boxes[:, 2:] > 0).all(1) & (boxes[:, :2] < (columns, rows)).all(1)]
    found = np.zeros((len(down), len(across), OUTPUTS), np.float32)
    if len(boxes):
        heats = _bells(down, boxes[:, 1], boxes[:, 3])[:, None] * _bells(across, boxes[:, 0], boxes[:, 2])
        places = np.stack(np.meshgrid(across, down), axis=2)
        found[..., 0] = heats.max(2)
        found[..., 1:] = np.arcsinh(edge_distances(places, boxes[heats.argmax(2)]))
    return found


def gradient(outputs: np.ndarray, wanted: np.ndarray, is_seen: np.ndarray) -> np.ndarray:
    """Of the loss by the outputs of each cell.

    The loss is the heat's cross-entropy, weighted by its error so that plain ground counts little, and the smooth
    absolute error of each edge.
    """
    found = np.zeros_like(outputs)
    heat = wanted[..., 0]
    error = expit(outputs[..., 0]) - heat
    found[..., 0] = error * abs(error) * is_seen
    is_near = heat > NEAR
    apart = outputs[is_near][:, 1:] - wanted[is_near][:, 1:]
    found[is_near, 1:] = BOX_WEIGHT * heat[is_near, None] ** FADING * np.clip(apart / CLOSE, -1, 1)
    return found / max(float(heat.sum()), 1)


def _bells(places: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Places × boxes. The nearest cell gets nearly all of the heat, even of a box that is smaller than a cell."""
    apart = np.maximum(abs(places[:, None] - (starts + ends) / 2) - 0.25 / CELLS, 0)
    spreads = np.minimum(apart / np.maximum(_SPREAD * (ends - starts), _LEAST_SPREAD), 6)
    return np.exp(-0.5 * spreads**2).astype(np.float32)
