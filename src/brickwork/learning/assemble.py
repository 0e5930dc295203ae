"""`assemble`: bringing other bricks into a model, so that no example counts twice or returns once forgotten."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

from brickwork.base import labels
from brickwork.base.errors import BrickworkError, Conflict, command, log
from brickwork.learning.changes import Action, Outcome, outcome, store
from brickwork.storage import brickfile, settings
from brickwork.storage.folder import Folder
from brickwork.storage.holding import Holding
from brickwork.storage.settings import example_id
from brickwork.storage.transaction import Recording, Transaction

Offer: TypeAlias = tuple[str, Holding]  # Where a brick came from, and the brick with any album.


def _read_offers(others: Sequence[Path | Offer], only: Iterable[object] | None, prefix: str) -> list[Offer]:
    offers: list[Offer] = []
    for other in others:
        if isinstance(other, tuple):
            offers.append(other)
        elif not other.exists():
            raise BrickworkError(f"{other} does not exist. Give a model folder or a brick file.")
        elif not other.is_dir():
            offers.append((str(other), Holding.lone(brickfile.read(other))))
        elif bricks := Folder(other).bricks().sound().files.values():
            offers += [(str(other), Holding.read(other, brick)) for brick in bricks]
        else:
            raise BrickworkError(f"{other} holds no bricks. Give a model folder or a brick file.")
    names = labels.renaming((holding.label for _, holding in offers), only, prefix)
    return [(origin, Holding(h.brick.renamed(names[h.label]), h.album)) for origin, h in offers if h.label in names]


def assemble(
    folder: Folder,
    others: Sequence[Path | Offer],
    only: Iterable[object] | None,
    prefix: str,
    replace: bool,
    combine: bool,
    dry_run: bool,
) -> Outcome:
    offers = _read_offers(others, only, prefix)
    if replace and combine:
        raise BrickworkError("--replace and --combine contradict each other. Give one of them.")
    models = [] if prefix or replace else [other for other in others if isinstance(other, Path) and other.is_dir()]
    corrections = {other: settings.read_forgotten(other / settings.FORGOTTEN) for other in models}
    with Recording(folder, "assemble", dry_run) as recording, recording.changing() as transaction:
        scan = folder.summaries().sound()
        file_of = scan.file_of
        for origin, offered in offers:
            recipe, holder = (
                scan.recipe or offers[0][1].brick.header.recipe,
                folder.path if scan.recipe else offers[0][0],
            )
            recipe.require_same(
                offered.brick.header.recipe, str(holder), origin, "Learn these labels again the model's way."
            )
        before = {h.label: brickfile.read(folder.path / file_of[h.label]) for _, h in offers if h.label in file_of}
        held = {label: Holding.read(folder.path, brick) for label, brick in before.items()}
        actions: dict[str, Action] = {}
        for origin, offered in offers:
            ours = held.get(label := offered.label)
            if (theirs := _allowed(transaction, offered.informed_by(ours.album) if ours else offered, origin)) is None:
                continue
            if replace and label in actions and not held[label].brick.has_same_examples(theirs.brick):
                raise Conflict(
                    f"{origin} and an earlier source both offer {label!r}, so --replace cannot choose. "
                    "Assemble one at a time."
                )
            held[label], action = _settle(ours, theirs, origin, replace, combine)
            actions[label] = actions.get(label, action) if action == "unchanged" else action
        if scan.recipe is None and not dry_run:
            log.info(f"Starting a new model at {folder.path}.")
        changes = [
            store(transaction, folder.find(label, file_of.get(label))[0], before.get(label), held[label], action)
            for label, action in actions.items()
        ]
    for other, forgotten in corrections.items():
        _warn_of_corrections(folder, other, forgotten)
    return outcome(recording, changes)


def _warn_of_corrections(folder: Folder, other: Path, forgotten: dict[str, set[int]]) -> None:
    """Assembling only adds, so what the other model forgot, or moved to another label, is still here."""
    file_of = folder.summaries().file_of
    for label, ids in forgotten.items():
        if label in file_of:
            for held in folder.holders(ids, {label: file_of[label]}).values():
                cure = command("forget", folder.path, *map(example_id, sorted(held)[:20]), "--label", label)
                log.warning(
                    f"{other} has taken {labels.counted(len(held), 'example')} out of {label!r} that "
                    f"{folder.path} still holds. To do the same: {cure}"
                )


def _allowed(transaction: Transaction, theirs: Holding, origin: str) -> Holding | None:
    """Without the examples that this model has forgotten or erased."""
    banned = transaction.erased | transaction.forgotten.get(theirs.label, set())
    if not (banned and (held := banned.intersection(theirs.brick.hashes.tolist()))):
        return theirs
    said = f"{theirs.label!r} in {origin} holds {labels.counted(len(held), 'example')} that this model has forgotten"
    if not theirs.can_drop(held):
        cure = command("forget", "THEIR-MODEL", *map(example_id, sorted(held)[:20]))
        raise Conflict(
            f"{said}, and has no whole album to take them out by. Nothing was changed. "
            f"Assemble from its model's folder, or first run there: {cure}"
        )
    log.warning(f"{said}. What was forgotten stays out.")
    return theirs.without(held)


def _settle(ours: Holding | None, theirs: Holding, origin: str, replace: bool, combine: bool) -> tuple[Holding, Action]:
    if ours is None:
        return theirs, "created"
    here, there, shared = ours.brick.examples, theirs.brick.examples, int(ours.brick.holds(theirs.brick.hashes).sum())
    if shared == there and (shared == here or not replace):
        return ours.informed_by(theirs.album), "unchanged"
    if shared == here or replace:
        return theirs, "extended" if shared == here else "replaced"
    both = (
        f"The label {ours.label!r} has {labels.counted(here, 'example')} here and {there:,} "
        f"in {origin}, {shared:,} of them shared."
    )
    if reason := ours.why_not_combine(theirs):
        raise Conflict(f"{both} {reason}")
    if not combine:
        raise Conflict(f"{both} Add --combine to pool them, --replace to take theirs, or --prefix to keep both.")
    return ours.combined(theirs), "combined"
