"""`assemble`: bringing other bricks into a model, so that no example counts twice or returns once forgotten."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from brickwork.base import labels
from brickwork.base.advice import command, option
from brickwork.base.errors import BrickworkError, Conflict
from brickwork.base.named import NamedBytes
from brickwork.base.notices import log, warn
from brickwork.learning.changes import Action, Outcome, outcome, store
from brickwork.storage import brickfile, settings
from brickwork.storage.contents import LabelContents
from brickwork.storage.folder import Folder, Scan
from brickwork.storage.settings import example_id
from brickwork.storage.transaction import Recording, Transaction


@dataclass(frozen=True)
class _Incoming:
    origin: str  # Where the brick came from.
    contents: LabelContents


def assemble(
    folder: Folder,
    others: Sequence[Path | NamedBytes],
    *,
    only: Iterable[object] | None = None,
    prefix: str = "",
    replace: bool = False,
    combine: bool = False,
    dry_run: bool = False,
) -> Outcome:
    if replace and combine:
        message = f"{option('replace', True)} and {option('combine', True)} contradict each other. Give one of them."
        raise BrickworkError("options_clash", message, options=["replace", "combine"])
    incoming = _chosen([brick for other in others for brick in _read(other)], only, prefix)
    models = [] if prefix or replace else [other for other in others if isinstance(other, Path) and other.is_dir()]
    corrections = {other: settings.read_forgotten(other / settings.FORGOTTEN) for other in models}
    with Recording(folder, "assemble", dry_run) as recording, recording.changing() as transaction:
        scan = folder.summaries().sound()
        _require_one_recipe(folder, scan, incoming)
        on_both_sides = {brick.contents.label for brick in incoming} & scan.file_of.keys()
        before = {label: brickfile.read(folder.path / scan.file_of[label]) for label in on_both_sides}
        held = {label: LabelContents.read(folder.path, brick) for label, brick in before.items()}
        actions: dict[str, Action] = {}
        for brick in incoming:
            label = brick.contents.label
            ours = held.get(label)
            theirs = brick.contents.informed_by(ours.album) if ours else brick.contents
            allowed = _without_forgotten(transaction, theirs, brick.origin)
            if allowed is None:
                continue
            if replace and label in actions and not held[label].brick.has_same_examples(allowed.brick):
                raise Conflict(
                    "offered_twice",
                    f"{brick.origin} and an earlier source both offer {label!r}, so {option('replace', True)} cannot "
                    "choose. Assemble one at a time.",
                    label=label,
                )
            held[label], action = _settle(ours, allowed, brick.origin, replace, combine)
            if action != "unchanged" or label not in actions:
                actions[label] = action
        if scan.recipe is None and not dry_run:
            log.info(f"Starting a new model at {folder.path}.")
        changes = []
        for label, action in actions.items():
            file, _ = folder.find(label, scan.file_of.get(label))
            changes.append(store(transaction, file, before.get(label), held[label], action))
    for other, forgotten in corrections.items():
        _warn_of_corrections(folder, other, forgotten)
    return outcome(recording, changes)


def _read(other: Path | NamedBytes) -> list[_Incoming]:
    if isinstance(other, NamedBytes):
        return [_Incoming(other.name, LabelContents.lone(brickfile.from_bytes(other.name, other.read())))]
    advice = "Give a model folder or a brick file."
    if not other.exists():
        raise BrickworkError("source_missing", f"{other} does not exist. {advice}", source=other)
    if not other.is_dir():
        return [_Incoming(str(other), LabelContents.lone(brickfile.read(other)))]
    bricks = Folder(other).bricks().sound().files.values()
    if not bricks:
        raise BrickworkError("no_bricks", f"{other} holds no bricks. {advice}", source=other)
    return [_Incoming(str(other), LabelContents.read(other, brick)) for brick in bricks]


def _chosen(incoming: Sequence[_Incoming], only: Iterable[object] | None, prefix: str) -> list[_Incoming]:
    """Those that `only` asks for, under their names in our model."""
    names = labels.renaming((brick.contents.label for brick in incoming), only, prefix)
    chosen = []
    for brick in incoming:
        contents = brick.contents
        if contents.label in names:
            renamed = contents.brick.renamed(names[contents.label])
            chosen.append(_Incoming(brick.origin, LabelContents(renamed, contents.album)))
    return chosen


def _require_one_recipe(folder: Folder, scan: Scan, incoming: Sequence[_Incoming]) -> None:
    """A new model takes the recipe of the first brick."""
    recipe, holder = scan.recipe, str(folder.path)
    for brick in incoming:
        theirs = brick.contents.brick.header.recipe
        if recipe is None:
            recipe, holder = theirs, brick.origin
        if theirs != recipe:
            recipe.require_same(theirs, holder, brick.origin, _way_round(folder, brick.origin))


def _way_round(folder: Folder, origin: str) -> str:
    if not Path(origin).is_dir():
        return f"Teach the label from its photos: {command('learn', folder.path, 'PHOTOS', '--label', 'NAME')}"
    relearn = command("learn", folder.path, "PHOTOS", "--labels-from", origin)
    return f"Teach its labels from their photos, with every correction that it has had: {relearn}"


def _warn_of_corrections(folder: Folder, other: Path, forgotten: dict[str, set[int]]) -> None:
    """Assembling only adds, so what the other model forgot, or moved to another label, is still here."""
    file_of = folder.summaries().file_of
    for label in sorted(forgotten.keys() & file_of.keys()):
        held = folder.holders(forgotten[label], {label: file_of[label]}).get(label)
        if held:
            cure = command("forget", folder.path, *map(example_id, sorted(held)[:20]), "--label", label)
            warn(
                "correction_not_copied",
                f"{other} has taken {labels.counted(len(held), 'example')} out of {label!r} that "
                f"{folder.path} still holds. To do the same: {cure}",
                label=label,
                count=len(held),
            )


def _without_forgotten(transaction: Transaction, theirs: LabelContents, origin: str) -> LabelContents | None:
    """Their label without the examples that this model has forgotten or erased. None if it has no others."""
    banned = transaction.erased | transaction.forgotten.get(theirs.label, set())
    held = banned.intersection(theirs.brick.hashes.tolist()) if banned else set()
    if not held:
        return theirs
    said = f"{theirs.label!r} in {origin} holds {labels.counted(len(held), 'example')} that this model has forgotten"
    if not theirs.can_drop(held):
        cure = command("forget", "THEIR-MODEL", *map(example_id, sorted(held)[:20]))
        raise Conflict(
            "holds_forgotten",
            f"{said}, and has no whole album to take them out by. Nothing was changed. "
            f"Assemble from its model's folder, or first run there: {cure}",
            label=theirs.label,
            count=len(held),
        )
    warn("forgotten_stay_out", f"{said}. What was forgotten stays out.", label=theirs.label, count=len(held))
    return theirs.without(held)


def _settle(
    ours: LabelContents | None, theirs: LabelContents, origin: str, replace: bool, combine: bool
) -> tuple[LabelContents, Action]:
    """What a label is to hold, given what each side has of it."""
    if ours is None:
        return theirs, "created"
    here, there = ours.brick.examples, theirs.brick.examples
    shared = int(ours.brick.holds(theirs.brick.hashes).sum())
    if shared == there and (shared == here or not replace):
        return ours.informed_by(theirs.album), "unchanged"
    if shared == here:
        return theirs, "extended"
    if replace:
        return theirs, "replaced"
    both = (
        f"The label {ours.label!r} has {labels.counted(here, 'example')} here and {there:,} "
        f"in {origin}, {shared:,} of them shared."
    )
    if reason := ours.why_not_combine(theirs):
        raise Conflict("cannot_combine", f"{both} {reason}", label=ours.label)
    if not combine:
        raise Conflict(
            "label_on_both_sides",
            f"{both} Add {option('combine', True)} to pool them, {option('replace', True)} to take theirs, or "
            f"{option('prefix')} to keep both.",
            label=ours.label,
        )
    return ours.combined(theirs), "combined"
