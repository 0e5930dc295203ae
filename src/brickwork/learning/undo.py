"""`undo`: putting back the files that later steps replaced. An undo is a step too, so it can be taken back."""

from pathlib import Path

from brickwork.base import labels
from brickwork.base.advice import command
from brickwork.base.errors import BadBrick, BrickworkError, Conflict, NotFound
from brickwork.base.notices import log, warn
from brickwork.base.paths import BRICK_SUFFIX
from brickwork.bricks.brick import Brick
from brickwork.learning.changes import Change, Outcome, outcome, store
from brickwork.storage import album as albums
from brickwork.storage import brickfile, history, settings
from brickwork.storage.contents import LabelContents
from brickwork.storage.folder import ALBUM_SUFFIX, ALBUMS, Folder, album_name, require_model
from brickwork.storage.recording import Recording
from brickwork.storage.transaction import Transaction


def undo(folder: Folder, to: int | None, dry_run: bool) -> Outcome:
    require_model(folder.path)
    with Recording(folder, "undo", dry_run) as recording, recording.changing() as transaction:
        latest = transaction.record.step.step - 1
        target = _before_latest_standing(folder.path, latest) if to is None else to
        files = _files_after(folder.path, target, latest)
        restored = _read_bricks(files)
        changes = _restore_bricks(transaction, files, restored)
        for name, file in files.items():
            if name == settings.SETTINGS and file:
                settings.Settings.read(file)  # A damaged copy refuses the undo.
            if name == settings.SETTINGS or name.startswith(ALBUMS):
                transaction.put(name, file.read_bytes() if file else None, like=file)
        if target != latest:
            transaction.record.step.to = target
    log.info(f"{'It would return' if dry_run else 'Returned'} to the model as it was after step {target}.")
    record = history.read(folder.path, target)
    if not dry_run and record and record.step.version not in (None, recording.version):
        message = "Its version is not that step's, because of what was since erased, or changed by hand."
        warn("version_differs", message, step=target)
    return outcome(recording, changes)


def bring_back(folder: Folder, label: str, dry_run: bool) -> Outcome:
    """Restores one label as it last was, and leaves all later work as it is."""
    require_model(folder.path)
    with Recording(folder, "restore", dry_run) as recording, recording.changing() as transaction:
        scan = folder.summaries().sound()
        if label in scan.file_of:
            message = f"{folder.path} has a label {label!r}. To bring back an earlier one, first rename that."
            raise Conflict("label_taken", message, label=label)
        copy, contents = _last_copy(folder.path, label)
        if scan.recipe:
            advice = "Learn it again from its photos."
            scan.recipe.require_same(contents.brick.header.recipe, str(folder.path), f"the old {label!r}", advice)
        holders = folder.holders(transaction.decisions.against(label, contents.brick.ids))
        moved_on = {digest for ids in holders.values() for digest in ids}
        rest = contents.without(moved_on) if contents.can_drop(moved_on) else None
        if rest is None:
            message = (
                f"The examples of {label!r} are now in {labels.listing(holders)}. Rename that label, or move them."
            )
            raise Conflict("label_under_two_names", message, label=label, other=next(iter(holders)))
        file, _ = folder.find(label, None)
        change = store(transaction, file, None, rest, "restored", like=copy)
    return outcome(recording, [change])


def _last_copy(model: Path, label: str) -> tuple[Path, LabelContents]:
    known = set()
    for file in sorted(history.old_bricks(model), reverse=True):
        try:
            known.add(found := brickfile.peek(file).header.label)
            if found == label:
                brick = brickfile.read(file)
                album_copy = file.with_name(Path(album_name(label)).name + history.OLD)
                return file, LabelContents.lone(brick).informed_by(albums.read(album_copy, brick.header.recipe))
        except BadBrick:
            continue
    message = (
        f"The history of {model} has no label {label!r}.{labels.suggestion(label, known)} See it: "
        f"{command('log', model)}"
    )
    raise NotFound("no_such_label", message, label=label)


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


def _files_after(model: Path, target: int, latest: int) -> dict[str, Path | None]:
    """For each path that has changed since step `target`, what lay there then."""
    if not 0 <= target <= latest or not latest:
        message = f"{model} has no step {target}. See its history: {command('log', model)}"
        raise BrickworkError("no_such_step", message, step=target)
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
