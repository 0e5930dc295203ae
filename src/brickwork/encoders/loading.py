"""Choosing and loading the encoder that a model needs."""

import functools
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from brickwork.base import BrickworkError, Skipped, UnreadableImage, bad_option, first_line, option, user_path, warn
from brickwork.base.skipping import nothing_readable
from brickwork.encoders import devices, glyphs, pretrained, table
from brickwork.encoders.encoder import Encoder
from brickwork.encoders.fetching import checkpoints, weights
from brickwork.encoders.identity import FITS, EncoderIdentity, fingerprint
from brickwork.encoders.pretrained import Wanted
from brickwork.sources import Example
from brickwork.sources.decoding import images

_BUILT_IN = {"edges": (glyphs.edges, glyphs.EDGE_VALUES), "pixels": (glyphs.pixels, glyphs.SIDE**2)}
_BUILT_IN_VERSION = 1
_GLYPH_FIT = "pad"
_GLYPH_SIDE, _SMALL_SIDE = 32, 64
_SAMPLED = 16
_ROUNDING = 0.1  # Of a vector's length. Bfloat16 stays well under it.
_loading = threading.Lock()


def suggest(examples: Sequence[Example]) -> str:
    """The encoder for a new model, by a sample of its images: are all of them glyphs, or small pictures?"""
    failures: list[Skipped] = []
    readable = 0
    all_glyphs = True
    for example in _spread_out(examples):
        try:
            with images.upright(example.picture(), at_least=256) as image:
                if max(image.size) > _SMALL_SIDE:
                    return table.FOR_PHOTOS
                is_grey = not np.ptp(np.atleast_3d(np.asarray(image)), axis=2).any()
                all_glyphs &= is_grey and max(image.size) <= _GLYPH_SIDE
            readable += 1
        except UnreadableImage as error:
            failures.append(Skipped.of(example.name, error))
        if readable == _SAMPLED:
            break
    if failures and not readable:
        raise nothing_readable(failures)
    return "edges" if all_glyphs else table.FOR_SMALL_PICTURES


def load_named(name: str, wanted: Wanted) -> Encoder:
    if wanted.fit not in (None, *FITS):
        raise bad_option("fit", f"There is no fit {wanted.fit!r}. Give crop, pad or stretch.")
    if not _holds_model(name):
        if name in _BUILT_IN:
            return _built_in(name, wanted)
        name = table.ALIASES.get(name, name)
    folder = checkpoints.find_named(name)
    if user_path(name).is_dir():
        name = f"./{folder.name}" if folder.name in _BUILT_IN else folder.name
    encoder = _pretrained(folder, name, wanted)
    checkpoints.remember(encoder.identity, folder)
    return encoder


def load_recorded(identity: EncoderIdentity, name: str | None, wanted: Wanted) -> Encoder:
    """The encoder of existing bricks. A `name` or `fit` from the user must turn out to be the same one."""
    if not identity.takes_images:
        raise BrickworkError(
            "vectors_not_images",
            f"These bricks hold vectors of the space {identity.name!r}, not images. Open them with "
            "brickwork.BrickClassifier.open.",
            space=identity.name,
        )
    if identity.name in _BUILT_IN and identity.version != _BUILT_IN_VERSION:
        message = f"These bricks need version {identity.version} of {identity.name}. Upgrade Brickwork."
        raise BrickworkError("newer_encoder", message, encoder=identity.name)
    if name in table.ALIASES and not _holds_model(name):  # An alias chooses for a new model only.
        if table.ALIASES[name] != identity.name:
            message = f"This model keeps its encoder, {identity.name}. For the {name} one, learn a new model."
            warn("encoder_kept", message, encoder=identity.name)
        name = None
    if identity.detail and wanted.fit:
        raise no_fit_for_patches()
    fit = None if identity.detail else wanted.fit or identity.fit
    wanted = replace(wanted, fit=fit, detail=identity.detail, version=identity.version)
    if name:
        encoder = load_named(name, wanted)
    elif identity.name in _BUILT_IN and identity.id == fingerprint(_BUILT_IN_VERSION, identity.name, identity.fit):
        encoder = _built_in(identity.name, wanted)
    else:
        encoder = _pretrained(checkpoints.find_recorded(identity), identity.name, wanted)
    if encoder.identity != identity:
        raise BrickworkError(
            "wrong_encoder",
            f"The model's bricks were learned with {identity}, not {encoder.identity}. Give the model's own encoder "
            "and fit, or learn into a new model folder.",
            encoder=identity.name,
        )
    return encoder


def no_fit_for_patches() -> BrickworkError:
    return bad_option("fit", f"Patch bricks see the whole picture. Leave {option('fit')} out.")


def _spread_out(examples: Sequence[Example]) -> Iterator[Example]:
    """All of them, in an order whose first few come from all over the source."""
    step = max(1, len(examples) // _SAMPLED)
    for start in range(step):
        yield from examples[start::step]


def _holds_model(name: str) -> bool:
    """Such a folder wins over a name of ours."""
    return (user_path(name) / "config.json").is_file()


def _built_in(name: str, wanted: Wanted) -> Encoder:
    if wanted.detail:
        raise pretrained.not_for_patches(name)
    devices.choose(wanted.device or devices.CPU)  # They always run on the processor, but a mistyped name is an error.
    fit = wanted.fit or _GLYPH_FIT
    network, dimension = _BUILT_IN[name]
    identity = EncoderIdentity(name, fingerprint(_BUILT_IN_VERSION, name, fit), _BUILT_IN_VERSION, fit, dimension)
    return Encoder(identity, network, glyphs.SIDE, grey=True, origin=name, batch_size=256)


def _pretrained(folder: Path, name: str, wanted: Wanted) -> Encoder:
    stamp = weights.stamp(weights.files_in(folder))  # In the key, so that an overwritten checkpoint is noticed.
    is_named = wanted.device not in (None, "auto")
    wanted = replace(wanted, device=devices.choose(wanted.device), precision=wanted.precision or devices.precision())
    if not wanted.detail:
        wanted = replace(wanted, fit=wanted.fit or pretrained.PHOTO_FIT)
    with _loading:
        return _cached_pretrained(stamp, folder, name, wanted, is_named)


@functools.lru_cache(maxsize=2)
def _cached_pretrained(_stamp: str, folder: Path, name: str, wanted: Wanted, is_named: bool) -> Encoder:
    """A GPU must first give a probe picture the vector that the processor gives it."""
    if wanted.device == devices.CPU:
        return pretrained.load(folder, name, wanted)
    exact = pretrained.load(folder, name, replace(wanted, device=devices.CPU, precision="float32"))
    try:
        encoder = pretrained.load(folder, name, wanted)
        if _agree(encoder, exact):
            return encoder
        cause = "its answer for a probe picture is wrong"
    except Exception as error:  # A driver can fail in any way.
        cause = first_line(error)
    devices.reject(str(wanted.device), cause, is_named=is_named)
    return pretrained.load(folder, name, replace(wanted, device=devices.CPU))


def _agree(one: Encoder, other: Encoder) -> bool:
    side = 8 * one.side if one.identity.detail else one.side
    noise = Image.fromarray(np.random.RandomState(0).randint(0, 256, (8, 8, 3), np.uint8))
    probe = np.array(noise.resize((side, side)))[None]
    ours, theirs = one.network(probe).ravel(), other.network(probe).ravel()
    return bool(np.linalg.norm(ours - theirs) < _ROUNDING * np.linalg.norm(theirs))
