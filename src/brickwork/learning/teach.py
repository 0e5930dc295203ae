"""`learn`: plan, study, and commit each brick as it is finished."""

from collections.abc import Sequence

from brickwork.base.notices import Notices
from brickwork.base.progress import Progress
from brickwork.bricks.header import Header, Recipe
from brickwork.encoders.encoder import Encoder
from brickwork.learning import plan
from brickwork.learning.changes import Outcome
from brickwork.learning.commit import Committer
from brickwork.learning.study import Workplace, study
from brickwork.sources import Example
from brickwork.storage.folder import Folder


def teach(
    folder: Folder,
    recipe: Recipe,
    encoder: Encoder,
    examples: Sequence[Example],
    *,
    replace: bool,
    strict: bool,
    workplace: Workplace,
    device: str | None,
    progress: Progress | None,
) -> Outcome:
    notices, file_of = Notices(strict), folder.summaries().sound().file_of
    offered = plan.gather(examples, workplace.digests(examples), notices)
    plans = {
        label: plan.for_label(Header(label, recipe), its, folder.brick(label, file_of.get(label)), replace, notices)
        for label, its in offered.items()
    }
    lessons = [lesson for each in plans.values() for lesson in each.lessons]
    staying = {label: file for label, file in file_of.items() if not (replace and label in offered)}
    plan.warn_of_other_bricks(folder, staying, lessons, offered)
    plan.warn_of_spellings(file_of, offered)

    changes = {label: each.standing for label, each in plans.items()}
    committer = Committer(folder, file_of, device)
    for studied in study(lessons, encoder, workplace, notices, progress):
        change = committer.commit(studied)
        changes[change.label] = change.after(changes[change.label], studied.lesson.afresh)
    reported = [change for change in changes.values() if change]
    notices.finish(anything_read=any(change.examples > change.not_in_source for change in reported))
    return Outcome(reported, notices.skipped)
