"""`evaluate --find`: COCO's average precision, and how the counts come out."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from brickwork.base import Skipped, Warned
from brickwork.bricks.finder.geometry import overlaps
from brickwork.sources import Example
from brickwork.sources.origin import Box
from brickwork.tasks.finding.search import FoundObject, counts_of

OVERLAP = 0.5  # At which an object counts as found.
_OVERLAPS = np.linspace(0.5, 0.95, 10)
_RECALLS = np.linspace(0, 1, 101)
_MOST_OF_A_LABEL = 100  # In one picture, as COCO counts.


@dataclass(frozen=True)
class FindScore:
    """How well one label is found."""

    label: str
    count: int  # Of its true boxes.
    ap50: float
    ap: float
    precision: float | None
    recall: float


@dataclass(frozen=True, kw_only=True)
class FindEvaluation(Warned):
    """The scores of `find`, over the labels that have a brick. Shares run from 0 to 1."""

    ap50: float | None
    ap: float | None  # Over overlaps from 0.5 to 0.95.
    precision: float | None  # Of what is counted at `min_score`.
    recall: float | None
    exact_counts: float | None  # The share of the pictures in which every label's count is right.
    min_score: float
    count: int  # Of the pictures.
    box_count: int
    no_brick_count: int  # True boxes whose label has no brick.
    learned_count: int
    near_copy_count: int
    labels: list[FindScore]
    skipped: list[Skipped]
    version: str


@dataclass(frozen=True)
class Trial:
    """One test picture."""

    picture: Example
    truth: list[tuple[Box, str]]
    candidates: list[FoundObject]  # The best first.

    def counted(self, min_score: float) -> list[FoundObject]:
        return [each for each in self.candidates if each.score >= min_score and not each.unknown]

    def matches(self, objects: Sequence[FoundObject], overlap: float = OVERLAP) -> list[int | None]:
        """For each object, the best first, the position of the true box of its label that it takes."""
        boxes = np.array([box for box, _ in self.truth], float).reshape(-1, 4)
        shares = overlaps(np.array([each.box for each in objects], float).reshape(-1, 4), boxes)
        labels = np.array([label for _, label in self.truth], str)
        is_free = np.ones(len(boxes), bool)
        matches: list[int | None] = []
        for each, its_shares in zip(objects, shares, strict=True):
            eligible = its_shares * (is_free & (labels == each.label) & (its_shares >= overlap))
            matches.append(int(eligible.argmax()) if eligible.any() else None)
            if matches[-1] is not None:
                is_free[matches[-1]] = False
        return matches

    def has_exact_counts(self, known: Collection[str], min_score: float) -> bool:
        return counts_of(self.counted(min_score)) == Counter(label for _, label in self.truth if label in known)


def label_scores(trials: Sequence[Trial], known: Sequence[str], min_score: float) -> list[FindScore]:
    true_counts = Counter(label for trial in trials for _, label in trial.truth)
    counted, right = tally(trials, min_score)
    scores = []
    for label in filter(true_counts.get, known):
        precisions = [_average_precision(trials, label, true_counts[label], overlap) for overlap in _OVERLAPS]
        precision = right[label] / counted[label] if counted[label] else None
        recall = right[label] / true_counts[label]
        scores.append(
            FindScore(label, true_counts[label], precisions[0], float(np.mean(precisions)), precision, recall)
        )
    return scores


def tally(trials: Sequence[Trial], min_score: float) -> tuple[Counter[str], Counter[str]]:
    """By label, the objects that are counted, and those of them that are right."""
    counted: Counter[str] = Counter()
    right: Counter[str] = Counter()
    for trial in trials:
        objects = trial.counted(min_score)
        counted.update(each.label for each in objects)
        right.update(trial.truth[match][1] for match in trial.matches(objects) if match is not None)
    return counted, right


def best_min_score(trials: Sequence[Trial], known: Collection[str], usual: float) -> float:
    """The middle of those that give the best F1. With nothing found at any, it is the `usual` one."""
    boxes = sum(label in known for trial in trials for _, label in trial.truth)
    choices = np.arange(0.05, 0.96, 0.01)
    tallies = [tally(trials, choice) for choice in choices]
    scores = np.array([2 * right.total() / max(counted.total() + boxes, 1) for counted, right in tallies])
    best = choices[scores == scores.max()]
    return round(float(best[len(best) // 2]), 2) if scores.max() else usual


def _average_precision(trials: Sequence[Trial], label: str, true_count: int, overlap: float) -> float:
    scores, hits = [], []
    for trial in trials:
        objects = [each for each in trial.candidates if each.label == label][:_MOST_OF_A_LABEL]
        scores += [-each.score for each in objects]
        hits += [match is not None for match in trial.matches(objects, overlap)]
    found = np.array(hits, float)[np.argsort(scores, kind="stable")].cumsum()
    precisions = np.maximum.accumulate((found / np.arange(1, len(found) + 1))[::-1])[::-1]
    return float(np.append(precisions, 0)[np.searchsorted(found / true_count, _RECALLS)].mean())
