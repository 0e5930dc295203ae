"""Pretrained image models as encoders. Stored bricks depend on how their outputs are pooled here."""

import math
import platform
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from brickwork import limits
from brickwork.encoders import checkpoints, dinov2
from brickwork.encoders.encoder import Encoder
from brickwork.encoders.identity import DEFAULT_PHOTO_ENCODER, EncoderIdentity, fingerprint
from brickwork.errors import BrickworkError, first_line

VERSION = 1
_IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}


class Pretrained(nn.Module):
    def __init__(self, backbone: nn.Module, mean: list[float], deviation: list[float], side: int) -> None:
        super().__init__()
        self.backbone = backbone
        # Spelled out for a whole row of pixels, since arithmetic on runs of three values is not vectorised.
        self.mean, self.deviation = (nn.Buffer(255 * torch.tensor(each).repeat(side, 1)) for each in (mean, deviation))

    def forward(self, pixels: Tensor) -> Tensor:
        middle, last = self.backbone(pixels.float().sub_(self.mean).div_(self.deviation).permute(0, 3, 1, 2))
        if middle is None:
            return _unit(last.mean(dim=(2, 3)) if last.ndim == 4 else last.mean(dim=1))
        # The last block knows what a thing is; the middle one still knows its colour and texture.
        parts = [0.45 * _unit(last[:, 0]), 0.5 * _unit(_centre_mean(last)), _unit(_centre_mean(middle))]
        return _unit(torch.cat(parts, dim=1))


class _TransformersBackbone(nn.Module):
    """Any image model of `transformers`. Only a plain vision transformer has middle tokens to offer."""

    def __init__(self, folder: Path, dtype: torch.dtype) -> None:
        super().__init__()
        from transformers import AutoModel
        from transformers.utils import logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        model = AutoModel.from_pretrained(
            folder, use_safetensors=True, trust_remote_code=False, local_files_only=True, dtype=torch.float32
        )
        self.model, self.dtype = getattr(model, "vision_model", model), dtype

    def forward(self, pixels: Tensor) -> tuple[Tensor | None, Tensor]:
        with torch.autocast(pixels.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
            output = self.model(pixel_values=pixels, output_hidden_states=True)
        states, last = output.hidden_states, output.last_hidden_state.float()
        if last.ndim == 4 or not states or states[0].shape != last.shape:
            return None, last
        norm = getattr(self.model, "layernorm", None) or nn.Identity()
        return norm(states[_middle_block(len(states) - 1)].float()), last


def load(folder: Path, name: str, fit: str, device: torch.device, dtype: torch.dtype) -> Encoder:
    if not (folder / "config.json").is_file() or not checkpoints.weight_files(folder):
        raise BrickworkError(
            f"The encoder {name} lacks config.json or model.safetensors. Give a model saved as safetensors."
        )
    try:
        config = checkpoints.read_json(folder / "config.json")
        processing = _IMAGENET | checkpoints.read_json(folder / "preprocessor_config.json")
        mean, deviation, side = processing["image_mean"], processing["image_std"], _side(config)
        network = Pretrained(_backbone(folder, config, side, device, dtype), mean, deviation, side)
        network.eval().requires_grad_(False).to(device)
        dimension = network(torch.zeros(1, side, side, 3, dtype=torch.uint8, device=device)).shape[1]
        weights = checkpoints.weights_fingerprint(folder)
    except Exception as error:  # A model that is not for images can fail in any way.
        raise BrickworkError(
            f"{name} does not work as an image encoder ({first_line(error)}). "
            f"Give an image model that transformers can run, such as {DEFAULT_PHOTO_ENCODER}."
        ) from error
    if dimension > limits.VECTOR_VALUES:
        raise BrickworkError(f"{name} gives {dimension} values, past {limits.VECTOR_VALUES}. Give a smaller model.")
    shown = DEFAULT_PHOTO_ENCODER if weights == checkpoints.DEFAULT_WEIGHTS else name
    digest = fingerprint(VERSION, config["model_type"], weights, mean, deviation, side, fit)
    return Encoder(EncoderIdentity(shown, digest, VERSION, fit, dimension), network, side, False, device, str(folder))


def _backbone(folder: Path, config: dict[str, Any], side: int, device: torch.device, dtype: torch.dtype) -> nn.Module:
    files = checkpoints.weight_files(folder)
    weights = {name: tensor for file in files for name, tensor in load_file(file).items()}
    if not dinov2.supports(config, weights):
        return _TransformersBackbone(folder, dtype)
    weights = {name: tensor.float() for name, tensor in weights.items()}
    middle = _middle_block(config["num_hidden_layers"])
    if not _openvino_suits(device):
        return dinov2.Dinov2(config, weights, side, middle, dtype)
    from brickwork.encoders.dinov2_openvino import CompiledDinov2

    return CompiledDinov2(dinov2.Dinov2(config, weights, side, middle, torch.float32), dtype)


def _openvino_suits(device: torch.device) -> bool:
    return device.type == "cpu" and platform.machine() in ("x86_64", "AMD64") and bool(find_spec("openvino"))


def _side(config: dict[str, Any]) -> int:
    """DINOv2 works at any size. Other models get the one that they were trained at."""
    trained = config.get("vision_config", config).get("image_size")
    return trained if isinstance(trained, int) and not config["model_type"].startswith("dinov2") else 224


def _middle_block(depth: int) -> int:
    return max(1, 2 * depth // 3)


def _unit(vectors: Tensor) -> Tensor:
    return functional.normalize(vectors, dim=1)


def _centre_mean(tokens: Tensor) -> Tensor:
    """Patch tokens averaged with a Gaussian weight, because people frame their subject."""
    grid = math.isqrt(tokens.shape[1])
    offsets = tokens.new_tensor([(index + 0.5) / grid - 0.5 for index in range(grid)])
    bell = torch.exp(-0.5 * (offsets / 0.25) ** 2)
    return (bell[:, None] * bell).flatten() @ tokens[:, -grid * grid :]
