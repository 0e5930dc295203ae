"""What patch vectors are blind to, by design: a picture's brightness, sharpness and colours. It can be traced."""

from typing import NamedTuple

import numpy as np

_DARK = 0.15  # Added to each channel's share of the picture's brightness, so that noise in the dark has no colour.


class Look(NamedTuple):
    """Each has a first axis for the pictures."""

    brightness: np.ndarray
    sharpness: np.ndarray  # Fine detail over coarse detail, at three scales: pictures × 3.
    colours: np.ndarray  # For each patch, the logarithms of red and of blue over green: pictures × patches × 2.


def look_of(pixels: np.ndarray, patch: int) -> Look:
    """For pictures × height × width × 3, whose sides are whole numbers of patches."""
    _, height, width, _ = pixels.shape
    values = pixels.astype(np.float32)
    grey = (values[:, :, :, 0] + values[:, :, :, 1] + values[:, :, :, 2]) / 3
    brightness = grey.mean((1, 2))
    details = {step: _detail(grey, step) for step in (1, 2, 4, 8, 32)}
    # Once a picture is badly blurred, its finest detail is only noise. The third scale still tells.
    sharpness = np.concatenate([(details[step] / details[4 * step])[:, None] for step in (1, 2, 8)], axis=1)

    rows, columns = height // patch, width // patch
    strips = values.reshape(-1, rows, patch, width * 3).mean(2)
    means = strips.reshape(-1, rows * columns, patch, 3).mean(2)
    logs = np.log(means / (brightness[:, None, None] + 1) + _DARK)
    colours = np.concatenate([logs[:, :, :1], logs[:, :, 2:]], axis=2) - logs[:, :, 1:2]
    return Look(brightness, sharpness, colours)


def _detail(grey: np.ndarray, step: int) -> np.ndarray:
    """The mean bend over `step` pixels, down and across. A picture too small for that has none."""
    total = grey[:, 0, 0] * 0 + 1e-3
    for picture in (grey, grey.transpose(0, 2, 1)):
        if picture.shape[1] > 2 * step:
            bend = picture[:, 2 * step :] + picture[:, : -2 * step] - 2 * picture[:, step:-step]
            total = total + np.absolute(bend).mean((1, 2))
    return total
