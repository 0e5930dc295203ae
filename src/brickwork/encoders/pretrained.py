"""A pretrained image model as an encoder: normalised pixels, a backbone, and pooling."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from brickwork.base import limits, workers
from brickwork.base.errors import BrickworkError, first_line, require_full_install
from brickwork.encoders import checkpoints, devices, dinov2, known, pooling, runtimes, tiles
from brickwork.encoders.encoder import Encoder
from brickwork.encoders.identity import DEFAULT_PHOTO_ENCODER, EncoderIdentity, detail_of, fingerprint
from brickwork.encoders.pooling import Pooling

_IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}


class Backbone(Protocol):
    """Maps normalised pixels, batch × height × width × 3, to the layers that a pooling takes."""

    batch_size: int

    def __call__(self, pixels: np.ndarray) -> Sequence[np.ndarray]: ...

    def prepare(self) -> None: ...


class _Dinov2Backbone:
    batch_size = 1

    def __init__(self, network: dinov2.Dinov2, after: Sequence[int], side: int | None, precision: str | None) -> None:
        """With no `side`, it takes pictures of any size."""
        self._network, square = network, side or network.patch
        count, width = network.embed(np.empty((0, square, square, 3), np.float32)).shape[1:]
        shape = count if side else None, width
        self._blocks = runtimes.Tuned(functools.partial(network.blocks, after=after), shape, precision)

    def prepare(self) -> None:
        self._blocks.compile()

    def __call__(self, pixels: np.ndarray) -> Sequence[np.ndarray]:
        # Always in float32: rounding this one layer would add half as much error again on smooth images.
        with workers.small_products():
            tokens = self._network.embed(pixels)
        return self._blocks(tokens)


def load(folder: Path, name: str, fit: str, version: int | None, device: str, precision: str | None) -> Encoder:
    """With no `version`, it is the one for a new model."""
    if not (folder / "config.json").is_file() or not checkpoints.weight_files(folder):
        raise BrickworkError(
            f"The encoder {name} lacks config.json or model.safetensors. Give a model saved as safetensors."
        )
    try:
        config, (weights, digest) = checkpoints.read_json(folder / "config.json"), checkpoints.read_weights(folder)
        processing = _IMAGENET | checkpoints.read_json(folder / "preprocessor_config.json")
        mean, deviation, side = processing["image_mean"], processing["image_std"], _side(config)
        name, detail = known.name_of(digest) or name, detail_of(fit)
        version = version or (known.KNOWN[name].version if known.name_of(digest) and not detail else 1)
        if detail and not config["model_type"].startswith("dinov2"):
            raise BrickworkError(f"Patch bricks need a DINOv2 encoder, and {name} is not one. Leave --encoder out.")
        if (how := (pooling.OF_PATCHES if detail else pooling.OF_IMAGES).get(version)) is None:
            raise BrickworkError(f"These bricks need version {version} of {name}. Upgrade Brickwork.")
        backbone: Backbone
        if device == devices.CPU and dinov2.supports(config, weights):
            blocks = dinov2.Dinov2(config, weights)
            backbone = _Dinov2Backbone(blocks, how.blocks(blocks.depth), None if detail else side, precision)
            probes = 0  # An empty batch has a shape too.
        else:
            require_full_install(f"The encoder {name}", "torch", "transformers")
            from brickwork.encoders.torch_backbone import TorchBackbone

            backbone, probes = TorchBackbone(folder, how, device, precision), 1
        network = functools.partial(_vectors, backbone, how, mean, deviation)
        dimension = network(np.zeros((probes, side, side, 3), np.uint8)).shape[-1]
    except BrickworkError:
        raise
    except Exception as error:  # A model that is not for images can fail in any way.
        raise BrickworkError(
            f"{name} does not work as an image encoder ({first_line(error)}). "
            f"Give an image model that transformers can run, such as {DEFAULT_PHOTO_ENCODER}."
        ) from error
    if dimension > limits.VECTOR_VALUES:
        raise BrickworkError(f"{name} gives {dimension} values, past {limits.VECTOR_VALUES}. Give a smaller model.")
    digest = fingerprint(version, config["model_type"], digest, mean, deviation, side, fit)
    identity = EncoderIdentity(name, digest, version, fit, dimension)
    if detail:
        return tiles.encoder(identity, network, config["patch_size"], str(folder), backbone.prepare)
    return Encoder(identity, network, side, False, str(folder), backbone.batch_size, backbone.prepare)


def _vectors(backbone: Backbone, how: Pooling, mean: Any, deviation: Any, pixels: np.ndarray) -> np.ndarray:
    width = pixels.shape[2]
    return how.pool(backbone((pixels.astype(np.float32) - _row(mean, width)) / _row(deviation, width)))


def _row(channels: Any, width: int) -> np.ndarray:
    """Spelled out for a whole row of pixels, since arithmetic on runs of three values is not vectorised."""
    return 255 * np.broadcast_to(np.asarray(channels, np.float32), (width, 3))


def _side(config: dict[str, Any]) -> int:
    """DINOv2 works at any size. Other models get the one that they were trained at."""
    trained = config.get("vision_config", config).get("image_size")
    return trained if isinstance(trained, int) and not config["model_type"].startswith("dinov2") else 224
