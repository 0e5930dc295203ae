"""The built-in encoders for 28×28 grey images. Stored bricks depend on every constant here."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

SIDE = 28


class Pixels(nn.Module):
    dimension = SIDE * SIDE

    def forward(self, pixels: Tensor) -> Tensor:
        return pixels.flatten(1).float() / 255


class Edges(nn.Module):
    """Two layers of pooled edge strength, on ink that has been centred and brought to one size."""

    dimension = 11 * 8 * 8 + 16 * 5 * 5

    def __init__(self) -> None:
        super().__init__()
        angles = torch.arange(4) * math.pi / 4
        self.directions = nn.Buffer(torch.stack([angles.cos(), angles.sin()]).view(2, 1, 4, 1, 1))
        self.positions = nn.Buffer(torch.arange(SIDE) - (SIDE - 1) / 2)
        self.first_pool = nn.Buffer(_gaussian_pool(SIDE, points=8, span=23, sigma=1.7))
        self.half_size = nn.Buffer(_gaussian_pool(SIDE, points=14, span=26, sigma=1.0))
        self.second_pool = nn.Buffer(_gaussian_pool(14, points=5, span=9, sigma=1.3))

    def forward(self, pixels: Tensor) -> Tensor:
        ink = self._centre_and_scale(_ink(pixels[..., 0].float()))[:, None]
        across, down = _sobel(ink)
        along = across * self.directions[0] + down * self.directions[1]
        # The gradient's length times the cube of its cosine with each direction.
        sharpened = along * along * along / (across * across + down * down + 1e-8)
        strength = sharpened.abs()
        padded = functional.pad(ink, (1, 1, 1, 1))
        neighbours = padded[..., :-2, 1:-1] + padded[..., 2:, 1:-1] + padded[..., 1:-1, :-2] + padded[..., 1:-1, 2:]
        laplacian = neighbours / 2 - 2 * ink
        maps = [sharpened.relu(), (-sharpened).relu(), laplacian.relu(), (-laplacian).relu(), 0.3 * ink]
        first = _unit_roots([_pool(each, self.first_pool) for each in maps])

        # How each orientation's strength changes across the image: corners, ends and curves.
        changes = torch.cat(_sobel((_pool(strength, self.half_size).contiguous() + 1e-6).sqrt()), dim=1)
        second = _unit_roots([_pool(each.relu(), self.second_pool) for each in (changes, -changes)])
        return functional.normalize(torch.cat([first, 0.6 * second], dim=1), dim=1)

    def _centre_and_scale(self, ink: Tensor) -> Tensor:
        """Moves the centre of mass to the middle, sets the spread, and evens out half of the aspect ratio."""
        # Paper grain covers the whole image and would otherwise outweigh the strokes.
        mass = (ink - 0.1 * ink.amax(dim=(1, 2), keepdim=True)).relu()
        profiles = torch.stack([mass.sum(2), mass.sum(1)], dim=1)
        profiles = profiles / profiles.sum(2, keepdim=True).clamp_min(1e-6)
        centre = (profiles * self.positions).sum(2, keepdim=True)
        variance = (profiles * (self.positions - centre) ** 2).sum(2, keepdim=True) + 0.5
        step = (variance * variance.amax(dim=1, keepdim=True)).sqrt().sqrt() / 6.8
        gap = ((centre + step * self.positions)[..., None] - self.positions).abs().clamp_max(2)
        cubic = torch.where(gap < 1, (1.25 * gap - 2.25) * gap * gap + 1, -0.75 * (((gap - 5) * gap + 8) * gap - 4))
        return (cubic[:, 0] @ ink @ cubic[:, 1].transpose(1, 2)).relu()


def _ink(grey: Tensor) -> Tensor:
    """Distance from the ground, which the border shows, so that an image and its negative agree."""
    ground = _border_median(grey)
    ink = (grey - ground).abs() / torch.maximum(ground, 255 - ground)
    # The root brings out faint parts. It would bring out the paper's grain too, so that goes first.
    return ((ink - 4 * _border_median(ink)).relu() + 0.01).sqrt().sub(0.1).relu()


def _border_median(grey: Tensor) -> Tensor:
    border = torch.cat([grey[:, 0], grey[:, -1], grey[:, 1:-1, 0], grey[:, 1:-1, -1]], dim=1)
    middle = border.shape[1] // 2
    return border.sort(dim=1).values[:, middle - 1 : middle + 1].mean(dim=1)[:, None, None]


def _sobel(maps: Tensor) -> tuple[Tensor, Tensor]:
    padded = functional.pad(maps, (1, 1, 1, 1)) / 4
    across, down = padded[..., 2:] - padded[..., :-2], padded[..., 2:, :] - padded[..., :-2, :]
    return (
        across[..., :-2, :] + 2 * across[..., 1:-1, :] + across[..., 2:, :],
        down[..., :-2] + 2 * down[..., 1:-1] + down[..., 2:],
    )


def _gaussian_pool(length: int, points: int, span: float, sigma: float) -> Tensor:
    centres = (length - 1) / 2 + torch.linspace(-span / 2, span / 2, points)
    weights = torch.exp(-0.5 * ((torch.arange(length)[:, None] - centres) / sigma) ** 2)
    weights[weights < 1e-8] = 0  # Denormal numbers are slow.
    return weights / weights.sum(0).max()


def _pool(maps: Tensor, weights: Tensor) -> Tensor:
    """Pools both axes, and leaves them swapped. BLAS is far quicker with the long side on the right."""
    length, points = weights.shape
    once = weights.T @ maps.reshape(-1, length).T
    twice = weights.T @ once.reshape(-1, length).T
    return twice.view(points, points, -1, maps.shape[1]).permute(2, 3, 1, 0)


def _unit_roots(maps: list[Tensor]) -> Tensor:
    return functional.normalize(torch.cat(maps, dim=1).flatten(1).sqrt(), dim=1)
