"""Forgetting is timed on one label of all 2,000 EuroSAT training tiles. Albums and history cannot be timed apart from
the rest, so the grocery photos are learned with their vectors already known: that leaves decoding, hashing, fitting
and all writing, and is an upper bound. It is set against encoding them with `--encoder fast`,
timed on every tenth photo.
"""

import functools
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from unittest import mock

import numpy as np

from benchmarks import data
from benchmarks.measuring import seconds, table
from brickwork import BrickClassifier, Model
from brickwork.base import limits
from brickwork.bricks.assembly import Assembly
from brickwork.bricks.kinds import kind_of
from brickwork.encoders.encoder import Encoded, Encoder
from brickwork.sources.digests import digest_each
from brickwork.sources.tables.arrays import read_idx_array

_POOLED_LABEL, _SITES, _EACH = "2", 18, 49


def known_vectors(*splits: data.Split) -> mock._patch:
    """While it lasts, encoding is a look-up."""
    vectors = {digest: row for each in splits for digest, row in zip(each.hashes.tolist(), each.vectors, strict=True)}

    def encode(encoder: Encoder, examples: list) -> list[Encoded]:
        pairs = zip(encoder.sketches(examples), digest_each(examples), strict=True)
        return [Encoded(sketch, vector=vectors[digest]) for sketch, digest in pairs]

    return mock.patch.object(Encoder, "encode_batch", encode)


def one_change(model: Model, steps: int) -> float:
    while len(model.log()) < steps:
        model.rename(model.labels[0], f"{len(model.log())}")
    return median(seconds(model.rename, model.labels[0], f"name {steps} {n}") for n in range(5))


def removing(folder: Path, count: int) -> float:
    vectors = np.random.RandomState(0).normal(size=(2 * count + 2, 16))
    BrickClassifier().fit(vectors, np.arange(count + 1).repeat(2)).save(folder / f"{count} labels")
    return seconds(Model(folder / f"{count} labels").remove, *range(count))


def erasing(folder: Path, glyphs: np.ndarray, steps: int) -> float:
    """Each step has taught the label one more example, so the erased one is in every copy of its brick."""
    model = Model(folder / f"{steps} steps")
    for glyph in glyphs[:steps]:
        model.learn([glyph], "glyph")
    return seconds(lambda: model.forget([glyphs[0]], erase=True))


def history_of_a_forget(folder: Path, glyphs: np.ndarray) -> int:
    """In bytes."""
    model = Model(folder / "large")
    model.learn(glyphs, "glyph")
    step = model.forget([glyphs[0]]).step
    (kept,) = (model.path / ".brickwork" / "history").glob(f"*{step}")
    return sum(file.stat().st_size for file in kept.iterdir())


def growth(folder: Path) -> Iterator[str]:
    glyphs = read_idx_array(folder / "mnist" / "train-images-idx3-ubyte.gz")[: limits.ALBUM_EXAMPLES]
    with tempfile.TemporaryDirectory() as scratch:
        place = Path(scratch)
        _, few, many = (removing(place, count) for count in (2, 100, 1000))
        _, short, long = (erasing(place, glyphs, steps) for steps in (2, 10, 100))
        kept = history_of_a_forget(place, glyphs)
    yield (
        f"Removing 1,000 labels takes {many / few:.1f}× the time of 100. An erasure takes {long / short:.1f}× as long "
        f"with 100 steps of history as with 10. One `forget` in a label of {len(glyphs):,} glyphs adds "
        f"{kept / 1e6:.1f} MB to the history."
    )


def pooled_recalls(train: data.Split, test: data.Split) -> list[float]:
    """Learned at once, pooled in one run, and pooled one by one. The other labels have as many examples."""
    train = train[train.ranks < _SITES * _EACH]
    own, others = train[train.labels == _POOLED_LABEL], train[train.labels != _POOLED_LABEL].bricks()
    sites = [own[own.ranks // _EACH == site].bricks()[0] for site in range(_SITES)]
    ways = own.bricks()[0], kind_of(sites[0]).combine(*sites), functools.reduce(kind_of(sites[0]).combine, sites)
    return [test[test.labels == _POOLED_LABEL].accuracy(Assembly([*others, brick])) for brick in ways]


def run(folder: Path) -> Iterator[str]:
    photos = sorted((folder / "grocery" / "train").glob("*/*"))
    with tempfile.TemporaryDirectory() as scratch:
        tiles, shop = (Model(Path(scratch, name), encoder="fast") for name in ("tiles", "shop"))
        with known_vectors(*(data.load(folder, name, "train", "fast") for name in data.PHOTOS)):
            tiles.learn(sorted((folder / "eurosat" / "train").glob("*/*")), "tile")
            shop.encode(photos[0])
            keeping = seconds(shop.learn, folder / "grocery" / "train")
        twenty, everything = seconds(shop.encode, photos[:20], repeats=5), 10 * seconds(shop.encode, photos[::10])
        forgetting = median(seconds(tiles.forget, example.id) for example in tiles.examples()[:5])
        short, long = (one_change(shop, steps) for steps in (1, limits.HISTORY_STEPS))
    pairs = {
        "Forgetting one of 2,000, to encoding 20 photos": (forgetting, twenty),
        "All of learning but encoding, to encoding": (keeping, everything),
        "A rename with a full history, to one with a short one": (long, short),
    }
    yield table(
        ["", "Measured", "Ratio"], ([k, f"{a:.3g} s / {b:.3g} s", f"{a / b:.2f}×"] for k, (a, b) in pairs.items())
    )
    yield from growth(folder)
    at_once, together, singly = pooled_recalls(*(data.load(folder, "kmnist", split) for split in ("train", "test")))
    yield (
        f"Without albums, pooling costs accuracy. From {_SITES} sites of {_EACH} examples, KMNIST's label "
        f"{_POOLED_LABEL} has a recall of {at_once:.1f}% with albums, as when learned at once. From lone bricks it has "
        f"{together:.1f}% if one `assemble` takes them all, and {singly:.1f}% if each has its own."
    )
