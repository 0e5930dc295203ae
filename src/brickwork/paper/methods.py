"""Taking each of the four methods through a series, and measuring every stage."""

import functools
import shutil
import time
from dataclasses import dataclass
from typing import Any, TypedDict

import torch
from torch import Tensor

from brickwork.bricks.assembly import Assembly
from brickwork.bricks.brick import Brick
from brickwork.model import Model
from brickwork.paper.datasets import Corpus, labels_of
from brickwork.paper.ledger import Ledger
from brickwork.paper.network import Network, stack
from brickwork.paper.series import Labels, Series
from brickwork.paper.tree_cnn import TreeCnn
from brickwork.storage.formats import brickfile

TITLES = {
    "standard": "Standard network",
    "tree-cnn": "Tree-CNN",
    "gradient": "Gradient bricks",
    "closed-form": "Closed-form bricks",
}


class Stage(TypedDict):
    labels: int
    accuracy: float
    seconds: float  # Training, to get here from the stage before.
    parameters: int
    bytes: int
    effort: int  # Weights × training examples, over all that was trained to get here.


@dataclass
class Baselines:
    corpus: Corpus
    ledger: Ledger
    device: torch.device

    def standard(self, series: Series) -> list[Stage]:
        return [
            self.ledger.remember(f"{series.key('standard')} {len(labels)}", functools.partial(self._retrain, labels))
            for labels in series.stages
        ]

    def tree_cnn(self, series: Series) -> list[Stage]:
        torch.manual_seed(0)
        tree, known, stages = TreeCnn(self.device), series.start, []
        epochs = self.ledger.settings.baseline_epochs
        if known:
            tree.grow(known, self.corpus.train, epochs)
        for labels in series.stages:
            start = time.perf_counter()
            effort = tree.grow([label for label in labels if label not in known], self.corpus.train, epochs)
            seconds, known = time.perf_counter() - start, labels
            images, truth = stack([self.corpus.test[label] for label in labels])
            stages.append(
                _stage(labels, tree.predict(images, labels) == truth, seconds, tree.size, 4 * tree.size, effort)
            )
        return stages

    def _retrain(self, labels: Labels) -> Stage:
        torch.manual_seed(0)
        start, network = time.perf_counter(), Network(len(labels)).to(self.device)
        effort = network.fit([self.corpus.train[label] for label in labels], self.ledger.settings.baseline_epochs)
        seconds = time.perf_counter() - start
        images, truth = stack([self.corpus.test[label] for label in labels])
        right = network.logits(images).argmax(1) == truth
        return _stage(labels, right, seconds, network.size, 4 * network.size, effort)


class Bricks:
    """Each label is learned once, by the product itself, and reused in every experiment."""

    def __init__(self, method: str, corpus: Corpus, ledger: Ledger, device: torch.device) -> None:
        self.method, self.corpus, self.ledger, self.device = method, corpus, ledger, device
        self.model = Model(ledger.out / "models" / method, device=str(device))
        self._test_vectors: dict[str, Tensor] = {}

    def run(self, series: Series) -> list[Stage]:
        stages, known = [], set[str]()
        for labels in series.stages:
            seconds = {label: self._seconds_to_learn(label) for label in labels}
            new = set(labels) - known if series.experiment == "single" else set()
            known = set(labels)
            assembly, distances, truth = self._test(labels)
            sizes = {brick.label: _parameters(brick) for brick in assembly.bricks}
            stages.append(
                _stage(
                    labels,
                    distances.argmin(1) == truth,
                    sum(seconds[label] for label in new),
                    sum(sizes.values()),
                    sum((self.model.path / brickfile.file_name(label)).stat().st_size for label in labels),
                    sum(sizes[label] * len(self.corpus.train[label]) for label in new),
                )
            )
        return stages

    def mean_distances(self, name: str) -> list[list[float]]:
        """Tables 1 to 3: a row for each true label, and a column for each brick."""
        _, distances, truth = self._test(labels_of(name))
        return [distances[truth == digit].mean(0).tolist() for digit in range(10)]

    def tenth_label_at_baseline_epochs(self, name: str) -> float:
        """Seconds for one gradient brick that trains exactly as long as the standard network."""
        scratch = Model(self.ledger.out / "models" / "scratch", device=str(self.device))
        seconds = self._learn(scratch, labels_of(name)[-1], self.ledger.settings.baseline_epochs)
        shutil.rmtree(scratch.path)
        return seconds

    def _seconds_to_learn(self, label: str) -> float:
        key, epochs = f"brick {label} {self.method}", self.ledger.settings.gradient_epochs
        seconds = self.ledger.remember(key, lambda: self._learn(self.model, label, epochs))
        if not (self.model.path / brickfile.file_name(label)).exists():
            self._learn(self.model, label, epochs)
        return seconds

    def _learn(self, model: Model, label: str, epochs: int) -> float:
        # A brick from an interrupted run would make learning look instant.
        (model.path / brickfile.file_name(label)).unlink(missing_ok=True)
        settings: dict[str, Any] = {"epochs": epochs} if self.method == "gradient" else {}
        start = time.perf_counter()
        model.learn(list(self.corpus.train[label].numpy()), label, method=self.method, settings=settings)
        return time.perf_counter() - start

    def _test(self, labels: Labels) -> tuple[Assembly, Tensor, Tensor]:
        for label in set(labels) - self._test_vectors.keys():
            self._seconds_to_learn(label)
            self._test_vectors[label] = torch.from_numpy(self.model.encode(list(self.corpus.test[label].numpy())))
        bricks = (brickfile.read(self.model.path / brickfile.file_name(label)) for label in labels)
        assembly = Assembly(bricks)
        vectors, truth = stack([self._test_vectors[label] for label in assembly.labels])
        return assembly, torch.from_numpy(assembly.distances(vectors.numpy())), truth


def _parameters(brick: Brick) -> int:
    return sum(tensor.size for name, tensor in brick.tensors.items() if name not in ("hashes", "held_out"))


def _stage(labels: Labels, right: Tensor, seconds: float, parameters: int, size: int, effort: int) -> Stage:
    accuracy = int(right.sum()) / len(right)
    return Stage(
        labels=len(labels), accuracy=accuracy, seconds=seconds, parameters=parameters, bytes=size, effort=effort
    )
