"""`learn`: plan, study, and commit each brick as it is finished."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from brickwork.base.notices import Notices
from brickwork.base.progress import Progress
from brickwork.bricks.header import Header, Recipe
from brickwork.encoders.encoder import Encoder
from brickwork.learning import forget, plan
from brickwork.learning.changes import Outcome, outcome
from brickwork.learning.commit import Committer
from brickwork.learning.study import Workplace, study
from brickwork.sources import Example
from brickwork.storage.folder import Folder
from brickwork.storage.holding import Holding
from brickwork.storage.settings import SETTINGS, Settings
from brickwork.storage.transaction import Recording


@dataclass(frozen=True)
class Options:
    replace: bool = False
    move: bool = False
    strict: bool = False
    dry_run: bool = False
    album: bool | None = None  # None keeps the model's setting.
    thumbnails: bool | None = None
    device: str | None = None
    progress: Progress | None = None
    step: int | None = None  # Of the history, to go on with.


def teach(
    folder: Folder,
    recipe: Recipe,
    encoder: Encoder,
    examples: Sequence[Example],
    workplace: Workplace,
    options: Options,
) -> Outcome:
    notices, file_of, stored = (
        Notices(options.strict),
        folder.summaries().sound().file_of,
        Settings.read(folder.path / SETTINGS),
    )
    asked: dict[str, Any] = {"albums": options.album, "thumbnails": options.thumbnails}
    kept = replace(stored, **{name: value for name, value in asked.items() if value is not None})
    offered = plan.gather(examples, workplace.digests(examples), notices)
    plan.leave_out_erased(folder, offered, notices)
    plans = {
        label: plan.for_label(
            Header(label, recipe), its, _holding(folder, label, file_of), options.replace, kept, notices
        )
        for label, its in offered.items()
    }
    lessons = [lesson for each in plans.values() for lesson in each.lessons]
    staying = {label: file for label, file in file_of.items() if not (options.replace and label in offered)}
    if options.move:
        _require_movable(folder, plan.elsewhere(folder, staying, offered), file_of)
    else:
        plan.warn_of_other_bricks(folder, staying, lessons, offered)
    plan.warn_of_spellings(file_of, offered)

    changes = {label: each.expected if options.dry_run else each.standing for label, each in plans.items()}
    with Recording(folder, "learn", options.dry_run, options.step) as recording:
        committer = Committer(recording, file_of, kept, options.device)
        for studied in () if options.dry_run else study(lessons, encoder, workplace, notices, options.progress):
            change = committer.commit(studied)
            changes[change.label] = change.after(changes[change.label], studied.lesson.afresh)
        notices.finish(
            anything_read=notices.left_out or any(c.examples > c.not_in_source for c in changes.values() if c)
        )
        if options.move or kept != stored:
            with recording.changing() as transaction:
                committer.keep_settings(transaction)
                moved = plan.elsewhere(folder, staying, offered) if options.move else {}
                for change in forget.take_out(transaction, moved):
                    changes[change.label] = change.after(changes.get(change.label))
    return outcome(recording, filter(None, changes.values()), notices.skipped)


def _holding(folder: Folder, label: str, file_of: dict[str, str]) -> Holding | None:
    brick = folder.brick(label, file_of.get(label))
    return Holding.read(folder.path, brick) if brick else None


def _require_movable(folder: Folder, moved: dict[str, set[int]], file_of: dict[str, str]) -> None:
    """Before anything is taught, so that a refusal changes nothing."""
    for label, ids in moved.items():
        if (holding := _holding(folder, label, file_of)) and not holding.can_drop(ids):
            raise forget.cannot_drop(folder, holding)
