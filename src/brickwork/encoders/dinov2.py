"""DINOv2's forward pass, straight from its checkpoint.

It gives what `transformers` gives, but folds constants into the weights, fuses the projections, keeps
the residual stream in float32 while multiplying in bfloat16, and spares a slow import.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from brickwork import compute

Weights = dict[str, Tensor]


def supports(config: dict[str, Any], weights: Weights) -> bool:
    return (
        config.get("model_type") == "dinov2"
        and config.get("hidden_act", "gelu") == "gelu"
        and {"encoder.layer.0.attention.attention.query.bias", "encoder.layer.0.mlp.fc1.bias"} <= weights.keys()
    )


class Dinov2(nn.Module):
    """Maps normalised pixels to the tokens of the middle and the last block, after the final norm."""

    def __init__(self, config: dict[str, Any], weights: Weights, side: int, middle: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.patch, epsilon = config["patch_size"], config.get("layer_norm_eps", 1e-6)
        self.grid = side // self.patch
        weight, bias = _pair(weights, "embeddings.patch_embeddings.projection")
        self.embed = Linear(weight.permute(0, 2, 3, 1).flatten(1), bias, torch.float32)

        stored = weights["embeddings.position_embeddings"]
        stored_grid = round((stored.shape[1] - 1) ** 0.5)
        positions = stored[:, 1:].reshape(1, stored_grid, stored_grid, -1).permute(0, 3, 1, 2)
        positions = functional.interpolate(positions, size=(self.grid, self.grid), mode="bicubic")
        self.positions = nn.Buffer(positions.flatten(2).transpose(1, 2).contiguous())
        self.class_token = nn.Buffer(weights["embeddings.cls_token"] + stored[:, :1])
        blocks = [
            Block(weights, f"encoder.layer.{index}", config["num_attention_heads"], epsilon, dtype)
            for index in range(config["num_hidden_layers"])
        ]
        self.lower, self.upper = nn.Sequential(*blocks[:middle]), nn.Sequential(*blocks[middle:])
        self.norm = _norm(weights, "layernorm", epsilon)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        middle = self.lower(self.tokens(pixels))
        return self.norm(middle), self.norm(self.upper(middle))

    def tokens(self, pixels: Tensor) -> Tensor:
        """Always in float32: rounding this one layer would add half as much error again on smooth images."""
        rows = pixels.permute(0, 2, 3, 1).reshape(-1, self.grid, self.patch, self.grid, 3 * self.patch)
        tokens = self.embed(rows.transpose(2, 3).flatten(3).flatten(1, 2)).add_(self.positions)
        return torch.cat([self.class_token.expand(tokens.shape[0], -1, -1), tokens], dim=1)


class Linear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor, dtype: torch.dtype) -> None:
        super().__init__()
        self.weight, self.bias = nn.Buffer(weight.to(dtype, copy=True)), nn.Buffer(bias.clone())

    def forward(self, rows: Tensor) -> Tensor:
        return compute.linear(rows.to(self.weight.dtype), self.weight, self.bias)


class Block(nn.Module):
    def __init__(self, weights: Weights, name: str, heads: int, epsilon: float, dtype: torch.dtype) -> None:
        super().__init__()
        self.heads = heads
        query, key, value = (_pair(weights, f"{name}.attention.attention.{part}") for part in ("query", "key", "value"))
        key = key[0], torch.zeros_like(key[1])  # The softmax cancels this bias, which would only add rounding.
        scale = (len(query[1]) // heads) ** -0.5
        fused = (torch.cat([scale * q, k, v]) for q, k, v in zip(query, key, value, strict=True))
        self.norm1, self.norm2 = (_norm(weights, f"{name}.{part}", epsilon) for part in ("norm1", "norm2"))
        self.qkv = Linear(next(fused), next(fused), dtype)
        self.mix = Linear(*_scaled(weights, f"{name}.attention.output.dense", f"{name}.layer_scale1"), dtype)
        self.widen = Linear(*_pair(weights, f"{name}.mlp.fc1"), dtype)
        self.narrow = Linear(*_scaled(weights, f"{name}.mlp.fc2", f"{name}.layer_scale2"), dtype)

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.qkv(self.norm1(tokens)).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value, scale=1.0)
        tokens = tokens + self.mix(attended.transpose(1, 2).flatten(2))
        return tokens.add_(self.narrow(functional.gelu(self.widen(self.norm2(tokens)))))


def _norm(weights: Weights, name: str, epsilon: float) -> nn.LayerNorm:
    gain, shift = _pair(weights, name)
    norm = nn.LayerNorm(len(gain), epsilon)
    norm.load_state_dict({"weight": gain, "bias": shift})
    return norm


def _pair(weights: Weights, name: str) -> tuple[Tensor, Tensor]:
    return weights[f"{name}.weight"], weights[f"{name}.bias"]


def _scaled(weights: Weights, name: str, scale_name: str) -> tuple[Tensor, Tensor]:
    (weight, bias), scale = _pair(weights, name), weights[f"{scale_name}.lambda1"]
    return weight * scale[:, None], bias * scale
