"""Test accuracy (%) with the defaults, which are [one set for all data](method.md#how-the-constants-were-chosen).
**5-shot** learns the first 5 files of each label. **Uneven** learns 5 files of every second label, and all of the
others. **Instalments** teaches each label in five parts, with none of the earlier images.

| Folder | Labels | Train / test | Credit |
| --- | ---: | ---: | --- |
| `mnist` (IDX) | 10 | 60,000 / 10,000 | LeCun, Cortes and Burges |
| `fashion-mnist` (IDX) | 10 | 60,000 / 10,000 | Xiao, Rasul and Vollgraf; MIT |
| `kmnist` (IDX) | 10 | 60,000 / 10,000 | CODH, from the Kuzushiji Dataset (NIJL and others); CC BY-SA 4.0 |
| `omniglot` (NPZ; 28×28; writers 1–15 train) | 1,623 | 24,345 / 8,115 | Lake, Salakhutdinov, Tenenbaum; MIT |
| `grocery` (every second test photo) | 81 | 2,640 / 1,265 | Klasson, Zhang and Kjellström; MIT |
| `eurosat` (a random sample) | 10 | 2,000 / 1,000 | Helber et al.; MIT, with Copernicus Sentinel data |
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.measuring import table
from brickwork.bricks.assembly import Assembly
from brickwork.bricks.brick import Brick
from brickwork.bricks.kinds import kind_of


def in_instalments(train: data.Split) -> Assembly:
    positions = train.positions
    part = 5 * train.ranks // np.bincount(positions)[positions]

    def teach_the_rest(brick: Brick) -> Brick:
        for number in range(1, 5):
            lesson = train[(train.labels == brick.label) & (part == number)]
            brick = kind_of(brick).extend(brick, lesson.hashes, lesson.vectors)
        return brick

    return Assembly(map(teach_the_rest, train[part == 0].bricks()))


def run(folder: Path) -> Iterator[str]:
    rows = []
    for title, train, test in data.every_setting(folder):
        assembly = train.assembly()
        scores = test.accuracy(assembly), test.accuracy(assembly, False), test.accuracy(in_instalments(train))
        rows.append([title, *(f"{score:.2f}" for score in scores)])
    yield table(["Data", "Default", "`--no-mortar`", "Instalments"], rows)
