"""DINOv2's forward pass, straight from its checkpoint.

It gives what `transformers` gives, but folds constants into the weights, fuses the projections, keeps
the residual stream and the biases in float32 while multiplying in bfloat16, and spares a slow import.
"""

import functools
import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from brickwork import compute

Weights = dict[str, Tensor]
_USUAL_ROWS = 4 * 257  # Four photos' tokens. Only a hint to oneDNN: any number of rows works.
_SAFE_TOTAL = 2.0**112  # Leaves room to multiply by the values before bfloat16 overflows, at 2¹²⁸.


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
        self.patch, self.middle = config["patch_size"], middle
        self.epsilon = config.get("layer_norm_eps", 1e-6)
        self.grid = side // self.patch
        weight, bias = _pair(weights, "embeddings.patch_embeddings.projection")
        self.embed = _Linear(weight.flatten(1), bias, torch.float32)

        stored = weights["embeddings.position_embeddings"]
        stored_grid = round((stored.shape[1] - 1) ** 0.5)
        positions = stored[:, 1:].reshape(1, stored_grid, stored_grid, -1).permute(0, 3, 1, 2)
        positions = functional.interpolate(positions, size=(self.grid, self.grid), mode="bicubic")
        self.positions = nn.Buffer(positions.flatten(2).transpose(1, 2).contiguous())
        self.class_token = nn.Buffer(weights["embeddings.cls_token"] + stored[:, :1])
        self.blocks = nn.ModuleList(
            _Block(weights, f"encoder.layer.{index}", config["num_attention_heads"], self.epsilon, dtype)
            for index in range(config["num_hidden_layers"])
        )
        self.gain, self.shift = (nn.Buffer(part.clone()) for part in _pair(weights, "layernorm"))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        patches = pixels.reshape(-1, 3, self.grid, self.patch, self.grid, self.patch).permute(0, 2, 4, 1, 3, 5)
        tokens = self.embed(patches.flatten(3).flatten(1, 2)) + self.positions
        tokens = middle = torch.cat([self.class_token.expand(tokens.shape[0], -1, -1), tokens], dim=1)
        for depth, block in enumerate(self.blocks, start=1):
            tokens = block(tokens)
            if depth == self.middle:
                middle = tokens
        return self._norm(middle), self._norm(tokens)

    def _norm(self, tokens: Tensor) -> Tensor:
        return functional.layer_norm(tokens, tokens.shape[-1:], self.gain, self.shift, self.epsilon)


class _Linear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor, dtype: torch.dtype, gelu: bool = False) -> None:
        super().__init__()
        self.weight, self.bias = nn.Buffer(weight.to(dtype, copy=True)), nn.Buffer(bias.clone())
        self.gelu = gelu

    @functools.cached_property
    def packed(self) -> Tensor:
        """The weight in oneDNN's own layout, which it would otherwise work out for each batch."""
        return torch.ops.mkldnn._reorder_linear_weight(self.weight, _USUAL_ROWS)

    def forward(self, rows: Tensor) -> Tensor:
        weight = self.packed if compute.uses_onednn(rows) else self.weight
        return compute.linear(rows.to(weight.dtype), weight, self.bias, self.gelu)


class _Block(nn.Module):
    def __init__(self, weights: Weights, name: str, heads: int, epsilon: float, dtype: torch.dtype) -> None:
        super().__init__()
        self.heads = heads
        query, key, value = (_pair(weights, f"{name}.attention.attention.{part}") for part in ("query", "key", "value"))
        width = len(query[1])
        scale = (width // heads) ** -0.5 / math.log(2)  # Scores come out as powers of 2.
        fused = (torch.cat([scale * q, k, v]) for q, k, v in zip(query, key, value, strict=True))
        self.norm1, self.norm2 = nn.LayerNorm(width, epsilon), nn.LayerNorm(width, epsilon)
        for norm, part in ((self.norm1, "norm1"), (self.norm2, "norm2")):
            norm.load_state_dict(dict(zip(("weight", "bias"), _pair(weights, f"{name}.{part}"), strict=True)))
        self.qkv = _Linear(next(fused), next(fused), dtype)
        self.mix = _Linear(*_scaled(weights, f"{name}.attention.output.dense", f"{name}.layer_scale1"), dtype)
        self.widen = _Linear(*_pair(weights, f"{name}.mlp.fc1"), dtype, gelu=True)
        self.narrow = _Linear(*_scaled(weights, f"{name}.mlp.fc2", f"{name}.layer_scale2"), dtype)

    def forward(self, tokens: Tensor) -> Tensor:
        attended = _attend(self.qkv(self.norm1(tokens)).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4))
        tokens = tokens + self.mix(attended.transpose(1, 2).flatten(2))
        return tokens.add_(self.narrow(self.widen(self.norm2(tokens))))


def _attend(projections: Tensor) -> Tensor:
    query, key, value = projections
    if projections.dtype != torch.bfloat16 or not compute.uses_onednn(projections):
        return _fused_attention(query, key, value)
    # This beats the fused kernel here. Centring the keys leaves the softmax as it was, keeps the scores small
    # enough to round, and puts each row's largest at 0 or above, so that no pass need find and subtract it.
    attended = torch.empty_like(query)
    queries, keys, values = projections.contiguous()
    keys.sub_(keys.mean(dim=2, keepdim=True))
    for query, key, value, out in zip(queries, keys, values, attended, strict=True):  # A photo at a time, in cache.
        weights = torch.bmm(query, key.mT).exp2_()
        totals = weights.sum(2, keepdim=True)
        if float(totals.max()) < _SAFE_TOTAL:
            torch.div(torch.bmm(weights, value), totals, out=out)
        else:
            out.copy_(_fused_attention(query[None], key[None], value[None])[0])
    return attended


def _fused_attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    return functional.scaled_dot_product_attention(query, key, value, scale=math.log(2))


def _pair(weights: Weights, name: str) -> tuple[Tensor, Tensor]:
    return weights[f"{name}.weight"], weights[f"{name}.bias"]


def _scaled(weights: Weights, name: str, scale_name: str) -> tuple[Tensor, Tensor]:
    (weight, bias), scale = _pair(weights, name), weights[f"{scale_name}.lambda1"]
    return weight * scale[:, None], bias * scale
