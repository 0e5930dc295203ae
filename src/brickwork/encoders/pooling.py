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
        return _unit(layers[0].mean((2, 3) if layers[0].ndim == 4 else 1))
    # The last block knows what a thing is; the middle one still knows its colour and texture.
    middle, last = layers
    parts = [0.45 * _unit(last[:, 0]), 0.5 * _unit(_centre_mean(last)), _unit(_centre_mean(middle))]
    return _unit(np.concatenate(parts, axis=1))


def _by_own_head(layers: Sequence[np.ndarray]) -> np.ndarray:
    middle, pooled = layers
    return _unit(np.concatenate([_unit(pooled), 0.5 * _unit(middle.mean(1))], axis=1))


def _each_token(layers: Sequence[np.ndarray]) -> np.ndarray:
    return _unit(sum(map(_unit, layers[1:]), _unit(layers[0])))


def _unit(vectors: np.ndarray) -> np.ndarray:
    lengths = np.maximum(np.sqrt(squared_length(vectors)), 1e-12)
    return vectors / lengths.reshape(-1, *lengths.shape[1:], 1)


def _centre_mean(tokens: np.ndarray) -> np.ndarray:
    """Patch tokens averaged with a Gaussian weight, because people frame their subject."""
    grid = math.isqrt(tokens.shape[1])
    bell = np.exp(-0.5 * (((np.arange(grid, dtype=np.float32) + 0.5) / grid - 0.5) / 0.25) ** 2)
    return (tokens[:, -grid * grid :] * np.outer(bell, bell).reshape(-1, 1)).sum(1)


def has_own_head(model_type: str) -> bool:
    """SigLIP has no class token, and was trained through a pooling head."""
    return model_type.startswith("siglip")


def choose(version: int, model_type: str, for_patches: bool) -> Pooling:
    """A stored model keeps the version that it was learned with."""
    if for_patches:
        return Pooling((7, 9, 12), _each_token)
    if version > 1 and has_own_head(model_type):
        return Pooling((8,), _by_own_head, with_head=True)
    return Pooling((8, 12), _centred)
