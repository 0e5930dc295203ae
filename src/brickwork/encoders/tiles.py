"""An encoder of patches: a whole picture, in its own shape, becomes a grid of unit vectors."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from brickwork.encoders.encoder import Decoded, Encoder
from brickwork.encoders.identity import MOST_PATCHES, EncoderIdentity
from brickwork.encoders.looks import look_of
from brickwork.sources import Example
from brickwork.sources.decoding import images

_WHOLE = 1300  # Up to this many patches, a picture is one tile. Attention costs the square of it.
_TILE, _OVERLAP = 32, 4  # In patches.
_LONGEST = 16  # A long picture gets at most this many times the detail.


def grid_for(size: tuple[int, int], detail: int) -> tuple[int, int]:
    """Rows and columns: about `detail` patches, and more for a picture so long that it would be thin."""
    aspect, most = max(size) / min(size), min(_LONGEST * detail, MOST_PATCHES)
    across = min(max(math.sqrt(detail / aspect), math.sqrt(detail) / 2), math.sqrt(most / aspect))
    short = max(1, round(across))
    long = min(round(across * aspect), most // short)
    return (short, long) if size[0] >= size[1] else (long, short)


@dataclass(eq=False)
class PatchEncoder(Encoder):
    """`side` is that of one patch. It takes one picture at a time, and gives its `grid`."""

    cost = 5

    def decode(self, example: Example) -> Decoded:
        with images.upright(example.picture(), with_remarks=True) as image:
            rows, columns = grid_for(image.size, self.identity.detail)
            resized = image.resize((columns * self.side, rows * self.side), Image.Resampling.BICUBIC)
            return Decoded(np.asarray(resized.convert("RGB")), image.size)

    def _outputs(self, pictures: Sequence[Decoded], pixels: np.ndarray) -> list[dict[str, Any]]:
        (picture,) = pictures
        return [{"grid": self.network(pixels)[0], "size": picture.size, "look": look_of(pixels, self.side)}]


def encoder(
    identity: EncoderIdentity,
    tokens_of: Callable[[np.ndarray], np.ndarray],
    patch: int,
    origin: str,
    prepare: Callable[[], None],
) -> PatchEncoder:
    return PatchEncoder(identity, functools.partial(_grid, tokens_of, patch), patch, False, origin, 1, prepare)


def as_grid(tokens_of: Callable[[np.ndarray], np.ndarray], patch: int, pixels: np.ndarray) -> np.ndarray:
    """Of pictures that are each one tile."""
    rows, columns = (length // patch for length in pixels.shape[1:3])
    tokens = tokens_of(pixels)
    return tokens[:, -rows * columns :].reshape(-1, rows, columns, tokens.shape[2])


def _grid(tokens_of: Callable[[np.ndarray], np.ndarray], patch: int, pixels: np.ndarray) -> np.ndarray:
    """Tiles overlap, and each patch is taken from the one that it lies deepest in, so there are no blind seams."""
    rows, columns = (length // patch for length in pixels.shape[1:3])
    height, width = (rows, columns) if rows * columns <= _WHOLE else (min(rows, _TILE), min(columns, _TILE))
    (tops, row_tiles), (lefts, column_tiles) = _spread(rows, height), _spread(columns, width)
    tiles = [
        pixels[:, top * patch : (top + height) * patch, left * patch : (left + width) * patch]
        for top in tops.tolist()
        for left in lefts.tolist()
    ]
    tokens = tokens_of(np.concatenate(tiles, axis=1).reshape(-1, height * patch, width * patch, 3))
    patches = tokens[:, -height * width :].reshape(-1, len(tiles) * height * width, tokens.shape[2])
    down, across = np.arange(rows) - tops[row_tiles], np.arange(columns) - lefts[column_tiles]
    tile_of = row_tiles[:, None] * len(lefts) + column_tiles
    return np.take(patches, (tile_of * height + down[:, None]) * width + across, axis=1)


def _spread(length: int, tile: int) -> tuple[np.ndarray, np.ndarray]:
    """Where the tiles start along one axis, and which of them each patch comes from."""
    count = 1 if length == tile else math.ceil((length - _OVERLAP) / (tile - _OVERLAP))
    starts = np.linspace(0, length - tile, count).round().astype(np.int64)
    return starts, np.searchsorted((starts[1:] + starts[:-1] + tile) / 2, np.arange(length) + 0.5)
