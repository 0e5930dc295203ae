"""`remove` and `rename`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from brickwork.base import labels
from brickwork.base.errors import BrickworkError, Conflict, command, log
from brickwork.base.paths import BRICK_SUFFIX
from brickwork.storage import brickfile
from brickwork.storage.folder import Folder, album_name, brick_names, removal, require_model
from brickwork.storage.journal import View
from brickwork.storage.traces import Traces
from brickwork.storage.transaction import Recording, Transaction


def remove(folder: Folder, wanted: Sequence[object], files: Sequence[str], erase: bool, dry_run: bool) -> list[str]:
    """Deletes labels, and files by name. Works in a damaged folder, which is how one is mended."""
    require_model(folder.path)
    for file in map(Path, files):
        inside = len(file.parts) == 1 or file.parent.resolve() == folder.path.resolve()
        if not inside or not file.name.lower().endswith(BRICK_SUFFIX):
            raise BrickworkError(f"{file} is not a brick file of {folder.path}. Give a name that `list` shows.")
    removed = []
    with Recording(folder, "remove", dry_run) as recording, recording.changing() as transaction:
        scan, names = folder.summaries(), brick_names(View.of(folder.path))
        for label in dict.fromkeys(map(labels.normalise, wanted)):
            holding = [name for name, summary in scan.files.items() if summary.header.label == label]
            for name in holding:
                transaction.put(name, None)
                transaction.note(label, dropped=scan.files[name].examples)
            if holding or (erase and _has_traces(transaction, label)):
                transaction.put(album_name(label), None)
                removed.append(label)
            elif os.path.isfile(label) and not label.lower().endswith(BRICK_SUFFIX):
                log.warning(
                    f"{label} is a file, not a label. To take an example out: {command('forget', folder.path, label)}"
                )
            elif label in names:
                log.warning(f"{label} is a file, not a label. To delete it: {removal(folder.path, label)}")
            else:
                log.warning(f"{folder.path} has no label {label!r}.{labels.suggestion(label, scan.file_of)}")
        for name in (Path(file).name for file in files):
            if name in names:
                transaction.put(name, None)
                removed.append(name)
            else:
                log.warning(f"{folder.path} has no file {name!r}.{labels.suggestion(name, names)}")
        if erase and removed:
            _erase(transaction, set(removed) - set(names), set(removed) & set(names))
    return removed


def _has_traces(transaction: Transaction, label: str) -> bool:
    model, staying = transaction.folder.path, set(transaction.folder.summaries().file_of)
    traces = Traces.of(model, {label}, set(), staying, transaction.record.step.step)
    return (model / album_name(label)).exists() or any(traces.in_history(model))


def _erase(transaction: Transaction, names: set[str], files: set[str]) -> None:
    """Erases the labels' names, and every example that they ever held, unless another label holds it now."""
    from brickwork.storage.erasure import ids_in

    folder, now = transaction.folder, transaction.record.step.step
    label_of = {file: summary.header.label for file, summary in folder.summaries().files.items()}
    staying = {label: file for file, label in label_of.items() if file not in files and label not in names}
    going = names | (set(label_of.values()) - set(staying))
    traces = Traces.of(folder.path, going, files, set(staying), now)

    present = traces.in_model(folder.path, now, label_of)
    ever_held = ids_in([*present.items(), *traces.in_history(folder.path)])
    ever_held.update(*(transaction.forgotten.get(name, ()) for name in traces.names[now]))
    held_by_others = folder.holders(ever_held, staying).values()

    for name in present:
        transaction.put(name, None)
    transaction.put_forgotten({name: set() for name in traces.names[now]})
    transaction.erase(ever_held.difference(*held_by_others), traces)


def rename(folder: Folder, old: object, new: object) -> None:
    old, new = labels.normalise(old), labels.normalise(new)
    require_model(folder.path)
    with Recording(folder, "rename") as recording, recording.changing() as transaction:
        file_of = folder.summaries().sound().file_of
        if old not in file_of and new not in file_of:
            raise BrickworkError(
                f"{folder.path} has no label {old!r}.{labels.suggestion(old, file_of)} "
                f"See its labels: {command('list', folder.path)}"
            )
        if old not in file_of:
            log.warning(f"{folder.path} has no label {old!r}, but has {new!r}, so it seems renamed already.")
        elif new not in file_of:
            from brickwork.storage.holding import Holding

            before = Holding.read(folder.path, brickfile.read(folder.path / file_of[old]))
            transaction.put(file_of[old], None)
            transaction.put(album_name(old), None)
            transaction.put_brick(folder.find(new, None)[0], renamed := before.brick.renamed(new))
            transaction.put_album(Holding(renamed, before.album))
            if forgotten := transaction.forgotten.get(old):  # Copies elsewhere may have either name.
                transaction.put_forgotten({new: forgotten | transaction.forgotten.get(new, set())})
            transaction.note(old)
            transaction.note(new)
        elif old != new:
            raise Conflict(f"{folder.path} already has a label {new!r}. Remove it first, or choose another name.")


def keep(transaction: Transaction, albums: bool, thumbnails: bool) -> None:
    """Sets what is kept from now on. Turning albums or thumbnails off also takes out those that there are."""
    from brickwork.storage.holding import Holding

    stored, folder = transaction.settings, transaction.folder
    if (wanted := replace(stored, albums=albums, thumbnails=thumbnails)) != stored:
        transaction.put_settings(wanted)
        keeps_less = stored.thumbnails > thumbnails or stored.albums > albums
        for brick in folder.bricks().files.values() if keeps_less else ():
            transaction.put_album(Holding.read(folder.path, brick))


def keep_thumbnails(folder: Folder, wanted: bool) -> int | None:
    """The step, if anything changed. Thumbnails lie in albums, so wanting them turns those on."""
    with Recording(folder, "settings") as recording, recording.changing() as transaction:
        keep(transaction, transaction.settings.albums or wanted, wanted)
    return recording.step
