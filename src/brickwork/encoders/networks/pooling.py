"""From a backbone's tokens to unit vectors. Stored bricks depend on every constant here."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from brickwork.base.tracing import squared_length


@dataclass(frozen=True)
class Pooling:
    twelfths: tuple[int, ...]  # How far up the backbone each layer is taken.
    pool: Callable[[Sequence[np.ndarray]], np.ndarray]
    with_head: bool = False  # Whether the model's own pooled output follows those layers.

    def blocks(self, depth: int) -> list[int]:
        return [max(1, twelfths * depth // 12) for twelfths in self.twelfths]


def _centred(layers: Sequence[np.ndarray]) -> np.ndarray:
    """`layers` is a vision transformer's middle and last tokens, or another model's last tokens or maps."""
    if len(layers) == 1:
        return unit(layers[0].mean((2, 3) if layers[0].ndim == 4 else 1))
    # The last block knows what a thing is; the middle one still knows its colour and texture.
    middle, last = layers
    parts = [0.45 * unit(last[:, 0]), 0.5 * unit(_centre_mean(last)), unit(_centre_mean(middle))]
    return unit(np.concatenate(parts, axis=1))


def _head_and_mean(layers: Sequence[np.ndarray]) -> np.ndarray:
    middle, pooled = layers
    return unit(np.concatenate([unit(pooled), 0.5 * unit(middle.mean(1))], axis=1))


def _head_and_layers(layers: Sequence[np.ndarray]) -> np.ndarray:
    """Every patch counts alike: each is made a unit first, since a few tokens are huge."""
    lower, upper, pooled = layers
    middle = unit(unit(lower).mean(1)) + unit(unit(upper).mean(1))
    return unit(np.concatenate([unit(pooled), unit(middle)], axis=1))


def _each_token(layers: Sequence[np.ndarray]) -> np.ndarray:
    return unit(sum(map(unit, layers[1:]), unit(layers[0])))


def _with_texture(layers: Sequence[np.ndarray]) -> np.ndarray:
    """An early block still knows where edges lie."""
    return np.concatenate([_each_token(layers[1:]), unit(layers[0])], axis=2)


def unit(vectors: np.ndarray) -> np.ndarray:
    lengths = np.maximum(np.sqrt(squared_length(vectors)), 1e-12)
    return vectors / lengths.reshape(-1, *lengths.shape[1:], 1)


def _centre_mean(tokens: np.ndarray) -> np.ndarray:
    """Patch tokens averaged with a Gaussian weight, because people frame their subject."""
    grid = math.isqrt(tokens.shape[1])
    bell = np.exp(-0.5 * (((np.arange(grid, dtype=np.float32) + 0.5) / grid - 0.5) / 0.25) ** 2)
    return (tokens[:, -grid * grid :] * np.outer(bell, bell).reshape(-1, 1)).sum(1)


CENTRED = Pooling((8, 12), _centred)
EACH_PATCH = Pooling((7, 9, 12), _each_token)
WITH_TEXTURE = Pooling((4, 7, 9, 12), _with_texture)
# SigLIP has no class token, and was trained through a pooling head.
HEAD_AND_MEAN = Pooling((8,), _head_and_mean, with_head=True)
HEAD_AND_LAYERS = Pooling((8, 10), _head_and_layers, with_head=True)
