"""Gradient bricks: the sub-networks of Ho and Kang, "Brick Assembly Networks" (2020), section 3."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from brickwork.bricks.brick import FILTERS, KERNEL, POOLED, QUANTILES, Brick
from brickwork.bricks.header import GradientSettings, Header
from brickwork.errors import BrickworkError

BATCH = 128
MOMENTUM = 0.9
SLOPE = 0.2
_USUAL_NODES = 256

Parameters = Mapping[str, Tensor]


def initial_parameters(settings: GradientSettings) -> dict[str, Tensor]:
    """Lines 1–4 of algorithms 1 and 2. Every label starts from the same draw, so that distances compare."""
    random = np.random.RandomState(settings.seed)  # Its stream is guaranteed never to change.

    def uniform(bound: float, *shape: int) -> Tensor:
        return torch.from_numpy(random.uniform(-bound, bound, shape)).float()

    dense_bound = 0.5 if settings.uniform_start else math.sqrt(6 / (POOLED + settings.nodes))
    return {
        "filters": uniform(0.5, FILTERS, 1, KERNEL, KERNEL),
        "filter_biases": torch.zeros(FILTERS),
        "weights": uniform(dense_bound, settings.nodes, POOLED),
        "biases": torch.zeros(settings.nodes),
        "characteristic": uniform(settings.epsilon, settings.nodes),
        "beta": uniform(0.5, settings.nodes) if settings.parametric else torch.ones(settings.nodes),
    }


def convolve(pixels: Tensor, parameters: Parameters) -> Tensor:
    """The X of equation 2: convolution, LeakyReLU and 4×4 average pooling, from n × 784 to n × 1152."""
    filters = parameters["filters"].to(memory_format=torch.channels_last)
    maps = functional.conv2d(pixels.reshape(-1, 1, 28, 28), filters, parameters["filter_biases"])
    return functional.avg_pool2d(functional.leaky_relu(maps, SLOPE), 4).flatten(1)


def predicted_layer(features: Tensor, parameters: Parameters, activation: bool) -> Tensor:
    """Equation 2: Ĉ = a(WX + B)."""
    nodes = functional.linear(features, parameters["weights"], parameters["biases"])
    return functional.leaky_relu(nodes, SLOPE) if activation else nodes


def parametric_layer(parameters: Parameters) -> Tensor:
    """Equation 4: βC, element by element. The fixed layer of equation 1 holds β at 1."""
    return parameters["beta"] * parameters["characteristic"]


def distance(features: Tensor, parameters: Parameters, activation: bool) -> Tensor:
    """The D of equations 3 and 6, as a mean square, which ranks labels as the Euclidean distance does."""
    return (predicted_layer(features, parameters, activation) - parametric_layer(parameters)).square().mean(1)


def loss(features: Tensor, parameters: Parameters, activation: bool) -> Tensor:
    """Equations 1 and 5: ½(Ĉ − βC)². No label appears in it."""
    return 0.5 * distance(features, parameters, activation).mean()


def learn(header: Header, hashes: np.ndarray, pixels: Tensor) -> Brick:
    settings = header.recipe.gradient
    assert settings
    hashes, first = np.unique(hashes, return_index=True)
    pixels = pixels[first]
    start = {name: tensor.to(pixels.device) for name, tensor in initial_parameters(settings).items()}
    features = _convolve_all(pixels, start)
    trained = _train(pixels, features, start, settings)
    distances = distance(
        _convolve_all(pixels, trained) if settings.train_convolution else features, trained, settings.activation
    )
    if not distances.mean() <= distance(features, start, settings.activation).mean():
        raise BrickworkError(
            f"Training the label {header.label!r} diverged, so no brick was saved. "
            f"Try a --learning-rate below {settings.learning_rate:g}."
        )
    levels = np.linspace(0, 1, QUANTILES if len(hashes) > 1 else 0)
    arrays = {name: tensor.cpu().contiguous().numpy() for name, tensor in trained.items()}
    return Brick(
        header, {**arrays, "hashes": hashes, "held_out": np.quantile(distances.double().cpu().numpy(), levels)}
    )


def _convolve_all(pixels: Tensor, parameters: Parameters) -> Tensor:
    return torch.cat([convolve(batch, parameters) for batch in pixels.split(32)])


@torch.enable_grad()
def _train(pixels: Tensor, features: Tensor, start: Parameters, settings: GradientSettings) -> dict[str, Tensor]:
    """The loops of algorithm 1 (W and B) and algorithm 2 (β), with momentum and a cosine decay."""
    names = ["weights", "biases"]
    names += ["beta"] if settings.parametric else []
    names += ["filters", "filter_biases"] if settings.train_convolution else []
    parameters = {name: tensor.clone().requires_grad_(name in names) for name, tensor in start.items()}
    trained = [parameters[name] for name in names]
    velocities = [torch.zeros_like(tensor) for tensor in trained]
    random = np.random.RandomState(settings.seed)
    steps, step = settings.epochs * math.ceil(len(pixels) / BATCH), 0
    # The loss is a mean over nodes, so without this a small layer would take longer steps, and diverge.
    first_rate = settings.learning_rate * min(1, settings.nodes / _USUAL_NODES)
    for _ in range(settings.epochs):
        for batch in torch.from_numpy(random.permutation(len(pixels))).split(BATCH):
            inputs = convolve(pixels[batch], parameters) if settings.train_convolution else features[batch]
            gradients = torch.autograd.grad(loss(inputs, parameters, settings.activation), trained)
            rate = first_rate * (1 + math.cos(math.pi * step / steps)) / 2
            for tensor, velocity, gradient in zip(trained, velocities, gradients, strict=True):
                tensor.detach().sub_(velocity.mul_(MOMENTUM).add_(gradient) * rate)
            step += 1
        if not parameters["biases"].isfinite().all():
            break
    return {name: tensor.detach() for name, tensor in parameters.items()}


class GradientDistances(nn.Module):
    """The assembled network: each brick's distance. The nearest wins (equations 3 and 6)."""

    def __init__(self, bricks: Sequence[Brick], device: torch.device) -> None:
        super().__init__()
        settings = bricks[0].header.recipe.gradient
        assert settings
        self.activation = settings.activation
        self.bricks, self.convolutions = nn.ModuleList(), []
        for brick in bricks:
            self.bricks.append(holder := nn.Module())
            for name in brick.tensors.keys() - {"hashes", "held_out"}:
                holder.register_buffer(name, torch.from_numpy(brick.tensors[name]).to(device))
            self.convolutions.append(brick.tensors["filters"].tobytes() + brick.tensors["filter_biases"].tobytes())

    def forward(self, pixels: Tensor) -> Tensor:
        columns, previous = [], None
        for holder, convolution in zip(self.bricks, self.convolutions, strict=True):
            parameters = dict(holder.named_buffers())
            if convolution != previous:  # A held convolution is the same in every brick, and runs once.
                features, previous = convolve(pixels, parameters), convolution
            columns.append(distance(features, parameters, self.activation))
        return torch.stack(columns, dim=1)
