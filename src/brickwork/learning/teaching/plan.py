"""Working out what a source offers each label, and which of that is new."""

import contextlib
import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from brickwork.base import BrickworkError, SkipLog, Skipped, UnreadableImage, labels, limits, option, warn
from brickwork.bricks.detector.finder import places_in
from brickwork.bricks.header import Header
from brickwork.bricks.kinds import kind_of
from brickwork.learning.changes import Change
from brickwork.learning.teaching.scenes import Scenes
from brickwork.learning.teaching.study import Lesson
from brickwork.sources import Example
from brickwork.sources.decoding import images
from brickwork.sources.example import WORDS, Part
from brickwork.storage import records
from brickwork.storage.formats import settings
from brickwork.storage.formats.settings import Settings
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import Folder

Offered: TypeAlias = dict[str, dict[int, Example]]  # For each label in natural order, its distinct examples by hash.


@dataclass(frozen=True)
class Plan:
    """What is to be done for one label."""

    lessons: list[Lesson]
    standing: Change | None  # What to report of an existing brick if nothing comes of the lessons.
    expected: Change  # What will come of them if every image can be read.


def as_the_model_knows(folder: Folder, examples: Sequence[Example]) -> Sequence[Example]:
    """A box that release 0.1.0 cut a pixel short is the example that the model holds, or has a decision about."""
    if not folder.path.exists():
        return examples
    first_read = {index: found for index, found in enumerate(map(_as_first_read, examples)) if found}
    if not first_read:
        return examples
    ids = {index: example.digest() for index, example in first_read.items()}
    known = records.erased_from(folder.path).union(
        records.decisions_of(folder).ids, *folder.holders(ids.values()).values()
    )
    return [first_read[index] if ids.get(index) in known else example for index, example in enumerate(examples)]


def _as_first_read(example: Example) -> Example | None:
    with contextlib.suppress(UnreadableImage):  # It is reported when it is hashed.
        if isinstance(example.content, Part) and example.content.as_first_read() is not example.content:
            earlier = dataclasses.replace(example, content=example.content.as_first_read())
            earlier.digest()
            return earlier
    return None


def gather(examples: Sequence[Example], digests: Iterable[int | Skipped], skips: SkipLog) -> Offered:
    offered: Offered = {}
    first_label: dict[int, str] = {}
    clashes: dict[tuple[str, str], list[str]] = {}
    for example, digest in zip(examples, digests, strict=True):
        if isinstance(digest, Skipped):
            skips.skip(digest)
            continue
        assert example.label is not None
        kept = offered.setdefault(example.label, {}).setdefault(digest, example)
        # A repeat is never encoded, so a second copy of an unreadable file must be reported from here.
        if kept is not example and (failure := _failure(example)):
            skips.skip(failure)
            continue
        if (other := first_label.setdefault(digest, example.label)) != example.label:
            clashes.setdefault((other, example.label), []).append(f"{offered[other][digest].name} and {example.name}")
    for (one, other), pairs in clashes.items():
        _warn_of_shared(one, other, len(pairs), pairs[0])
    return {label: offered[label] for label in sorted(offered, key=labels.natural_key)}


def leave_out_erased(folder: Folder, offered: Offered, skips: SkipLog) -> None:
    path = folder.path / settings.ERASED
    erased = records.erased_from(folder.path)
    if not erased:
        return
    for label, examples in list(offered.items()):
        for digest, example in list(examples.items()):
            # A box is erased with the picture that it is cut from.
            causes = erased & {digest, example.content.whole_digest() if isinstance(example.content, Part) else digest}
            if not causes:
                continue
            erased_id = settings.example_id(min(causes))
            why = f"it was erased from this model. To allow it again, delete the line {erased_id} from {path}"
            skips.leave_out(Skipped(examples.pop(digest).name, why, "erased", {"id": erased_id}))
        if not examples:
            del offered[label]


def whole(header: Header, offered: dict[int, Example], afresh: bool = True, scenes: Scenes | None = None) -> Lesson:
    examples = [example.pinned(digest) for digest, example in offered.items()]
    return Lesson(header, examples, np.fromiter(offered, np.uint64, len(offered)), afresh, scenes)


def for_label(
    header: Header,
    offered: dict[int, Example],
    held: LabelContents | None,
    replace: bool,
    kept: Settings,
    skips: SkipLog,
    scenes: Scenes | None,
) -> Plan:
    label, everything = header.label, whole(header, offered, replace, scenes)
    from_nothing = replace or not kind_of(header.recipe).extends
    if held is None:
        lessons = [everything] if from_nothing else _in_parts(everything, np.ones(len(offered), bool))
        return Plan(lessons, None, Change(label, "created", len(offered), len(offered)))
    new = ~held.brick.holds(everything.hashes)
    added = int(new.sum())
    lacking = held.brick.examples - (len(offered) - added)
    if added and from_nothing and not lacking:
        # A stray file that is no image must not make every run start the label again.
        failures = (_failure(everything.examples[index]) for index in np.flatnonzero(new).tolist())
        strays = list(itertools.takewhile(bool, failures))
        if len(strays) == added:
            for failure in filter(None, strays):
                skips.skip(failure)
            new, added = np.zeros_like(new), 0
    standing = Change(label, "unchanged", held.brick.examples, not_in_source=lacking)
    if replace and (added or lacking):
        return Plan([everything], standing, Change(label, "replaced", len(offered), added, lacking))
    unseen = np.zeros(len(offered), bool)
    if scenes:
        is_placed = np.isin(everything.hashes, scenes.finder.places.examples)
        unseen = is_placed & ~np.isin(everything.hashes, places_in(held.brick).examples)
        if scenes.missing and kept.albums:  # Any one of them carries the views.
            unseen[is_placed.argmax()] = True
    if held.kind.is_outdated(held.brick) and held.refits() and not added:  # Any lesson brings it up to date.
        unseen[0] = True
    grown = (
        Change(label, "extended", held.brick.examples + added, added, 0, lacking) if added or unseen.any() else standing
    )
    if not (from_nothing and added):
        wanted = new | unseen | _album_lacks(held, everything.hashes, grown.examples, kept)
        return Plan(_in_parts(everything, wanted), standing, grown)
    if lacking:
        raise BrickworkError(
            "old_images_needed",
            f"A {header.recipe.method.name} brick cannot be taught more without its old images, and the source lacks "
            f"{lacking:,} of those of {label!r}. Give them all, or add {option('replace', True)} to start again.",
            label=label,
            count=lacking,
        )
    return Plan([everything], standing, grown)


def warn_of_other_bricks(
    folder: Folder, leaving: Mapping[str, set[int]], lessons: Sequence[Lesson], offered: Offered
) -> None:
    """Finds photos that are taught to one label while another goes on holding them."""
    new = {digest: lesson.header.label for lesson in lessons for digest in lesson.hashes.tolist()}
    for holder, held in folder.holders(new).items():
        moved = [digest for digest in held - leaving.get(holder, set()) if digest not in offered.get(holder, ())]
        for label, count in Counter(new[digest] for digest in moved).items():
            example = next(offered[label][digest] for digest in moved if new[digest] == label)
            _warn_of_shared(holder, label, count, example.name)


def _album_lacks(held: LabelContents, hashes: np.ndarray, examples: int, kept: Settings) -> np.ndarray:
    """Which are held by the brick, and should be in its album but are not."""
    if not kept.albums or examples > limits.ALBUM_EXAMPLES:
        return np.zeros(len(hashes), bool)
    kind = held.kind
    needs_patches = kind.refits and not kind.keeps_vectors and examples <= kind.most_refitted
    whole_notes = [
        digest
        for digest, note in held.album.by_id().items()
        if (note.name or "").startswith(WORDS)
        or (
            note.name
            and note.sketch
            and (note.thumbnail or not kept.thumbnails)
            and (note.patches or not needs_patches)
        )
    ]
    return held.brick.holds(hashes) & ~np.isin(hashes, np.array(whole_notes, np.uint64))


def _in_parts(lesson: Lesson, chosen: np.ndarray) -> list[Lesson]:
    rows = np.flatnonzero(chosen)
    size = kind_of(lesson.header.recipe).lesson_size
    parts = np.array_split(rows, -(-len(rows) // size)) if len(rows) else []
    return [
        dataclasses.replace(
            lesson, examples=[lesson.examples[row] for row in part.tolist()], hashes=lesson.hashes[part], afresh=False
        )
        for part in parts
    ]


def _failure(example: Example) -> Skipped | None:
    if example.words:
        return None
    try:
        with images.upright(example.picture(), at_least=1):
            return None
    except UnreadableImage as error:
        return Skipped.of(example.name, error)


def _warn_of_shared(one: str, other: str, count: int, such_as: str) -> None:
    warn(
        "labels_share_images",
        f"The labels {one!r} and {other!r} share {labels.counted(count, 'image')}, such as {such_as}. "
        "Both hold it; if that is a mistake, `forget` it in the wrong one, or run `learn --move` for the right one.",
        label=one,
        other=other,
        count=count,
        source=such_as,
    )
