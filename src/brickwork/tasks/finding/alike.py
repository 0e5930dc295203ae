"""From a few marks on a picture to the rest of their kind, with no model. It is a start for a person to correct."""

import numpy as np
import scipy
from PIL import Image

from brickwork import sources
from brickwork.base import BrickworkError, workers
from brickwork.bricks.detector import views
from brickwork.bricks.detector.geometry import middles, overlaps
from brickwork.encoders import devices, search
from brickwork.sources.boxes.boxed import Boxed
from brickwork.sources.decoding import images
from brickwork.sources.origin import Box
from brickwork.tasks.finding.scanning import MARGIN

_FINER = 4  # Peaks are sought between the patches too.
_RIDGE = 3.0  # Times the mean variance of the picture's patches.
_LEAST_SHARE = 0.45  # Of the marks' own likeness.
_SAME_OBJECT = 0.25
_MOST = 5000


def find_alike(marked: Boxed, *, device: str | None = None) -> list[Box]:
    """The other objects in a picture that are like those marked. Each gets a box of the marks' usual size.

    Args:
        marked: A picture, with a box or a dot on some objects of one kind.
        device: A PyTorch device, as for `Model`.
    """
    marks = [example for example in sources.read_unlabelled(marked) if example.box]
    if not marks:
        raise BrickworkError("no_boxes", "The picture has no usable mark. Put a box or a dot on a few objects.")
    with images.upright(marks[0].scene()[0].picture()) as image:
        size = np.array(image.size * 2)
        boxes = np.array([mark.box for mark in marks]) / size
        grid = _grid(image, views.detail_for(boxes), device)
    heat = scipy.ndimage.zoom(_likeness(grid, middles(boxes)), _FINER, grid_mode=True, mode="nearest")
    half = np.median(boxes[:, 2:] - boxes[:, :2], axis=0) / 2
    highest = scipy.ndimage.maximum_filter(heat, (half[::-1] * heat.shape).astype(int) | 1)
    peaks = np.argwhere((heat == highest) & (heat > _LEAST_SHARE))
    for peak in peaks[np.argsort(-heat[tuple(peaks.T)])][:_MOST]:
        middle = ((peak + 0.5) / heat.shape)[::-1]
        box = np.concatenate([middle - half, middle + half]).clip(0, 1)[None]
        if overlaps(box, boxes).max() < _SAME_OBJECT:
            boxes = np.concatenate([boxes, box])
    return [tuple(box) for box in (boxes[len(marks) :] * size).round().astype(int).tolist()]


def _grid(image: Image.Image, detail: int, device: str | None) -> np.ndarray:
    encoder, tiles = search.SearchEncoder(device, devices.precision()).load(), search.tiles_of(image.size, detail)
    encoder.prepare()
    grid = np.empty((tiles[0].rows, tiles[0].columns, search.VALUES), np.float16)
    seen = [tile.widened(MARGIN) for tile in tiles]
    for tile, wide, part in zip(
        tiles, seen, workers.map_ahead(lambda each: search.grid_of(encoder, image, each), seen), strict=True
    ):
        inner = part[tile.top - wide.top : tile.bottom - wide.top, tile.left - wide.left : tile.right - wide.left]
        grid[tile.top : tile.bottom, tile.left : tile.right] = inner
    return grid


def _likeness(grid: np.ndarray, points: np.ndarray) -> np.ndarray:
    """A discriminant between the marks' middles and the picture at large: 0 for its usual patch, and 1 for a mark."""
    patches = grid.reshape(-1, grid.shape[2])
    sample = patches[:: 1 + len(patches) // 8192].astype(np.float32)
    columns, rows = np.minimum(points * grid.shape[1::-1], np.array(grid.shape[1::-1]) - 1).astype(int).T
    covariance = np.cov(sample.T)
    covariance += _RIDGE * np.trace(covariance) / len(covariance) * np.eye(len(covariance))
    direction = np.linalg.solve(covariance, grid[rows, columns].mean(0, np.float32) - sample.mean(0))
    heat = scipy.ndimage.gaussian_filter(grid @ direction.astype(np.float32), 0.7)
    heat -= np.median(heat)
    return heat / max(float(np.median(heat[rows, columns])), 1e-9)
