"""The data sets as vectors, which the store keeps, and bricks learned from such vectors."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np

from brickwork import Model, NamedBytes, sources
from brickwork.bricks.assembly import Assembly, Prediction, Question
from brickwork.bricks.brick import Brick
from brickwork.bricks.header import Header, Recipe
from brickwork.bricks.kinds import kind_of
from brickwork.encoders import loading
from brickwork.encoders.encoder import Encoder, stacked
from brickwork.sources.digests import digest_each
from brickwork.storage.formats import brickfile

TITLES = {
    "mnist": "MNIST",
    "fashion-mnist": "Fashion-MNIST",
    "kmnist": "KMNIST",
    "omniglot": "Omniglot",
    "grocery": "grocery",
    "eurosat": "EuroSAT",
}
PHOTOS = ("grocery", "eurosat")
CIFAR = "cifar-100"
PACK_SHOTS = "pack-shots"


@dataclass(frozen=True)
class Split:
    encoder: Encoder
    vectors: np.ndarray
    labels: np.ndarray
    hashes: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> "Split":
        return Split(self.encoder, self.vectors[rows], self.labels[rows], self.hashes[rows])

    def __add__(self, other: "Split") -> "Split":
        parts = (self.vectors, other.vectors), (self.labels, other.labels), (self.hashes, other.hashes)
        return Split(self.encoder, *map(np.concatenate, parts))

    @property
    def ranks(self) -> np.ndarray:
        """Each example's position within its label."""
        seen: Counter[str] = Counter()
        return np.array([seen.update([label]) or seen[label] - 1 for label in self.labels])

    @property
    def positions(self) -> np.ndarray:
        """Each example's label, as its position in plain sorted order."""
        return np.unique(self.labels, return_inverse=True)[1]

    def bricks(self) -> list[Brick]:
        recipe = Recipe(self.encoder.identity)

        def learn(label: str) -> Brick:
            own = self[self.labels == label]
            return kind_of(recipe).learn(Header(label, recipe), own.hashes, own.vectors)

        return list(map(learn, np.unique(self.labels).tolist()))

    def assembly(self) -> Assembly:
        return Assembly(self.bricks())

    def save_model(self, folder: Path) -> Path:
        Model(folder).assemble(NamedBytes(brick.label, brickfile.to_bytes(brick)) for brick in self.bricks())
        return folder

    def nearest(self, assembly: Assembly, with_mortar: bool = True) -> np.ndarray:
        return np.array(assembly.labels)[assembly.distances(self.vectors, with_mortar).argmin(1)]

    def accuracy(self, assembly: Assembly, with_mortar: bool = True) -> float:
        return 100 * float((self.nearest(assembly, with_mortar) == self.labels).mean())

    def predictions(self, assembly: Assembly) -> list[Prediction]:
        return assembly.predict(self.vectors, [""] * len(self.labels), Question(top=2))


def first_of_each(count: int) -> Callable[[list], list]:
    """A choice of examples, which are in the order of their labels."""
    return lambda found: [e for at, e in enumerate(found) if at < count or found[at - count].label != e.label]


def every_third(found: list) -> list:
    return found[::3]


def examples(data: Path, name: str, split: str) -> list[sources.Example]:
    if name == PACK_SHOTS:
        return sorted(sources.read_labelled(data / name), key=lambda e: e.label)
    if name in (*PHOTOS, CIFAR):
        return sorted(sources.read_labelled(data / name / split), key=lambda e: (e.label, e.name))
    idx = f"{'train' if split == 'train' else 't10k'}-images-idx3-ubyte.gz"
    return sources.read_labelled(data / name / (f"{split}.npz" if name == "omniglot" else idx))


def load(
    data: Path, name: str, split: str, encoder_name: str | None = None, choose: Callable[[list], list] = list
) -> Split:
    found = choose(examples(data, name, split))
    encoder = loading.load_named(encoder_name or loading.suggest(found), loading.Wanted(device="cpu"))
    hashes = digest_each(found)
    with mock.patch.dict(os.environ, BRICKWORK_KEEP_VECTORS="1"):
        vectors = stacked(encoder.encode(found))
    labels = np.array([example.label for example in found])
    return Split(encoder, vectors, labels, np.array(hashes, np.uint64))


def subsets(name: str, train: Split) -> Iterator[tuple[str, np.ndarray | slice]]:
    """The rows of the training set that each setting learns from."""
    yield TITLES[name], slice(None)
    if name in PHOTOS:
        yield f"{TITLES[name]}, 5-shot", train.ranks < 5
        yield f"{TITLES[name]}, uneven", (train.ranks < 5) | (train.positions % 2 == 0)


def every_setting(data: Path, names: Iterable[str] = TITLES) -> Iterator[tuple[str, Split, Split]]:
    for name in names:
        train, test = load(data, name, "train"), load(data, name, "test")
        for title, chosen in subsets(name, train):
            yield title, train[chosen], test
