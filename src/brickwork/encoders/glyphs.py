"""The built-in encoders for 28×28 grey images. Stored bricks depend on every constant here."""

import math

import numpy as np

from brickwork.base.tracing import traced_as

try:
    from brickwork.encoders import _edges_kernel  # type: ignore[attr-defined]
except ImportError:  # It is built only where the installer finds a C compiler.
    _edges_kernel = None

SIDE = 28
EDGE_VALUES = 11 * 8 * 8 + 16 * 5 * 5
_DIAGONAL = math.sqrt(0.5)
_POSITIONS = np.arange(SIDE, dtype=np.float32) - (SIDE - 1) / 2
_BORDER = np.flatnonzero(np.pad(np.zeros((SIDE - 2, SIDE - 2)), 1, constant_values=1))


def _gaussian_pool(length: int, points: int, span: float, sigma: float) -> np.ndarray:
    centres = (length - 1) / 2 + np.linspace(-span / 2, span / 2, points)
    weights = np.exp(-0.5 * ((np.arange(length) - centres[:, None]) / sigma) ** 2)
    weights[weights < 1e-8] = 0  # Denormal numbers are slow.
    return (weights / weights.sum(1).max()).astype(np.float32)


_FIRST_POOL = _gaussian_pool(SIDE, points=8, span=23, sigma=1.7)
_HALF_SIZE = _gaussian_pool(SIDE, points=14, span=26, sigma=1.0)
_SECOND_POOL = _gaussian_pool(14, points=5, span=9, sigma=1.3)


def pixels(images: np.ndarray) -> np.ndarray:
    return images.reshape(-1, SIDE * SIDE).astype(np.float32) / 255


def _edges(images: np.ndarray) -> np.ndarray:
    """Two layers of pooled edge strength. Maps are image × channel × row × column."""
    ink = _centred_and_scaled(_ink(images.reshape(-1, SIDE * SIDE).astype(np.float32)).reshape(-1, SIDE, SIDE))[:, None]
    across, down = _sobel(ink)
    along = np.concatenate([across, (across + down) * _DIAGONAL, down, (down - across) * _DIAGONAL], axis=1)
    # The gradient's length times the cube of its cosine with each direction.
    sharpened = along * along * along / (across * across + down * down + 1e-8)
    curvature = _band(SIDE, 0.5, -1, 0.5)
    laplacian = curvature @ ink + ink @ curvature
    first = _pool([*_each_sign(sharpened), *_each_sign(laplacian), 0.3 * ink], _FIRST_POOL).transpose(0, 1, 3, 2)

    # How each orientation's strength changes across the image: corners, ends and curves.
    across, down = _sobel(np.sqrt(_pool([abs(sharpened)], _HALF_SIZE) + 1e-6))
    second = _pool(_each_sign(np.concatenate([down, across], axis=1)), _SECOND_POOL)
    # Values that add up to 1 have square roots of unit length.
    return np.sqrt(_shares(np.concatenate([_shares(first), 0.6**2 * _shares(second)], axis=1)))


@traced_as(_edges)
def edges(images: np.ndarray) -> np.ndarray:
    """`_edges` is the definition. Its many small steps are bound by memory, which the kernel spares."""
    if not _edges_kernel:
        return _edges(images)
    vectors = np.empty((len(images), EDGE_VALUES), np.float32)
    _edges_kernel.encode(vectors, np.ascontiguousarray(images), _FIRST_POOL, _HALF_SIZE, _SECOND_POOL)
    return vectors


def _ink(grey: np.ndarray) -> np.ndarray:
    """Distance from the ground, which the border shows, so that an image and its negative agree."""
    ground = _border_median(grey)
    ink = abs(grey - ground) / np.maximum(ground, 255 - ground)
    # The root brings out faint parts. It would bring out the paper's grain too, so that goes first.
    return _relu(np.sqrt(_relu(ink - 4 * _border_median(ink)) + 0.01) - 0.1)


def _border_median(grey: np.ndarray) -> np.ndarray:
    middle = len(_BORDER) // 2
    return np.sort(np.take(grey, _BORDER, axis=1), axis=1)[:, middle - 1 : middle + 1].mean(1, keepdims=True)


def _centred_and_scaled(ink: np.ndarray) -> np.ndarray:
    """Moves the centre of mass to the middle, sets the spread, and evens out half of the aspect ratio."""
    # Paper grain covers the whole image and would otherwise outweigh the strokes.
    mass = _relu(ink - 0.1 * ink.max((1, 2), keepdims=True))
    profiles = np.concatenate([mass.sum(2)[:, None], mass.sum(1)[:, None]], axis=1)
    profiles /= np.maximum(profiles.sum(2, keepdims=True), 1e-6)
    centre = (profiles * _POSITIONS).sum(2, keepdims=True)
    variance = (profiles * (_POSITIONS - centre) * (_POSITIONS - centre)).sum(2, keepdims=True) + 0.5
    step = np.sqrt(np.sqrt(variance * variance.max(1, keepdims=True))) / 6.8
    cubic = cubic_kernel((centre + step * _POSITIONS)[:, :, :, None] - _POSITIONS)
    return _relu(cubic[:, 0] @ ink @ cubic[:, 1].transpose(0, 2, 1))


def cubic_kernel(gap: np.ndarray) -> np.ndarray:
    """Keys' kernel with a = −0.75, without a branch."""
    within_two = _relu(2 - abs(gap))
    within_one = _relu(within_two - 1)
    return 0.75 * within_two * within_two * (within_two - 1) - 2 * within_one * within_one * within_one


def _band(length: int, *weights: float) -> np.ndarray:
    """The matrix of a filter of three weights, with zeros beyond the edge."""
    return np.array([weight * np.eye(length, k=k) for k, weight in enumerate(weights, -1)], np.float32).sum(0)


def _sobel(maps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    smooth, slope = _band(maps.shape[2], 0.25, 0.5, 0.25), _band(maps.shape[2], -1, 0, 1)
    return smooth @ (maps @ slope.T), slope @ maps @ smooth


def _pool(maps: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
    return np.concatenate([weights @ each @ weights.T for each in maps], axis=1)


def _each_sign(maps: np.ndarray) -> list[np.ndarray]:
    positive = _relu(maps)
    return [positive, positive - maps]


def _shares(maps: np.ndarray) -> np.ndarray:
    values = maps.reshape(-1, math.prod(maps.shape[1:]))
    return values / np.maximum(values.sum(1, keepdims=True), 1e-24)


def _relu(values: np.ndarray) -> np.ndarray:
    return np.maximum(values, 0)
