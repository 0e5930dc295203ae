"""On the test sets, with the defaults. *n*-shot is the first *n* training files of each label. The **ten alike** are
CIFAR-100's five kinds of people and five trees. Words need SigLIP 2, so that table uses it for every set.
**Codes** are names such as `A17`, and **shuffled** gives each label another's name.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks import data
from benchmarks.measuring import seconds, table
from brickwork import Model, suggest
from brickwork.encoders import words
from brickwork.learning.teaching.wording import spoken
from brickwork.tasks.sorting import answers, grouping

_ALIKE = "baby", "boy", "girl", "man", "woman", "maple_tree", "oak_tree", "palm_tree", "pine_tree", "willow_tree"
_MOST_TESTED = 2000


def load(folder: Path, name: str, shots: int, encoder: str | None = None, step: int = 1) -> list[data.Split]:
    def chosen(found: list) -> list:
        return [example for example in found if name != data.CIFAR or example.label in _ALIKE]

    return [
        data.load(folder, name, "train", encoder, lambda found: data.first_of_each(shots)(chosen(found))),
        data.load(folder, name, "test", encoder, lambda found: chosen(found)[::step]),
    ]


def sure_row(title: str, train: data.Split, test: data.Split) -> list[str]:
    assembly, test = train.assembly(), test[:: 1 + len(test.labels) // _MOST_TESTED]
    found = test.predictions(assembly)
    sure = np.array(
        [answers.by_model(*pair, assembly, 1).status == "sure" for pair in zip(found, test.vectors, strict=True)]
    )
    right = np.array([each.label for each in found]) == test.labels
    return [title, *(f"{100 * shares.mean():.1f}" if len(shares) else "" for shares in (right, sure, right[sure]))]


def sure_rows(folder: Path) -> Iterator[list[str]]:
    for name, title in data.TITLES.items():
        train, test = (data.load(folder, name, split) for split in ("train", "test"))
        for shots in (1, 5):
            yield sure_row(f"{title}, {shots}-shot", train[train.ranks < shots], test)
        yield sure_row(title, train, test)
    train, test = load(folder, data.CIFAR, 80)
    for shots in (1, 5, 80):
        yield sure_row(f"Ten alike, {shots}-shot", train[train.ranks < shots], test)


def as_words(like: data.Split, names: Sequence[str]) -> data.Split:
    vectors = words.vectors_of(like.encoder, list(map(spoken, names)))
    return data.Split(like.encoder, vectors, np.unique(like.labels), np.arange(len(names), dtype=np.uint64))


def word_rows(title: str, train: data.Split, test: data.Split) -> Iterator[list[str]]:
    names = as_words(train, np.unique(train.labels).tolist())
    codes = as_words(train, [f"A{17 + number}" for number in range(len(names.labels))])
    shuffled = replace(names, vectors=np.random.default_rng(0).permutation(names.vectors))
    yield [f"{title}, no photo", "", f"{test.accuracy(names.assembly()):.1f}", "", ""]
    for shots in (1, 2, 5):
        few = train[train.ranks < shots]
        models = few, few + names, few + codes, few + shuffled
        yield [f"{title}, {shots}-shot", *(f"{test.accuracy(model.assembly()):.1f}" for model in models)]


def suggested(pile: data.Split) -> str:
    count = len(pile.labels) // 4

    def accuracy(rows: Sequence[int]) -> float:
        return pile[np.setdiff1d(np.arange(len(pile.labels)), rows)].accuracy(pile[np.array(rows)].assembly())

    ours = accuracy(suggest(grouping.scaled(pile.vectors, pile.encoder.identity), count))
    chance = np.mean([accuracy(np.random.default_rng(seed).permutation(len(pile.labels))[:count]) for seed in range(5)])
    return (
        f"Of a pile of {len(pile.labels)} grocery photos, labelling the {count} that `--suggest` picks gets "
        f"{ours:.1f}% of the rest right. Five draws of as many random photos average {chance:.1f}%."
    )


def second_evaluation(folder: Path, train: data.Split) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        model, photos = Model(train.save_model(Path(scratch, "shop"))), Path(scratch, "photos")
        for example in data.examples(folder, "grocery", "test")[::3][:400]:
            (photos / example.label).mkdir(parents=True, exist_ok=True)
            shutil.copy(example.file, photos / example.label)
        model.predictor().prepare()
        with (
            mock.patch.dict(os.environ, BRICKWORK_KEEP_VECTORS="1"),
            mock.patch("brickwork.encoders.fetching.cache.vectors_file", lambda: Path(scratch, "vectors")),
        ):
            first, second = seconds(model.evaluate, photos), seconds(model.evaluate, photos)
    return f"A second `evaluate` of 400 photos takes {second / first:.2f}× the time of the first, in a warm process."


def run(folder: Path) -> Iterator[str]:
    yield table(["(%)", "Accuracy", "Sure", "Sure answers that are right"], sure_rows(folder))
    train, test = load(folder, "grocery", 5)
    rows = [*word_rows("grocery", train, test)]
    for name, title in (("eurosat", "EuroSAT"), (data.CIFAR, "Ten alike")):
        rows += word_rows(title, *load(folder, name, 5, "best", step=3))
    yield table(["Accuracy (%)", "No words", "`--by-name`", "Codes", "Shuffled"], rows)
    yield suggested(test[::3])
    yield second_evaluation(folder, train)
    train, test = load(folder, "grocery", 5, "large")
    yield f"With `--encoder large`, grocery 5-shot is {test.accuracy(train.assembly()):.1f}%."
