"""Commands are timed whole (the median of 9) on the 81-label grocery model with `--encoder fast`,
and `predict` gets one photo.
The large models are `BrickClassifier`s with 50 random examples of 768 values for each label; a fresh process opens
one, builds its mortar and scores 2,048 vectors (the median of 3). Scoring counts only the multiplications that the
formula needs.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.measuring import BRICKWORK, output_of, product_rate, seconds, table, with_peak_bytes
from brickwork import BrickClassifier

_VALUES, _EXAMPLES, _QUERIES = 768, 50, 2048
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


def many_labels(scratch: Path) -> Iterator[list[str]]:
    random, measured = np.random.default_rng(0), []
    for count in (1_000, 10_000):
        targets = np.arange(count).repeat(_EXAMPLES)
        vectors = random.standard_normal((len(targets), _VALUES), "float32")
        vectors += random.standard_normal((count, _VALUES), "float32")[targets]
        BrickClassifier().fit(vectors, targets).save(scratch / str(count))
        runs = [with_peak_bytes(sys.executable, "-c", _SERVE, scratch / str(count)) for _ in range(3)]
        measured.append(np.median([list(map(float, lines)) for lines, _ in runs], axis=0))
    rate, limit = 2 * _QUERIES * _VALUES * (1_000 * 49 + _VALUES) / measured[0][1], product_rate()
    yield [
        "Scoring 1,000 labels, to the matrix-product rate",
        f"{rate / 1e9:.0f} / {limit / 1e9:.0f} GFLOP/s",
        f"{rate / limit:.0%}",
    ]
    for verb, few, many in zip(("Opening", "Scoring"), *measured, strict=True):
        yield [f"{verb} 10,000 labels, to 1,000", f"{many:.1f} s / {few:.1f} s", f"{many / few:.1f}×"]
    yield ["Peak memory to serve 10,000 labels", f"{max(peak for _, peak in runs) / 1e9:.2f} GB", ""]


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
        rows = [*start_up(folder, Path(name)), *many_labels(Path(name)), learning_memory(folder, Path(name))]
    yield table(["", "Measured", "Ratio"], rows)
