"""CIFAR-100 (Krizhevsky), in ten tasks of ten labels, in the usual order (NumPy's seed 1993). The heads are [those
above](#other-heads-on-the-same-vectors), on the vectors of `fast`, each tuned on the first two tasks. Only FAISS
and logistic regression keep earlier vectors. **Forgetting** is how far each earlier task ends below its best.
Times leave out encoding, which takes up to two hours.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from benchmarks import data, heads
from benchmarks.measuring import DOCS, seconds, table

_TASKS = 10
_ALIKE = ("baby", "boy", "girl", "man", "woman", "maple_tree", "oak_tree", "palm_tree", "pine_tree", "willow_tree")


def in_order(split: data.Split) -> data.Split:
    """Labels become their places in the order of teaching."""
    places = np.random.RandomState(1993).permutation(100).argsort()[split.positions]
    return replace(split, labels=np.char.zfill(places.astype(str), 2), vectors=torch.from_numpy(split.vectors))


def task_by_task(kind: type, train: data.Split, test: data.Split) -> tuple[np.ndarray, float, int]:
    """The accuracy on each task after each, the seconds spent learning, and the bytes kept."""
    targets, truth, accuracy = train.positions, test.positions, np.full((_TASKS, _TASKS), np.nan)
    head, spent = kind(train, 100, heads.tuned(kind, train[targets < 20])), 0.0
    for task in range(_TASKS):
        now, seen = targets // 10 == task, truth // 10 <= task
        spent += seconds(head.add, train.vectors[now], torch.from_numpy(targets[now]), now) + seconds(head.ready)
        right = torch.cat([head.predict(part) for part in test.vectors[seen].split(2048)]).numpy() == truth[seen]
        accuracy[task, : task + 1] = [100 * right[truth[seen] // 10 == each].mean() for each in range(task + 1)]
    return accuracy, spent, head.size()


def plot(curves: dict[str, np.ndarray]) -> None:
    figure = Figure((7.5, 4.4), layout="constrained")
    axes = figure.subplots()
    for position, (name, curve) in enumerate(curves.items()):
        style = {"color": f"C{(position + 3) % 7}", "marker": "*osD^vP"[position], "linewidth": 1 if position else 2.5}
        axes.plot(range(10, 101, 10), curve, label=name, **style)
    axes.set(xlabel="Labels learned", ylabel="Test accuracy on those labels (%)")
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    figure.savefig(DOCS / "images" / "incremental.png", dpi=90)


def run(folder: Path) -> Iterator[str]:
    from benchmarks.rivals import HEADS

    warnings.simplefilter("ignore")
    train, test = (data.load(folder, data.CIFAR, split) for split in ("train", "test"))
    alike = train[np.isin(train.labels, _ALIKE) & (train.ranks < 400)], test[np.isin(test.labels, _ALIKE)]
    curves, rows = {}, []
    for name, kind in HEADS.items():
        accuracy, spent, size = task_by_task(kind, in_order(train), in_order(test))
        curves[name] = curve = np.nanmean(accuracy, axis=1)
        forgetting = (np.nanmax(accuracy[:-1, :-1], axis=0) - accuracy[-1, :-1]).mean()
        figures = curve[-1], curve.mean(), forgetting, spent, size / 1e6, heads.measure(kind, *alike).accuracy
        rows.append([name, *(f"{each:.1f}" for each in figures)])
        print(rows[-1], flush=True)
    plot(curves)
    yield "![Accuracy as the labels grow](images/incremental.png)"
    yield table(["Head", "Final (%)", "Average", "Forgetting", "Seconds", "MB kept", "Ten alike"], rows)
    yield "**Ten alike** is the accuracy on the five kinds of people and five of tree alone, from 400 images of each."
