"""Products of symmetric and triangular matrices that skip most of the half that they do not need.

PyTorch offers only full products, and the mortar is rebuilt from these after every change to a model.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from brickwork import compute

_BAND = 128  # Narrower bands skip more, but multiply more slowly.


def add_scatter(total: Tensor, rows: Tensor) -> None:
    """Adds `rows.T @ rows` to the lower triangle of `total`. What lies above it means nothing."""
    columns = rows.T.contiguous()
    for start, end in _bands(len(columns)):
        total[start:, start:end] += compute.linear(columns[start:], columns[start:end])


def inverse(lower: Tensor) -> Tensor:
    """The inverse of a lower triangular matrix."""
    if len(lower) <= _BAND:
        identity = torch.eye(len(lower), dtype=lower.dtype, device=lower.device)
        return torch.linalg.solve_triangular(lower, identity, upper=False).contiguous()
    half = len(lower) // 2
    first, second = inverse(lower[:half, :half]), inverse(lower[half:, half:])
    whole = torch.block_diag(first, second)
    whole[half:, :half] = -compute.linear(second, compute.linear(first.T, lower[half:, :half]))
    return whole


def linear(rows: Tensor, lower: Tensor) -> Tensor:
    """`rows @ lower.T`, for a lower triangular matrix."""
    parts = [compute.linear(rows[..., :end], lower[start:end, :end]) for start, end in _bands(len(lower))]
    return torch.cat(parts, dim=-1)


def _bands(length: int) -> Iterator[tuple[int, int]]:
    return ((start, min(start + _BAND, length)) for start in range(0, length, _BAND))
