"""`learn`: plan, study, and commit."""

from collections.abc import Sequence
from dataclasses import dataclass

from brickwork.base.notices import log, warn
from brickwork.base.progress import Progress
from brickwork.base.skipping import SkipLog
from brickwork.bricks.header import Header, Recipe
from brickwork.encoders.encoder import Encoder
from brickwork.learning import forget, plan, relabelling
from brickwork.learning.changes import Change, Outcome, outcome
from brickwork.learning.commit import Committer
from brickwork.learning.configure import Keeping
from brickwork.learning.study import Executor, Studied, study
from brickwork.sources import Example, trees
from brickwork.storage.contents import LabelContents
from brickwork.storage.folder import Folder
from brickwork.storage.settings import SETTINGS, Settings
from brickwork.storage.transaction import Recording


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of `Model.learn` that bear on the work."""

    replace: bool
    move: bool
    strict: bool
    dry_run: bool
    keeping: Keeping
    teacher: Folder | None  # The model that the labels were taken from.
    device: str | None
    progress: Progress | None
    step: int | None


def teach(
    folder: Folder, recipe: Recipe, encoder: Encoder, examples: Sequence[Example], executor: Executor, options: Options
) -> Outcome:
    skips = SkipLog(options.strict)
    file_of = folder.summaries().sound().file_of
    if not file_of and not options.dry_run:
        _announce_new_model(folder, encoder)
    stored_settings = Settings.read(folder.path / SETTINGS)
    settings = options.keeping.applied_to(stored_settings)

    offered = plan.gather(examples, executor.digests(examples), skips)
    plan.leave_out_erased(folder, offered, skips)
    plans = {}
    for label, label_examples in offered.items():
        held = _contents(folder, label, file_of)
        plans[label] = plan.for_label(Header(label, recipe), label_examples, held, options.replace, settings, skips)
    lessons = [lesson for label_plan in plans.values() for lesson in label_plan.lessons]

    not_replaced = {label: file for label, file in file_of.items() if not (options.replace and label in offered)}
    moved_out = plan.elsewhere(folder, not_replaced, offered) if options.move else {}
    if not options.move:
        plan.warn_of_other_bricks(folder, not_replaced, lessons, offered)
    plan.warn_of_spellings(file_of, offered)
    foreseen_drops = _foresee_drops(folder, moved_out, file_of)

    changes: dict[str, Change | None] = {
        label: label_plan.expected if options.dry_run else label_plan.standing for label, label_plan in plans.items()
    }

    def note(made: Sequence[Change]) -> None:
        for change in made:
            changes[change.label] = change.after(changes.get(change.label))

    with Recording(folder, "learn", options.dry_run, options.step) as recording:
        committer = Committer(recording, recipe, options.keeping, options.device)
        stream = iter(()) if options.dry_run else study(lessons, encoder, executor, skips, options.progress)
        waiting: list[Studied] = []
        for studied in stream:
            if _may_yet_refuse(recipe, options):
                waiting.append(studied)
            else:  # Saved at once, so that an interruption loses little.
                note(committer.commit([studied], {}))
        any_held = any(change and change.examples > change.not_in_source for change in changes.values())
        skips.finish(anything_read=bool(waiting) or any_held or skips.left_out)
        if options.dry_run:
            note(foreseen_drops)
        elif waiting or moved_out or settings != stored_settings:
            note(committer.commit(waiting, moved_out))
        if options.teacher:
            with recording.changing() as transaction:
                relabelling.copy_corrections(transaction, options.teacher)
    return outcome(recording, filter(None, changes.values()), skips.skipped)


def _announce_new_model(folder: Folder, encoder: Encoder) -> None:
    log.info(f"Starting a new model, with the encoder {encoder.identity.name}.")
    if trees.holds_images(folder.path):
        warn(
            "model_among_images",
            f"{folder.path} holds images, and will get bricks too. If it was meant as a source, "
            "delete its .brick files, and give a new model folder first.",
            model=folder.path,
        )


def _may_yet_refuse(recipe: Recipe, options: Options) -> bool:
    """Whether a later lesson can still stop the run. A refusal changes nothing, so all are then saved together."""
    return options.strict or options.replace or options.move or not recipe.kind.extends


def _contents(folder: Folder, label: str, file_of: dict[str, str]) -> LabelContents | None:
    brick = folder.brick(label, file_of.get(label))
    return LabelContents.read(folder.path, brick) if brick else None


def _foresee_drops(folder: Folder, moved_out: dict[str, set[int]], file_of: dict[str, str]) -> list[Change]:
    """What a move will take out of each label. It refuses now, before any encoding, if a label cannot give it up."""
    changes = []
    for label, ids in moved_out.items():
        if contents := _contents(folder, label, file_of):
            forget.require_can_drop(folder, contents, ids)
            left = contents.brick.examples - len(ids)
            changes.append(Change(label, "reduced" if left else "removed", left, dropped=len(ids)))
    return changes
