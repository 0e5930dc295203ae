"""The tested photo encoders, on the grocery photos. All learn the first 5 photos of each label, and are tested on
every third test photo. **Kept** and **Flagged** are for the [small shops](#noticing-what-is-new), with each encoder's
own constants. Speed is that of `encode` on 32 photos, in float32.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import confidence, data, noticing
from benchmarks.measuring import BRICKWORK, output_of, seconds, table
from brickwork.encoders.table import ALIASES, ROWS


def commands(folder: Path, alias: str) -> list[float]:
    """The seconds of a whole `predict` of one photo by the grocery model, and of a whole `learn` of ten."""
    photos = [example.name for example in data.examples(folder, "grocery", "test")[:10]]
    with tempfile.TemporaryDirectory() as scratch:
        shop = data.load(folder, "grocery", "train", alias, data.first_of_each(5)).save_model(Path(scratch, "shop"))
        names = iter("abc")
        return [
            seconds(output_of, *BRICKWORK, "predict", shop, photos[0], repeats=5),
            seconds(lambda: output_of(*BRICKWORK, "learn", shop, *photos, "--label", next(names)), repeats=3),
        ]


def run(folder: Path) -> Iterator[str]:
    rows, times, photos = [], [], data.examples(folder, "grocery", "test")[:32]
    for name, row in ROWS.items():
        train = data.load(folder, "grocery", "train", name, data.first_of_each(5))
        test = data.load(folder, "grocery", "test", name, data.every_third)
        *_, kept, flagged = np.mean([noticing.noticed(shop, test) for shop in noticing.small_shops(train)], axis=0)
        *_, error = confidence.row(name, train, test, test)
        test.encoder.encode(photos[:4])
        times.append(seconds(test.encoder.encode, photos))
        accuracy, megabytes = test.accuracy(train.assembly()), sum(file.size for file in row.image_files) / 1e6
        figures = f"{accuracy:.1f}", f"{kept:.1%}", f"{flagged:.1%}", error, f"{times[0] / times[-1]:.2f}×"
        rows.append([f"`{name}`", *figures, f"{megabytes:.0f} MB"])
    yield table(["Encoder", "5-shot (%)", "Kept", "Flagged", "Calibration error", "Speed", "Download"], rows)
    yield "Whole commands on the 5-shot grocery model, each in a fresh process:"
    best, fast = (commands(folder, alias) for alias in ALIASES)
    titles = "`predict` one photo", "`learn` a label from 10 photos"
    rows = [
        [title, f"{a:.1f} s", f"{b:.1f} s", f"{a / b:.2f}×"] for title, a, b in zip(titles, best, fast, strict=True)
    ]
    yield table(["", "`best`", "`fast`", "Ratio"], rows)
