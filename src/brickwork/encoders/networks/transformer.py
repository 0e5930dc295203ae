"""One transformer in NumPy, straight from a checkpoint. The runtimes and `export` trace their graphs from this."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from brickwork.base.tracing import softmax, squared_length, traced_as
from brickwork.encoders.fetching.weights import Weights

_TANH_SLOPE, _TANH_CUBE = math.sqrt(2 / math.pi), 0.044715


@dataclass(frozen=True)
class BlockNames:
    """What a family's checkpoints call the parts of a block."""

    block: str  # With a place for its number.
    first_norm: str
    query: str
    key: str
    value: str
    attended: str
    second_norm: str
    gains: tuple[str, str] | None = None  # What multiplies the attention's output, and the perceptron's.


@dataclass(frozen=True, eq=False)
class Transformer:
    """Blocks with the norm first. Tokens are batch × count × width."""

    weights: Weights
    names: BlockNames
    depth: int
    heads: int
    epsilon: float
    activation: Callable[[np.ndarray], np.ndarray]

    def blocks(self, tokens: np.ndarray) -> Iterator[np.ndarray]:
        """The tokens after each block in turn."""
        names = self.names
        for index in range(self.depth):
            block = names.block.format(index)
            normed = self.norm(tokens, block + names.first_norm)
            query, key, value = (self.linear(normed, block + part) for part in (names.query, names.key, names.value))
            attended = self.linear(self.attend(query, key, value), block + names.attended)
            tokens = tokens + self._gained(attended, block, 0)
            mixed = self.perceptron(self.norm(tokens, block + names.second_norm), block + "mlp")
            tokens = tokens + self._gained(mixed, block, 1)
            yield tokens

    def attend(self, query: np.ndarray, key: np.ndarray, value: np.ndarray) -> np.ndarray:
        _, count, width = query.shape
        scale = (width // self.heads) ** -0.5
        shares = softmax(self._by_head(query * scale) @ self._by_head(key).transpose(0, 1, 3, 2))
        return (shares @ self._by_head(value)).transpose(0, 2, 1, 3).reshape(-1, count, width)

    def perceptron(self, tokens: np.ndarray, name: str) -> np.ndarray:
        return self.linear(self.activation(self.linear(tokens, f"{name}.fc1")), f"{name}.fc2")

    def linear(self, tokens: np.ndarray, name: str) -> np.ndarray:
        product = tokens @ self.weights[f"{name}.weight"].T
        product += self.weights[f"{name}.bias"]
        return product

    def norm(self, tokens: np.ndarray, name: str) -> np.ndarray:
        return _layer_norm(tokens, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"], self.epsilon)

    def _by_head(self, tokens: np.ndarray) -> np.ndarray:
        _, count, width = tokens.shape
        return tokens.reshape(-1, count, self.heads, width // self.heads).transpose(0, 2, 1, 3)

    def _gained(self, tokens: np.ndarray, block: str, which: int) -> np.ndarray:
        return tokens * self.weights[block + self.names.gains[which]] if self.names.gains else tokens


def embed_patches(pixels: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """Pixels, batch × height × width × 3, to a token for each patch. `kernel` is width × 3 × patch × patch."""
    patch = kernel.shape[-1]
    rows, columns = pixels.shape[1] // patch, pixels.shape[2] // patch
    patches = pixels[:, : rows * patch, : columns * patch].reshape(-1, rows, patch, columns, patch, 3)
    flattened = patches.transpose(0, 1, 3, 5, 2, 4).reshape(-1, rows * columns, 3 * patch * patch)
    return flattened @ kernel.reshape(len(kernel), -1).T


def gelu(values: np.ndarray) -> np.ndarray:
    from scipy.special import erf

    return values * (erf(values / math.sqrt(2)) + 1) * 0.5


def gelu_by_tanh(values: np.ndarray) -> np.ndarray:
    return values * ((np.tanh((values + _cube(values) * _TANH_CUBE) * _TANH_SLOPE) + 1) * 0.5)


@traced_as(lambda values: values**3)  # Runtimes know the activation by this power, which is slow in NumPy.
def _cube(values: np.ndarray) -> np.ndarray:
    return values * values * values


@traced_as(lambda x, gain, shift, small: x.graph.add("LayerNormalization", [x, gain, shift], x.sample, epsilon=small))
def _layer_norm(tokens: np.ndarray, gain: np.ndarray, shift: np.ndarray, epsilon: float) -> np.ndarray:
    centred = tokens - tokens.mean(-1, keepdims=True)
    return centred / np.sqrt(squared_length(centred)[..., None] / len(gain) + epsilon) * gain + shift
