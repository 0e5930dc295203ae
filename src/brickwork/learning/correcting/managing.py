"""`remove` and `rename`."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from brickwork.base import BRICK_SUFFIX, BrickworkError, Conflict, command, labels, option, warn
from brickwork.bricks.header import FLAW, flaw_label, part_of
from brickwork.learning.changes import Change, Outcome, outcome, require_album_kept, warn_of_spellings
from brickwork.storage.formats.brickfile import Summary
from brickwork.storage.journal import View
from brickwork.storage.past import history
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
        known = [*scan.files.values(), *(history.old_summaries(folder.path) if erase and wanted_labels else ())]
        flaws = flaws_of(wanted_labels.keys(), known, scan)
        going = list(dict.fromkeys([*wanted_labels, *flaws]))
        changes = remove_labels(transaction, going)
        removed = {change.label for change in changes}
        if erase:
            removed |= _with_traces(transaction, set(going) - removed, set(scan.file_of))
        for label in wanted_labels.keys() - removed - {part_of(flaw, wanted_labels) for flaw in flaws}:
            _warn_of_absent(folder, label, present, scan)
        gone_files = [name for name in wanted_files if _has_file(folder, name, present)]
        changes += _remove_files(transaction, set(gone_files), scan)
        if erase and (removed or gone_files):
            _erase(transaction, removed, set(gone_files))
    return outcome(recording, changes, Removed, removed=[*filter(removed.__contains__, going), *gone_files])


def flaws_of(parts: Collection[str], among: Iterable[Summary], scan: Scan[Summary]) -> list[str]:
    """The kinds of flaw of some parts. They go with their part, so that a new one of that name inherits none."""
    all_parts = {*parts, *(summary.header.label for summary in scan.files.values() if not summary.header.role)}
    flaws = dict.fromkeys(summary.header.label for summary in among if summary.header.role == FLAW)
    return [flaw for flaw in flaws if part_of(flaw, all_parts - {flaw}) in parts]


def remove_labels(transaction: Transaction, going: Collection[str]) -> list[Change]:
    """With every file that holds one of them."""
    scan, wanted = transaction.folder.summaries(), set(going)
    return _remove_files(transaction, {name for name in scan.files if scan.files[name].header.label in wanted}, scan)


def _remove_files(transaction: Transaction, names: set[str], scan: Scan[Summary]) -> list[Change]:
    staying = {summary.header.label for name, summary in scan.files.items() if name not in names}
    changes = {}
    for name in names:
        transaction.put(name, None)
    for name, summary in scan.files.items():
        label = summary.header.label
        if name in names:
            transaction.note(label, dropped=summary.examples)
        if label not in staying:
            transaction.put(album_name(label), None)
            transaction.decide("removed", label, summary.ids)
            changes[label] = Change.between(summary, None, "removed")
    return list(changes.values())


def _brick_name(folder: Folder, file: Path) -> str:
    is_inside = len(file.parts) == 1 or file.parent.resolve() == folder.path.resolve()
    if not is_inside or not file.name.lower().endswith(BRICK_SUFFIX):
        message = f"{file} is not a brick file of {folder.path}. Give a name that `list` shows."
        raise BrickworkError("no_such_file", message, file=file)
    return file.name


def _warn_of_absent(folder: Folder, label: str, present: list[str], scan: Scan[Summary]) -> None:
    if os.path.isfile(label) and not label.lower().endswith(BRICK_SUFFIX):
        message = f"{label} is a file, not a label. To take an example out: {command('forget', folder.path, label)}"
    elif label in present:
        message = f"{label} is a file, not a label. To delete it: {removal(folder.path, label)}"
    else:
        message = f"{folder.path} has no label {label!r}.{labels.suggestion(label, scan.file_of)}"
    warn("no_such_label", message, label=label)


def _has_file(folder: Folder, name: str, present: list[str]) -> bool:
    if name not in present:
        warn("no_such_file", f"{folder.path} has no file {name!r}.{labels.suggestion(name, present)}", file=name)
    return name in present


def _with_traces(transaction: Transaction, absent: set[str], staying: set[str]) -> set[str]:
    """Those of some absent labels of which an album, or the history, still has something."""
    model, step = transaction.folder.path, transaction.record.step.step
    return {
        label
        for label in absent
        if (model / album_name(label)).exists()
        or any(Traces.of(model, {label}, set(), staying, step).in_history(model))
    }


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


def rename(folder: Folder, old: str, new: str, combine: bool, dry_run: bool) -> Renamed:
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
        elif old != new:
            names = _new_names(scan, old, new)
            for taken in [name for name in names.values() if name in file_of and not combine]:
                message = (
                    f"{folder.path} already has a label {taken!r}. Choose another name or, if the two are one label, "
                    f"add {option('combine', True)} to join them."
                )
                raise Conflict("label_taken", message, label=taken)
            warn_of_spellings(file_of.keys() - {old}, [new])
            changes = [_rename(transaction, was, name) for was, name in names.items()]
    return outcome(recording, changes, Renamed, label=new)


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
    if roles.get(new, roles[old]) != roles[old]:
        raise Conflict("label_taken", f"{new!r} is another sort of label than {old!r}. Choose another name.", label=new)
    renamed = old, *flaws_of([old], scan.files.values(), scan)
    return {label: labels.normalise(new + label.removeprefix(old)) for label in renamed}


def _rename(transaction: Transaction, old: str, new: str) -> Change:
    from brickwork.storage.reading.contents import LabelContents

    folder = transaction.folder
    before, namesake = (LabelContents.of_label(folder, label) for label in (old, new))
    assert before
    after = LabelContents(before.brick.renamed(new), before.album)
    if namesake:
        if reason := namesake.why_not_combine(after):
            raise Conflict("cannot_combine", f"{old!r} and {new!r} cannot be joined. {reason}", label=new)
        after = namesake.combined(after).finished()
        require_album_kept(folder, new, after.brick.examples)
    file, _ = folder.find(old)
    transaction.put(file, None)
    transaction.put(album_name(old), None)
    transaction.put_brick(folder.find(new)[0], after.brick, like=folder.path / file)
    transaction.put_album(after, like=folder.path / album_name(old))
    transaction.decide("renamed", old, before.ids, to=new)
    transaction.note(old)
    transaction.note(new)
    return (
        Change.between(namesake.brick, after.brick, "combined") if namesake else Change(new, "renamed", len(after.ids))
    )
