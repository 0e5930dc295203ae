"""`forget`, and moving examples from one label to another, with none of the other photos at hand."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from brickwork.base import labels, limits
from brickwork.base.errors import BrickworkError, Conflict, command
from brickwork.base.paths import BRICK_SUFFIX
from brickwork.bricks.header import Header
from brickwork.learning.changes import Change, Outcome, outcome, store
from brickwork.learning.examples import Finder
from brickwork.storage import brickfile, history
from brickwork.storage.album import Album
from brickwork.storage.erasure import ids_in
from brickwork.storage.folder import Folder, Scan, require_model
from brickwork.storage.holding import Holding
from brickwork.storage.transaction import Recording, Transaction


def forget(folder: Folder, wanted: Sequence[Any], label: object, erase: bool, dry_run: bool) -> Outcome:
    require_model(folder.path)
    with Recording(folder, "erase" if erase else "forget", dry_run) as recording, recording.changing() as transaction:
        file_of, only = folder.summaries().sound().file_of, None if label is None else labels.normalise(label)
        if only is not None and only not in file_of:
            hint = labels.suggestion(only, file_of)
            raise BrickworkError(f"{folder.path} has no label {only!r}.{hint} Check --label, or leave it out.")
        found = _found(folder, wanted, only, erase)
        # Erasing is for the whole model. There, the label only says which example a name means.
        held = folder.holders(found, file_of if erase or only is None else {only: file_of[only]})
        _require_held(folder, found, held, only, _once_held(transaction) if erase else ())
        if erase:
            transaction.erase(found)
        changes = take_out(transaction, held, remember=not erase)
    return outcome(recording, changes)


def move(folder: Folder, wanted: Sequence[Any], label: object, dry_run: bool) -> Outcome:
    """Gives examples that the model holds to `label`, by their stored vectors."""
    require_model(folder.path)
    label = labels.normalise(label)
    with Recording(folder, "move", dry_run) as recording, recording.changing() as transaction:
        scan, found = folder.bricks().sound(), _found(folder, wanted, None, erase=False)
        _require_held(folder, found, held := folder.holders(found, scan.file_of), None, ())
        assert scan.recipe
        ids, moved = np.fromiter(found, np.uint64), Album.empty(scan.recipe)
        for name in held:
            moved = moved.joined(Holding.read(folder.path, scan.files[scan.file_of[name]]).known.only(ids))
        if not (scan.recipe.kind.refits and moved.covers(ids)):
            raise Conflict(f"{folder.path} has not kept the vectors of these examples. Give their image files.")
        changes = [_give(transaction, scan, label, moved)]
        changes += take_out(transaction, {name: its for name, its in held.items() if name != label})
    return outcome(recording, changes)


def take_out(transaction: Transaction, held: Mapping[str, set[int]], remember: bool = True) -> list[Change]:
    """With `remember`, assembling will not bring them back."""
    folder, changes = transaction.folder, []
    file_of = folder.summaries().sound().file_of
    for label, ids in held.items():
        holding = Holding.read(folder.path, brickfile.read(folder.path / file_of[label]))
        if not holding.can_drop(ids):
            raise cannot_drop(folder, holding)
        changes.append(store(transaction, file_of[label], holding.brick, holding.without(ids), "reduced"))
    if remember and held:
        transaction.put_forgotten({label: ids | transaction.forgotten.get(label, set()) for label, ids in held.items()})
    return changes


def welcome_back(transaction: Transaction, label: str, ids: np.ndarray) -> int:
    """Teaching an example again ends its being forgotten. Returns for how many."""
    forgotten = transaction.forgotten.get(label)
    if forgotten and (again := forgotten.intersection(ids.tolist())):
        transaction.put_forgotten({label: forgotten - again})
        return len(again)
    return 0


def cannot_drop(folder: Folder, holding: Holding) -> Conflict:
    brick = holding.brick
    relearn = command("learn", folder.path, "PHOTOS", "--label", brick.label)
    if not brick.kind.refits:
        cause = f"{brick.header.recipe.method.name} bricks cannot give one back"
    elif brick.examples > limits.ALBUM_EXAMPLES:
        cause = f"a label of more than {limits.ALBUM_EXAMPLES:,} examples keeps no album"
    else:
        return Conflict(
            f"No example can be taken out of {brick.label!r}, whose album has {len(holding.album.ids):,} of its "
            f"{brick.examples:,}. Nothing was changed. "
            f"Fill in the album from its photos, and try again: {relearn} --album"
        )
    return Conflict(
        f"No example can be taken out of {brick.label!r}, since {cause}. Nothing was changed. "
        f"Learn it again from the photos that are to stay: {relearn} --replace"
    )


def _found(folder: Folder, wanted: Sequence[Any], label: str | None, erase: bool) -> dict[int, str]:
    if not (found := {digest: name for name, digest in Finder(folder, label, erase).find(wanted)}):
        raise BrickworkError("No example was given. Give an image file, a recorded name or an id.")
    return found


def _require_held(
    folder: Folder, found: dict[int, str], held: Mapping[str, set[int]], label: str | None, also: Collection[int]
) -> None:
    for digest in found.keys() - set(also).union(*held.values()):
        name, holder = found[digest], folder.path if label is None else f"The label {label!r}"
        former = Finder(folder, label).recorded(name) if os.path.isfile(name) else None
        if former not in (None, digest):
            raise BrickworkError(
                f"{name} has changed since it was taught. To mean the old one, give its id: {former:016x}"
            )
        raise BrickworkError(
            f"{holder} does not hold {name}, so nothing was changed. "
            f"See what it holds: {command('examples', folder.path)}"
        )


def _once_held(transaction: Transaction) -> set[int]:
    """What is still in the history, or on a list, can be erased too."""
    bricks = (transaction.folder.path / history.HISTORY).glob(f"*/*{BRICK_SUFFIX}{history.OLD}")
    return transaction.erased.union(*transaction.forgotten.values(), ids_in((file.stem, file) for file in bricks))


def _give(transaction: Transaction, scan: Scan, label: str, moved: Album) -> Change:
    name = transaction.folder.find(label, scan.file_of.get(label))[0]
    assert scan.recipe
    if before := scan.files.get(name):
        after = Holding.read(transaction.folder.path, before).with_more(moved)
    else:
        after = Holding(scan.recipe.kind.learn(Header(label, scan.recipe), moved.ids, moved.vectors), moved)
    welcome_back(transaction, label, moved.ids)
    return store(transaction, name, before, after, "extended")
