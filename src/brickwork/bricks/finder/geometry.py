"""Boxes as arrays whose last axis is left, top, right and bottom."""

import numpy as np


def area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def overlaps(ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The intersection over the union, for each of `ones` with each of `others`."""
    widths = np.minimum(ones[:, None, 2], others[:, 2]) - np.maximum(ones[:, None, 0], others[:, 0])
    heights = np.minimum(ones[:, None, 3], others[:, 3]) - np.maximum(ones[:, None, 1], others[:, 1])
    shared = np.maximum(widths, 0) * np.maximum(heights, 0)
    return shared / np.maximum(area(ones)[:, None] + area(others) - shared, 1e-12)


def edge_distances(places: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """From each place to its box's four edges. All are above 0 for a place inside it."""
    return np.concatenate([places - boxes[..., :2], boxes[..., 2:] - places], axis=-1)


def places_in(rows: int, columns: int) -> np.ndarray:
    """The middle of each patch, row by row, as shares across and down."""
    down, across = np.mgrid[:rows, :columns] + 0.5
    return np.stack([across.ravel() / columns, down.ravel() / rows], axis=1).astype(np.float32)
