"""`undo`: putting back the files that later steps replaced. An undo is a step too, so it can be taken back."""

from pathlib import Path

from brickwork.base.advice import command
from brickwork.base.errors import BadBrick, BrickworkError, Conflict
from brickwork.base.notices import log, warn
from brickwork.base.paths import BRICK_SUFFIX
from brickwork.bricks.brick import Brick
from brickwork.learning.changes import Change, Outcome, outcome
from brickwork.storage import brickfile, history, settings
from brickwork.storage.folder import ALBUMS, Folder, require_model
from brickwork.storage.transaction import Recording, Transaction

_READERS = {settings.SETTINGS: settings.Settings.read, settings.FORGOTTEN: settings.read_forgotten}


def undo(folder: Folder, to: int | None, dry_run: bool) -> Outcome:
    require_model(folder.path)
    with Recording(folder, "undo", dry_run) as recording, recording.changing() as transaction:
        latest = transaction.record.step.step - 1
        target = _before_latest_standing(folder.path, latest) if to is None else to
        files = _files_after(folder.path, target, latest)
        changes = _restore_bricks(transaction, {n: f for n, f in files.items() if n.lower().endswith(BRICK_SUFFIX)})
        for name, file in files.items():
            if file and name in _READERS:
                _READERS[name](file)
            if name in _READERS or name.startswith(ALBUMS):
                transaction.put(name, file.read_bytes() if file else None)
        if target != latest:
            transaction.record.step.to = target
    log.info(f"{'It would return' if dry_run else 'Returned'} to the model as it was after step {target}.")
    record = history.read(folder.path, target)
    if not dry_run and record and record.step.version not in (None, recording.version):
        warn(
            "version_differs",
            "Its version is not that step's, because of what was since erased, or changed by hand.",
            step=target,
        )
    return outcome(recording, changes)


def _before_latest_standing(model: Path, number: int) -> int:
    """Steps that an undo has passed over no longer stand."""
    while (record := history.read(model, number)) and record.step.to is not None and record.step.to < number:
        number = record.step.to
    if record is None:
        raise Conflict(
            "nothing_to_undo",
            f"{model} has no step left to undo. See its history: {command('log', model)}",
            model=model,
        )
    return number - 1


def _files_after(model: Path, target: int, latest: int) -> dict[str, Path | None]:
    """For each path that has changed since step `target`, what lay there then."""
    if not 0 <= target <= latest or not latest:
        raise BrickworkError(
            "no_such_step", f"{model} has no step {target}. See its history: {command('log', model)}", step=target
        )
    files: dict[str, Path | None] = {}
    for number in range(latest, target, -1):
        record, kept = history.read(model, number), history.kept(model, number)
        if record is None or record.files != len(kept):
            raise Conflict(
                "step_gone",
                f"Step {number} of {model} has aged out of its history, or is damaged, so nothing was changed. "
                f"The earliest that it can return to is: {command('undo', model, '--to', number)}",
                step=number,
            )
        files |= {name: file if file.suffix == history.OLD else None for name, file in kept.items()}
    return files


def _restore_bricks(transaction: Transaction, files: dict[str, Path | None]) -> list[Change]:
    now = transaction.folder.bricks().files
    restored = {name: _read(file) for name, file in files.items() if file}
    returning = {brick.label for brick in restored.values()}
    # A copy made by hand would give a returning label two files.
    files = {name: None for name, brick in now.items() if brick.label in returning} | files
    staying = next((brick for name, brick in now.items() if name not in files), None)
    for name, brick in restored.items():
        transaction.require_not_erased(brick)
        if staying:
            advice = f"Remove {staying.label!r} and its like first."
            staying.header.recipe.require_same(brick.header.recipe, repr(staying.label), f"the old {name}", advice)
    for name, file in files.items():
        transaction.put(name, file.read_bytes() if file else None)
    before = {brick.label: brick for name, brick in now.items() if name in files}
    after = {brick.label: brick for brick in restored.values()}
    changes = [
        Change.between(before.get(label), after.get(label), "restored")
        for label in before | after
        if label not in before or label not in after or before[label].checksum != after[label].checksum
    ]
    for change in changes:
        transaction.note(change.label, change.added, change.dropped)
    return changes


def _read(file: Path) -> Brick:
    try:
        return brickfile.read(file)
    except BadBrick as bad:
        raise Conflict(
            "history_damaged",
            f"The history's copy {file} is damaged, so nothing was changed. Learn it again.",
            file=file,
        ) from bad
