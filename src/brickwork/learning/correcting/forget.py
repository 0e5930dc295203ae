"""`forget`, and moving examples from one label to another, with none of the other photos at hand."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from brickwork.base import BrickworkError, Conflict, command, limits, option
from brickwork.bricks.header import Header
from brickwork.bricks.kinds import kind_of
from brickwork.learning.changes import Change, Outcome, outcome, require_album_kept, store, warn_of_spellings
from brickwork.learning.correcting import erasing, managing
from brickwork.learning.correcting.lookup import ExampleLookup
from brickwork.storage.formats.album import Album
from brickwork.storage.formats.decisions import Reason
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
            changes = _take_out(transaction, held, "forgotten")
    return outcome(recording, changes)


def _erase(transaction: Transaction, names: dict[int, str], label: str | None) -> list[Change]:
    folder = transaction.folder
    ids = erasing.with_boxes(transaction, names)
    held = folder.holders(ids)
    lookup = ExampleLookup(folder, in_history=True)
    unheld = names.keys() - set[int]().union(*held.values())
    cut_up = {digest for digest in unheld if lookup.boxes_cut_from([digest])}
    _require_held(folder, names, held, label, also=_once_held(transaction) | cut_up)
    changes = _take_out(transaction, held, "forgotten", is_erasure=True)
    transaction.erase(ids)
    return changes


def move(folder: Folder, wanted: Sequence[Any], label: str, dry_run: bool) -> Outcome:
    """Gives examples that the model holds to `label`, by their stored vectors."""
    require_model(folder.path)
    with Recording(folder, "move", dry_run) as recording, recording.changing() as transaction:
        scan = folder.summaries().sound()
        names = _names_by_digest(ExampleLookup(folder), wanted)
        held = folder.holders(names)
        _require_held(folder, names, held, None)
        assert scan.recipe
        ids = np.fromiter(names, np.uint64)
        moved = Album.empty(scan.recipe)
        for holder in held:
            contents = _contents(folder, holder)
            moved = moved.joined(contents.known.only(ids))
        if not (kind_of(scan.recipe).keeps_vectors and moved.covers(ids)):
            raise Conflict(
                "vectors_not_kept",
                f"{folder.path} has not kept the vectors of these examples. Learn their image files with "
                f"{option('move', True)}.",
            )
        held.pop(label, None)
        warn_of_spellings(scan.file_of, [label])
        before = LabelContents.of_label(folder, label)
        after = before.with_more(moved) if before else LabelContents.fitted(Header(label, scan.recipe), moved)
        require_album_kept(folder, label, after.brick.examples)
        changes = [store(transaction, before.brick if before else None, after, "extended")]
        changes += _take_out(transaction, held, "moved", to=label)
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
    if not contents.kind.refits:
        cause = f"{brick.header.recipe.method.name} bricks cannot give one back"
    elif brick.examples > (most := min(limits.ALBUM_EXAMPLES, contents.kind.most_refitted)):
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


def _take_out(
    transaction: Transaction,
    held: Mapping[str, set[int]],
    reason: Reason,
    to: str | None = None,
    is_erasure: bool = False,
) -> list[Change]:
    changes = []
    for label, ids in held.items():
        contents = _contents(transaction.folder, label)
        require_can_drop(transaction.folder, contents, ids, is_erasure)
        transaction.decide(reason, label, ids, to)
        changes.append(store(transaction, contents.brick, contents.without(ids), "reduced"))
    gone = {change.label for change in changes if change.action == "removed"}
    scan = transaction.folder.summaries()
    flaws = [flaw for flaw in managing.flaws_of(gone, scan.files.values(), scan) if flaw not in held]
    return changes + managing.remove_labels(transaction, flaws)


def _contents(folder: Folder, label: str) -> LabelContents:
    contents = LabelContents.of_label(folder, label)
    assert contents  # The caller has the lock, and has just seen the label.
    return contents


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
    return transaction.erased.union(in_history, transaction.decisions.ids)
