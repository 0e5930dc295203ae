"""Words are examples. A brick keeps them beside its cells, which are of its photos alone.

A brick that has no photo has one cell, at its words.
"""

from collections.abc import Sequence

import numpy as np

from brickwork.bricks.brick import LONE, PHRASE_IDS, PHRASES, Brick, Layout, are_phrases
from brickwork.bricks.closed_form import fitting, packing
from brickwork.bricks.header import Header
from brickwork.bricks.kind import THIS_THREAD, Hardware
from brickwork.encoders.networks.pooling import unit

Phrases = dict[int, np.ndarray]  # By their ids.


def learn(
    header: Header,
    hashes: np.ndarray,
    vectors: np.ndarray,
    hardware: Hardware = THIS_THREAD,
    patches: Sequence[bytes] = (),
) -> Brick:
    hashes, vectors, phrases = _parted(header, hashes, vectors)
    return _joined(header, fitting.learn(header, hashes, vectors, hardware) if len(hashes) else None, phrases)


def extend(brick: Brick, hashes: np.ndarray, vectors: np.ndarray, patches: Sequence[bytes] = ()) -> Brick:
    if brick.holds(hashes).all():
        return brick
    hashes, vectors, phrases = _parted(brick.header, hashes, vectors)
    photos = _cells(brick) if brick.has_photos else None
    if len(hashes):
        photos = fitting.extend(photos, hashes, vectors) if photos else fitting.learn(brick.header, hashes, vectors)
    return _joined(brick.header, photos, phrases | _phrases(brick))


def why_not_combine(one: Brick, other: Brick) -> str | None:
    return fitting.why_not_combine(_cells(one), _cells(other))


def combine(*bricks: Brick) -> Brick:
    pooled = fitting.combine(*(_cells(brick) for brick in bricks if brick.has_photos))
    return _joined(pooled.header, pooled, dict(pair for brick in bricks for pair in _phrases(brick).items()))


def vectors(brick: Brick) -> np.ndarray | None:
    photos = _cells(brick)
    found = packing.vectors(photos)
    if found is None or photos is brick:
        return found
    by_id = dict(zip(photos.ids, found, strict=True)) | _phrases(brick)
    return np.array([by_id[digest] for digest in brick.ids])


def layout(brick: Brick) -> Layout:
    tensors = packing.layout(_cells(brick))
    if PHRASES not in brick.tensors:
        return tensors
    ids, phrases = brick.tensors[PHRASE_IDS], brick.tensors[PHRASES]
    if not 0 < np.isin(brick.hashes, ids).sum() == len(ids) or not are_phrases(brick.header, phrases).all():
        raise ValueError("its words are not among its examples")
    size = brick.header.recipe.encoder.dimension
    return tensors | {PHRASE_IDS: ("uint64", (len(ids),), 0), PHRASES: ("float32", (len(ids), size), 1.001)}


def direction(brick: Brick) -> np.ndarray:
    """That of all its words together."""
    return unit(brick.tensors[PHRASES].sum(0, keepdims=True))[0]


def _parted(header: Header, hashes: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray, Phrases]:
    is_phrase = are_phrases(header, vectors)
    if not is_phrase.any():
        return hashes, vectors, {}
    phrases = dict(zip(hashes[is_phrase].tolist(), vectors[is_phrase], strict=True))
    return hashes[~is_phrase], vectors[~is_phrase], phrases


def _phrases(brick: Brick) -> Phrases:
    if PHRASES not in brick.tensors:
        return {}
    return dict(zip(brick.tensors[PHRASE_IDS].tolist(), brick.tensors[PHRASES], strict=True))


def _cells(brick: Brick) -> Brick:
    """The brick without its words."""
    if PHRASES not in brick.tensors:
        return brick
    tensors = {name: tensor for name, tensor in brick.tensors.items() if name not in (PHRASES, PHRASE_IDS)}
    hashes = np.setdiff1d(brick.hashes, brick.tensors[PHRASE_IDS]) if brick.has_photos else brick.hashes[:1]
    return Brick(brick.header, tensors | {"hashes": hashes})


def _joined(header: Header, photos: Brick | None, phrases: Phrases) -> Brick:
    if photos and not phrases:
        return photos
    ids = np.array(sorted(phrases), np.uint64)
    rows = np.array([phrases[digest] for digest in ids.tolist()], np.float32)
    cells = photos or fitting.learn(header, ids[:1], rows.mean(0, keepdims=True))
    tensors = {name: tensor for name, tensor in cells.tensors.items() if photos or name != LONE}
    return Brick(cells.header, tensors | {"hashes": np.union1d(cells.hashes, ids), PHRASE_IDS: ids, PHRASES: rows})
