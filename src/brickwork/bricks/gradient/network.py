"""The network of the paper's section 3. `distance` serves both NumPy and training."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from brickwork.bricks.brick import Brick
from brickwork.bricks.header import Header
from brickwork.bricks.kind import Scorer
from brickwork.bricks.methods import Gradient

FILTERS, KERNEL, POOLED = 32, 5, 32 * 6 * 6
SLOPE = 0.2
_WINDOWS = np.lib.stride_tricks.sliding_window_view(np.arange(784).reshape(28, 28), (KERNEL, KERNEL)).ravel()

Parameters: TypeAlias = Mapping[str, Any]


def settings_of(header: Header) -> Gradient:
    assert isinstance(header.recipe.method, Gradient)
    return header.recipe.method


def convolve(pixels: np.ndarray, parameters: Parameters) -> np.ndarray:
    """The X of equation 2: convolution, LeakyReLU and 4×4 average pooling, from n × 784 to n × 1152."""
    windows = np.take(pixels, _WINDOWS, axis=1).reshape(-1, 24 * 24, KERNEL * KERNEL)
    maps = _leaky(windows @ parameters["filters"].reshape(FILTERS, -1).T + parameters["filter_biases"])
    pooled = maps.reshape(-1, 6, 4, 24 * FILTERS).mean(2).reshape(-1, 6 * 6, 4, FILTERS).mean(2)
    return pooled.transpose(0, 2, 1).reshape(-1, POOLED)


def distance(features: Any, parameters: Parameters, activation: bool) -> Any:
    """The D of equations 3 and 6, as a mean square, which ranks labels as the Euclidean distance does."""
    nodes = features @ parameters["weights"].T + parameters["biases"]
    predicted = _leaky(nodes) if activation else nodes  # Equation 2: Ĉ = a(WX + B).
    # Equation 4: βC, element by element. The fixed layer of equation 1 holds β at 1.
    return ((predicted - parameters["beta"] * parameters["characteristic"]) ** 2).mean(1)


class GradientDistances(Scorer):
    """The assembled network: each brick's distance. The nearest wins (equations 3 and 6)."""

    def __init__(self, bricks: Sequence[Brick]) -> None:
        self._bricks, self._activation = bricks, settings_of(bricks[0].header).activation

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        columns, previous = [], None
        for brick in self._bricks:
            convolution = brick.tensors["filters"].tobytes() + brick.tensors["filter_biases"].tobytes()
            if convolution != previous:  # A held convolution is the same in every brick, and runs once.
                features, previous = convolve(pixels, brick.tensors), convolution
            columns.append(distance(features, brick.tensors, self._activation)[:, None])
        return np.concatenate(columns, axis=1)


def _leaky(values: Any) -> Any:
    return (1 + SLOPE) / 2 * values + (1 - SLOPE) / 2 * abs(values)
