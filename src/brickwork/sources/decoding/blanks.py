"""Telling a picture in which nothing shows, such as a black frame or a box on bare ground."""

import numpy as np

_BLACK, _WHITE = 12, 246


def is_blank(pixels: np.ndarray) -> bool:
    """For height × width × channels. A calm sea varies by only a few levels, so mid tones must be quite flat."""
    height, width, _ = pixels.shape
    if (pixels == pixels[0, 0]).all():
        return True
    if _BLACK < pixels.mean() < _WHITE:
        return False
    # Averaging takes out a sensor's noise and JPEG's ripples.
    side = max(1, min(4, height, width))
    rows, columns = height // side, width // side
    smooth = pixels[: rows * side, : columns * side].reshape(rows, side, columns, side, -1).mean((1, 3))
    return bool(smooth.max() <= _BLACK or smooth.min() >= _WHITE)


def among(pictures: np.ndarray, sketches: np.ndarray) -> list[int]:
    """The positions of the blank ones. Their sketches rule most out."""
    is_flat = np.ptp(sketches[:, 0], axis=(1, 2)) <= _BLACK
    return [at for at in np.flatnonzero(is_flat).tolist() if is_blank(pictures[at])]
