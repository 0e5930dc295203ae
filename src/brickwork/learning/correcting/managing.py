"""`remove` and `rename`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from brickwork.base import labels
from brickwork.base.advice import command
from brickwork.base.errors import BrickworkError, Conflict
from brickwork.base.notices import warn
from brickwork.base.paths import BRICK_SUFFIX
from brickwork.bricks.header import FLAW, flaw_label, part_of
from brickwork.learning.changes import Change, Outcome, outcome, warn_of_spellings
from brickwork.storage.formats import brickfile
from brickwork.storage.formats.brickfile import Summary
from brickwork.storage.journal import View
from brickwork.storage.past.traces import Traces
from brickwork.storage.reading.folder import (
    Folder,
    Scan,
    album_name,
    brick_names,
    no_such_label,
    removal,
    require_model,
)
from brickwork.storage.recording import Recording
from brickwork.storage.transaction import Transaction


@dataclass(frozen=True, kw_only=True)
class Removed(Outcome):
    """The outcome of `remove`."""

    removed: list[str]  # The labels, and the names of the files.


@dataclass(frozen=True, kw_only=True)
class Renamed(Outcome):
    """The outcome of `rename`."""

    label: str  # The new name.


def remove(folder: Folder, wanted: Sequence[object], files: Sequence[str], erase: bool, dry_run: bool) -> Removed:
    """Deletes labels, and files by name. It works in a damaged folder, which is how one is mended."""
    require_model(folder.path)
    wanted_files = dict.fromkeys(_brick_name(folder, Path(file)) for file in files)
    wanted_labels = dict.fromkeys(map(labels.normalise, wanted))
    with Recording(folder, "remove", dry_run) as recording, recording.changing() as transaction:
        scan = folder.summaries()
        present = brick_names(View.of(folder.path))
        gone_labels = [label for label in wanted_labels if _remove_label(transaction, label, present, erase)]
        gone_files = [name for name in wanted_files if _remove_file(transaction, name, present)]
        if erase and (gone_labels or gone_files):
            _erase(transaction, set(gone_labels), set(gone_files))

    changes = []
    staying = {summary.header.label for file, summary in scan.files.items() if file not in gone_files}
    for label, file in scan.file_of.items():
        if label in gone_labels or label not in staying:
            changes.append(Change(label, "removed", 0, dropped=scan.files[file].examples))
    common = outcome(recording, changes)
    return Removed(changes=changes, step=common.step, version=common.version, removed=gone_labels + gone_files)


def _brick_name(folder: Folder, file: Path) -> str:
    is_inside = len(file.parts) == 1 or file.parent.resolve() == folder.path.resolve()
    if not is_inside or not file.name.lower().endswith(BRICK_SUFFIX):
        message = f"{file} is not a brick file of {folder.path}. Give a name that `list` shows."
        raise BrickworkError("no_such_file", message, file=file)
    return file.name


def _remove_label(transaction: Transaction, label: str, present: list[str], erase: bool) -> bool:
    """Whether there was anything to remove."""
    folder = transaction.folder
    scan = folder.summaries()
    label_files = [name for name, summary in scan.files.items() if summary.header.label == label]
    for name in label_files:
        transaction.put(name, None)
        transaction.note(label, dropped=scan.files[name].examples)
    if label_files or (erase and _has_traces(transaction, label)):
        transaction.put(album_name(label), None)
        return True

    if os.path.isfile(label) and not label.lower().endswith(BRICK_SUFFIX):
        message = f"{label} is a file, not a label. To take an example out: {command('forget', folder.path, label)}"
    elif label in present:
        message = f"{label} is a file, not a label. To delete it: {removal(folder.path, label)}"
    else:
        message = f"{folder.path} has no label {label!r}.{labels.suggestion(label, scan.file_of)}"
    warn("no_such_label", message, label=label)
    return False


def _remove_file(transaction: Transaction, name: str, present: list[str]) -> bool:
    if name in present:
        transaction.put(name, None)
        if summary := transaction.folder.summaries().files.get(name):
            transaction.note(summary.header.label, dropped=summary.examples)
    else:
        message = f"{transaction.folder.path} has no file {name!r}.{labels.suggestion(name, present)}"
        warn("no_such_file", message, file=name)
    return name in present


def _has_traces(transaction: Transaction, label: str) -> bool:
    model = transaction.folder.path
    staying = set(transaction.folder.summaries().file_of)
    traces = Traces.of(model, {label}, set(), staying, transaction.record.step.step)
    return (model / album_name(label)).exists() or any(traces.in_history(model))


def _erase(transaction: Transaction, names: set[str], files: set[str]) -> None:
    """Erases the labels' names, and every example that they ever held, unless another label holds it now."""
    from brickwork.storage.past.erasure import ids_in

    folder = transaction.folder
    step = transaction.record.step.step
    label_of = {file: summary.header.label for file, summary in folder.summaries().files.items()}
    staying = {label: file for file, label in label_of.items() if file not in files and label not in names}
    going = names | (set(label_of.values()) - set(staying))
    traces = Traces.of(folder.path, going, files, set(staying), step)

    present = traces.in_model(folder.path, step, label_of)
    ever_held = ids_in([*present.items(), *traces.in_history(folder.path)])
    held_by_others = folder.holders(ever_held, staying).values()

    for name in present:
        transaction.put(name, None)
    transaction.erase(ever_held.difference(*held_by_others), traces)


def rename(folder: Folder, old: str, new: str, dry_run: bool) -> Renamed:
    require_model(folder.path)
    changes = []
    with Recording(folder, "rename", dry_run) as recording, recording.changing() as transaction:
        scan = folder.summaries().sound()
        file_of = scan.file_of
        if old not in file_of and new not in file_of:
            raise no_such_label(old, file_of)
        if old not in file_of:
            message = f"{folder.path} has no label {old!r}, but has {new!r}, so it seems renamed already."
            warn("already_renamed", message, label=new)
        elif new not in file_of:
            warn_of_spellings(file_of.keys() - {old}, [new])
            changes = [_rename(transaction, file_of[was], name) for was, name in _new_names(scan, old, new).items()]
        elif old != new:
            message = f"{folder.path} already has a label {new!r}. Remove it first, or choose another name."
            raise Conflict("label_taken", message, label=new)
    common = outcome(recording, changes)
    return Renamed(changes=changes, step=common.step, version=common.version, label=new)


def _new_names(scan: Scan[Summary], old: str, new: str) -> dict[str, str]:
    """A part's kinds of flaw are named after it, and follow it."""
    roles = {summary.header.label: summary.header.role for summary in scan.files.values()}
    parts = [label for label, role in roles.items() if not role]
    if roles[old] == FLAW and not part_of(new, parts):
        example = flaw_label(part_of(old, parts) or "PART", new)
        raise BrickworkError("bad_label", f"A kind of flaw is named after its part. Give a name such as {example!r}.")
    if old == labels.BACKGROUND or new in (labels.BACKGROUND, labels.UNKNOWN):
        message = f"{labels.BACKGROUND!r} and {labels.UNKNOWN!r} are for finding. Rename no label to or from them."
        raise BrickworkError("bad_label", message)
    flaws = [label for label, role in roles.items() if role == FLAW and part_of(label, parts) == old]
    names = {label: labels.normalise(new + label.removeprefix(old)) for label in (old, *flaws)}
    for name in roles.keys() & names.values():
        message = f"There is already a label {name!r}. Remove it first, or choose another name."
        raise Conflict("label_taken", message, label=name)
    return names


def _rename(transaction: Transaction, file: str, new: str) -> Change:
    from brickwork.storage.reading.contents import LabelContents

    folder = transaction.folder
    before = LabelContents.read(folder.path, brickfile.read(folder.path / file))
    renamed = before.brick.renamed(new)
    new_file, _ = folder.find(new, None)
    transaction.put(file, None)
    transaction.put(album_name(before.label), None)
    transaction.put_brick(new_file, renamed, like=folder.path / file)
    transaction.put_album(LabelContents(renamed, before.album), like=folder.path / album_name(before.label))
    transaction.note(before.label)
    transaction.note(new)
    return Change(new, "renamed", renamed.examples)
