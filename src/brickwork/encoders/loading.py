"""Choosing and loading the encoder that a model needs."""

import functools
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from brickwork.base.errors import BrickworkError, UnreadableImage
from brickwork.base.paths import user_path
from brickwork.encoders import checkpoints, devices, glyphs, pretrained
from brickwork.encoders.encoder import Encoder
from brickwork.encoders.identity import DEFAULT_PHOTO_ENCODER, FITS, EncoderIdentity, fingerprint
from brickwork.sources import Example, images

_BUILT_IN = {"edges": (glyphs.edges, glyphs.EDGE_VALUES), "pixels": (glyphs.pixels, glyphs.SIDE**2)}
_VERSION = 1
_loading = threading.Lock()


def suggest(examples: Sequence[Example]) -> str:
    """`edges` if a sample of the images is all small and grey, and the photo encoder otherwise."""
    readable, failure = 0, None
    step = max(1, len(examples) // 16)
    for example in (example for start in range(step) for example in examples[start::step]):
        try:
            with images.upright(example.picture(), at_least=256) as image:
                if max(image.size) > 32 or np.ptp(np.atleast_3d(np.asarray(image)), axis=2).any():
                    return DEFAULT_PHOTO_ENCODER
            readable += 1
        except UnreadableImage as error:
            failure = failure or f"{example.name}: {error}"
        if readable == 16:
            break
    if not readable:
        raise BrickworkError(f"No image could be read. {failure}")
    return "edges"


def load_named(name: str, fit: str | None, device: str | None, precision: str | None = None) -> Encoder:
    if fit not in (None, *FITS):
        raise BrickworkError(f"There is no fit {fit!r}. Give crop, pad or stretch.")
    if name in _BUILT_IN:
        devices.choose(device or devices.CPU)  # They always run on the processor, but a mistyped name is an error.
        return _built_in(name, fit or "pad")
    folder = checkpoints.find_named(name)
    local = user_path(name).is_dir()
    encoder = _pretrained(folder, folder.name if local else name, fit or "crop", device, precision)
    if name != DEFAULT_PHOTO_ENCODER:
        checkpoints.remember(encoder.identity, folder)
    return encoder


def load_recorded(
    identity: EncoderIdentity, name: str | None, fit: str | None, device: str | None, precision: str | None = None
) -> Encoder:
    """The encoder of existing bricks. A `name` or `fit` from the user must turn out to be the same one."""
    if not identity.takes_images:
        raise BrickworkError(
            f"These bricks hold vectors of the space {identity.name!r}, not images. "
            "Open them with brickwork.BrickClassifier.open."
        )
    if identity.version != _VERSION:
        raise BrickworkError(f"These bricks need version {identity.version} of {identity.name}. Upgrade Brickwork.")
    if name or identity.name in _BUILT_IN:
        encoder = load_named(name or identity.name, fit or identity.fit, device, precision)
    else:
        encoder = _pretrained(
            checkpoints.find_recorded(identity), identity.name, fit or identity.fit, device, precision
        )
    if encoder.identity != identity:
        raise BrickworkError(
            f"The model's bricks were learned with {identity}, not {encoder.identity}. "
            "Give the model's own encoder and fit, or learn into a new model folder."
        )
    return encoder


def _built_in(name: str, fit: str) -> Encoder:
    network, dimension = _BUILT_IN[name]
    identity = EncoderIdentity(name, fingerprint(_VERSION, name, fit), _VERSION, fit, dimension)
    return Encoder(identity, network, glyphs.SIDE, grey=True, origin=name, batch_size=256)


def _pretrained(folder: Path, name: str, fit: str, device: str | None, precision: str | None) -> Encoder:
    # The files' times are in the key so that an overwritten checkpoint is noticed.
    times = tuple(file.stat().st_mtime_ns for file in checkpoints.weight_files(folder))
    with _loading:
        return _cached_pretrained(folder, name, fit, devices.choose(device), precision or devices.precision(), times)


@functools.lru_cache(maxsize=2)
def _cached_pretrained(
    folder: Path, name: str, fit: str, device: str, precision: str | None, _times: tuple[int, ...]
) -> Encoder:
    return pretrained.load(folder, name, fit, device, precision)
