"""Working out what a source offers each label, and which of that is new."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from brickwork.base import labels
from brickwork.base.errors import BrickworkError, Skipped, UnreadableImage, log
from brickwork.base.notices import Notices
from brickwork.bricks.brick import Brick
from brickwork.bricks.header import Header
from brickwork.learning.changes import Change
from brickwork.learning.study import Lesson
from brickwork.sources import Example, images
from brickwork.storage.folder import Folder

# A larger label is saved in parts, which bounds both memory and what an interruption loses.
LESSON_EXAMPLES = 32_768

Offered: TypeAlias = dict[str, dict[int, Example]]  # For each label in natural order, its distinct examples by hash.


@dataclass(frozen=True)
class Plan:
    """What is to be done for one label."""

    lessons: list[Lesson]
    standing: Change | None = None  # What to report of an existing brick if nothing comes of the lessons.


def gather(examples: Sequence[Example], digests: Iterable[int | Skipped], notices: Notices) -> Offered:
    offered: Offered = {}
    first_label: dict[int, str] = {}
    clashes: dict[tuple[str, str], list[str]] = {}
    for example, digest in zip(examples, digests, strict=True):
        if isinstance(digest, Skipped):
            notices.skip(digest)
            continue
        assert example.label is not None
        kept = offered.setdefault(example.label, {}).setdefault(digest, example)
        # A repeat is never encoded, so a second copy of an unreadable file must be reported from here.
        if kept is not example and (failure := _failure(example)):
            notices.skip(failure)
            continue
        if (other := first_label.setdefault(digest, example.label)) != example.label:
            clashes.setdefault((other, example.label), []).append(f"{offered[other][digest].name} and {example.name}")
    for (one, other), pairs in clashes.items():
        _warn_of_shared(one, other, len(pairs), pairs[0])
    return {label: offered[label] for label in sorted(offered, key=labels.natural_key)}


def whole(header: Header, offered: dict[int, Example], afresh: bool = True) -> Lesson:
    return Lesson(header, list(offered.values()), np.fromiter(offered, np.uint64, len(offered)), afresh)


def for_label(
    header: Header, offered: dict[int, Example], brick: Brick | None, replace: bool, notices: Notices
) -> Plan:
    everything, from_nothing = whole(header, offered, replace), replace or not header.recipe.kind.extends
    if brick is None:
        return Plan([everything] if from_nothing else _in_parts(everything, np.arange(len(offered))))
    new = np.flatnonzero(~brick.holds(everything.hashes))
    lacking = brick.examples - (len(offered) - len(new))
    standing = Change(header.label, "unchanged", brick.examples, not_in_source=lacking)
    if not from_nothing or not (len(new) or (replace and lacking)):
        return Plan(_in_parts(everything, new), standing)
    if lacking and not replace:
        raise BrickworkError(
            f"A {header.recipe.method.name} brick cannot be taught more without its old images, and the source lacks "
            f"{lacking:,} of those of {header.label!r}. Give them all, or add --replace to start again."
        )
    # A stray file that is no image must not make every run start the label again.
    if not lacking and all(_failure(everything.examples[index]) for index in new.tolist()):
        for failure in filter(None, (_failure(everything.examples[index]) for index in new.tolist())):
            notices.skip(failure)
        return Plan([], standing)
    return Plan([everything], standing)


def warn_of_other_bricks(folder: Folder, file_of: dict[str, str], lessons: Sequence[Lesson], offered: Offered) -> None:
    """Finds photos that were moved to another label, while their old one still holds them."""
    new = {digest: lesson.header.label for lesson in lessons for digest in lesson.hashes.tolist()}
    for holder, held in folder.holders(np.sort(np.fromiter(new, np.uint64)), file_of) if new else ():
        moved = [digest for digest in held if digest not in offered.get(holder, ())]
        for label, count in Counter(new[digest] for digest in moved).items():
            example = next(offered[label][digest] for digest in moved if new[digest] == label)
            _warn_of_shared(holder, label, count, example.name)


def warn_of_spellings(known: Iterable[str], offered: Iterable[str]) -> None:
    known = set(known)
    by_spelling = {label.strip().casefold(): label for label in known}
    for label in offered:
        if label not in known and (other := by_spelling.get(label.strip().casefold())):
            log.warning(f"{label!r} is a new label beside {other!r}. If you meant that one, remove {label!r}.")


def _in_parts(lesson: Lesson, chosen: np.ndarray) -> list[Lesson]:
    parts = np.array_split(chosen, -(-len(chosen) // LESSON_EXAMPLES)) if len(chosen) else []
    return [Lesson(lesson.header, [lesson.examples[i] for i in p.tolist()], lesson.hashes[p], False) for p in parts]


def _failure(example: Example) -> Skipped | None:
    try:
        with images.upright(example.picture(), at_least=1):
            return None
    except UnreadableImage as error:
        return Skipped(example.name, str(error))


def _warn_of_shared(one: str, other: str, count: int, such_as: str) -> None:
    log.warning(
        f"The labels {one!r} and {other!r} share {labels.counted(count, 'image')}, such as {such_as}. "
        "Both hold it; if that is a mistake, learn the wrong one again without it, with --replace."
    )
