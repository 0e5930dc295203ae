"""The paper's experiments, as sequences of label sets."""

from dataclasses import dataclass

from brickwork.paper import published
from brickwork.paper.datasets import TITLES, labels_of

Labels = tuple[str, ...]


@dataclass(frozen=True)
class Series:
    """A classifier is measured at each stage. One that grows is first taught `start`, unmeasured."""

    experiment: str
    name: str
    stages: tuple[Labels, ...]
    start: Labels = ()

    def key(self, method: str) -> str:
        return f"{self.experiment} {self.name} {method}"


def single(name: str) -> Series:
    """Section 5.1.1: one data set, from 2 labels to 10."""
    return Series("single", name, tuple(labels_of(name, range(count)) for count in range(2, 11)))


def multiple() -> Series:
    """Section 5.1.2: one more label of each data set at a time, up to 30."""
    stages = (tuple(label for name in TITLES for label in labels_of(name, range(n))) for n in range(1, 11))
    return Series("multiple", "all", tuple(stages))


def mixture(first: str, second: str, count: int) -> Series:
    """Section 5.2: labels 0 … count−1 of one data set with count … 9 of another."""
    parts = labels_of(first, range(count)), labels_of(second, range(count, 10))
    return Series("mixtures", f"{first}+{second}-{count}", (parts[0] + parts[1],), max(parts, key=len))


def everything() -> list[Series]:
    mixtures = (mixture(*pair, count) for pair in published.ACCURACY for count in range(1, 10))
    return [*map(single, TITLES), multiple(), *mixtures]
