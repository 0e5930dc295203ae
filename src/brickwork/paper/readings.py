"""Other readings of the paper, each measured on MNIST beside our recipe."""

import dataclasses
from typing import Any

import numpy as np
import torch

from brickwork.base import BrickworkError
from brickwork.bricks.assembly import Assembly
from brickwork.bricks.header import Header, Recipe
from brickwork.bricks.kind import Hardware
from brickwork.bricks.kinds import kind_of
from brickwork.bricks.methods import Gradient
from brickwork.encoders import loading
from brickwork.paper.datasets import Corpus, labels_of
from brickwork.paper.network import stack

_RATES = (1.0, 0.1, 0.01, 0.001, 0.0001)

# The settings that differ from the defaults, and whether each brick draws its own start.
READINGS: dict[str, tuple[dict[str, Any], bool]] = {
    "Our recipe": ({}, False),
    "Fixed characteristic layer": ({"parametric": False}, False),
    "Activation on the characteristic layer": ({"activation": True}, False),
    "Dense weights from ±0.5": ({"uniform_start": True}, False),
    "Each brick its own start": ({}, True),
    "Convolution trained": ({"train_convolution": True}, False),
    "Literal reading": ({"uniform_start": True, "train_convolution": True, "activation": True}, True),
}


def measure(name: str, corpus: Corpus, epochs: int, device: torch.device) -> dict[str, float | None]:
    """Test accuracy, at the largest rate at which no brick diverges."""
    changes, own_start = READINGS[name]
    labels, encoder = labels_of("mnist"), loading.load_named("pixels", loading.Wanted())
    for rate in _RATES:
        settings, bricks = Gradient(epochs=epochs, learning_rate=rate, **changes), []
        try:
            for digit, label in enumerate(labels):
                recipe = Recipe(encoder.identity, dataclasses.replace(settings, seed=digit * own_start))
                pixels = encoder.network(corpus.train[label].numpy())
                hashes = np.arange(len(pixels), dtype=np.uint64)
                bricks.append(kind_of(recipe).learn(Header(label, recipe), hashes, pixels, Hardware(str(device))))
        except BrickworkError:
            continue
        images, truth = stack([corpus.test[label] for label in labels])
        nearest = Assembly(bricks).distances(encoder.network(images.numpy())).argmin(1)
        return {"rate": rate, "accuracy": int((nearest == truth.numpy()).sum()) / len(truth)}
    return {"rate": None, "accuracy": None}
