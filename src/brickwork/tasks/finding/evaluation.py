"""`evaluate --find`: COCO's average precision, and how the counts come out."""

import functools
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from brickwork.base import Skipped, Warned
from brickwork.bricks.detector.geometry import middles, overlaps
from brickwork.sources import Example
from brickwork.sources.origin import Box
from brickwork.tasks.finding.found import FoundObject, counts_of

OVERLAP = 0.5  # At which an object counts as found.
_OVERLAPS = np.linspace(0.5, 0.95, 10)
_RECALLS = np.linspace(0, 1, 101)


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
    count_error: float | None  # Each label's misses and extras in each picture, summed, over the true total.
    count_bias: float | None  # The same, with signs. Below 0, it counts too few.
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
    has_dots: bool = False

    def counted(self, min_score: float) -> list[FoundObject]:
        return [each for each in self.candidates if each.score >= min_score and not each.unknown]

    def matches(self, overlap: float = OVERLAP, min_score: float | None = None) -> list[int | None]:
        """For each candidate, or for each that is counted from `min_score`: the true box that it takes."""
        taken: set[int | None] = set()
        matches = []
        for each, near in zip(self.candidates, self._near, strict=True):
            if min_score is None or (each.score >= min_score and not each.unknown):
                match = next((row for share, row in near if share >= overlap and row not in taken), None)
                matches.append(match)
                taken.add(match)
        return matches

    def count_errors(self, known: Collection[str], min_score: float) -> list[int]:
        """For each label that is there or is counted: how many too many."""
        counts = counts_of(self.counted(min_score))
        counts.subtract(label for _, label in self.truth if label in known)
        return list(counts.values())

    @functools.cached_property
    def _near(self) -> list[list[tuple[float, int]]]:
        """For each candidate, the true boxes of its label that it could take, the best first.

        Against a dot, the share falls with distance, and is one half at the edge of the dot's box.
        """
        boxes = np.array([box for box, _ in self.truth], float).reshape(-1, 4)
        labels = np.array([label for _, label in self.truth], str)
        centres, sides = middles(boxes), (boxes[:, 2:] - boxes[:, :2]).max(1, initial=1)
        near = []
        for each in self.candidates:
            box = np.array([each.box], float)
            shares = 1 - np.hypot(*(centres - middles(box)).T) / sides if self.has_dots else overlaps(box, boxes)[0]
            rows = np.flatnonzero((labels == each.label) & (shares >= OVERLAP))
            near.append(sorted(zip(shares[rows].tolist(), rows.tolist(), strict=True), reverse=True))
        return near


def label_scores(trials: Sequence[Trial], known: Sequence[str], min_score: float) -> list[FindScore]:
    true_counts = Counter(label for trial in trials for _, label in trial.truth)
    counted, right = tally(trials, min_score)
    matches = [[trial.matches(overlap) for trial in trials] for overlap in _OVERLAPS]
    scores = []
    for label in filter(true_counts.get, known):
        precisions = [_average_precision(trials, its, label, true_counts[label]) for its in matches]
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
        counted.update(each.label for each in trial.counted(min_score))
        right.update(trial.truth[match][1] for match in trial.matches(min_score=min_score) if match is not None)
    return counted, right


def best_min_score(trials: Sequence[Trial], known: Collection[str], usual: float) -> float:
    """The middle of those that give the best F1. With nothing found at any, it is the `usual` one."""
    boxes = sum(label in known for trial in trials for _, label in trial.truth)
    choices = np.arange(0.05, 0.96, 0.01)
    tallies = [tally(trials, choice) for choice in choices]
    scores = np.array([2 * right.total() / max(counted.total() + boxes, 1) for counted, right in tallies])
    best = choices[scores == scores.max()]
    return round(float(best[len(best) // 2]), 2) if scores.max() else usual


def _average_precision(
    trials: Sequence[Trial], matches: Sequence[Sequence[int | None]], label: str, true_count: int
) -> float:
    scores, hits = [], []
    for trial, its_matches in zip(trials, matches, strict=True):
        for each, match in zip(trial.candidates, its_matches, strict=True):
            if each.label == label:
                scores.append(-each.score)
                hits.append(match is not None)
    found = np.array(hits, float)[np.argsort(scores, kind="stable")].cumsum()
    precisions = np.maximum.accumulate((found / np.arange(1, len(found) + 1))[::-1])[::-1]
    return float(np.append(precisions, 0)[np.searchsorted(found / true_count, _RECALLS)].mean())
