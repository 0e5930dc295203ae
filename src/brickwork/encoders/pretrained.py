"""A pretrained image model as an encoder: normalised pixels, a backbone, and pooling."""

import functools
import importlib.util
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from brickwork.base import BrickworkError, first_line, limits, option, require_extra, workers
from brickwork.encoders import devices, table, tiles
from brickwork.encoders.encoder import Encoder
from brickwork.encoders.fetching import cache, checkpoints, weights
from brickwork.encoders.identity import EncoderIdentity, fingerprint, patch_fit
from brickwork.encoders.networks import families, runtimes, versions
from brickwork.encoders.networks.cut_outs import CutOutGap
from brickwork.encoders.networks.families import VisionTransformer
from brickwork.encoders.networks.normalising import Normalising
from brickwork.encoders.networks.pooling import Pooling
from brickwork.encoders.store import RememberingEncoder

PHOTO_FIT = "stretch"  # It loses no part of a picture.


class Backbone(Protocol):
    """Maps normalised pixels, batch × height × width × 3, to the layers that a pooling takes."""

    batch_size: int

    def __call__(self, pixels: np.ndarray) -> Sequence[np.ndarray]: ...

    def prepare(self) -> None: ...


class _OwnBackbone:
    """Our vision transformer, in NumPy until it has been compiled."""

    batch_size = 1

    def __init__(self, model: VisionTransformer, pooling: Pooling, side: int | None, precision: str | None) -> None:
        """With no `side`, it takes pictures of any size."""
        self._model = model
        square = side or model.patch
        _, count, width = model.embed(np.empty((0, square, square, 3), np.float32)).shape
        layers = functools.partial(model.layers, pooling=pooling)
        self._layers = runtimes.Tuned(layers, (count if side else None, width), precision)

    def prepare(self) -> None:
        self._layers.compile()

    def __call__(self, pixels: np.ndarray) -> Sequence[np.ndarray]:
        # Always in float32: rounding this one layer would add half as much error again on smooth images.
        with workers.small_products():
            tokens = self._model.embed(pixels)
        return self._layers(tokens)


@dataclass(frozen=True)
class Wanted:
    """How an encoder is to see pictures, and where it is to run. What is None is chosen as for a new model."""

    fit: str | None = None
    detail: int = 0  # For a grid of about so many patches, in place of one vector.
    version: int | None = None
    device: str | None = None
    precision: str | None = None
    pooling: Pooling | None = None  # In place of the version's own.


def load(folder: Path, name: str, wanted: Wanted) -> Encoder:
    if not (folder / "config.json").is_file() or not weights.files_in(folder):
        message = f"The encoder {name} lacks config.json or model.safetensors. Give a model saved as safetensors."
        raise BrickworkError("encoder_incomplete", message, encoder=name)
    version = wanted.version or (versions.FOR_NEW_PATCH_MODELS if wanted.detail else versions.FOR_NEW_MODELS)
    if version not in versions.VERSIONS:
        raise BrickworkError(
            "newer_encoder", f"These bricks need version {version} of {name}. Upgrade Brickwork.", encoder=name
        )
    try:
        return _load(folder, name, version, wanted)
    except BrickworkError:
        raise
    except Exception as error:  # A model that is not for images can fail in any way.
        raise _unsuitable(name, f"does not work as an image encoder ({first_line(error)})") from error


def _load(folder: Path, name: str, version: int, wanted: Wanted) -> Encoder:
    config = checkpoints.read_json(folder / "config.json")
    for_patches = wanted.detail > 0
    fit = patch_fit(wanted.detail) if for_patches else wanted.fit or PHOTO_FIT
    device = wanted.device or devices.CPU
    _refuse_unsuitable(folder, name, config, for_patches)
    weights_id = weights.fingerprint_of(weights.files_in(folder))
    row = table.row_with(weights_id)
    if row:  # A copy of a tested encoder, or of its image half, is that encoder.
        name, weights_id = row.name, row.weights
    elif cache.owns(folder):
        file = weights.files_in(folder)[0]
        message = f"{file} has been damaged since it was downloaded. Delete it, and it will be downloaded again."
        raise BrickworkError("weights_damaged", message, file=file)
    rules = versions.VERSIONS[version]
    normalise = Normalising.read(folder, rules)
    pooling = wanted.pooling or versions.pooling_of(rules, config["model_type"], for_patches)
    side = _side(config)

    backbone: Backbone
    own_model = families.read(config, weights.files_in(folder)) if device == devices.CPU else None
    if own_model:
        backbone = _OwnBackbone(own_model, pooling, None if for_patches else side, wanted.precision)
    else:
        require_extra("torch", f"The encoder {name}", "torch", "transformers")
        from brickwork.encoders.networks.torch_backbone import TorchBackbone

        backbone = TorchBackbone(folder, pooling, device, wanted.precision)

    gap_file = row.cut_out_gaps.get(version) if row else None
    gap = CutOutGap(gap_file) if gap_file else None

    def network(pixels: np.ndarray) -> np.ndarray:
        vectors = pooling.pool(backbone(normalise(pixels)))
        return gap.closed(pixels, vectors) if gap else vectors

    dimension = _dimension(network, name, side, is_ours=own_model is not None)
    flip = ["flipped"] if normalise.flipped else []
    digest = fingerprint(
        version, config["model_type"], weights_id, normalise.mean, normalise.deviation, side, fit, *flip
    )
    identity = EncoderIdentity(name, digest, version, fit, dimension, wanted.detail)
    if wanted.pooling:  # Its caller cuts the tiles.
        grid = functools.partial(tiles.as_grid, network, config["patch_size"])
        return Encoder(identity, grid, config["patch_size"], False, str(folder), 1, backbone.prepare)
    if for_patches:
        return tiles.encoder(identity, network, config["patch_size"], str(folder), backbone.prepare)
    return RememberingEncoder(
        identity,
        network,
        side,
        False,
        str(folder),
        backbone.batch_size,
        backbone.prepare,
        rules.in_srgb,
        arithmetic=f"{device} {wanted.precision} {runtimes.runtime_name()}",
    )


def _dimension(network: Callable[[np.ndarray], np.ndarray], name: str, side: int, is_ours: bool) -> int:
    """Our own models tell it from an empty batch. Any other is tried on a picture, twice."""
    probe = np.random.RandomState(0).randint(0, 256, (0 if is_ours else 1, side, side, 3), np.uint8)
    answer = network(probe)
    if not is_ours and not np.allclose(answer, network(probe), atol=1e-4):
        raise _unsuitable(name, "gives two answers for one image, as a model that masks patches at random does")
    if answer.shape[-1] > limits.VECTOR_VALUES:
        raise _unsuitable(name, f"gives {answer.shape[-1]} values, past the limit of {limits.VECTOR_VALUES}")
    return answer.shape[-1]


def _refuse_unsuitable(folder: Path, name: str, config: dict[str, Any], for_patches: bool) -> None:
    if missing := checkpoints.missing_shards(folder):
        message = f"The encoder {name} is incomplete: it lacks {missing[0]}. Copy or download it again."
        raise BrickworkError("encoder_incomplete", message, encoder=name)
    if "architecture" in config and not ("model_type" in config and importlib.util.find_spec("timm")):
        raise _unsuitable(name, "is a timm checkpoint, which Brickwork does not read")
    if "model_type" not in config:
        raise _unsuitable(name, "has no model_type in its config.json")
    if for_patches and not config["model_type"].startswith("dinov2"):
        raise not_for_patches(name)


def not_for_patches(name: str) -> BrickworkError:
    message = f"Patch bricks need a DINOv2 encoder, and {name} is not one. Leave {option('encoder')} out."
    return BrickworkError("unsuitable_encoder", message, encoder=name)


def _unsuitable(name: str, problem: str) -> BrickworkError:
    advice = (
        f"Leave {option('encoder')} out, or give an image model saved by transformers, such as microsoft/resnet-50."
    )
    return BrickworkError("unsuitable_encoder", f"{name} {problem}. {advice}", encoder=name)


def _side(config: dict[str, Any]) -> int:
    """DINOv2 works at any size. Other models get the one that they were trained at."""
    trained = config.get("vision_config", config).get("image_size")
    return trained if isinstance(trained, int) and not config["model_type"].startswith("dinov2") else 224
