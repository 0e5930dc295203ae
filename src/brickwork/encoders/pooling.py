"""From a backbone's tokens to one unit vector. Stored bricks depend on every constant here."""

import math
from collections.abc import Sequence

import numpy as np

from brickwork.base.tracing import squared_length


def middle_block(depth: int) -> int:
    return max(1, 2 * depth // 3)


def pool(layers: Sequence[np.ndarray]) -> np.ndarray:
    """`layers` is a vision transformer's middle and last tokens, or another model's last tokens or maps."""
    if len(layers) == 1:
        return _unit(layers[0].mean((2, 3) if layers[0].ndim == 4 else 1))
    # The last block knows what a thing is; the middle one still knows its colour and texture.
    middle, last = layers
    parts = [0.45 * _unit(last[:, 0]), 0.5 * _unit(_centre_mean(last)), _unit(_centre_mean(middle))]
    return _unit(np.concatenate(parts, axis=1))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.sqrt(squared_length(vectors)), 1e-12)[:, None]


def _centre_mean(tokens: np.ndarray) -> np.ndarray:
    """Patch tokens averaged with a Gaussian weight, because people frame their subject."""
    grid = math.isqrt(tokens.shape[1])
    bell = np.exp(-0.5 * (((np.arange(grid, dtype=np.float32) + 0.5) / grid - 0.5) / 0.25) ** 2)
    return (tokens[:, -grid * grid :] * np.outer(bell, bell).reshape(-1, 1)).sum(1)
