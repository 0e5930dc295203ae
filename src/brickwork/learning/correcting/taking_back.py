"""`undo --step`: taking back one step alone. What it took out returns, what it added goes, and later work stays."""

from pathlib import Path
from typing import NamedTuple

from brickwork.base import BRICK_SUFFIX
from brickwork.bricks.header import Recipe
from brickwork.learning.changes import Change, Outcome, outcome, store
from brickwork.learning.correcting import forget, undo
from brickwork.storage.formats import album as albums
from brickwork.storage.formats import brickfile
from brickwork.storage.past import history
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import Folder, album_name, require_model
from brickwork.storage.recording import Recording
from brickwork.storage.transaction import Transaction


class _Effect(NamedTuple):
    """Of the step, on one label."""

    before: LabelContents | None
    added: set[int]
    dropped: set[int]


_NONE = _Effect(None, set(), set())


def take_back(folder: Folder, step: int, dry_run: bool) -> Outcome:
    require_model(folder.path)
    with Recording(folder, "restore", dry_run) as recording, recording.changing() as transaction:
        recipe = folder.summaries().sound().recipe
        effects = _effects(folder.path, step, transaction.record.step.step - 1)
        holders = folder.holders(set[int]().union(*(effect.dropped for effect in effects.values())))
        # An example that a later step gave to some label stays there.
        placed = set[int]().union(*(ids - effects.get(label, _NONE).added for label, ids in holders.items()))
        changes = []
        for label, effect in effects.items():
            if recipe and effect.before:
                advice = "Learn it again from its photos."
                recipe.require_same(effect.before.brick.header.recipe, str(folder.path), f"the old {label!r}", advice)
            changes += _reversed(transaction, label, effect, effect.dropped - placed - transaction.erased)
    return outcome(recording, changes)


def _reversed(transaction: Transaction, label: str, effect: _Effect, returning: set[int]) -> list[Change]:
    folder = transaction.folder
    present = LabelContents.of_label(folder, label)
    going = effect.added & present.ids if present else set()
    if not going and not returning:
        return []
    after = forget.without(folder, present, going) if present else None
    if effect.before and returning:
        staying = returning | (after.ids if after else set())
        back = forget.without(folder, effect.before, effect.before.ids - staying)
        after = undo.joined(after, back) if after and back else back
    return [store(transaction, present.brick if present else None, after, "restored")]


def _effects(model: Path, step: int, latest: int) -> dict[str, _Effect]:
    copies = undo.copies_since(model, step - 1, latest, asked_for=step)
    before, after = {}, {}
    for name in history.kept(model, step):
        if not name.lower().endswith(BRICK_SUFFIX):
            continue
        *_, as_left, as_found = model / name, *copies[name]
        if as_found.suffix == history.OLD:
            brick = brickfile.read(as_found)
            album = undo.album_before(model, album_name(brick.label), copies.get(album_name(brick.label), []))
            before[brick.label] = LabelContents.lone(brick).informed_by(_suited(album, brick.header.recipe))
        if as_left.suffix != history.NEW and (summary := history.old_summary(name, as_left)):
            after[summary.header.label] = set(summary.ids)
    effects = {}
    for label in before | after:
        old, new = before[label].ids if label in before else set(), after.get(label, set())
        effects[label] = _Effect(before.get(label), new - old, old - new)
    return effects


def _suited(stored: albums.Stored | None, recipe: Recipe) -> albums.Album:
    return stored.album if stored and stored.encoder == recipe.encoder.id else albums.Album.empty(recipe)
