"""The encoder with which objects are found. It sees a picture tile by tile, so its memory is bounded."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from brickwork.encoders import loading, table
from brickwork.encoders.encoder import Decoded, Encoder
from brickwork.encoders.networks import pooling
from brickwork.sources import Example
from brickwork.sources.decoding import images

VALUES = 768  # Of a patch: what it shows, and then its texture.
_WHOLE = 1300  # Up to this many patches, a picture is one tile. Attention costs the square of it.
_TILE = 36
_GLANCE = 128


class Tile(NamedTuple):
    """Some patches of a picture that is cut into `columns` × `rows` of them."""

    columns: int
    rows: int
    left: int
    top: int
    right: int
    bottom: int
    turn: int = 0  # Quarter turns to the left. From 4 on, it is mirrored first.

    @property
    def shape(self) -> tuple[int, int]:
        """The rows and columns of its grid."""
        width, height = self.right - self.left, self.bottom - self.top
        return (width, height) if self.turn % 2 else (height, width)

    def holds(self, points: np.ndarray) -> np.ndarray:
        """`points` are shares of the picture's width and height."""
        in_patches = points * (self.columns, self.rows)
        return ((in_patches >= (self.left, self.top)) & (in_patches < (self.right, self.bottom))).all(1)

    def widened(self, margin: int) -> "Tile":
        right, bottom = min(self.right + margin, self.columns), min(self.bottom + margin, self.rows)
        return self._replace(left=max(self.left - margin, 0), top=max(self.top - margin, 0), right=right, bottom=bottom)

    def in_patches(self, boxes: np.ndarray) -> np.ndarray:
        """From shares of the picture, to patches of this tile's grid."""
        left, top, right, bottom = (boxes * ((self.columns, self.rows) * 2) - (self.left, self.top) * 2).T
        width, height = self.right - self.left, self.bottom - self.top
        if self.turn >= 4:
            left, right = width - right, width - left
        for _ in range(self.turn % 4):
            left, top, right, bottom = top, width - right, bottom, width - left
            width, height = height, width
        return np.stack([left, top, right, bottom], axis=1)

    def in_shares(self, boxes: np.ndarray) -> np.ndarray:
        """The reverse of `in_patches`, for a tile that is not turned."""
        return (boxes + (self.left, self.top) * 2) / ((self.columns, self.rows) * 2)


def tiles_of(size: tuple[int, int], detail: float) -> list[Tile]:
    """They cover a picture of this width and height with about `detail` patches, and do not overlap."""
    scale = math.sqrt(detail / math.prod(size))
    columns, rows = (max(1, round(scale * length)) for length in size)
    if columns * rows <= _WHOLE:
        return [Tile(columns, rows, 0, 0, columns, rows)]
    across, down = (
        list(itertools.pairwise(np.linspace(0, length, math.ceil(length / _TILE) + 1).round().astype(int).tolist()))
        for length in (columns, rows)
    )
    return [Tile(columns, rows, left, top, right, bottom) for top, bottom in down for left, right in across]


@dataclass(frozen=True)
class SearchEncoder:
    """It is the same whichever encoder names the crops. It holds no weights, so it can be sent to a cluster."""

    device: str | None
    precision: str | None

    def load(self) -> Encoder:
        wanted = loading.Wanted(
            detail=_WHOLE, version=1, device=self.device, precision=self.precision, pooling=pooling.WITH_TEXTURE
        )
        return loading.load_named(table.FOR_PATCHES, wanted)


def grid_of(encoder: Encoder, image: Image.Image, tile: Tile) -> np.ndarray:
    pixels = np.asarray(tile_pixels(image, tile, encoder.side))
    turned = np.rot90(pixels[:, ::-1] if tile.turn >= 4 else pixels, tile.turn % 4)
    return encoder.network(np.ascontiguousarray(turned)[None])[0]


def tile_pixels(image: Image.Image, tile: Tile, patch: int) -> Image.Image:
    across, down = image.width / tile.columns, image.height / tile.rows
    box = (
        tile.left * across,
        tile.top * down,
        min(tile.right * across, image.width),
        min(tile.bottom * down, image.height),
    )
    size = (tile.right - tile.left) * patch, (tile.bottom - tile.top) * patch
    return image.resize(size, Image.Resampling.BICUBIC, box).convert("RGB")


class Glance(Encoder):
    """Gives only a picture's `size` and its sketch. What is to be encoded depends on what the search finds."""

    is_worth_sending = False

    @staticmethod
    def before(encoder: Encoder) -> "Glance":
        return Glance(encoder.identity, encoder.network, _GLANCE, False, encoder.origin, 1)

    def decode(self, example: Example) -> Decoded:
        with images.upright(example.picture(), with_remarks=True) as image:
            return Decoded(np.asarray(image.resize((self.side, self.side), reducing_gap=2).convert("RGB")), image.size)

    def _outputs(self, pictures: Sequence[Decoded], pixels: np.ndarray) -> list[dict[str, Any]]:
        return [{"size": picture.size} for picture in pictures]
