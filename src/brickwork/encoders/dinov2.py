"""DINOv2 in NumPy, straight from its checkpoint. The runtimes and `export` trace their graphs from this."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from brickwork.base.tracing import softmax, squared_length, traced_as
from brickwork.encoders.glyphs import cubic_kernel

Weights = dict[str, np.ndarray]


def supports(config: dict[str, Any], weights: Weights) -> bool:
    return (
        config.get("model_type") == "dinov2"
        and config.get("hidden_act", "gelu") == "gelu"
        and {"encoder.layer.0.attention.attention.query.bias", "encoder.layer.0.mlp.fc1.bias"} <= weights.keys()
    )


class Dinov2:
    def __init__(self, config: dict[str, Any], weights: Weights) -> None:
        self.patch, self.depth = config["patch_size"], config["num_hidden_layers"]
        self.heads, self.epsilon = config["num_attention_heads"], config.get("layer_norm_eps", 1e-6)
        self.weights = weights

    def embed(self, pixels: np.ndarray) -> np.ndarray:
        """Normalised pixels, batch × height × width × 3, to the class token and one token for each patch."""
        patch, (rows, columns) = self.patch, (length // self.patch for length in pixels.shape[1:3])
        patches = pixels[:, : rows * patch, : columns * patch].reshape(-1, rows, patch, columns, patch, 3)
        patches = patches.transpose(0, 1, 3, 5, 2, 4).reshape(-1, rows * columns, 3 * patch * patch)
        weight, bias = self._pair("embeddings.patch_embeddings.projection")
        stored = self.weights["embeddings.position_embeddings"][0]
        tokens = patches @ weight.reshape(len(weight), -1).T + (bias + _resized(stored[1:], rows, columns))
        class_token = 0 * tokens[:, :1] + (self.weights["embeddings.cls_token"] + stored[0])
        return np.concatenate([class_token, tokens], axis=1)

    def blocks(self, tokens: np.ndarray, after: Sequence[int]) -> list[np.ndarray]:
        """The tokens after so many blocks, each through the final norm."""
        kept = {}
        for index in range(max(after)):
            name = f"encoder.layer.{index}"
            attended = self._attend(self._norm(tokens, f"{name}.norm1"), f"{name}.attention")
            tokens = tokens + attended * self.weights[f"{name}.layer_scale1.lambda1"]
            widened = _gelu(self._linear(self._norm(tokens, f"{name}.norm2"), f"{name}.mlp.fc1"))
            tokens += self._linear(widened, f"{name}.mlp.fc2") * self.weights[f"{name}.layer_scale2.lambda1"]
            if index + 1 in after:
                kept[index + 1] = self._norm(tokens, "layernorm")
        return [kept[count] for count in after]

    def _attend(self, tokens: np.ndarray, name: str) -> np.ndarray:
        _, count, width = tokens.shape
        weights, biases = zip(*(self._pair(f"{name}.attention.{p}") for p in ("query", "key", "value")), strict=True)
        scale = (width // self.heads) ** -0.5
        projected = tokens @ np.concatenate([scale * weights[0], *weights[1:]]).T
        # The softmax cancels the keys' bias, which would only add rounding.
        projected += np.concatenate([scale * biases[0], 0 * biases[1], biases[2]])
        query, key, value = (
            part.reshape(-1, count, self.heads, width // self.heads).transpose(0, 2, 1, 3)
            for part in np.split(projected, 3, axis=2)
        )
        attended = softmax(query @ key.transpose(0, 1, 3, 2)) @ value
        return self._linear(attended.transpose(0, 2, 1, 3).reshape(-1, count, width), f"{name}.output.dense")

    def _linear(self, tokens: np.ndarray, name: str) -> np.ndarray:
        weight, bias = self._pair(name)
        product = tokens @ weight.T
        product += bias
        return product

    def _norm(self, tokens: np.ndarray, name: str) -> np.ndarray:
        return _layer_norm(tokens, *self._pair(name), self.epsilon)

    def _pair(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]


@traced_as(lambda x, gain, shift, small: x.graph.add("LayerNormalization", [x, gain, shift], x.sample, epsilon=small))
def _layer_norm(tokens: np.ndarray, gain: np.ndarray, shift: np.ndarray, epsilon: float) -> np.ndarray:
    centred = tokens - tokens.mean(-1, keepdims=True)
    return centred / np.sqrt(squared_length(centred)[..., None] / len(gain) + epsilon) * gain + shift


def _gelu(values: np.ndarray) -> np.ndarray:
    from scipy.special import erf

    return values * (erf(values / math.sqrt(2)) + 1) * 0.5


def _resized(positions: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """The trained square of position vectors, brought to another grid by PyTorch's bicubic rule."""
    side = math.isqrt(len(positions))
    taller = _resampling(side, rows) @ positions.reshape(side, -1)
    return (_resampling(side, columns) @ taller.reshape(rows, side, -1)).reshape(rows * columns, -1)


def _resampling(old: int, new: int) -> np.ndarray:
    centres, taps = (np.arange(new) + 0.5) * old / new - 0.5, np.arange(-2, old + 2)
    return (cubic_kernel(centres[:, None] - taps) @ np.eye(old)[taps.clip(0, old - 1)]).astype(np.float32)
