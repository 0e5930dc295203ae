"""`learn`: read, plan, study, and commit."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from brickwork import sources
from brickwork.base import (
    BrickworkError,
    Conflict,
    SkipLog,
    bad_option,
    contradiction,
    labels,
    limits,
    log,
    option,
    waivers,
)
from brickwork.base.progress import Advance, counter
from brickwork.bricks.header import BACKGROUND, FLAW, Header, Recipe, choose_method
from brickwork.bricks.kinds import kind_of
from brickwork.bricks.methods import ClosedForm, Method, checked_detail
from brickwork.encoders.encoder import Encoder
from brickwork.learning import measures
from brickwork.learning.changes import Change, Outcome, outcome, require_album_kept, warn_of_replaced, warn_of_spellings
from brickwork.learning.choice import EncoderChoice
from brickwork.learning.correcting import forget, lookup
from brickwork.learning.teaching import featureless, parts, plan, relabelling, scenes, wording
from brickwork.learning.teaching.admission import Admission, admit
from brickwork.learning.teaching.commit import Committer, by_label
from brickwork.learning.teaching.plan import Plan
from brickwork.learning.teaching.request import Request
from brickwork.learning.teaching.study import Executor, Lesson, Studied, study, work_in
from brickwork.sources import Example
from brickwork.sources.files import trees
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import Folder
from brickwork.storage.recording import Recording


def learn(folder: Folder, choice: EncoderChoice, executor: Executor, request: Request) -> Outcome:
    if request.labels_from and request.label is not None:
        raise contradiction("label", "labels_from")
    is_plain_move = request.move and request.source is not None and request.label is not None and request.flaw is None
    if is_plain_move and not (request.prefix or request.replace):
        recorded = lookup.only_recorded(folder, request.source)
        if recorded:
            return forget.move(folder, recorded, labels.normalise(request.label), request.dry_run)

    scan = folder.summaries().sound()
    finds = request.find or scan.task == "finding"
    settings = dict(request.settings)
    detail = checked_detail(settings.pop("detail")) if finds and "detail" in settings else 0
    method = choose_method(scan.recipe, request.method, settings, str(folder.path))
    if finds and not method.can_find:
        message = f"{method.name} bricks cannot find objects. Learn into a new model, with no {option('method')}."
        raise BrickworkError("options_clash", message, options=["find", "method"])
    if request.flaw is not None and scan.task != "inspecting":
        message = f"Flaws are taught to a part. First learn its good pictures, with {option('method', 'patches')}."
        raise bad_option("flaw", message)
    if not scan.files and trees.holds_images(folder.path):  # A slip: the model was left out.
        message = (
            f"{folder.path} holds images and no bricks, so it looks like a source. Give the model first, or add "
            f"{option('anyway', True)} to keep the bricks among the images."
        )
        waivers.refuse(BrickworkError("model_among_images", message, model=folder.path))
    request.keeping.require_albums_kept(folder)

    has_words = bool(request.words) or request.by_name
    if has_words and (finds or method != ClosedForm()):
        message = f"Words serve only a model that names photos. Leave out {option('words')} and {option('by_name')}."
        raise BrickworkError("options_clash", message, options=["words", "by_name"])
    if request.source is None and not has_words:
        message = (
            f"There is nothing to learn from. Give images, or {option('label', 'NAME')} {option('by_name', True)}."
        )
        raise BrickworkError("no_images", message)

    examples = _read(request, method, finds)
    if has_words:
        examples += wording.examples(request, examples, list(scan.file_of))
    if finds and scan.task != "finding":
        scenes.require_boxes(examples)
    encoder = choice.load(scan.recipe, examples, method)
    if not scan.files and not request.dry_run:
        log.info(f"Starting a new model, with the encoder {encoder.identity.name}.")
    run = _Run(folder, Recipe(encoder.identity, method), encoder, executor, request, SkipLog(request.strict))
    admission = run.admit(wording.as_read_by(encoder, examples), finds)
    result = run.teach(admission, run.plan(admission, finds, detail), choice.device)
    if result.step is None:
        return result
    changed = {change.label for change in result.changes if change.action != "unchanged"}
    if finds:
        taught = changed & admission.offered.keys()
        request.review([example for label in taught for example in admission.offered[label].values()])
    return replace(result, **vars(measures.of(folder, changed)))


def _read(request: Request, method: Method, finds: bool) -> list[Example]:
    if request.source is None or wording.label_folders_are_empty(request):
        return []
    if request.labels_from:
        return relabelling.as_held_by(request.labels_from, request.source, request.only, request.prefix)
    if method.task == "inspecting":
        return parts.read(request.source, request.label, request.flaw, request.only, request.prefix)
    return sources.read_labelled(request.source, request.label, request.only, request.prefix, finding=finds)


@dataclass(frozen=True)
class _Run:
    folder: Folder
    recipe: Recipe
    encoder: Encoder
    executor: Executor
    request: Request
    skips: SkipLog

    def admit(self, examples: Sequence[Example], finds: bool) -> Admission:
        examples = plan.as_the_model_knows(self.folder, examples)
        offered = plan.gather(examples, self.executor.digests(examples), self.skips)
        plan.leave_out_erased(self.folder, offered, self.skips)
        return admit(self.folder, offered, self.request, finds)

    def plan(self, admission: Admission, finds: bool, detail: int) -> dict[str, Plan]:
        """Whatever can be refused is refused here, before anything is encoded."""
        folder, request, offered = self.folder, self.request, admission.offered
        scan = folder.summaries()
        settings, leaving = request.keeping.applied_to(scan.settings), by_label(admission.leaving)
        known = {*scan.file_of, labels.BACKGROUND}
        featureless.require_something_to_learn(
            {label: offered[label] for label in offered if label not in known}, self.encoder
        )
        plans = {}
        for label, examples in offered.items():
            held = LabelContents.of_label(folder, label)
            header = _header(label, self.recipe, examples.values(), held)
            staying = held.ids - leaving.get(label, set()) if held and not request.replace else set()
            its_scenes = scenes.planned(examples, held, staying, detail) if finds else None
            its_scenes = its_scenes if its_scenes and its_scenes.pictures else None
            plans[label] = plan.for_label(header, examples, held, request.replace, settings, self.skips, its_scenes)
            most = min(limits.ALBUM_EXAMPLES, held.kind.most_refitted if held and held.refits() else sys.maxsize)
            if settings.albums:
                require_album_kept(folder, label, plans[label].expected.examples, most)
        lessons = [lesson for label_plan in plans.values() for lesson in label_plan.lessons]
        replaced = folder.holders(set[int]().union(*offered.values()), among=offered) if request.replace else {}
        plan.warn_of_other_bricks(folder, replaced | leaving, lessons, offered)
        warn_of_spellings(scan.file_of, offered)
        return plans

    def teach(self, admission: Admission, plans: Mapping[str, Plan], device: str | None) -> Outcome:
        request = self.request
        foreseen_drops = self._foresee_drops(admission)
        admission.verdicts.announce()
        changes = {label: each.expected if request.dry_run else each.standing for label, each in plans.items()}
        with Recording(self.folder, "learn", request.dry_run, request.step) as recording:
            committer = Committer(recording, self.recipe, request, device, self.skips)
            lessons = [] if request.dry_run else [lesson for each in plans.values() for lesson in each.lessons]
            advance = counter(None if request.dry_run else request.progress, work_in(lessons))
            made, waiting = self._study(lessons, admission, committer, advance)
            any_held = any(change and change.examples > change.not_in_source for change in changes.values())
            is_held_back = admission.verdicts.count > 0
            self.skips.finish(anything_read=bool(made or waiting) or any_held or self.skips.left_out or is_held_back)
            _require_replace_loses_nothing(plans, self.skips)
            if request.dry_run:
                made = foreseen_drops
                self._foresee_dropped(admission, recording)
            elif waiting or admission.leaving or committer.changes_settings:
                made += committer.commit(waiting, admission.leaving, advance)
            if request.labels_from:
                with recording.changing(files=()) as transaction:
                    relabelling.copy_corrections(transaction, request.labels_from, request.prefix)
        for change in made:
            changes[change.label] = change.after(changes.get(change.label))
        would_change = request.dry_run and bool(made or any(each.lessons for each in plans.values()))
        held_back = admission.verdicts.finish(has_changed=recording.step is not None or would_change)
        warn_of_replaced(recording, [change for change in made if request.replace and change.action == "replaced"])
        return outcome(recording, filter(None, changes.values()), skipped=self.skips.skipped, held_back=held_back)

    def _study(
        self, lessons: Sequence[Lesson], admission: Admission, committer: Committer, advance: Advance
    ) -> tuple[list[Change], list[Studied]]:
        """Each lesson is saved at once, so that an interruption loses little. Gives those that must wait too."""
        request, kind = self.request, kind_of(self.recipe)
        # A refusal changes nothing, so if a later lesson can still stop the run, all are saved together.
        is_vetted = kind.flaws is not None or waivers.is_given()
        may_yet_refuse = request.strict or request.replace or request.move or is_vetted or not kind.extends
        leaving = by_label(admission.leaving)
        moving = set[int]().union(*leaving.values())
        made, waiting = [], []
        for studied in study(lessons, self.encoder, self.executor, self.skips, advance):
            if may_yet_refuse or studied.lesson.header.label in leaving or not moving.isdisjoint(studied.read):
                waiting.append(studied)
            else:
                made += committer.commit([studied], [], advance)
        return made, waiting

    def _foresee_drops(self, admission: Admission) -> list[Change]:
        """What a move will take out of each label. It refuses now if a label cannot give that up."""
        changes = []
        for label, ids in by_label(admission.leaving).items():
            if contents := LabelContents.of_label(self.folder, label):
                forget.require_can_drop(self.folder, contents, ids)
                left = contents.brick.examples - len(ids)
                changes.append(Change(label, "reduced" if left else "removed", left, dropped=len(ids)))
        return changes

    def _foresee_dropped(self, admission: Admission, recording: Recording) -> None:
        leaving = by_label(admission.leaving)
        for label, held in self.folder.summaries().ids_by_label().items():
            is_replaced = self.request.replace and label in admission.offered
            dropped = held - admission.offered[label].keys() if is_replaced else leaving.get(label, set())
            recording.note_dropped(label, dropped if is_replaced or dropped != held else ())


def _require_replace_loses_nothing(plans: Mapping[str, Plan], skips: SkipLog) -> None:
    """A file that is missing or cannot be read may be the very example that the source seems to lack."""
    dropping = [label for label in plans if plans[label].expected.dropped]
    failure = next((skipped for skipped in skips.skipped if skipped.code not in ("erased", featureless.CODE)), None)
    if dropping and failure:
        message = (
            f"Replacing would drop examples of {labels.listing(dropping)}, and they may only be unreadable. {failure} "
            f"Nothing was changed. To drop them all the same, add {option('anyway', True)}."
        )
        waivers.refuse(BrickworkError("would_lose_example", message, label=dropping[0], source=failure.source))


def _header(label: str, recipe: Recipe, examples: Iterable[Example], held: LabelContents | None) -> Header:
    role = FLAW if any(example.flaw for example in examples) else ""
    if label == labels.BACKGROUND and BACKGROUND in recipe.method.roles and not held:
        role = BACKGROUND
    if held and role and not held.brick.header.role:
        message = f"{label!r} is a part, and cannot be a kind of flaw too. Choose another name, or rename the part."
        raise Conflict("label_taken", message, label=label)
    return Header(label, recipe, role=held.brick.header.role if held else role)
