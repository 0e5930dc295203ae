"""`evaluate` and `calibrate` for a model that inspects."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from brickwork import sources
from brickwork.answering import calibration, evaluation, staleness
from brickwork.answering.calibration import Calibrated, Line
from brickwork.answering.inspection import Inspection
from brickwork.answering.predictor import Predictor
from brickwork.base import labels
from brickwork.base.errors import BrickworkError, Skipped, UnreadableImage, log
from brickwork.base.notices import Notices
from brickwork.base.paths import user_path
from brickwork.base.progress import Progress
from brickwork.sources import Example, Source, images, names
from brickwork.storage.folder import Folder
from brickwork.storage.settings import example_id

GOOD = "good"
_LEVELS, _LOWEST, _HIGHEST = 8192, np.log(0.01), np.log(100)  # Pixels are counted by the logarithm of their heat.
_MOST_PIXELS = 4_000_000


@dataclass(frozen=True)
class FlawScore:
    label: str
    count: int
    caught_rate: float
    image_auroc: float | None


@dataclass(frozen=True)
class FlawEvaluation:
    image_auroc: float | None
    pixel_auroc: float | None  # Over the good pictures, and the flawed ones that have masks.
    false_alarm_rate: float | None
    caught_rate: float | None
    count: int
    good_count: int
    mask_count: int
    learned_count: int
    flaws: list[FlawScore]  # By kind of flaw.
    skipped: list[Skipped]
    version: str
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Verdict:
    example: Example
    is_good: bool  # In truth.
    found: Inspection


def read(source: Any, only: Any = None, prefix: str = "", flat_is_good: bool = False) -> list[Example]:
    """Pictures with no label folders are good, or else take the name of the folder that they lie in."""
    items = source if isinstance(source, list | tuple) and len(source) else [source]
    if isinstance(source, Source) or not all(map(_is_bare, items)):
        return sources.read_labelled(source, None, only, prefix, testing=True)
    examples = sources.read_labelled(source, GOOD)
    for example in () if flat_is_good else (each for each in examples if isinstance(each.content, Path)):
        example.label = labels.normalise(Path(example.name).absolute().parent.name or GOOD)
    return examples


def judge(
    predictor: Predictor, examples: Sequence[Example], strict: bool, progress: Progress | None
) -> tuple[list[Verdict], list[Skipped]]:
    notices, verdicts, parts = Notices(strict), [], set(predictor.labels)
    for example, found in zip(examples, predictor.inspect_each(examples, progress=progress), strict=True):
        if isinstance(found, Skipped):
            notices.skip(found)
        else:
            verdicts.append(Verdict(example, _is_good(example, parts), found))
    notices.finish(anything_read=bool(verdicts))
    return verdicts, notices.skipped


def summarise(predictor: Predictor, verdicts: Sequence[Verdict], skipped: list[Skipped]) -> FlawEvaluation:
    good, flawed = ([each for each in verdicts if each.is_good == side] for side in (True, False))
    if not good:
        log.warning(f"No picture counts as good. Put the good ones in a folder named {GOOD}, or named as their part.")
    kinds: dict[str, list[Verdict]] = {}
    for each in flawed:
        kinds.setdefault(each.example.label or "", []).append(each)
    masks = {id(each): mask for each in flawed if (mask := _mask_file(each.example))}
    if 0 < len(masks) < len(flawed):
        log.warning(f"{len(flawed) - len(masks):,} flawed pictures have no mask, and are left out of the pixel AUROC.")
    counted = (_pixel_counts(each.found, masks.get(id(each))) for each in verdicts if each.is_good or id(each) in masks)
    return FlawEvaluation(
        image_auroc=_image_auroc(good, flawed),
        pixel_auroc=_auroc(*sum(counted, np.zeros((2, _LEVELS)))) if masks else None,
        false_alarm_rate=_flagged(good),
        caught_rate=_flagged(flawed),
        count=len(verdicts),
        good_count=len(good),
        mask_count=len(masks),
        learned_count=evaluation.count_learned(predictor.assembly, [each.example for each in verdicts]),
        flaws=[FlawScore(kind, len(its), _flagged(its) or 0.0, _image_auroc(good, its)) for kind, its in kinds.items()],
        skipped=skipped,
        version=predictor.version,
        warnings=predictor.cautions,
    )


def calibrate(
    folder: Folder,
    predictor: Predictor,
    examples: Sequence[Example],
    keep: float,
    strict: bool,
    progress: Progress | None,
) -> Calibrated:
    """Sets the line of each part that the good pictures show. The other parts keep theirs."""
    verdicts, skipped = judge(predictor, calibration.fresh(predictor, examples), strict, progress)
    inspector, scores = predictor.inspector, dict[str, list[float]]()
    if strangers := [each.example.name for each in verdicts if each.is_good and each.found.unknown]:
        log.warning(f"{labels.listing(strangers, 3)} show no known part, and are left out.")
    for found in (each.found for each in verdicts if each.is_good and not each.found.unknown):
        scores.setdefault(found.label, []).append(found.score)
    if not scores:
        raise BrickworkError(
            f"The source has no fresh good picture of a known part. Give a folder of them, or one named {GOOD}."
        )
    factors = {label: calibration.line_for(its, keep, repr(label)) for label, its in scores.items()}
    lines = {}
    for brick in predictor.assembly.bricks:
        if brick.label in factors or inspector.calibrated_by(brick.label):
            lines[example_id(brick.hashes[0])] = inspector.line(brick.label) * factors.get(brick.label, 1)
    step, version = calibration.store(folder, predictor, staleness.stamped(predictor.assembly.bricks, keep, 1.0, lines))
    good, flawed = (
        [v.found.unknown or v.found.score > factors.get(v.found.label, 1) for v in verdicts if v.is_good == side]
        for side in (True, False)
    )
    moved = [
        Line(k, len(scores[k]), factor * inspector.line(k) / inspector.flaws(k).line) for k, factor in factors.items()
    ]
    caught = float(np.mean(flawed)) if flawed else None
    return Calibrated(
        keep, 1.0, len(good), 1 - float(np.mean(good)), len(flawed), caught, moved, skipped, step, version
    )


def _is_bare(item: Any) -> bool:
    if not isinstance(item, str | os.PathLike):
        return isinstance(item, np.ndarray | Image.Image | bytes)
    if not (path := user_path(item)).is_dir():
        return names.is_image(path.name)
    inside = [each for each in path.iterdir() if not names.is_clutter(each.name)]
    return not any(each.is_dir() or each.suffix.lower() in (".csv", ".tsv", ".jsonl") for each in inside)


def _is_good(example: Example, parts: set[str]) -> bool:
    return example.label in parts or (example.label or "").casefold() == GOOD


def _mask_file(example: Example) -> Path | None:
    """MVTec's layout: the mask of `test/KIND/NAME.jpg` is `ground_truth/KIND/NAME_mask.png`."""
    if not isinstance(picture := example.content, Path):
        return None
    folder = picture.absolute().parent
    masks = Path(os.path.normpath(folder)).parent.parent / "ground_truth" / folder.name
    return next(filter(Path.is_file, (masks / f"{picture.stem}{ending}.png" for ending in ("_mask", ""))), None)


def _pixel_counts(found: Inspection, mask_file: Path | None) -> np.ndarray:
    """How many good pixels, and how many flawed ones, have each level of heat."""
    scale = min(1, (_MOST_PIXELS / found.width / found.height) ** 0.5)
    size = max(1, round(scale * found.width)), max(1, round(scale * found.height))
    heat = np.asarray(Image.fromarray(np.array(found.heat, np.float32)).resize(size, Image.Resampling.BILINEAR))
    levels = (
        ((np.log(np.maximum(heat, 0.01)) - _LOWEST) / (_HIGHEST - _LOWEST) * _LEVELS).astype(int).clip(0, _LEVELS - 1)
    )
    if mask_file:
        try:
            with images.upright(mask_file) as image:
                mask = np.asarray(image.convert("L").resize(size, Image.Resampling.NEAREST))
        except UnreadableImage as error:
            raise BrickworkError(f"{mask_file}: {error}") from error
        levels += _LEVELS * (mask > mask.max() // 2)  # A flaw may be marked with 1 or with 255.
    return np.bincount(levels.ravel(), minlength=2 * _LEVELS).reshape(2, -1) / scale**2


def _image_auroc(good: Sequence[Verdict], flawed: Sequence[Verdict]) -> float | None:
    levels, at = np.unique([each.found.score for each in (*good, *flawed)], return_inverse=True)
    return _auroc(*(np.bincount(part, minlength=len(levels)) for part in np.split(at, [len(good)])))


def _auroc(good: np.ndarray, flawed: np.ndarray) -> float | None:
    """From the counts at each level, rising."""
    pairs = float(good.sum()) * float(flawed.sum())
    return float((flawed * (good.cumsum() - good / 2)).sum() / pairs) if pairs else None


def _flagged(verdicts: Sequence[Verdict]) -> float | None:
    return float(np.mean([each.found.flawed for each in verdicts])) if verdicts else None
