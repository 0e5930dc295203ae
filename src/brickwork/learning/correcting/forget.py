"""`forget`, and moving examples from one label to another, with none of the other photos at hand."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from brickwork.base import limits
from brickwork.base.advice import command, option
from brickwork.base.errors import BrickworkError, Conflict
from brickwork.bricks.brick import Brick
from brickwork.bricks.header import Header, Recipe
from brickwork.learning.changes import Change, Outcome, outcome, require_album_kept, store, warn_of_spellings
from brickwork.learning.correcting import erasing
from brickwork.learning.correcting.lookup import ExampleLookup
from brickwork.storage.formats import brickfile
from brickwork.storage.formats.album import Album
from brickwork.storage.formats.settings import example_id
from brickwork.storage.past import history
from brickwork.storage.past.erasure import ids_in
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import Folder, no_such_label, require_model
from brickwork.storage.recording import Recording
from brickwork.storage.transaction import Transaction


def forget(folder: Folder, wanted: Sequence[Any], label: str | None, erase: bool, dry_run: bool) -> Outcome:
    require_model(folder.path)
    with Recording(folder, "erase" if erase else "forget", dry_run) as recording, recording.changing() as transaction:
        file_of = folder.summaries().sound(apart_from="holds_erased" if erase else None).file_of
        if label is not None and label not in file_of:
            raise no_such_label(label, file_of)
        names = _names_by_digest(ExampleLookup(folder, label, in_history=erase), wanted)
        if erase:  # That is for the whole model. The label only says which example a name means.
            changes = _erase(transaction, names, label)
        else:
            held = folder.holders(names, None if label is None else [label])
            _require_held(folder, names, held, label)
            changes = _take_out(transaction, held)
    return outcome(recording, changes)


def _erase(transaction: Transaction, names: dict[int, str], label: str | None) -> list[Change]:
    folder = transaction.folder
    ids = erasing.with_boxes(transaction, names)
    held = folder.holders(ids)
    lookup = ExampleLookup(folder, in_history=True)
    unheld = names.keys() - set[int]().union(*held.values())
    cut_up = {digest for digest in unheld if lookup.boxes_cut_from([digest])}
    _require_held(folder, names, held, label, also=_once_held(transaction) | cut_up)
    changes = _take_out(transaction, held, is_erasure=True)
    transaction.erase(ids)
    return changes


def move(folder: Folder, wanted: Sequence[Any], label: str, anyway: bool, dry_run: bool) -> Outcome:
    """Gives examples that the model holds to `label`, by their stored vectors."""
    require_model(folder.path)
    with Recording(folder, "move", dry_run) as recording, recording.changing() as transaction:
        scan = folder.bricks().sound()
        names = _names_by_digest(ExampleLookup(folder), wanted)
        held = folder.holders(names)
        _require_held(folder, names, held, None)
        assert scan.recipe
        ids = np.fromiter(names, np.uint64)
        moved = Album.empty(scan.recipe)
        for holder in held:
            contents = LabelContents.read(folder.path, scan.files[scan.file_of[holder]])
            moved = moved.joined(contents.known.only(ids))
        if not (scan.recipe.kind.keeps_vectors and moved.covers(ids)):
            raise Conflict(
                "vectors_not_kept",
                f"{folder.path} has not kept the vectors of these examples. Learn their image files with "
                f"{option('move', True)}.",
            )
        held.pop(label, None)
        holders = [scan.files[scan.file_of[holder]] for holder in held]
        warn_of_spellings(scan.file_of, [label])
        changes = [_give(transaction, scan.recipe, label, moved, holders), *_take_out(transaction, held)]
        require_album_kept(folder, label, changes[0].examples, anyway)
    return outcome(recording, changes)


def without(folder: Folder, contents: LabelContents, ids: Collection[int]) -> LabelContents | None:
    """The label without these examples, or None if it has no others."""
    require_can_drop(folder, contents, ids)
    return contents.without(ids)


def require_can_drop(folder: Folder, contents: LabelContents, ids: Collection[int], is_erasure: bool = False) -> None:
    if contents.can_drop(ids):
        return
    brick = contents.brick
    relearn = command("learn", folder.path, "PHOTOS", "--label", brick.label)
    whole_label = f" To erase the whole label, run `{command('remove', folder.path, brick.label, '--erase')}`."
    unchanged = f"Nothing was changed.{whole_label if is_erasure else ''}"
    if not brick.kind.refits:
        cause = f"{brick.header.recipe.method.name} bricks cannot give one back"
    elif brick.examples > (most := min(limits.ALBUM_EXAMPLES, brick.kind.most_refitted)):
        cause = f"a label of more than {most:,} examples keeps no album"
    else:
        raise Conflict(
            "album_incomplete",
            f"No example can be taken out of {brick.label!r}, whose album has {len(contents.known.ids):,} of its "
            f"{brick.examples:,}. {unchanged} "
            f"Fill in the album from its photos, and try again: {relearn} --album",
            label=brick.label,
        )
    raise Conflict(
        "cannot_take_out",
        f"No example can be taken out of {brick.label!r}, since {cause}. {unchanged} "
        f"Learn it again from the photos that are to stay: {relearn} --replace",
        label=brick.label,
    )


def _take_out(transaction: Transaction, held: Mapping[str, set[int]], is_erasure: bool = False) -> list[Change]:
    folder = transaction.folder
    file_of = folder.summaries().file_of
    changes = []
    for label, ids in held.items():
        contents = LabelContents.read(folder.path, brickfile.read(folder.path / file_of[label]))
        require_can_drop(folder, contents, ids, is_erasure)
        changes.append(store(transaction, file_of[label], contents.brick, contents.without(ids), "reduced"))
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
            message = (
                f"{name} was never taught, so nothing was changed. Another picture was taught under the name "
                f"{os.path.basename(name)}. If this file has changed since, and you mean that one, give its id: "
                f"{example_id(former)}"
            )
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
    in_history = ids_in((file.stem, file) for file in history.old_bricks(transaction.folder.path))
    return transaction.erased.union(in_history, transaction.decisions.by_example)


def _give(transaction: Transaction, recipe: Recipe, label: str, moved: Album, holders: Sequence[Brick]) -> Change:
    folder = transaction.folder
    scan = folder.bricks()
    file, _ = folder.find(label, scan.file_of.get(label))
    before = scan.files.get(file)
    if before:
        after = LabelContents.read(folder.path, before).with_more(moved)
    else:
        after = LabelContents(recipe.kind.learn(Header(label, recipe), moved.ids, moved.merged_vectors()), moved)
    return store(transaction, file, before, after.seen_by(*holders), "extended")
