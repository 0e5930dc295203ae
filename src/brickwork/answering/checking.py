"""`check`: cross-validating a labelled source, and finding the images that look mislabelled."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from brickwork import sources
from brickwork.base import labels
from brickwork.base.errors import BrickworkError, log
from brickwork.base.notices import Notices
from brickwork.base.progress import Progress
from brickwork.bricks.assembly import Assembly
from brickwork.bricks.header import Header, Recipe
from brickwork.encoders import loading
from brickwork.learning import plan
from brickwork.learning.study import ThisMachine, study
from brickwork.sources import Skipped

FOLDS = 5


@dataclass(frozen=True)
class Suspect:
    source: str
    label: str
    looks_like: str
    ratio: float  # Its distance to its own label, over that to `looks_like`.


@dataclass(frozen=True)
class Check:
    accuracy: float
    count: int
    suspects: list[Suspect]  # Every image that lies nearer another label, the most suspect first.
    skipped: list[Skipped]


@dataclass(frozen=True)
class Group:
    """One label's images, encoded."""

    header: Header
    names: list[str]
    hashes: np.ndarray
    vectors: np.ndarray

    @property
    def folds(self) -> np.ndarray:
        """Runs of neighbouring files, since those are often near copies. An only example is never tested."""
        count = len(self.hashes)
        return np.arange(count) * FOLDS // count if count > 1 else np.array([-1])


def check(
    source: Any,
    *,
    only: Iterable[object] | None = None,
    encoder: str | os.PathLike[str] | None = None,
    fit: str | None = None,
    device: str | None = None,
    strict: bool = False,
    progress: Progress | None = None,
) -> Check:
    """The accuracy to expect from `source`, with no test set and no model. Each image is encoded once."""
    examples, notices, machine = sources.read_labelled(source, only=only), Notices(strict), ThisMachine()
    loaded = loading.load_named(os.fspath(encoder or loading.suggest(examples)), fit, device)
    offered = plan.gather(examples, machine.digests(examples), notices)
    lessons = [plan.whole(Header(label, Recipe(loaded.identity)), its) for label, its in offered.items()]
    taught = [
        Group(each.lesson.header, [example.name for example in each.examples], each.hashes, each.encoded.vectors)
        for each in study(lessons, loaded, machine, notices, progress)
    ]
    notices.finish(anything_read=bool(taught))
    return examine(taught, notices.skipped)


def examine(taught: Sequence[Group], skipped: list[Skipped]) -> Check:
    if len(taught) < 2 or all(len(label.names) == 1 for label in taught):
        raise BrickworkError(
            "There is too little to cross-validate. Give two labels or more, with several images each."
        )
    if alone := [label.header.label for label in taught if len(label.names) == 1]:
        log.warning(f"With one image each, {labels.listing(alone)} cannot be tested.")
    ratios, _ = _cross_validate(taught, [np.ones(len(label.names), bool) for label in taught])
    tested = np.concatenate([ratio for label, ratio in zip(taught, ratios, strict=True) if len(label.names) > 1])
    # Mislabelled images vouch for one another, so the second round learns without the suspects.
    ratios, rivals = _cross_validate(taught, [ratio <= 1 for ratio in ratios])
    suspects = [
        Suspect(name, label.header.label, taught[rival].header.label, ratio)
        for label, its_ratios, its_rivals in zip(taught, ratios, rivals, strict=True)
        for name, ratio, rival in zip(label.names, its_ratios.tolist(), its_rivals.tolist(), strict=True)
        if ratio > 1
    ]
    suspects.sort(key=lambda suspect: -suspect.ratio)
    return Check(float((tested <= 1).mean()), len(tested), suspects, skipped)


def _cross_validate(
    taught: Sequence[Group], trusted: Sequence[np.ndarray]
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """For each image, held out: its distance to its own label over that to the nearest other, and which that is."""
    sizes = [len(label.names) for label in taught]
    folds, own = np.concatenate([label.folds for label in taught]), np.repeat(np.arange(len(taught)), sizes)
    vectors = np.concatenate([label.vectors for label in taught])
    ratios, rivals = np.zeros(len(folds)), np.zeros(len(folds), int)
    for fold in np.unique(folds[folds >= 0]):
        bricks = []
        for label, trust in zip(taught, trusted, strict=True):
            rest = label.folds != fold
            keep = rest & trust if (rest & trust).any() else rest
            bricks.append(label.header.recipe.kind.learn(label.header, label.hashes[keep], label.vectors[keep]))
        assembly = Assembly(bricks)
        for rows in np.array_split(np.flatnonzero(folds == fold), 1 + len(folds) // 10_000):
            distances = assembly.distances(vectors[rows]) + 1e-9
            to_own = distances[np.arange(len(rows)), own[rows]]
            distances[np.arange(len(rows)), own[rows]] = np.inf
            ratios[rows], rivals[rows] = to_own / distances.min(1), distances.argmin(1)
    ends = np.cumsum(sizes)[:-1]
    return np.split(ratios, ends), np.split(rivals, ends)
