"""`pack-shots` has the maker's picture of each grocery product, from the same data set. **Among photos** is 5-shot,
with every fourth label taught from its pack shot alone, starting at each of the first four in turn; the figures are
means. All are tested on the shop photos of the test set. [The gap](method.md#pack-shots) that the encoder closes was
measured on these same pack shots, so the second row measures it again without the labels that it is tested on.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks import data
from benchmarks.measuring import table
from brickwork.encoders.encoder import stacked
from brickwork.encoders.networks import cut_outs
from brickwork.encoders.networks.pooling import unit


def offset(photos: data.Split, unmoved: data.Split) -> np.ndarray:
    """What the file of a `CutOutGap` holds, for the labels of the `unmoved` pack shots."""
    means = [photos.vectors[photos.labels == label].mean(0) for label in unmoved.labels]
    return np.mean(means, axis=0) - cut_outs.KEPT * unmoved.vectors.mean(0)


def figures(shots: data.Split, train: data.Split, test: data.Split) -> list[str]:
    five = train[train.ranks < 5]
    right_before = test.nearest(five.assembly()) == test.labels
    recalls, changes = [], []
    for first in range(4):
        mixed = five[five.positions % 4 != first] + shots[shots.positions % 4 == first]
        right, is_shot = test.nearest(mixed.assembly()) == test.labels, test.positions % 4 == first
        recalls.append(100 * right[is_shot].mean())
        changes.append(100 * (right[~is_shot].mean() - right_before[~is_shot].mean()))
    return [f"{test.accuracy(shots.assembly()):.1f}", f"{np.mean(recalls):.1f}", f"{np.mean(changes):+.1f}"]


def run(folder: Path) -> Iterator[str]:
    train, test = (data.load(folder, "grocery", split) for split in ("train", "test"))
    shots = data.load(folder, data.PACK_SHOTS, "all")
    with mock.patch.object(cut_outs, "cut_out_weight", lambda pixels: np.zeros(len(pixels), np.float32)):
        unmoved = replace(shots, vectors=stacked(shots.encoder.encode(data.examples(folder, data.PACK_SHOTS, "all"))))
    held_out = unmoved.vectors * cut_outs.KEPT
    for first in range(4):
        held_out[shots.positions % 4 == first] += offset(train, unmoved[shots.positions % 4 != first])
    rows = {
        "Default": shots,
        "Gap from the other labels": replace(shots, vectors=unit(held_out)),
        "Gap left open": unmoved,
    }
    header = ["", "Only pack shots: accuracy (%)", "Among photos: their recall (%)", "Change for the other labels"]
    yield table(header, ([title, *figures(split, train, test)] for title, split in rows.items()))
