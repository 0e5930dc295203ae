"""`undo`: putting back the files that later steps replaced. An undo is a step too, so it can be taken back."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from brickwork.base import BRICK_SUFFIX, BadBrick, BrickworkError, Conflict, NotFound, command, labels, log, warn
from brickwork.bricks.brick import Brick
from brickwork.learning.changes import Change, Outcome, outcome, store
from brickwork.learning.correcting.managing import flaws_of
from brickwork.storage.formats import album as albums
from brickwork.storage.formats import brickfile
from brickwork.storage.formats.decisions import DECISIONS, Decisions
from brickwork.storage.formats.settings import SETTINGS, Settings, read_file
from brickwork.storage.past import history
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import ALBUM_SUFFIX, ALBUMS, Folder, album_name, require_model
from brickwork.storage.recording import Recording
from brickwork.storage.transaction import Transaction


def undo(folder: Folder, to: int | None, dry_run: bool) -> Outcome:
    require_model(folder.path)
    with Recording(folder, "undo", dry_run) as recording, recording.changing() as transaction:
        latest = transaction.record.step.step - 1
        target = _before_latest_standing(folder.path, latest) if to is None else to
        copies = copies_since(folder.path, target, latest, asked_for=target)
        files = {name: kept[-1] if kept[-1].suffix == history.OLD else None for name, kept in copies.items()}
        restored = _read_bricks(files)
        changes = _restore_bricks(transaction, files, restored)
        for name in filter(lambda name: name.startswith(ALBUMS), files):
            _restore_album(transaction, name, copies[name])
        if SETTINGS in files:
            transaction.put_settings(Settings.read(files[SETTINGS]))
        decisions = read_file(files[DECISIONS], Decisions.parse, None) if DECISIONS in files else transaction.decisions
        transaction.put_decisions(decisions or Decisions())
        if target != latest:
            transaction.record.step.to = target
    log.info(f"{'It would return' if dry_run else 'Returned'} to the model as it was after step {target}.")
    record = history.read(folder.path, target)
    if not dry_run and record and record.step.version not in (None, recording.version):
        message = "Its version is not that step's, because of what was since erased, or changed by hand."
        warn("version_differs", message, step=target)
    return outcome(recording, changes)


def bring_back(folder: Folder, label: str, dry_run: bool) -> Outcome:
    """Restores one label as it last was, with its flaws. All later work stays, also under the same name."""
    require_model(folder.path)
    with Recording(folder, "restore", dry_run) as recording, recording.changing() as transaction:
        scan = folder.summaries().sound()
        present = folder.brick(label)
        copy, old = _last_removed(transaction, label, present)
        if scan.recipe:
            advice = "Learn it again from its photos."
            scan.recipe.require_same(old.brick.header.recipe, str(folder.path), f"the old {label!r}", advice)
        restored = old if present is None else joined(LabelContents.read(folder.path, present), old)
        changes = [store(transaction, present, restored, "restored", like=copy)]
        kept = history.kept(folder.path, int(copy.parent.name))
        went_too = filter(None, itertools.starmap(history.old_summary, kept.items()))
        for flaw in flaws_of([label], went_too, scan):
            if flaw not in scan.file_of:
                changes.append(
                    store(transaction, None, _last_removed(transaction, flaw, None)[1], "restored", like=copy)
                )
    return outcome(recording, changes)


def _last_removed(transaction: Transaction, label: str, present: Brick | None) -> tuple[Path, LabelContents]:
    """The latest copy that is no earlier state of a present label, without the examples that have moved on."""
    folder = transaction.folder
    holders: list[str] = []
    for file, copy in _copies(folder.path, label):
        if present and present.holds(copy.brick.hashes).any():
            continue
        held = folder.holders(transaction.decisions.against(label, copy.brick.ids))
        moved_on = set[int]().union(*held.values())
        if copy.can_drop(moved_on) and (rest := copy.without(moved_on)):
            return file, rest
        holders = holders or list(held)
    if holders:
        message = f"The examples of {label!r} are now in {labels.listing(holders)}. Rename that label, or move them."
        raise Conflict("label_under_two_names", message, label=label, other=holders[0])
    known = {summary.header.label for summary in history.old_summaries(folder.path)} - {label}
    message = (
        f"The history of {folder.path} has no removed label {label!r}.{labels.suggestion(label, known)} See it: "
        f"{command('log', folder.path)}"
    )
    raise NotFound("no_such_label", message, label=label)


def _copies(model: Path, label: str) -> Iterator[tuple[Path, LabelContents]]:
    """The history's sound copies of a label, the latest first."""
    for file in sorted(history.old_bricks(model), reverse=True):
        try:
            if brickfile.peek(file).header.label != label:
                continue
            brick = brickfile.read(file)
        except BadBrick:
            continue
        album_copy = file.with_name(Path(album_name(label)).name + history.OLD)
        yield file, LabelContents.lone(brick).informed_by(albums.read(album_copy, brick.header.recipe))


def joined(present: LabelContents, old: LabelContents) -> LabelContents:
    if present.why_not_combine(old):
        message = (
            f"The label {old.label!r} was started again, and the two cannot be combined. First rename the new one."
        )
        raise Conflict("label_taken", message, label=old.label)
    return present.combined(old)


def _before_latest_standing(model: Path, number: int) -> int:
    """Steps that an undo has passed over no longer stand."""
    record = history.read(model, number)
    while record and record.step.to is not None and record.step.to < number:
        number = record.step.to
        record = history.read(model, number)
    if record is None:
        message = f"{model} has no step left to undo. See its history: {command('log', model)}"
        raise Conflict("nothing_to_undo", message, model=model)
    return number - 1


def copies_since(model: Path, target: int, latest: int, asked_for: int) -> dict[str, list[Path]]:
    """For each path that has changed since step `target`, what each later step kept of it, the latest first."""
    if target < 0 or asked_for > latest or not latest:
        message = f"{model} has no step {asked_for}. See its history: {command('log', model)}"
        raise BrickworkError("no_such_step", message, step=asked_for)
    copies: dict[str, list[Path]] = {}
    for number in range(latest, target, -1):
        record, kept = history.read(model, number), history.kept(model, number)
        if record is None or record.files != len(kept):
            raise Conflict(
                "step_gone",
                f"Step {number} of {model} has aged out of its history, or is damaged, so nothing was changed. "
                f"The earliest that it can return to is: {command('undo', model, '--to', number)}",
                step=number,
            )
        for name, file in kept.items():
            copies.setdefault(name, []).append(file)
    return copies


def album_before(model: Path, name: str, copies: list[Path]) -> albums.Stored | None:
    """As it was before the steps that kept these `copies`, the latest first."""
    album = albums.read_any(model / name)
    for copy in copies:
        album = albums.before_step(copy, album)
    return album


def _restore_album(transaction: Transaction, name: str, copies: list[Path]) -> None:
    album = album_before(transaction.folder.path, name, copies)
    if album:
        transaction.put_album_file(name, album, like=copies[-1])
    else:
        transaction.put(name, None)


def _read_bricks(files: dict[str, Path | None]) -> dict[str, Brick]:
    """The old bricks. One that is damaged is taken out of `files` with its album, so both stay as they are now."""
    bricks = {}
    for name, file in list(files.items()):
        if file and name.lower().endswith(BRICK_SUFFIX):
            try:
                bricks[name] = brickfile.read(file)
            except BadBrick:
                message = f"The history's copy of {name} is damaged, so that one file stays as it is now."
                warn("history_damaged", message, file=name)
                del files[name]
                files.pop(f"{ALBUMS}/{Path(name).stem}{ALBUM_SUFFIX}", None)
    return bricks


def _restore_bricks(
    transaction: Transaction, files: dict[str, Path | None], restored: dict[str, Brick]
) -> list[Change]:
    """Only the heads of the present bricks are read."""
    now = transaction.folder.summaries().files
    after = {brick.label: brick for brick in restored.values()}
    # A copy made by hand would give a returning label two files.
    going = {name: None for name, summary in now.items() if summary.header.label in after}
    bricks = going | {name: file for name, file in files.items() if name.lower().endswith(BRICK_SUFFIX)}
    staying = next((summary.header for name, summary in now.items() if name not in bricks), None)
    for name, brick in restored.items():
        transaction.require_not_erased(brick)
        if staying:
            advice = f"Remove {staying.label!r} and its like first."
            staying.recipe.require_same(brick.header.recipe, repr(staying.label), f"the old {name}", advice)
    for name, file in bricks.items():
        transaction.put(name, file.read_bytes() if file else None, like=file)

    before = {summary.header.label: summary for name, summary in now.items() if name in bricks}
    changes = []
    for label in before | after:
        if label not in before or label not in after or before[label].checksum != after[label].checksum:
            changes.append(Change.between(before.get(label), after.get(label), "restored"))
            transaction.note(label, changes[-1].added, changes[-1].dropped)
    return changes
