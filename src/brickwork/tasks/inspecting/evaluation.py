"""How well a model tells flawed pictures from good ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from brickwork.base import Skipped, Warned, warn
from brickwork.sources import Example, part_folders
from brickwork.tasks.freshness import Fresh
from brickwork.tasks.frozen import FrozenModel
from brickwork.tasks.inspecting import ground_truth
from brickwork.tasks.inspecting.inspection import Inspection

# Pixels are counted in so many levels, by the logarithm of their heat.
_LEVELS = 8192
_LOWEST_HEAT, _HIGHEST_HEAT = 0.01, 100
_MOST_PIXELS = 4_000_000


@dataclass(frozen=True)
class FlawScore:
    """How well one kind of flaw was caught."""

    label: str
    count: int
    caught_rate: float
    image_auroc: float | None
    named_rate: float  # The share that was given this kind as its `flaw`.


@dataclass(frozen=True)
class FlawEvaluation(Warned):
    """What `evaluate` gives for an inspection model. Shares run from 0 to 1."""

    image_auroc: float | None
    pixel_auroc: float | None  # Over the good pictures, and the flawed ones that have masks.
    false_alarm_rate: float | None
    caught_rate: float | None
    retake_count: int  # They count as flagged.
    count: int
    good_count: int
    mask_count: int
    learned_count: int
    near_copy_count: int
    flaws: list[FlawScore]
    skipped: list[Skipped]
    version: str


@dataclass(frozen=True)
class Verdict:
    example: Example
    is_good: bool  # In truth.
    inspection: Inspection


def summarise(model: FrozenModel, verdicts: Sequence[Verdict], skipped: list[Skipped], fresh: Fresh) -> FlawEvaluation:
    good = [verdict for verdict in verdicts if verdict.is_good]
    flawed = [verdict for verdict in verdicts if not verdict.is_good]
    if not good:
        advice = f"Put the good ones in a folder named {ground_truth.GOOD}, or named as their part."
        warn("no_good_pictures", f"No picture counts as good. {advice}")
    by_kind: dict[str, list[Verdict]] = {}
    masked: list[tuple[Verdict, Path]] = []
    for verdict in flawed:
        by_kind.setdefault(verdict.example.label or "", []).append(verdict)
        if mask := part_folders.mask_file(verdict.example):
            masked.append((verdict, mask))
    if 0 < len(masked) < len(flawed):
        count = len(flawed) - len(masked)
        warn(
            "masks_missing",
            f"{count:,} flawed pictures have no mask, and are left out of the pixel AUROC.",
            count=count,
        )
    return FlawEvaluation(
        image_auroc=_image_auroc(good, flawed),
        pixel_auroc=_pixel_auroc(good, masked) if masked else None,
        false_alarm_rate=_flagged(good),
        caught_rate=_flagged(flawed),
        retake_count=sum(verdict.inspection.verdict == "retake" for verdict in verdicts),
        count=len(verdicts),
        good_count=len(good),
        mask_count=len(masked),
        learned_count=fresh.learned_count,
        near_copy_count=fresh.near_copy_count,
        flaws=[
            FlawScore(kind, len(of_kind), _flagged(of_kind) or 0.0, _image_auroc(good, of_kind), _named(kind, of_kind))
            for kind, of_kind in by_kind.items()
        ],
        skipped=skipped,
        version=model.version,
        notices=model.cautions,
    )


def _pixel_auroc(good: Sequence[Verdict], masked: Sequence[tuple[Verdict, Path]]) -> float | None:
    counts = np.zeros((2, _LEVELS))
    for verdict in good:
        counts += _pixel_counts(verdict.inspection, None)
    for verdict, mask in masked:
        counts += _pixel_counts(verdict.inspection, mask)
    return _auroc(counts[0], counts[1])


def _pixel_counts(inspection: Inspection, mask_file: Path | None) -> np.ndarray:
    """How many good pixels, and how many flawed ones, have each level of heat."""
    scale = min(1, (_MOST_PIXELS / inspection.width / inspection.height) ** 0.5)
    size = max(1, round(scale * inspection.width)), max(1, round(scale * inspection.height))
    heat = np.asarray(Image.fromarray(np.array(inspection.heat, np.float32)).resize(size, Image.Resampling.BILINEAR))
    share_of_range = np.log(np.maximum(heat / _LOWEST_HEAT, 1)) / np.log(_HIGHEST_HEAT / _LOWEST_HEAT)
    levels = (share_of_range * _LEVELS).astype(int).clip(0, _LEVELS - 1)
    if mask_file:
        levels += _LEVELS * (part_folders.read_mask(mask_file, size) > 0.5)
    return np.bincount(levels.ravel(), minlength=2 * _LEVELS).reshape(2, -1) / scale**2


def _image_auroc(good: Sequence[Verdict], flawed: Sequence[Verdict]) -> float | None:
    scores, ranks = np.unique([verdict.inspection.score for verdict in (*good, *flawed)], return_inverse=True)
    good_counts = np.bincount(ranks[: len(good)], minlength=len(scores))
    flawed_counts = np.bincount(ranks[len(good) :], minlength=len(scores))
    return _auroc(good_counts, flawed_counts)


def _auroc(good: np.ndarray, flawed: np.ndarray) -> float | None:
    """From the counts at each level, rising."""
    pairs = float(good.sum()) * float(flawed.sum())
    return float((flawed * (good.cumsum() - good / 2)).sum() / pairs) if pairs else None


def _named(kind: str, verdicts: Sequence[Verdict]) -> float:
    return float(np.mean([verdict.inspection.flaw == kind for verdict in verdicts]))


def _flagged(verdicts: Sequence[Verdict]) -> float | None:
    return float(np.mean([verdict.inspection.flawed for verdict in verdicts])) if verdicts else None
