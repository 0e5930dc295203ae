"""Commands are timed whole (the median of 9) on the 81-label grocery model with `--encoder fast`,
and `predict` gets one photo.
The large models are `BrickClassifier`s of random examples with 768 values. A fresh process opens one and answers one
vector, scores 2,048, and answers one more. **First** is the first process to open it, which reads and checks every
brick, and writes [what is derived](file-format.md#large-models). At every size it reads them from the disk, since the
system's cache would hold only the smaller models. The other figures are the medians of the next three.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.measuring import BRICKWORK, output_of, seconds, table, with_peak_bytes

_VALUES, _QUERIES = 768, 2048
_SIZES = (1_000, 50), (10_000, 50), (10_000, 10), (100_000, 10)  # Labels, and examples of each.
_STORE = f"""
import sys, numpy
from brickwork import BrickClassifier
random, count = numpy.random.default_rng(0), int(sys.argv[2])
targets = numpy.arange(count).repeat(int(sys.argv[3]))
vectors = random.standard_normal((len(targets), {_VALUES}), "float32")
for rows, centre in zip(numpy.split(vectors, count), random.standard_normal((count, {_VALUES}), "float32")):
    rows += centre
BrickClassifier().fit(vectors, targets).save(sys.argv[1])
"""
_SERVE = f"""
import sys, time, numpy
from brickwork import BrickClassifier
queries = numpy.random.default_rng(1).standard_normal(({_QUERIES}, {_VALUES}), "float32")
start = time.perf_counter()
classifier = BrickClassifier.open(sys.argv[1])
classifier.predict(queries[:1])
print(time.perf_counter() - start)
start = time.perf_counter()
classifier.predict(queries)
print(time.perf_counter() - start)
start = time.perf_counter()
classifier.predict(queries[-1:])
print(time.perf_counter() - start)
"""


def start_up(folder: Path, scratch: Path) -> Iterator[list[str]]:
    shop = data.load(folder, "grocery", "train", "fast").save_model(scratch / "shop")
    reference = seconds(output_of, sys.executable, "-c", "import torch", repeats=9)
    doomed = (line.split()[0] for line in output_of(*BRICKWORK, "list", shop).splitlines()[1:])
    photo = data.examples(folder, "grocery", "test")[0].name
    for name, work in {
        "predict": lambda: output_of(*BRICKWORK, "predict", shop, photo),
        "list": lambda: output_of(*BRICKWORK, "list", shop),
        "remove": lambda: output_of(*BRICKWORK, "remove", shop, next(doomed)),
        "--help": lambda: output_of(*BRICKWORK, "--help"),
    }.items():
        taken = seconds(work, repeats=9)
        yield [f"`{name}`, to `import torch`", f"{taken:.2f} s / {reference:.2f} s", f"{taken / reference:.2f}×"]


def drop_from_cache(folder: Path) -> None:
    os.sync()
    for file in folder.glob("*.brick"):
        with file.open("rb") as opened:
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def many_labels(scratch: Path) -> Iterator[list[str]]:
    measured = []
    for count, examples in _SIZES:
        output_of(sys.executable, "-c", _STORE, folder := scratch / "large", count, examples)
        drop_from_cache(folder)
        runs = [with_peak_bytes(sys.executable, "-c", _SERVE, folder) for _ in range(4)]
        first, *later = ([*map(float, lines), peak / 1e9] for lines, peak in runs)
        measured.append(np.array([first[0], first[-1], *np.median(later, axis=0)]))
        yield [f"{count:,} of {examples}", *(f"{figure:.3g}" for figure in measured[-1])]
        shutil.rmtree(folder)
    yield ["The last, to the one before", *(f"{ratio:.1f}×" for ratio in measured[-1] / measured[-2])]


def learning_memory(folder: Path, scratch: Path) -> list[str]:
    labels, peaks = sorted((folder / "eurosat" / "train").iterdir()), []
    photos = [photo for label in labels for photo in sorted(label.iterdir())[:60]]
    for count in (60, 600):
        rows = (f"{photo},{index // 10}\n" for index, photo in enumerate(photos[:count]))
        (manifest := scratch / "photos.csv").write_text("path,label\n" + "".join(rows))
        peaks.append(with_peak_bytes(*BRICKWORK, "learn", scratch / f"learned-{count}", manifest)[1])
    sizes = f"{peaks[1] / 1e6:.0f} MB / {peaks[0] / 1e6:.0f} MB"
    return ["Peak memory learning 600 photos in 60 labels, to 60 in 6", sizes, f"{peaks[1] / peaks[0]:.2f}×"]


def run(folder: Path) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as name:
        yield table(["", "Measured", "Ratio"], [*start_up(folder, Path(name)), learning_memory(folder, Path(name))])
        first = "First: seconds to an answer", "Peak GB"
        later = "Later: seconds to an answer", "To score", "To answer one more", "Peak GB"
        yield table(["Labels, and examples of each", *first, *later], many_labels(Path(name)))
