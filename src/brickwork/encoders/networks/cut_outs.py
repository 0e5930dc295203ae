"""Pack shots: a maker's picture of a product, cut out on a plain ground. docs/method.md has the reasoning.

Its vector lies far from those of ordinary photos of the same thing, in much the same direction for every product.
"""

from importlib import resources

import numpy as np

from brickwork.encoders.networks.pooling import unit

KEPT = 0.9  # Of how a cut-out differs from other cut-outs. The rest does not carry over to photos.
_FLAT = 2.5  # In levels of grey. A camera's own picture of a wall or a light box varies more.
_DARKEST = 120  # So a transparent ground, which is laid on mid-grey, counts.
_FEWEST, _ENOUGH = 0.6, 0.8  # Shares of the border that are flat. Between them the weight rises, so there is no jump.


class CutOutGap:
    def __init__(self, file: str) -> None:
        """`file` holds the mean vector of ordinary photos, less KEPT times that of cut-outs."""
        with (resources.files("brickwork.encoders") / file).open("rb") as opened:
            self._offset = np.load(opened).astype(np.float32)

    def closed(self, pixels: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """The vectors, with those of cut-outs moved among ordinary photos. It can be traced."""
        moved = vectors * KEPT + self._offset
        return unit(vectors + (moved - vectors) * cut_out_weight(pixels)[:, None])


def cut_out_weight(pixels: np.ndarray) -> np.ndarray:
    """For each picture, 1 if its border is one light colour, and 0 for an ordinary photo."""
    sides = [pixels[:, 0], pixels[:, -1], pixels[:, :, 0], pixels[:, :, -1]]
    border = np.concatenate(sides, axis=1).astype(np.float32)
    ground = np.sort(border, axis=1)[:, border.shape[1] // 2, None]
    is_flat = np.absolute(border - ground).max(2) < _FLAT
    is_light = ground.min((1, 2)) > _DARKEST
    rising = (is_flat.astype(np.float32).mean(1) - _FEWEST) / (_ENOUGH - _FEWEST)
    return np.minimum(np.maximum(rising, 0), 1) * is_light.astype(np.float32)
