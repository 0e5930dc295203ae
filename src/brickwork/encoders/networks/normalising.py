"""How a pretrained model wants its pixels."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from brickwork.encoders.fetching.checkpoints import read_json
from brickwork.encoders.networks.versions import Version

_IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}


@dataclass(frozen=True)
class Normalising:
    mean: Any  # A number, or one for each channel. They are part of the encoder's id, as they are written.
    deviation: Any
    flipped: bool = False  # To blue, green, red.

    @staticmethod
    def read(folder: Path, version: Version) -> "Normalising":
        settings = _IMAGENET | read_json(folder / "preprocessor_config.json")
        if not version.reads_processor:
            return Normalising(settings["image_mean"], settings["image_std"])
        settings |= read_json(folder / "processor_config.json").get("image_processor", {})
        # MobileViT's processor, the one that flips, never normalises.
        normalises = settings.get("do_normalize", "do_flip_channel_order" not in settings) is not False
        mean, deviation = (settings["image_mean"], settings["image_std"]) if normalises else (0.0, 1.0)
        if version.reads_rescaling:
            mean, deviation = _rescaled(mean, deviation, settings)
        return Normalising(mean, deviation, bool(settings.get("do_flip_channel_order")))

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        width = pixels.shape[2]
        normalised = (pixels.astype(np.float32) - _row(self.mean, width)) / _row(self.deviation, width)
        return np.take(normalised, np.array([2, 1, 0]), axis=3) if self.flipped else normalised


def _rescaled(mean: Any, deviation: Any, settings: dict[str, Any]) -> tuple[Any, Any]:
    """The mean and deviation, for pixels from 0 to 1, that do the work of all of a processor's steps."""
    rescales = settings.get("do_rescale", True)
    factor = 255 * settings.get("rescale_factor", 1 / 255) if rescales else 255
    offset = 1 if rescales and settings.get("rescale_offset") else 0
    if settings.get("include_top"):  # EfficientNet's processor divides by the deviation a second time.
        deviation = np.multiply(deviation, settings["image_std"])
    return np.round(np.add(mean, offset) / factor, 9).tolist(), np.round(np.divide(deviation, factor), 9).tolist()


def _row(channels: Any, width: int) -> np.ndarray:
    """Spelled out for a whole row of pixels, since arithmetic on runs of three values is not vectorised."""
    return 255 * np.broadcast_to(np.asarray(channels, np.float32), (width, 3))
