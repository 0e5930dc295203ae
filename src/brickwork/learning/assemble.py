"""`assemble`: bringing other bricks into a model, so that no example counts twice."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from brickwork.base import labels
from brickwork.base.errors import BrickworkError, Conflict, log
from brickwork.bricks.brick import Brick
from brickwork.learning.changes import Action, Change, Outcome
from brickwork.storage import brickfile
from brickwork.storage.folder import Folder
from brickwork.storage.transaction import changing

Offer = tuple[str, Brick]  # Where a brick came from, and the brick.


def read_offers(others: Sequence[Path | Offer], only: Iterable[object] | None, prefix: str) -> list[Offer]:
    offers: list[Offer] = []
    for other in others:
        if isinstance(other, tuple):
            offers.append(other)
            continue
        if not other.exists():
            raise BrickworkError(f"{other} does not exist. Give a model folder or a brick file.")
        bricks = list(Folder(other).bricks().sound().files.values()) if other.is_dir() else [brickfile.read(other)]
        if not bricks:
            raise BrickworkError(f"{other} holds no bricks. Give a model folder or a brick file.")
        offers += [(str(other), brick) for brick in bricks]
    names = labels.renaming((brick.label for _, brick in offers), only, prefix)
    return [(origin, brick.renamed(names[brick.label])) for origin, brick in offers if brick.label in names]


def assemble(folder: Folder, offers: Sequence[Offer], replace: bool, combine: bool) -> Outcome:
    """Settles every label before writing any, so that a refusal changes nothing."""
    if replace and combine:
        raise BrickworkError("--replace and --combine contradict each other. Give one of them.")
    with changing(folder) as transaction:
        scan = folder.summaries().sound()
        file_of = scan.file_of
        for origin, brick in offers:
            recipe, holder = (
                (scan.recipe, str(folder.path)) if scan.recipe else (offers[0][1].header.recipe, offers[0][0])
            )
            recipe.require_same(brick.header.recipe, holder, origin, "Learn these labels again the model's way.")
        before = {b.label: brickfile.read(folder.path / file_of[b.label]) for _, b in offers if b.label in file_of}
        settled: dict[str, tuple[Brick, Action]] = {}
        for origin, theirs in offers:
            if replace and theirs.label in settled and not settled[theirs.label][0].has_same_examples(theirs):
                raise Conflict(
                    f"{origin} and an earlier source both offer {theirs.label!r}, so --replace cannot choose. "
                    "Assemble one at a time."
                )
            ours = settled[theirs.label][0] if theirs.label in settled else before.get(theirs.label)
            brick, action = _settle(ours, theirs, origin, replace, combine)
            if brick is not ours or theirs.label not in settled:
                settled[theirs.label] = brick, action
        changes = [Change.between(before.get(label), brick, action) for label, (brick, action) in settled.items()]
        if scan.recipe is None:
            log.info(f"Starting a new model at {folder.path}.")
        for change in changes:
            if change.action != "unchanged":
                transaction.write(folder.find(change.label, file_of.get(change.label))[0], settled[change.label][0])
    return Outcome(changes)


def _settle(ours: Brick | None, theirs: Brick, origin: str, replace: bool, combine: bool) -> tuple[Brick, Action]:
    if ours is None:
        return theirs, "created"
    shared = int(ours.holds(theirs.hashes).sum())
    if shared == theirs.examples and (shared == ours.examples or not replace):
        return ours, "unchanged"
    if shared == ours.examples:
        return theirs, "extended"
    if replace:
        return theirs, "replaced"
    both = (
        f"The label {ours.label!r} has {labels.counted(ours.examples, 'example')} here and {theirs.examples:,} "
        f"in {origin}, {shared:,} of them shared."
    )
    if reason := ours.kind.why_not_combine(ours, theirs):
        raise Conflict(f"{both} {reason}")
    if not combine:
        raise Conflict(f"{both} Add --combine to pool them, --replace to take theirs, or --prefix to keep both.")
    return ours.kind.combine(ours, theirs), "combined"
