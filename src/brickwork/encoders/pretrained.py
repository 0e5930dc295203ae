"""A pretrained image model as an encoder: normalised pixels, a backbone, and pooling."""

import functools
import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from brickwork.base import limits, workers
from brickwork.base.advice import option, require_extra
from brickwork.base.errors import BrickworkError, first_line
from brickwork.encoders import checkpoints, devices, dinov2, known, pooling, runtimes, tiles
from brickwork.encoders.encoder import Encoder
from brickwork.encoders.identity import DEFAULT_PHOTO_ENCODER, EncoderIdentity, detail_of, fingerprint
from brickwork.encoders.normalising import Normalising
from brickwork.encoders.pooling import Pooling

_NEWEST_VERSION = 2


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
            "encoder_incomplete",
            f"The encoder {name} lacks config.json or model.safetensors. Give a model saved as safetensors.",
            encoder=name,
        )
    if version and version > _NEWEST_VERSION:
        raise BrickworkError(
            "newer_encoder", f"These bricks need version {version} of {name}. Upgrade Brickwork.", encoder=name
        )
    try:
        config, detail = checkpoints.read_json(folder / "config.json"), detail_of(fit)
        _refuse_unsuitable(folder, name, config, bool(detail))
        (weights, digest), side = checkpoints.read_weights(folder), _side(config)
        name, version = known.name_of(digest) or name, version or _version_for_new_model(folder, config)
        normalise, how = Normalising.read(folder, version), pooling.choose(version, config["model_type"], bool(detail))
        backbone: Backbone
        if device == devices.CPU and dinov2.supports(config, weights):
            blocks = dinov2.Dinov2(config, weights)
            backbone = _Dinov2Backbone(blocks, how.blocks(blocks.depth), None if detail else side, precision)
            probes = 0  # An empty batch has a shape too.
        else:
            require_extra("torch", f"The encoder {name}", "torch", "transformers")
            from brickwork.encoders.torch_backbone import TorchBackbone

            backbone, probes = TorchBackbone(folder, how, device, precision), 1
        network = functools.partial(_vectors, backbone, how, normalise)
        probe = np.random.RandomState(0).randint(0, 256, (probes, side, side, 3), np.uint8)
        dimension = (answer := network(probe)).shape[-1]
        if probes and not np.allclose(answer, network(probe), atol=1e-4):
            raise BrickworkError(
                "unsuitable_encoder",
                f"{name} gives two answers for one image, as a model that masks patches at random does. "
                f"Give another, such as {DEFAULT_PHOTO_ENCODER}.",
                encoder=name,
            )
    except BrickworkError:
        raise
    except Exception as error:  # A model that is not for images can fail in any way.
        raise BrickworkError(
            "unsuitable_encoder",
            f"{name} does not work as an image encoder ({first_line(error)}). "
            f"Give an image model that transformers can run, such as {DEFAULT_PHOTO_ENCODER}.",
            encoder=name,
        ) from error
    if dimension > limits.VECTOR_VALUES:
        raise BrickworkError(
            "unsuitable_encoder",
            f"{name} gives {dimension} values, past {limits.VECTOR_VALUES}. Give a smaller model.",
            encoder=name,
        )
    flip = ["flipped"] if normalise.flipped else []
    digest = fingerprint(version, config["model_type"], digest, normalise.mean, normalise.deviation, side, fit, *flip)
    identity = EncoderIdentity(name, digest, version, fit, dimension)
    if detail:
        return tiles.encoder(identity, network, config["patch_size"], str(folder), backbone.prepare)
    return Encoder(identity, network, side, False, str(folder), backbone.batch_size, backbone.prepare)


def _refuse_unsuitable(folder: Path, name: str, config: dict[str, Any], for_patches: bool) -> None:
    if missing := checkpoints.missing_shards(folder):
        raise BrickworkError(
            "encoder_incomplete",
            f"The encoder {name} is incomplete: it lacks {missing[0]}. Copy or download it again.",
            encoder=name,
        )
    if "architecture" in config and not ("model_type" in config and importlib.util.find_spec("timm")):
        raise BrickworkError(
            "unsuitable_encoder",
            f"{name} is a timm checkpoint, which Brickwork does not read. "
            "Give the model in the format of transformers, such as microsoft/resnet-50.",
            encoder=name,
        )
    if "model_type" not in config:
        raise BrickworkError(
            "unsuitable_encoder",
            f"The config.json of {name} has no model_type. Give a model saved by transformers.",
            encoder=name,
        )
    if for_patches and not config["model_type"].startswith("dinov2"):
        raise BrickworkError(
            "unsuitable_encoder",
            f"Patch bricks need a DINOv2 encoder, and {name} is not one. Leave {option('encoder')} out.",
            encoder=name,
        )


def _version_for_new_model(folder: Path, config: dict[str, Any]) -> int:
    """1 wherever 2 would give the same vectors, so that new bricks go on mixing with old ones."""
    same = Normalising.read(folder, 1) == Normalising.read(folder, 2) and not pooling.has_own_head(config["model_type"])
    return 1 if same else 2


def _vectors(backbone: Backbone, how: Pooling, normalise: Normalising, pixels: np.ndarray) -> np.ndarray:
    return how.pool(backbone(normalise(pixels)))


def _side(config: dict[str, Any]) -> int:
    """DINOv2 works at any size. Other models get the one that they were trained at."""
    trained = config.get("vision_config", config).get("image_size")
    return trained if isinstance(trained, int) and not config["model_type"].startswith("dinov2") else 224
