"""The built-in encoders for 28×28 grey images. Stored bricks depend on every constant here."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

try:
    from brickwork.encoders import _edges_kernel  # type: ignore[attr-defined]
except ImportError:  # It is built only where the installer finds a C compiler.
    _edges_kernel = None

SIDE = 28
_DIAGONAL = math.sqrt(0.5)


class Pixels(nn.Module):
    dimension = SIDE * SIDE

    def forward(self, pixels: Tensor) -> Tensor:
        return pixels.flatten(1).float() / 255


class Edges(nn.Module):
    """Two layers of pooled edge strength, on ink that has been centred and brought to one size."""

    dimension = 11 * 8 * 8 + 16 * 5 * 5

    def __init__(self) -> None:
        super().__init__()
        self.positions = nn.Buffer(torch.arange(SIDE) - (SIDE - 1) / 2)
        self.first_pool = nn.Buffer(_gaussian_pool(SIDE, points=8, span=23, sigma=1.7))
        self.half_size = nn.Buffer(_gaussian_pool(SIDE, points=14, span=26, sigma=1.0))
        self.second_pool = nn.Buffer(_gaussian_pool(14, points=5, span=9, sigma=1.3))

    def forward(self, pixels: Tensor) -> Tensor:
        if not (_edges_kernel and pixels.is_cpu) or torch.compiler.is_exporting():
            return self._in_pytorch(pixels)
        vectors = torch.empty(len(pixels), self.dimension, dtype=torch.float32)
        arrays = (vectors, pixels.contiguous(), self.first_pool, self.half_size, self.second_pool)
        _edges_kernel.encode(*(array.numpy() for array in arrays))
        return vectors

    def _in_pytorch(self, pixels: Tensor) -> Tensor:
        # Maps are channel × row × column × image, so that every shifted slice is made of long runs of memory.
        padded = _pad(self._centre_and_scale(_ink(pixels[..., 0].float())).permute(1, 2, 0)[None])
        ink, (across, down) = padded[:, 1:-1, 1:-1], _sobel(padded)
        along = torch.cat([across, (across + down).mul_(_DIAGONAL), down, (down - across).mul_(_DIAGONAL)])
        # The gradient's length times the cube of its cosine with each direction.
        sharpened = along.pow_(3).div_(across.square_().addcmul_(down, down).add_(1e-8))
        neighbours = (padded[:, :-2, 1:-1] + padded[:, 2:, 1:-1]).add_(padded[:, 1:-1, :-2]).add_(padded[:, 1:-1, 2:])
        laplacian = neighbours.sub_(ink, alpha=4).mul_(0.5)
        first = [*_pool_each_sign(sharpened, self.first_pool), *_pool_each_sign(laplacian, self.first_pool)]
        first.append(_pool(0.3 * ink, self.first_pool))

        # How each orientation's strength changes across the image: corners, ends and curves.
        across, down = _sobel(_pad(_pool(sharpened, self.half_size).add_(1e-6).sqrt_()))
        second = _pool_each_sign(torch.cat([down, across]), self.second_pool)
        # Values that add up to 1 have square roots of unit length.
        layers = [_shares(torch.cat(first).transpose(1, 2), 1.0), _shares(torch.cat(second), 0.6**2)]
        return _shares(torch.cat(layers), 1.0).rsqrt_().reciprocal_().T.contiguous()  # `sqrt` is very slow on zeros.

    def _centre_and_scale(self, ink: Tensor) -> Tensor:
        """Moves the centre of mass to the middle, sets the spread, and evens out half of the aspect ratio."""
        # Paper grain covers the whole image and would otherwise outweigh the strokes.
        mass = (ink - 0.1 * ink.amax(dim=(1, 2), keepdim=True)).relu_()
        profiles = torch.stack([mass.sum(2), mass.sum(1)], dim=1)
        profiles = profiles / profiles.sum(2, keepdim=True).clamp_min(1e-6)
        centre = (profiles * self.positions).sum(2, keepdim=True)
        variance = (profiles * (self.positions - centre) ** 2).sum(2, keepdim=True) + 0.5
        step = (variance * variance.amax(dim=1, keepdim=True)).sqrt().sqrt() / 6.8
        cubic = _cubic_kernel((centre + step * self.positions)[..., None] - self.positions)
        return (cubic[:, 0] @ ink @ cubic[:, 1].transpose(1, 2)).relu_()


def _cubic_kernel(gap: Tensor) -> Tensor:
    """Keys' kernel with a = −0.75, without a branch."""
    within_two = (2 - gap.abs_()).relu_()
    within_one = within_two - 1
    outer = within_two.square_().mul_(within_one).mul_(0.75)
    return outer.sub_(within_one.relu_().pow_(3), alpha=2)


def _ink(grey: Tensor) -> Tensor:
    """Distance from the ground, which the border shows, so that an image and its negative agree."""
    ground = _border_median(grey)
    ink = (grey - ground).abs_().div_(torch.maximum(ground, 255 - ground))
    # The root brings out faint parts. It would bring out the paper's grain too, so that goes first.
    return (ink - 4 * _border_median(ink)).relu_().add_(0.01).sqrt_().sub_(0.1).relu_()


def _border_median(grey: Tensor) -> Tensor:
    border = torch.cat([grey[:, 0], grey[:, -1], grey[:, 1:-1, 0], grey[:, 1:-1, -1]], dim=1)
    upper_half = border.topk(border.shape[1] // 2 + 1, sorted=False).values  # Ten times faster than a sort.
    return upper_half.topk(2, largest=False).values.mean(dim=1)[:, None, None]


def _pad(maps: Tensor) -> Tensor:
    return functional.pad(maps, (0, 0, 1, 1, 1, 1))


def _sobel(padded: Tensor) -> tuple[Tensor, Tensor]:
    across, down = padded[:, :, 2:] - padded[:, :, :-2], padded[:, 2:] - padded[:, :-2]
    return (
        (across[:, :-2] + across[:, 2:]).add_(across[:, 1:-1], alpha=2).mul_(0.25),
        (down[:, :, :-2] + down[:, :, 2:]).add_(down[:, :, 1:-1], alpha=2).mul_(0.25),
    )


def _gaussian_pool(length: int, points: int, span: float, sigma: float) -> Tensor:
    centres = (length - 1) / 2 + torch.linspace(-span / 2, span / 2, points)
    weights = torch.exp(-0.5 * ((torch.arange(length)[:, None] - centres) / sigma) ** 2)
    weights[weights < 1e-8] = 0  # Denormal numbers are slow.
    return (weights / weights.sum(0).max()).T.contiguous()


def _pool(maps: Tensor, weights: Tensor) -> Tensor:
    return weights @ (weights @ maps.flatten(2)).unflatten(2, (maps.shape[2], -1))


def _pool_each_sign(maps: Tensor, weights: Tensor) -> list[Tensor]:
    """The positive and the negative part. To save passes over memory, `maps` is left holding its magnitudes."""
    signed = _pool(maps, weights).mul_(0.5)
    size = _pool(maps.abs_(), weights).mul_(0.5)
    return [(size + signed).relu_(), size.sub_(signed).relu_()]


def _shares(maps: Tensor, total: float) -> Tensor:
    values = maps.flatten(0, -2)
    return values.mul_(total / values.sum(0).clamp_min(1e-24))
