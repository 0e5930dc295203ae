"""Choosing and loading the encoder that a model needs."""

import functools
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from brickwork.base.advice import option
from brickwork.base.errors import BrickworkError, Skipped, UnreadableImage
from brickwork.base.notices import warn
from brickwork.base.paths import user_path
from brickwork.base.skipping import nothing_readable
from brickwork.encoders import checkpoints, devices, glyphs, known, pretrained
from brickwork.encoders.encoder import Encoder
from brickwork.encoders.identity import DEFAULT_PHOTO_ENCODER, FITS, EncoderIdentity, detail_of, fingerprint
from brickwork.sources import Example, images

_BUILT_IN = {"edges": (glyphs.edges, glyphs.EDGE_VALUES), "pixels": (glyphs.pixels, glyphs.SIDE**2)}
_VERSION = 1  # Of those two.
_BEST = "best"
_loading = threading.Lock()


def suggest(examples: Sequence[Example]) -> str:
    """`edges` if a sample of the images is all small and grey, and the photo encoder otherwise."""
    readable = 0
    failures: list[Skipped] = []
    step = max(1, len(examples) // 16)
    for example in (example for start in range(step) for example in examples[start::step]):
        try:
            with images.upright(example.picture(), at_least=256) as image:
                if max(image.size) > 32 or np.ptp(np.atleast_3d(np.asarray(image)), axis=2).any():
                    return DEFAULT_PHOTO_ENCODER
            readable += 1
        except UnreadableImage as error:
            failures.append(Skipped.of(example.name, error))
        if readable == 16:
            break
    if failures and not readable:
        raise nothing_readable(failures)
    return "edges"


def load_named(
    name: str, fit: str | None, device: str | None, precision: str | None = None, version: int | None = None
) -> Encoder:
    if fit is not None and fit not in FITS and not detail_of(fit):
        raise BrickworkError("bad_option", f"There is no fit {fit!r}. Give crop, pad or stretch.", option="fit")
    holds_model = (user_path(name) / "config.json").is_file()  # Such a folder wins over a name of ours.
    if name in _BUILT_IN and not holds_model:
        return _built_in(name, fit or "pad", device)
    name = known.BEST if name == _BEST and not holds_model else name
    folder, local = checkpoints.find_named(name), user_path(name).is_dir()
    shown = name if not local else f"./{folder.name}" if folder.name in _BUILT_IN else folder.name
    encoder = _pretrained(folder, shown, fit or "crop", version, device, precision)
    if name != DEFAULT_PHOTO_ENCODER:
        checkpoints.remember(encoder.identity, folder)
    return encoder


def load_recorded(
    identity: EncoderIdentity, name: str | None, fit: str | None, device: str | None, precision: str | None = None
) -> Encoder:
    """The encoder of existing bricks. A `name` or `fit` from the user must turn out to be the same one."""
    if not identity.takes_images:
        raise BrickworkError(
            "vectors_not_images",
            f"These bricks hold vectors of the space {identity.name!r}, not images. "
            "Open them with brickwork.BrickClassifier.open.",
            space=identity.name,
        )
    if identity.name in _BUILT_IN and identity.version != _VERSION:
        raise BrickworkError(
            "newer_encoder",
            f"These bricks need version {identity.version} of {identity.name}. Upgrade Brickwork.",
            encoder=identity.name,
        )
    if (
        name == _BEST and not (user_path(name) / "config.json").is_file()
    ):  # It may have meant another when the model was started.
        name = identity.name if identity.name in known.KNOWN else None
        if name != known.BEST:
            warn(
                "encoder_kept",
                f"This model keeps its encoder, {identity.name}. For the best one, learn a new model.",
                encoder=identity.name,
            )
    if name:
        encoder = load_named(name, fit or identity.fit, device, precision, identity.version)
    elif identity.name in _BUILT_IN and identity.id == fingerprint(_VERSION, identity.name, identity.fit):
        encoder = _built_in(identity.name, fit or identity.fit, device)
    else:
        folder = checkpoints.find_recorded(identity)
        encoder = _pretrained(folder, identity.name, fit or identity.fit, identity.version, device, precision)
    if encoder.identity != identity:
        raise BrickworkError(
            "wrong_encoder",
            f"The model's bricks were learned with {identity}, not {encoder.identity}. "
            "Give the model's own encoder and fit, or learn into a new model folder.",
            encoder=identity.name,
        )
    return encoder


def _built_in(name: str, fit: str, device: str | None) -> Encoder:
    if detail_of(fit):
        raise BrickworkError(
            "unsuitable_encoder",
            f"Patch bricks need a DINOv2 encoder, and {name} is not one. Leave {option('encoder')} out.",
            encoder=name,
        )
    devices.choose(device or devices.CPU)  # They always run on the processor, but a mistyped name is an error.
    network, dimension = _BUILT_IN[name]
    identity = EncoderIdentity(name, fingerprint(_VERSION, name, fit), _VERSION, fit, dimension)
    return Encoder(identity, network, glyphs.SIDE, grey=True, origin=name, batch_size=256)


def _pretrained(
    folder: Path, name: str, fit: str, version: int | None, device: str | None, precision: str | None
) -> Encoder:
    # The files' times are in the key so that an overwritten checkpoint is noticed.
    times = tuple(file.stat().st_mtime_ns for file in checkpoints.weight_files(folder))
    with _loading:
        return _cached_pretrained(
            times, folder, name, fit, version, devices.choose(device), precision or devices.precision()
        )


@functools.lru_cache(maxsize=2)
def _cached_pretrained(_times: tuple[int, ...], *arguments: Any) -> Encoder:
    return pretrained.load(*arguments)
