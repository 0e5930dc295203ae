"""`forget`, and moving examples from one label to another, with none of the other photos at hand."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from brickwork.base import limits
from brickwork.base.advice import command, option
from brickwork.base.errors import BrickworkError, Conflict
from brickwork.base.paths import BRICK_SUFFIX
from brickwork.bricks.header import Header, Recipe
from brickwork.learning.changes import Change, Outcome, outcome, store
from brickwork.learning.lookup import ExampleLookup
from brickwork.storage import brickfile, history
from brickwork.storage.album import Album
from brickwork.storage.contents import LabelContents
from brickwork.storage.erasure import ids_in
from brickwork.storage.folder import Folder, no_such_label, require_model
from brickwork.storage.settings import example_id
from brickwork.storage.transaction import Recording, Transaction


def forget(folder: Folder, wanted: Sequence[Any], label: str | None, erase: bool, dry_run: bool) -> Outcome:
    require_model(folder.path)
    with Recording(folder, "erase" if erase else "forget", dry_run) as recording, recording.changing() as transaction:
        file_of = folder.summaries().sound().file_of
        if label is not None and label not in file_of:
            raise no_such_label(label, file_of)
        names = _names_by_digest(ExampleLookup(folder, label, in_history=erase), wanted)
        # Erasing is for the whole model. There, the label only says which example a name means.
        held = folder.holders(names, file_of if erase or label is None else {label: file_of[label]})
        _require_held(folder, names, held, label, also=_once_held(transaction) if erase else ())
        if erase:
            transaction.erase(names)
        else:
            remember(transaction, held)
        changes = _take_out(transaction, held)
    return outcome(recording, changes)


def move(folder: Folder, wanted: Sequence[Any], label: str, dry_run: bool) -> Outcome:
    """Gives examples that the model holds to `label`, by their stored vectors."""
    require_model(folder.path)
    with Recording(folder, "move", dry_run) as recording, recording.changing() as transaction:
        scan = folder.bricks().sound()
        names = _names_by_digest(ExampleLookup(folder), wanted)
        held = folder.holders(names, scan.file_of)
        _require_held(folder, names, held, None)
        assert scan.recipe
        ids = np.fromiter(names, np.uint64)
        moved = Album.empty(scan.recipe)
        for holder in held:
            contents = LabelContents.read(folder.path, scan.files[scan.file_of[holder]])
            moved = moved.joined(contents.known.only(ids))
        if not (scan.recipe.kind.refits and moved.covers(ids)):
            raise Conflict(
                "vectors_not_kept",
                f"{folder.path} has not kept the vectors of these examples. Learn their image files with "
                f"{option('move', True)}.",
            )
        held.pop(label, None)
        changes = [_give(transaction, scan.recipe, label, moved), *_take_out(transaction, held)]
        remember(transaction, held)
    return outcome(recording, changes)


def remember(transaction: Transaction, taken_out: Mapping[str, set[int]]) -> None:
    """Notes which examples left each label, so that assembling does not bring them back."""
    if taken_out:
        earlier = transaction.forgotten
        transaction.put_forgotten({label: ids | earlier.get(label, set()) for label, ids in taken_out.items()})


def welcome_back(transaction: Transaction, label: str, ids: Iterable[int]) -> int:
    """Teaching an example again ends its being forgotten. Returns for how many."""
    forgotten = transaction.forgotten.get(label, set())
    again = forgotten.intersection(ids)
    if again:
        transaction.put_forgotten({label: forgotten - again})
    return len(again)


def without(folder: Folder, contents: LabelContents, ids: Collection[int]) -> LabelContents | None:
    """The label without these examples, or None if it has no others."""
    require_can_drop(folder, contents, ids)
    return contents.without(ids)


def require_can_drop(folder: Folder, contents: LabelContents, ids: Collection[int]) -> None:
    if contents.can_drop(ids):
        return
    brick = contents.brick
    relearn = command("learn", folder.path, "PHOTOS", "--label", brick.label)
    if not brick.kind.refits:
        cause = f"{brick.header.recipe.method.name} bricks cannot give one back"
    elif brick.examples > limits.ALBUM_EXAMPLES:
        cause = f"a label of more than {limits.ALBUM_EXAMPLES:,} examples keeps no album"
    else:
        raise Conflict(
            "album_incomplete",
            f"No example can be taken out of {brick.label!r}, whose album has {len(contents.album.ids):,} of its "
            f"{brick.examples:,}. Nothing was changed. "
            f"Fill in the album from its photos, and try again: {relearn} --album",
            label=brick.label,
        )
    raise Conflict(
        "cannot_take_out",
        f"No example can be taken out of {brick.label!r}, since {cause}. Nothing was changed. "
        f"Learn it again from the photos that are to stay: {relearn} --replace",
        label=brick.label,
    )


def _take_out(transaction: Transaction, held: Mapping[str, set[int]]) -> list[Change]:
    folder = transaction.folder
    file_of = folder.summaries().sound().file_of
    changes = []
    for label, ids in held.items():
        contents = LabelContents.read(folder.path, brickfile.read(folder.path / file_of[label]))
        changes.append(store(transaction, file_of[label], contents.brick, without(folder, contents, ids), "reduced"))
    return changes


def _names_by_digest(lookup: ExampleLookup, wanted: Sequence[Any]) -> dict[int, str]:
    names = {match.digest: match.name for match in lookup.find(wanted)}
    if not names:
        raise BrickworkError("no_images", "No example was given. Give an image file, a recorded name or an id.")
    return names


def _require_held(
    folder: Folder, names: dict[int, str], held: Mapping[str, set[int]], label: str | None, also: Collection[int] = ()
) -> None:
    """Refuses unless each of `names` is `held` by a label, or is among `also`."""
    for digest in names.keys() - set(also).union(*held.values()):
        name = names[digest]
        former = ExampleLookup(folder, label).recorded(name) if os.path.isfile(name) else None
        if former is not None and former != digest:
            message = f"{name} has changed since it was taught. To mean the old one, give its id: {example_id(former)}"
            raise BrickworkError("example_changed", message, name=name, id=example_id(former))
        holder = folder.path if label is None else f"The label {label!r}"
        raise BrickworkError(
            "no_such_example",
            f"{holder} does not hold {name}, so nothing was changed. "
            f"See what it holds: {command('examples', folder.path)}",
            name=name,
        )


def _once_held(transaction: Transaction) -> set[int]:
    """What is still in the history, or on a list, can be erased too."""
    old_bricks = (transaction.folder.path / history.HISTORY).glob(f"*/*{BRICK_SUFFIX}{history.OLD}")
    in_history = ids_in((file.stem, file) for file in old_bricks)
    return transaction.erased.union(in_history, *transaction.forgotten.values())


def _give(transaction: Transaction, recipe: Recipe, label: str, moved: Album) -> Change:
    folder = transaction.folder
    scan = folder.bricks()
    file, _ = folder.find(label, scan.file_of.get(label))
    before = scan.files.get(file)
    if before:
        after = LabelContents.read(folder.path, before).with_more(moved)
    else:
        after = LabelContents(recipe.kind.learn(Header(label, recipe), moved.ids, moved.vectors), moved)
    welcome_back(transaction, label, moved.ids.tolist())
    return store(transaction, file, before, after, "extended")
