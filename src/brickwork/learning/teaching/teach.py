"""`learn`: plan, study, and commit."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from brickwork.base import labels, limits
from brickwork.base.advice import option
from brickwork.base.errors import BrickworkError, Conflict
from brickwork.base.notices import log, warn
from brickwork.base.progress import Progress
from brickwork.base.skipping import SkipLog
from brickwork.bricks.header import BACKGROUND, FLAW, Header, Recipe
from brickwork.encoders.encoder import Encoder
from brickwork.learning.changes import Change, Outcome, outcome, require_album_kept, warn_of_spellings
from brickwork.learning.configure import Keeping
from brickwork.learning.correcting import forget
from brickwork.learning.teaching import admission, featureless, plan, relabelling, scenes
from brickwork.learning.teaching.admission import Intent
from brickwork.learning.teaching.commit import Committer
from brickwork.learning.teaching.plan import Plan
from brickwork.learning.teaching.recorded_names import RecordedNames
from brickwork.learning.teaching.study import Executor, Studied, study
from brickwork.sources import Example
from brickwork.sources.files import trees
from brickwork.storage.formats.settings import SETTINGS, Settings
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import Folder
from brickwork.storage.recording import Recording


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of `Model.learn` that bear on the work."""

    intent: Intent
    find_detail: int  # 0 unless the model is to find.
    anyway: bool
    names: RecordedNames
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
        log.info(f"Starting a new model, with the encoder {encoder.identity.name}.")
    intent = options.intent
    stored_settings = Settings.read(folder.path / SETTINGS)
    settings = options.keeping.applied_to(stored_settings)

    examples = plan.as_the_model_knows(folder, examples)
    offered = plan.gather(examples, executor.digests(examples), skips)
    plan.leave_out_erased(folder, offered, skips)
    placed = admission.place(folder, offered, intent)
    offered, moved_out = placed.offered, placed.moved_out
    if not options.anyway:
        new_labels = offered.keys() - file_of.keys() - {labels.BACKGROUND}
        featureless.require_something_to_learn({k: v for k, v in offered.items() if k in new_labels}, encoder)
    plans = {}
    for label, label_examples in offered.items():
        held = _contents(folder, label, file_of)
        if held and options.find_detail and not intent.replace:
            _drop_redrawn(folder, held, label_examples, moved_out)
        header = _header(label, recipe, label_examples.values(), held)
        plans[label] = plan.for_label(
            header, label_examples, held, intent.replace, settings, skips, options.find_detail
        )
        most = min(limits.ALBUM_EXAMPLES, recipe.kind.most_refitted if held and held.refits() else sys.maxsize)
        require_album_kept(folder, label, plans[label].expected.examples, options.anyway or not settings.albums, most)
    lessons = [lesson for label_plan in plans.values() for lesson in label_plan.lessons]

    moving = set[int]().union(*moved_out.values())
    replaced = folder.holders(set[int]().union(*offered.values()), among=offered) if intent.replace else {}
    plan.warn_of_other_bricks(folder, replaced | moved_out, lessons, offered)
    warn_of_spellings(file_of, offered)
    foreseen_drops = _foresee_drops(folder, moved_out, file_of)

    changes: dict[str, Change | None] = {
        label: label_plan.expected if options.dry_run else label_plan.standing for label, label_plan in plans.items()
    }

    def note(made: Sequence[Change]) -> None:
        for change in made:
            changes[change.label] = change.after(changes.get(change.label))

    with Recording(folder, "learn", options.dry_run, options.step) as recording:
        committer = Committer(
            recording, recipe, options.keeping, options.names, options.device, intent.is_named, options.anyway
        )
        stream = (
            iter(()) if options.dry_run else study(lessons, encoder, executor, skips, options.progress, options.anyway)
        )
        waiting: list[Studied] = []
        for studied in stream:
            if (
                _may_yet_refuse(recipe, options)
                or studied.lesson.header.label in moved_out
                or not moving.isdisjoint(studied.hashes.tolist())
            ):
                waiting.append(studied)
            else:  # Saved at once, so that an interruption loses little.
                note(committer.commit([studied], {}))
        any_held = any(change and change.examples > change.not_in_source for change in changes.values())
        skips.finish(anything_read=bool(waiting) or any_held or skips.left_out or bool(placed.held_back))
        if not options.anyway:
            _require_replace_loses_nothing(plans, skips)
        if options.dry_run:
            note(foreseen_drops)
        elif waiting or moved_out or settings != stored_settings:
            note(committer.commit(waiting, moved_out))
        if options.teacher:
            with recording.changing(files=()) as transaction:
                relabelling.copy_corrections(transaction, options.teacher, same_names=not intent.has_prefix)
    return outcome(recording, filter(None, changes.values()), skips.skipped, placed.held_back.total())


def require_model_folder(folder: Folder, anyway: bool) -> None:
    """A folder of photos in the model's place is a slip: the model was left out."""
    if not anyway and not folder.summaries().files and trees.holds_images(folder.path):
        raise BrickworkError(
            "model_among_images",
            f"{folder.path} holds images and no bricks, so it looks like a source. Give the model first, or add "
            f"{option('anyway', True)} to keep the bricks among the images.",
            model=folder.path,
        )


def _require_replace_loses_nothing(plans: Mapping[str, Plan], skips: SkipLog) -> None:
    """A file that is missing or cannot be read may be the very example that the source seems to lack."""
    dropping = [label for label in plans if plans[label].expected.dropped]
    failure = next((skipped for skipped in skips.skipped if skipped.code not in ("erased", featureless.CODE)), None)
    if dropping and failure:
        raise BrickworkError(
            "would_lose_example",
            f"Replacing would drop examples of {labels.listing(dropping)}, and they may only be unreadable. {failure} "
            f"Nothing was changed. To drop them all the same, add {option('anyway', True)}.",
            label=dropping[0],
            source=failure.source,
        )


def _drop_redrawn(
    folder: Folder, held: LabelContents, offered: Mapping[int, Example], moved_out: dict[str, set[int]]
) -> None:
    if old := scenes.redrawn(held, offered):
        forget.require_can_drop(folder, held, old)
        moved_out.setdefault(held.label, set()).update(old)
        message = (
            f"The source has redrawn {len(old):,} of the boxes of {held.label!r}, so the new ones take their place."
        )
        warn("boxes_redrawn", message, label=held.label, count=len(old))


def _may_yet_refuse(recipe: Recipe, options: Options) -> bool:
    """Whether a later lesson can still stop the run. A refusal changes nothing, so all are then saved together."""
    is_vetted = recipe.kind.flaws is not None
    return options.strict or options.intent.replace or options.intent.move or not recipe.kind.extends or is_vetted


def _header(label: str, recipe: Recipe, examples: Iterable[Example], held: LabelContents | None) -> Header:
    role = FLAW if any(example.flaw for example in examples) else ""
    if label == labels.BACKGROUND and BACKGROUND in recipe.method.roles and not held:
        role = BACKGROUND
    if held and role and not held.brick.header.role:
        message = f"{label!r} is a part, and cannot be a kind of flaw too. Choose another name, or rename the part."
        raise Conflict("label_taken", message, label=label)
    return Header(label, recipe, role=held.brick.header.role if held else role)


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
