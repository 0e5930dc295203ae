"""Boxes as arrays whose last axis is left, top, right and bottom."""

import numpy as np


def area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def shared_area(ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    sides = np.minimum(ones[..., 2:], others[..., 2:]) - np.maximum(ones[..., :2], others[..., :2])
    return np.maximum(sides[..., 0], 0) * np.maximum(sides[..., 1], 0)


def overlaps(ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The intersection over the union, for each of `ones` with each of `others`."""
    shared = shared_area(ones[:, None], others)
    return shared / np.maximum(area(ones)[:, None] + area(others) - shared, 1e-12)


def edge_distances(places: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """From each place to its box's four edges. All are above 0 for a place inside it."""
    return np.concatenate([places - boxes[..., :2], boxes[..., 2:] - places], axis=-1)


def middles(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2
