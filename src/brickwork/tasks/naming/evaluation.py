"""How well a model does on labelled images, and where it goes wrong."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from brickwork.base import SkipLog, Skipped, Warned, labels, warn
from brickwork.bricks.assembly import Assembly, Candidate, Prediction
from brickwork.sources import Example
from brickwork.tasks.freshness import Fresh

CALIBRATION_BINS = 15


@dataclass(frozen=True)
class LabelScore:
    """How well one label did."""

    label: str
    count: int
    precision: float | None  # None when the label was never predicted.
    recall: float | None  # None when it has no examples.


@dataclass(frozen=True)
class Confusion:
    """How often images of `label` were taken for `predicted`."""

    label: str
    predicted: str
    count: int


@dataclass(frozen=True)
class Evaluation(Warned):
    """Shares run from 0 to 1. Examples whose label has no brick count only in the `no_brick` figures."""

    accuracy: float | None
    top5_accuracy: float | None
    count: int
    calibration_error: float | None
    unknown_rate: float | None
    no_brick_count: int
    no_brick_unknown_rate: float | None
    learned_count: int
    near_copy_count: int  # Those that were left out, as copies of what the model learned from.
    skipped: list[Skipped]
    labels: list[LabelScore]
    confusions: list[Confusion]  # Every confused pair, the commonest first.
    version: str  # The model's.


@dataclass(frozen=True)
class Trial:
    example: Example
    truth: str
    prediction: Prediction

    @property
    def is_right(self) -> bool:
        return self.prediction.label == self.truth

    @property
    def guess(self) -> Candidate:
        return self.prediction.top[0]

    @property
    def remoteness(self) -> float:
        return self.prediction.remoteness or 0.0


@dataclass(frozen=True)
class Trials:
    with_brick: list[Trial]
    without_brick: list[Trial]
    fresh: Fresh
    skipped: list[Skipped]


@dataclass(frozen=True)
class Bin:
    count: int
    probability: float
    accuracy: float


def collect(assembly: Assembly, fresh: Fresh, answers: Iterable[Prediction | Skipped], strict: bool) -> Trials:
    skips, known = SkipLog(strict), set(assembly.labels)
    with_brick, without_brick = list[Trial](), list[Trial]()
    for example, answer in zip(fresh.examples, answers, strict=True):
        if isinstance(answer, Skipped):
            skips.skip(answer)
        else:
            assert example.label is not None
            (with_brick if example.label in known else without_brick).append(Trial(example, example.label, answer))
    skips.finish(anything_read=bool(with_brick or without_brick or fresh.near_copy_count))
    if without_brick:
        absent = labels.listing(dict.fromkeys(trial.truth for trial in without_brick))
        warn(
            "labels_without_brick",
            f"The model has no brick for {absent}; {labels.counted(len(without_brick), 'example')} counted apart.",
            count=len(without_brick),
        )
    untested = known - {trial.truth for trial in with_brick}
    if with_brick and untested:
        warn(
            "labels_untested",
            f"The source has no examples of {labels.listing(sorted(untested, key=labels.natural_key))}.",
            count=len(untested),
        )
    return Trials(with_brick, without_brick, fresh, skips.skipped)


def summarise(known: Sequence[str], trials: Trials, version: str = "") -> Evaluation:
    scored = trials.with_brick
    pairs = Counter((trial.truth, trial.guess.label) for trial in scored)
    truths = Counter(trial.truth for trial in scored)
    guesses = Counter(trial.guess.label for trial in scored)
    gaps = sum(bin_.count * abs(bin_.accuracy - bin_.probability) for bin_ in reliability(scored))
    return Evaluation(
        accuracy=_share(sum(trial.is_right for trial in scored), len(scored)),
        top5_accuracy=_share(sum(any(c.label == t.truth for c in t.prediction.top) for t in scored), len(scored)),
        count=len(scored),
        calibration_error=_share(gaps, len(scored)),
        unknown_rate=_unknown_rate(scored),
        no_brick_count=len(trials.without_brick),
        no_brick_unknown_rate=_unknown_rate(trials.without_brick),
        learned_count=trials.fresh.learned_count,
        near_copy_count=trials.fresh.near_copy_count,
        skipped=trials.skipped,
        labels=[
            LabelScore(
                label,
                truths[label],
                _share(pairs[label, label], guesses[label]),
                _share(pairs[label, label], truths[label]),
            )
            for label in known
        ],
        confusions=[Confusion(truth, guess, count) for (truth, guess), count in pairs.most_common() if truth != guess],
        version=version,
    )


def reliability(trials: Sequence[Trial]) -> list[Bin]:
    """The bins of equal width, by the winner's probability, that hold anything."""
    bins: list[list[Trial]] = [[] for _ in range(CALIBRATION_BINS)]
    for trial in trials:
        bins[min(int(trial.guess.probability * CALIBRATION_BINS), CALIBRATION_BINS - 1)].append(trial)
    return [
        Bin(len(held), fmean(t.guess.probability for t in held), fmean(t.is_right for t in held))
        for held in bins
        if held
    ]


def trade_off(trials: Trials) -> list[tuple[float, float, float]]:
    """For a range of tolerances: the tolerance, the share of known images kept, and that of the others caught."""
    known = np.sort([trial.remoteness for trial in trials.with_brick])
    others = np.sort([trial.remoteness for trial in trials.without_brick])
    if not len(known) or not len(others):
        return []
    tolerances = np.quantile(np.concatenate([known, others]), np.linspace(0, 1, 201))
    kept = known.searchsorted(tolerances, side="right") / len(known)
    caught = 1 - others.searchsorted(tolerances, side="right") / len(others)
    return list(zip(tolerances.tolist(), kept.tolist(), caught.tolist(), strict=True))


def _unknown_rate(trials: Sequence[Trial]) -> float | None:
    return _share(sum(trial.prediction.unknown for trial in trials), len(trials))


def _share(part: float, whole: int) -> float | None:
    return part / whole if whole else None
