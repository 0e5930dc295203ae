"""`check`: the accuracy to expect from a labelled source or a model's albums, and the images that look mislabelled."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from brickwork import sources
from brickwork.base import (
    BRICK_SUFFIX,
    BrickworkError,
    Progress,
    SkipLog,
    Skipped,
    Warned,
    command,
    labels,
    user_path,
    warn,
)
from brickwork.base.notices import with_warnings
from brickwork.base.progress import counter
from brickwork.bricks.brick import Brick
from brickwork.bricks.header import Header, Recipe
from brickwork.encoders import loading
from brickwork.learning.teaching import plan
from brickwork.learning.teaching.study import LocalExecutor, bare_album, study, work_in
from brickwork.sources.digests import digests
from brickwork.sources.files import trees
from brickwork.sources.origin import Box, Origin
from brickwork.storage.formats.settings import example_id
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import Folder, require_model
from brickwork.tasks.naming.cross_validation import LabelVectors, validate


@dataclass(frozen=True)
class Suspect:
    """An image that lies nearer another label than its own."""

    source: str
    label: str
    looks_like: str
    ratio: float  # Its distance to its own label, over that to `looks_like`.
    id: str
    command: str | None = None  # What would move it, if a model was checked.
    box: Box | None = None


@dataclass(frozen=True)
class Check(Warned):
    """What cross-validation found."""

    accuracy: float
    count: int
    near_copy_count: int  # Those that count with another image, and not by themselves.
    suspects: list[Suspect]  # The most suspect first.
    skipped: list[Skipped] = field(default_factory=list)
    version: str | None = None  # Of the model, if one was checked.
    confused: list[tuple[str, str]] = field(default_factory=list)  # Pairs of labels that need more photos.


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

    Args:
        source: Labelled images. If it is a model's folder, its albums are checked, and nothing is encoded.
        only: The labels to take from the source. The default is all.
        encoder: A name or a folder, as for `Model`. The default follows the images.
        fit: How images become square, as for `Model`.
        device: A PyTorch device, as for `Model`.
        strict: Whether an unreadable image raises. Otherwise it is skipped.
        progress: Called with the number of images done, and their total.
    """
    if model := _model_among(source):
        return check_albums(Folder(model), only)
    examples = sources.read_labelled(source, only=only)
    loaded = loading.load_named(os.fspath(encoder or loading.suggest(examples)), loading.Wanted(fit, device=device))
    skips = SkipLog(strict)
    offered = plan.gather(examples, digests(examples), skips)
    lessons = [plan.whole(Header(label, Recipe(loaded.identity)), offered[label]) for label in offered]
    taught = []
    for studied in study(lessons, loaded, LocalExecutor(), skips, counter(progress, work_in(lessons))):
        names = [seen.example.name for seen in studied.read.values()]
        taught.append(LabelVectors.of_album(studied.lesson.header, names, bare_album(studied.encoded)))
    skips.finish(anything_read=bool(taught))
    return replace(examine(taught), skipped=skips.skipped)


def check_albums(folder: Folder, only: Iterable[object] | None = None) -> Check:
    require_model(folder.path)
    scan = folder.bricks().sound()
    chosen = labels.renaming((brick.label for brick in scan.files.values() if not brick.header.role), only, "")
    taught, fixed = stored_vectors(folder.path, [brick for brick in scan.files.values() if brick.label in chosen])
    if names := [brick.label for brick in fixed if brick.has_photos]:
        message = f"With no vectors kept, {labels.listing(names)} cannot be checked. Check the photos instead."
        warn("vectors_not_kept", message, labels=names)
    result = examine(taught, fixed)
    suspects = [replace(suspect, command=_moving(folder, suspect)) for suspect in result.suspects]
    return replace(result, suspects=suspects, version=scan.version)


def stored_vectors(model: Path, bricks: Iterable[Brick]) -> tuple[list[LabelVectors], list[Brick]]:
    """The vectors of the labels that have kept them, and the bricks of the others."""
    taught, fixed = [], []
    for brick in bricks:
        if vectors := LabelVectors.of(LabelContents.read(model, brick)):
            taught.append(vectors)
        else:
            fixed.append(brick)
    return taught, fixed


def examine(taught: Sequence[LabelVectors], fixed: Sequence[Brick] = ()) -> Check:
    alone = [label.header.label for label in taught if label.distinct == 1]
    copies = sum(len(label.names) - label.distinct for label in taught)
    why = " Near copies, such as the frames of one burst, count as one image." if copies else ""
    if len(taught) + len(fixed) < 2 or len(alone) == len(taught):
        message = (
            f"There is too little to cross-validate.{why} Give two labels or more, with several distinct images each."
        )
        raise BrickworkError("too_few_images", message, near_copy_count=copies)
    if alone:
        warn(
            "labels_untested",
            f"With one distinct image each, {labels.listing(alone)} cannot be tested.{why}",
            count=len(alone),
        )
    validation = validate(taught, fixed)
    suspects = []
    for label in taught:
        held_out = validation.by_label[label.header.label]
        for row, ratio in enumerate(held_out.ratios.tolist()):
            if ratio > 1:
                name = label.names[row]
                box = Origin.parse(name).box
                rival, digest = held_out.rivals[row], label.hashes[row]
                suspects.append(Suspect(name, label.header.label, rival, ratio, example_id(digest), box=box))
    suspects.sort(key=lambda suspect: -suspect.ratio)
    return Check(validation.accuracy, validation.count, copies, suspects, confused=validation.confused)


def _model_among(source: Any) -> Path | None:
    path = source[0] if isinstance(source, list | tuple) and len(source) == 1 else source
    if not isinstance(path, str | os.PathLike):
        return None
    folder = user_path(path)
    is_model = any(folder.glob(f"*{BRICK_SUFFIX}")) and not trees.holds_images(folder)
    return folder if is_model else None


def _moving(folder: Folder, suspect: Suspect) -> str:
    """The command that moves it. It goes by id, since an album does not record where the file lies."""
    return command("learn", folder.path, suspect.id, "--label", suspect.looks_like, "--move")
