"""`check`: cross-validating a labelled source, and finding the images that look mislabelled."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from brickwork import sources
from brickwork.base import labels
from brickwork.base.errors import BrickworkError, command, log
from brickwork.base.notices import Notices, with_warnings
from brickwork.base.paths import BRICK_SUFFIX, user_path
from brickwork.base.progress import Progress
from brickwork.bricks.assembly import Assembly
from brickwork.bricks.header import Header, Recipe
from brickwork.encoders import loading
from brickwork.learning import plan
from brickwork.learning.study import ThisMachine, digest_each, study
from brickwork.sources import Skipped
from brickwork.sources.boxes import split_name
from brickwork.sources.example import Box
from brickwork.storage.folder import Folder, require_model
from brickwork.storage.holding import Holding
from brickwork.storage.settings import example_id

FOLDS = 5


@dataclass(frozen=True)
class Suspect:
    source: str
    label: str
    looks_like: str
    ratio: float  # Its distance to its own label, over that to `looks_like`.
    id: str
    command: str | None = None  # What would move it, if a model was checked.
    box: Box | None = None


@dataclass(frozen=True)
class Check:
    accuracy: float
    count: int
    suspects: list[Suspect]  # Every image that lies nearer another label, the most suspect first.
    skipped: list[Skipped]
    warnings: list[str] = field(default_factory=list)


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


@with_warnings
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
    """The accuracy to expect from `source`, with no test set and no model. Each image is encoded once.

    If `source` is a model's folder, its albums are checked, and nothing is encoded.
    """
    if model := _model_among(source):
        return check_albums(Folder(model), only)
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


def check_albums(folder: Folder, only: Iterable[object] | None = None) -> Check:
    require_model(folder.path)
    bricks, taught, lacking = folder.bricks().sound().files.values(), [], []
    chosen = labels.renaming((brick.label for brick in bricks), only, "")
    for brick in (brick for brick in bricks if brick.label in chosen):
        album = Holding.read(folder.path, brick).known
        if not album.vectors.size:
            lacking.append(brick.label)
            continue
        names = [note.name or example_id(digest) for digest, note in album.by_id().items()]
        rows = sorted(range(len(names)), key=lambda row: labels.natural_key(names[row]))
        taught.append(Group(brick.header, [names[row] for row in rows], album.ids[rows], album.vectors[rows]))
    if lacking:
        log.warning(f"With no vectors kept, {labels.listing(lacking)} cannot be checked. Check the photos instead.")
    result = examine(taught, [])
    return replace(result, suspects=[replace(each, command=_moving(folder, each)) for each in result.suspects])


def _model_among(source: Any) -> Path | None:
    (path,) = source if isinstance(source, list | tuple) and len(source) == 1 else [source]
    if isinstance(path, str | os.PathLike) and any((folder := user_path(path)).glob(f"*{BRICK_SUFFIX}")):
        return None if sources.trees.holds_images(folder) else folder
    return None


def _moving(folder: Folder, suspect: Suspect) -> str:
    """By its file while that is still the same, and otherwise by its id."""
    (digest,) = digest_each([sources.Example(suspect.source, None, Path(suspect.source))])
    same = isinstance(digest, int) and example_id(digest) == suspect.id and not suspect.source.startswith("-")
    return command(
        "learn", folder.path, suspect.source if same else suspect.id, "--label", suspect.looks_like, "--move"
    )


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
        Suspect(
            name, label.header.label, taught[rival].header.label, ratio, example_id(digest), box=split_name(name)[1]
        )
        for label, its_ratios, its_rivals in zip(taught, ratios, rivals, strict=True)
        for name, digest, ratio, rival in zip(
            label.names, label.hashes.tolist(), its_ratios.tolist(), its_rivals.tolist(), strict=True
        )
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
