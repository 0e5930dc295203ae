"""Telling a picture in which nothing shows, such as a black frame or a box on bare ground."""

import numpy as np

_NOISY = 48  # In levels of grey. A picture whose pixels span more shows something.
_BLACK, _WHITE = 12, 246


def is_blank(pixels: np.ndarray) -> bool:
    """For height × width × channels. A calm sea varies by only a few levels, so mid tones must be quite flat."""
    height, width, _ = pixels.shape
    darkest, brightest = int(pixels.min()), int(pixels.max())
    if brightest - darkest > _NOISY and (pixels[::8, ::8] != pixels[0, 0]).any():
        return False
    if (np.ptp(pixels, axis=(0, 1)) == 0).all():
        return True
    # Averaging takes out a sensor's noise and JPEG's ripples.
    side = max(1, min(4, height, width))
    blocks = pixels[: height // side * side, : width // side * side].reshape(
        height // side, side, width // side, side, -1
    )
    smooth = blocks.mean((1, 3))
    return bool(smooth.max() <= _BLACK or smooth.min() >= _WHITE)
