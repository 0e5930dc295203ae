"""Every head gets Brickwork's vectors. NCM, streaming LDA and FeCAM (its inverses cached) are Avalanche's. RanPAC has
5,000 random features, FAISS is an exact search with a weighted vote, and scikit-learn's logistic regression is
retrained on everything. Each rival is tuned for each row, on the last 30% of each label in a training sample.
Adding a label lasts until the head can predict again, and bytes are what it must keep to add another. A rival's
costs are multiples of the bricks', from single runs.
"""

import time
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from benchmarks import data
from benchmarks.measuring import DOCS, seconds, table

_TUNING_LABELS, _TUNING_EXAMPLES = 200, 700


@dataclass(frozen=True)
class Result:
    accuracy: float
    add_seconds: float
    rate: float
    size: int


def tuned(kind: type, train: data.Split) -> object:
    if len(kind.settings) == 1:
        return kind.settings[0]
    sample = train[(train.positions < _TUNING_LABELS) & (train.ranks < _TUNING_EXAMPLES)]
    positions = sample.positions
    fitting, targets = sample.ranks < 0.7 * np.bincount(positions)[positions], torch.from_numpy(positions)

    def score(setting: object) -> float:
        head = kind(sample, int(targets.max()) + 1, setting)
        head.add(sample.vectors[fitting], targets[fitting], fitting)
        head.ready()
        right = (head.predict(sample.vectors[~fitting]) == targets[~fitting]).numpy()
        return np.mean([right[positions[~fitting] == each].mean() for each in np.unique(positions)])

    return max(kind.settings, key=score)


def measure(kind: type, train: data.Split, test: data.Split) -> Result:
    train, test = (replace(split, vectors=torch.from_numpy(split.vectors)) for split in (train, test))
    names, targets = np.unique(train.labels), torch.from_numpy(train.positions)
    head, last = kind(train, len(names), tuned(kind, train)), train.labels == names[-1]
    head.add(train.vectors[~last], targets[~last], ~last)
    lesson = train.vectors[last], targets[last], last
    add_seconds = seconds(head.add, *lesson) + seconds(head.ready)
    start = time.perf_counter()
    predicted = torch.cat([head.predict(part) for part in test.vectors.split(2048)])
    rate = len(predicted) / (time.perf_counter() - start)
    return Result(100 * float((names[predicted.numpy()] == test.labels).mean()), add_seconds, rate, head.size())


def plot(results: dict[str, dict[str, Result]]) -> None:
    figure = Figure((12, 5.6), layout="constrained")
    names = list(next(iter(results.values())))
    for (title, row), axes in zip(results.items(), figure.subplots(2, 3).flat, strict=True):
        for name, result in row.items():
            position = names.index(name)
            style = {"color": f"C{(position + 3) % 7}", "marker": "*osD^vP"[position], "s": 40 if position else 190}
            axes.scatter(result.add_seconds, result.accuracy, label=name, **style)
        axes.set(title=title, xscale="log")
        axes.margins(0.12)
        axes.grid(alpha=0.3)
    figure.supylabel("Test accuracy (%)")
    figure.supxlabel("Seconds to add the last label")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=7, frameon=False)
    figure.savefig(DOCS / "images" / "heads.png", dpi=90)


def measure_all(folder: Path, names: Iterable[str]) -> dict[str, dict[str, Result]]:
    from benchmarks.rivals import HEADS

    warnings.simplefilter("ignore")
    results = {}
    for title, train, test in data.every_setting(folder, names):
        kinds = {name: kind for name, kind in HEADS.items() if (name, title) != ("FeCAM", "Omniglot")}
        results[title] = {name: measure(kind, train, test) for name, kind in kinds.items()}
        print(title, results[title], flush=True)
    return results


def run(folder: Path) -> Iterator[str]:
    results = measure_all(folder, data.PHOTOS)
    plot(results)
    yield "![Accuracy against the time to add a label](images/heads.png)"
    yield from tables(results)


def tables(results: dict[str, dict[str, Result]]) -> Iterator[str]:
    from benchmarks.rivals import HEADS

    rows = []
    for title, row in results.items():
        best = max(result.accuracy for result in row.values())
        cells = {name: ("**{:.1f}**" if r.accuracy == best else "{:.1f}").format(r.accuracy) for name, r in row.items()}
        rows.append([title, *(cells.get(name, "") for name in HEADS)])
    yield table(["Accuracy (%)", *HEADS], rows)
    costs = []
    for heading, field, digits, size, unit in (
        ("Time to add the last label", "add_seconds", 2, 1, " s"),
        ("Predictions per second", "rate", 0, 1, ""),
        ("Bytes stored", "size", 1, 1e6, " MB"),
    ):
        ours = [getattr(row["Bricks"], field) / size for row in results.values()]
        costs.append([heading, f"{min(ours):,.{digits}f}–{max(ours):,.{digits}f}{unit}"])
        for name in list(HEADS)[1:]:
            pairs = [(row[name], row["Bricks"]) for row in results.values() if name in row]
            ratios = [float(f"{getattr(theirs, field) / getattr(own, field):.2g}") for theirs, own in pairs]
            costs[-1].append(f"{min(ratios):g}–{max(ratios):g}×")
    yield table(["Over those rows", *HEADS], costs)
