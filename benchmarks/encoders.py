"""The tested photo encoders, on the grocery photos. All learn the first 5 photos of each label, and are tested on
the whole test set. **Kept** and **Flagged** are for the [small shops](#noticing-what-is-new), with each encoder's own
constants. Speed is that of `encode` on 96 photos, with each encoder in its default precision.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import confidence, data, noticing
from benchmarks.measuring import seconds, table
from brickwork.encoders import known


def first_of_each(count: int, examples: list) -> list:
    return [each for at, each in enumerate(examples) if at < count or examples[at - count].label != each.label]


def run(folder: Path) -> Iterator[str]:
    rows, times, photos = [], [], data.examples(folder, "grocery", "test")[:96]
    for name in known.KNOWN:
        train = data.load(folder, "grocery", "train", name, lambda found: first_of_each(5, found))
        test = data.load(folder, "grocery", "test", name)
        tiles = data.load(folder, "eurosat", "test", name, lambda found: first_of_each(10, found))
        *_, kept, flagged = np.mean([noticing.noticed(each, test) for each in noticing.small_shops(train)], axis=0)
        *_, unrelated, error = confidence.row(name, train, test, tiles)
        test.encoder.encode(photos[:8])
        times.append(seconds(test.encoder.encode, photos))
        accuracy = f"{test.accuracy(train.assembly()):.1f}"
        rows.append(
            [f"`{name}`", accuracy, f"{kept:.1%}", f"{flagged:.1%}", unrelated, error, f"{times[0] / times[-1]:.2f}×"]
        )
    yield table(["Encoder", "5-shot (%)", "Kept", "Flagged", "Tiles flagged", "Calibration error", "Speed"], rows)
    train, test = (data.load(folder, "grocery", split, "best") for split in ("train", "test"))
    yield f"From all the training photos, `best` scores {test.accuracy(train.assembly()):.1f}%."
