"""Training a gradient brick: the paper's algorithms 1 and 2."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from brickwork.base import BrickworkError, option
from brickwork.bricks.brick import Brick, held_out_shape, quantiles
from brickwork.bricks.gradient.network import FILTERS, KERNEL, POOLED, SLOPE, Parameters, distance, settings_of
from brickwork.bricks.header import Header
from brickwork.bricks.methods import Gradient
from brickwork.encoders import devices

BATCH = 128
MOMENTUM = 0.9
_USUAL_NODES = 256


def initial_parameters(settings: Gradient) -> dict[str, np.ndarray]:
    """Lines 1–4 of algorithms 1 and 2. Every label starts from the same draw, so that distances compare."""
    random = np.random.RandomState(settings.seed)  # Its stream is guaranteed never to change.

    def uniform(bound: float, *shape: int) -> np.ndarray:
        return random.uniform(-bound, bound, shape)

    dense_bound = 0.5 if settings.uniform_start else math.sqrt(6 / (POOLED + settings.nodes))
    return {
        "filters": uniform(0.5, FILTERS, 1, KERNEL, KERNEL),
        "filter_biases": np.zeros(FILTERS),
        "weights": uniform(dense_bound, settings.nodes, POOLED),
        "biases": np.zeros(settings.nodes),
        "characteristic": uniform(settings.epsilon, settings.nodes),
        "beta": uniform(0.5, settings.nodes) if settings.parametric else np.ones(settings.nodes),
    }


def convolve(pixels: Tensor, parameters: Parameters) -> Tensor:
    """`network.convolve`, with gradients."""
    filters = parameters["filters"].to(memory_format=torch.channels_last)
    maps = functional.conv2d(pixels.reshape(-1, 1, 28, 28), filters, parameters["filter_biases"])
    return functional.avg_pool2d(functional.leaky_relu(maps, SLOPE), 4).flatten(1)


def loss(features: Tensor, parameters: Parameters, activation: bool) -> Tensor:
    """Equations 1 and 5: ½(Ĉ − βC)². No label appears in it."""
    return 0.5 * distance(features, parameters, activation).mean()


def learn(header: Header, hashes: np.ndarray, vectors: np.ndarray, device: str | None) -> Brick:
    hashes, first = np.unique(hashes, return_index=True)
    chosen = torch.device(devices.choose(device))
    # The host program may have any of these set otherwise.
    with torch.inference_mode(False), torch.enable_grad(), torch.autocast(chosen.type, enabled=False):
        return _learn(header, hashes, torch.from_numpy(vectors[first]).to(chosen))


def _learn(header: Header, hashes: np.ndarray, pixels: Tensor) -> Brick:
    settings = settings_of(header)
    start = {name: pixels.new_tensor(array) for name, array in initial_parameters(settings).items()}
    features = _convolve_all(pixels, start)
    trained = _train(pixels, features, start, settings)
    distances = distance(
        _convolve_all(pixels, trained) if settings.train_convolution else features, trained, settings.activation
    )
    if not distances.mean() <= distance(features, start, settings.activation).mean():
        raise BrickworkError(
            "training_diverged",
            f"Training the label {header.label!r} diverged, so no brick was saved. "
            f"Try a {option('learning_rate')} below {settings.learning_rate:g}.",
            label=header.label,
        )
    arrays = {name: tensor.cpu().contiguous().numpy() for name, tensor in trained.items()}
    held_out = quantiles(distances.cpu().numpy())[: held_out_shape(len(hashes))[0]]
    return Brick(header, {**arrays, "hashes": hashes, "held_out": held_out})


def _convolve_all(pixels: Tensor, parameters: Parameters) -> Tensor:
    return torch.cat([convolve(batch, parameters) for batch in pixels.split(32)])


def _train(pixels: Tensor, features: Tensor, start: Parameters, settings: Gradient) -> dict[str, Tensor]:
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
