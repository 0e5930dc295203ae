"""All with the defaults, on the test sets. **Kept** is the share of known images not flagged unknown.
**Flagged** is the share of another data set's images that are: 200 EuroSAT tiles for grocery, every third grocery
photo for EuroSAT, MNIST for Fashion-MNIST, and Fashion-MNIST for the other glyphs. The
calibration error has 15 bins.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.measuring import table
from brickwork.bricks.header import Header, Recipe
from brickwork.tasks.freshness import Fresh
from brickwork.tasks.naming import checking, evaluation
from brickwork.tasks.naming.cross_validation import LabelVectors

_CARTONS = "Milk|Juice|Cream|ghurt|Tropicana"
_VEGETABLES = "Aspar|Auber|Cabb|Carr|Cucum|Garlic|Ginger|Leek|Mush|Onion|Pepper|Potato|Beet|Tomato|Zucc"


def row(title: str, train: data.Split, test: data.Split, unrelated: data.Split) -> list[str]:
    assembly = train.assembly()
    trials = [evaluation.Trial(None, *pair) for pair in zip(test.labels, test.predictions(assembly), strict=True)]
    result = evaluation.summarise(assembly.labels, evaluation.Trials(trials, [], Fresh([], 0, 0), []))
    flagged = np.mean([answer.unknown for answer in unrelated.predictions(assembly)])
    return [title, f"{1 - result.unknown_rate:.1%}", f"{flagged:.1%}", f"{result.calibration_error:.3f}"]


def unrelated_to(folder: Path, title: str, train: data.Split) -> data.Split:
    encoder = train.encoder.identity.name
    if title.startswith("grocery"):
        return data.load(folder, "eurosat", "test", encoder, data.first_of_each(20))
    if title.startswith("EuroSAT"):
        return data.load(folder, "grocery", "test", encoder, data.every_third)
    return data.load(folder, "mnist" if title == "Fashion-MNIST" else "fashion-mnist", "test")


def broadened(split: data.Split) -> data.Split:
    kinds = [
        "cartons" if re.search(_CARTONS, label) else "vegetables" if re.search(_VEGETABLES, label) else "fruit"
        for label in split.labels
    ]
    return replace(split, labels=np.array(kinds))[np.random.default_rng(0).permutation(len(kinds))]


def changed_labels_found(train: data.Split) -> int:
    random, names, positions = np.random.default_rng(0), np.unique(train.labels), train.positions
    changed = random.choice(len(positions), len(positions) // 20, replace=False)
    positions[changed] = (positions[changed] + random.integers(1, len(names), len(changed))) % len(names)
    groups = []
    for position, name in enumerate(names.tolist()):
        rows = np.flatnonzero(positions == position)
        header = Header(name, Recipe(train.encoder.identity))
        names = list(map(str, rows))
        groups.append(LabelVectors(header, names, train.hashes[rows], train.vectors[rows], np.arange(len(rows))))
    return sum(int(suspect.source) in changed for suspect in checking.examine(groups).suspects[:100])


def run(folder: Path) -> Iterator[str]:
    rows = [
        row(title, train, test, unrelated_to(folder, title, train)) for title, train, test in data.every_setting(folder)
    ]
    train, test = (data.load(folder, "grocery", split) for split in ("train", "test"))
    broad, tiles = broadened(train), unrelated_to(folder, "grocery", train)
    rows.append(row("grocery, 1-shot", train[train.ranks < 1], test, tiles))
    rows.append(row("fruit, vegetables, cartons; 30 each", broad[broad.ranks < 30], broadened(test), tiles))
    yield table(["Model", "Kept", "Flagged", "Calibration error"], rows)
    found = changed_labels_found(data.load(folder, "eurosat", "train"))
    yield f"With 100 of EuroSAT's 2,000 training labels changed at random, {found} are among `check`'s first 100."
