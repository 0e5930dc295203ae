"""A pretrained image model as an encoder: normalised pixels, a backbone, and pooling."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from brickwork.base import limits, workers
from brickwork.base.errors import BrickworkError, first_line, require_full_install
from brickwork.encoders import checkpoints, devices, dinov2, pooling, runtimes
from brickwork.encoders.encoder import Encoder
from brickwork.encoders.identity import DEFAULT_PHOTO_ENCODER, EncoderIdentity, fingerprint

VERSION = 1
_IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}


class Backbone(Protocol):
    """Maps normalised pixels, batch × side × side × 3, to the layers that `pooling.pool` takes."""

    batch_size: int

    def __call__(self, pixels: np.ndarray) -> Sequence[np.ndarray]: ...

    def prepare(self) -> None: ...


class _Dinov2Backbone:
    batch_size = 1

    def __init__(self, network: dinov2.Dinov2, side: int, precision: str | None) -> None:
        self._network, after = network, (pooling.middle_block(network.depth), network.depth)
        shape = network.embed(np.empty((0, side, side, 3), np.float32)).shape[1:]
        self._blocks = runtimes.Tuned(functools.partial(network.blocks, after=after), shape, precision)

    def prepare(self) -> None:
        self._blocks.compile()

    def __call__(self, pixels: np.ndarray) -> Sequence[np.ndarray]:
        # Always in float32: rounding this one layer would add half as much error again on smooth images.
        with workers.small_products():
            tokens = self._network.embed(pixels)
        return self._blocks(tokens)


def load(folder: Path, name: str, fit: str, device: str, precision: str | None) -> Encoder:
    if not (folder / "config.json").is_file() or not checkpoints.weight_files(folder):
        raise BrickworkError(
            f"The encoder {name} lacks config.json or model.safetensors. Give a model saved as safetensors."
        )
    try:
        config, (weights, digest) = checkpoints.read_json(folder / "config.json"), checkpoints.read_weights(folder)
        processing = _IMAGENET | checkpoints.read_json(folder / "preprocessor_config.json")
        mean, deviation, side = processing["image_mean"], processing["image_std"], _side(config)
        backbone: Backbone
        if device == devices.CPU and dinov2.supports(config, weights):
            backbone = _Dinov2Backbone(dinov2.Dinov2(config, weights), side, precision)
            probes = 0  # An empty batch has a shape too.
        else:
            require_full_install(f"The encoder {name}", "torch", "transformers")
            from brickwork.encoders.torch_backbone import TorchBackbone

            backbone, probes = TorchBackbone(folder, device, precision), 1
        network = functools.partial(_vectors, backbone, _row(mean, side), _row(deviation, side))
        dimension = network(np.zeros((probes, side, side, 3), np.uint8)).shape[1]
    except BrickworkError:
        raise
    except Exception as error:  # A model that is not for images can fail in any way.
        raise BrickworkError(
            f"{name} does not work as an image encoder ({first_line(error)}). "
            f"Give an image model that transformers can run, such as {DEFAULT_PHOTO_ENCODER}."
        ) from error
    if dimension > limits.VECTOR_VALUES:
        raise BrickworkError(f"{name} gives {dimension} values, past {limits.VECTOR_VALUES}. Give a smaller model.")
    shown = DEFAULT_PHOTO_ENCODER if digest == checkpoints.DEFAULT_WEIGHTS else name
    digest = fingerprint(VERSION, config["model_type"], digest, mean, deviation, side, fit)
    identity = EncoderIdentity(shown, digest, VERSION, fit, dimension)
    return Encoder(identity, network, side, False, str(folder), backbone.batch_size, backbone.prepare)


def _vectors(backbone: Backbone, mean: np.ndarray, deviation: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    return pooling.pool(backbone((pixels.astype(np.float32) - mean) / deviation))


def _row(channels: Any, side: int) -> np.ndarray:
    """Spelled out for a whole row of pixels, since arithmetic on runs of three values is not vectorised."""
    return 255 * np.broadcast_to(np.asarray(channels, np.float32), (side, 3))


def _side(config: dict[str, Any]) -> int:
    """DINOv2 works at any size. Other models get the one that they were trained at."""
    trained = config.get("vision_config", config).get("image_size")
    return trained if isinstance(trained, int) and not config["model_type"].startswith("dinov2") else 224
