"""The families of model that run without PyTorch: what each puts before and after the transformer's blocks."""

import math
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from brickwork.encoders.fetching import weights
from brickwork.encoders.fetching.weights import Weights
from brickwork.encoders.glyphs import cubic_kernel
from brickwork.encoders.networks.pooling import Pooling
from brickwork.encoders.networks.transformer import BlockNames, Transformer, embed_patches, gelu, gelu_by_tanh

_DINOV2_NAMES = BlockNames(
    block="encoder.layer.{}.",
    first_norm="norm1",
    query="attention.attention.query",
    key="attention.attention.key",
    value="attention.attention.value",
    attended="attention.output.dense",
    second_norm="norm2",
    gains=("layer_scale1.lambda1", "layer_scale2.lambda1"),
)
_SIGLIP_NAMES = BlockNames(
    block="encoder.layers.{}.",
    first_norm="layer_norm1",
    query="self_attn.q_proj",
    key="self_attn.k_proj",
    value="self_attn.v_proj",
    attended="self_attn.out_proj",
    second_norm="layer_norm2",
)
_SIGLIP_DEFAULTS = {"num_hidden_layers": 12, "num_attention_heads": 12, "hidden_act": "gelu_pytorch_tanh"}


class VisionTransformer(Protocol):
    patch: int

    def embed(self, pixels: np.ndarray) -> np.ndarray:
        """Normalised pixels, batch × height × width × 3, to tokens."""

    def layers(self, tokens: np.ndarray, pooling: Pooling) -> list[np.ndarray]:
        """Embedded tokens, to the layers that `pooling` takes."""


def read(config: dict[str, Any], files: list[Path]) -> VisionTransformer | None:
    """None for a model of another family, or for a variant that we do not run."""
    if config["model_type"] == "dinov2" and config.get("hidden_act", "gelu") == "gelu":
        tensors = weights.read(files)
        has_biases = {
            "encoder.layer.0.attention.attention.query.bias",
            "encoder.layer.0.mlp.fc1.bias",
        } <= tensors.keys()
        return Dinov2(config, tensors) if has_biases else None
    vision = _SIGLIP_DEFAULTS | config.get("vision_config", config)
    if config["model_type"] in ("siglip", "siglip_vision_model") and vision["hidden_act"] == "gelu_pytorch_tanh":
        tensors = _without_prefix(weights.read(files, "vision_model."), "vision_model.")
        return Siglip(vision, tensors) if "head.probe" in tensors else None
    return None


class Dinov2:
    def __init__(self, config: dict[str, Any], tensors: Weights) -> None:
        depth, heads = config["num_hidden_layers"], config["num_attention_heads"]
        self._transformer = Transformer(tensors, _DINOV2_NAMES, depth, heads, config.get("layer_norm_eps", 1e-6), gelu)
        self.patch = config["patch_size"]

    def embed(self, pixels: np.ndarray) -> np.ndarray:
        """The class token comes first. It takes pictures of any size."""
        tensors = self._transformer.weights
        positions = tensors["embeddings.position_embeddings"][0]
        of_patches = _resized(positions[1:], pixels.shape[1] // self.patch, pixels.shape[2] // self.patch)
        tokens = embed_patches(pixels, tensors["embeddings.patch_embeddings.projection.weight"])
        tokens += tensors["embeddings.patch_embeddings.projection.bias"] + of_patches
        class_token = 0 * tokens[:, :1] + (tensors["embeddings.cls_token"] + positions[0])
        return np.concatenate([class_token, tokens], axis=1)

    def layers(self, tokens: np.ndarray, pooling: Pooling) -> list[np.ndarray]:
        """Each goes through the final norm."""
        wanted = pooling.blocks(self._transformer.depth)
        kept = {count: after for count, after in enumerate(self._transformer.blocks(tokens), 1) if count in wanted}
        return [self._transformer.norm(kept[count], "layernorm") for count in wanted]


class Siglip:
    def __init__(self, config: dict[str, Any], tensors: Weights) -> None:
        # The head keeps its three projections in one tensor.
        for kind in ("weight", "bias"):
            parts = np.split(tensors[f"head.attention.in_proj_{kind}"], 3)
            tensors |= {
                f"head.{name}.{kind}": part for name, part in zip(("query", "key", "value"), parts, strict=True)
            }
        self._transformer = _siglip_transformer(config, tensors)
        self.patch = tensors["embeddings.patch_embedding.weight"].shape[-1]

    def embed(self, pixels: np.ndarray) -> np.ndarray:
        tensors = self._transformer.weights
        tokens = embed_patches(pixels, tensors["embeddings.patch_embedding.weight"])
        return tokens + (tensors["embeddings.patch_embedding.bias"] + tensors["embeddings.position_embedding.weight"])

    def layers(self, tokens: np.ndarray, pooling: Pooling) -> list[np.ndarray]:
        """Only the last goes through the final norm."""
        depth = self._transformer.depth
        wanted = pooling.blocks(depth)
        blocks = enumerate(self._transformer.blocks(tokens), 1)
        kept = {count: after for count, after in blocks if count in wanted or count == depth}
        kept[depth] = self._transformer.norm(kept[depth], "post_layernorm")
        layers = [kept[count] for count in wanted]
        return [*layers, self._head(kept[depth])] if pooling.with_head else layers

    def _head(self, tokens: np.ndarray) -> np.ndarray:
        """One learned query attends to all the tokens."""
        model = self._transformer
        query = model.linear(model.weights["head.probe"], "head.query")
        attended = model.attend(query, model.linear(tokens, "head.key"), model.linear(tokens, "head.value"))
        pooled = model.linear(attended, "head.attention.out_proj")
        return (pooled + model.perceptron(model.norm(pooled, "head.layernorm"), "head.mlp"))[:, 0]


class SiglipText:
    """The text half, whose vectors lie in the same space as the outputs of the image half's head."""

    def __init__(self, config: dict[str, Any], files: list[Path]) -> None:
        tensors = _without_prefix(weights.read(files), "text_model.")
        self._transformer = _siglip_transformer(_SIGLIP_DEFAULTS | config["text_config"], tensors)
        self.token_table = tensors.get("embeddings.token_embedding.weight")

    def __call__(self, tokens: np.ndarray) -> np.ndarray:
        """From rows of the table of tokens, as phrases × length × width."""
        model = self._transformer
        *_, tokens = model.blocks(tokens + model.weights["embeddings.position_embedding.weight"])
        return model.linear(model.norm(tokens[:, -1], "final_layer_norm"), "head")


def _siglip_transformer(config: dict[str, Any], tensors: Weights) -> Transformer:
    depth, heads = config["num_hidden_layers"], config["num_attention_heads"]
    return Transformer(tensors, _SIGLIP_NAMES, depth, heads, config.get("layer_norm_eps", 1e-6), gelu_by_tanh)


def _without_prefix(tensors: Weights, prefix: str) -> Weights:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items()}


def _resized(positions: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """The trained square of position vectors, brought to another grid by PyTorch's bicubic rule."""
    side = math.isqrt(len(positions))
    taller = _resampling(side, rows) @ positions.reshape(side, -1)
    return (_resampling(side, columns) @ taller.reshape(rows, side, -1)).reshape(rows * columns, -1)


def _resampling(old: int, new: int) -> np.ndarray:
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    taps = np.arange(-2, old + 2)
    return (cubic_kernel(centres[:, None] - taps) @ np.eye(old)[taps.clip(0, old - 1)]).astype(np.float32)
