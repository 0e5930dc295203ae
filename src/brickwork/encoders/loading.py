"""Choosing and loading the encoder that a model needs."""

import functools
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from brickwork import compute, images
from brickwork.encoders import checkpoints, glyphs, pretrained
from brickwork.encoders.encoder import Encoder
from brickwork.encoders.identity import DEFAULT_PHOTO_ENCODER, FITS, EncoderIdentity, fingerprint
from brickwork.errors import BrickworkError, UnreadableImage
from brickwork.paths import user_path
from brickwork.sources import Example

_BUILT_IN: dict[str, type[glyphs.Edges | glyphs.Pixels]] = {"edges": glyphs.Edges, "pixels": glyphs.Pixels}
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


def load_named(name: str, fit: str | None, device: torch.device, dtype: torch.dtype | None = None) -> Encoder:
    if fit not in (None, *FITS):
        raise BrickworkError(f"There is no fit {fit!r}. Give crop, pad or stretch.")
    if name in _BUILT_IN:
        return _built_in(name, fit or "pad", device)
    folder = checkpoints.find_named(name)
    local = user_path(name).is_dir()
    encoder = _pretrained(folder, folder.name if local else name, fit or "crop", device, dtype)
    if name != DEFAULT_PHOTO_ENCODER:
        checkpoints.remember(encoder.identity, folder)
    return encoder


def load_recorded(
    identity: EncoderIdentity, name: str | None, fit: str | None, device: torch.device, dtype: torch.dtype | None = None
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
        encoder = load_named(name or identity.name, fit or identity.fit, device, dtype)
    else:
        encoder = _pretrained(checkpoints.find_recorded(identity), identity.name, fit or identity.fit, device, dtype)
    if encoder.identity != identity:
        raise BrickworkError(
            f"The model's bricks were learned with {identity}, not {encoder.identity}. "
            "Give the model's own encoder and fit, or learn into a new model folder."
        )
    return encoder


@functools.cache
def _built_in(name: str, fit: str, device: torch.device) -> Encoder:
    network = _BUILT_IN[name]()
    identity = EncoderIdentity(name, fingerprint(_VERSION, name, fit), _VERSION, fit, network.dimension)
    return Encoder(identity, network.to(device).eval(), glyphs.SIDE, True, device, name)


def _pretrained(folder: Path, name: str, fit: str, device: torch.device, dtype: torch.dtype | None) -> Encoder:
    # The files' times are in the key so that an overwritten checkpoint is noticed.
    times = tuple(file.stat().st_mtime_ns for file in checkpoints.weight_files(folder))
    with _loading:
        return _cached_pretrained(folder, name, fit, device, dtype or compute.choose_precision(device), times)


@functools.lru_cache(maxsize=2)
def _cached_pretrained(
    folder: Path, name: str, fit: str, device: torch.device, dtype: torch.dtype, _times: tuple[int, ...]
) -> Encoder:
    return pretrained.load(folder, name, fit, device, dtype)
