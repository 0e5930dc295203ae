"""`assemble`: bringing other bricks into a model, so that no example counts twice and the later decision wins."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from brickwork.base import labels
from brickwork.base.advice import command, option
from brickwork.base.errors import BrickworkError, Conflict
from brickwork.base.notices import log, warn
from brickwork.learning.changes import Action, Outcome, outcome, require_album_kept, store
from brickwork.learning.correcting import erasing, forget
from brickwork.learning.sharing.snapshot import Snapshot
from brickwork.learning.teaching import admission
from brickwork.storage.formats import brickfile
from brickwork.storage.formats.settings import example_id
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import Folder
from brickwork.storage.recording import Recording
from brickwork.storage.transaction import Transaction


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of `Model.assemble` that bear on the work."""

    only: Iterable[object] | None = None
    prefix: str = ""
    replace: bool = False
    combine: bool = False
    again: bool = False
    anyway: bool = False
    dry_run: bool = False


@dataclass(frozen=True)
class LoneBrick:
    origin: str
    contents: LabelContents

    @staticmethod
    def of(name: str, data: bytes) -> "LoneBrick":
        return LoneBrick(name, LabelContents.lone(brickfile.from_bytes(name, data)))


@dataclass(frozen=True)
class _Incoming:
    origin: str
    contents: LabelContents
    is_named: bool  # By its file or its label. That overrides our decisions, which a whole model never does.


@dataclass(frozen=True)
class _Part:
    """Some of a label's examples. They are taken from its brick only if need be, since not every brick can do that."""

    contents: LabelContents
    ids: frozenset[int]

    @staticmethod
    def whole(contents: LabelContents) -> "_Part":
        return _Part(contents, frozenset(contents.brick.ids))

    @property
    def rest(self) -> set[int]:
        return set(self.contents.brick.ids) - self.ids


def assemble(folder: Folder, others: Sequence[Snapshot | LoneBrick], options: Options) -> Outcome:
    if options.replace and options.combine:
        message = f"{option('replace', True)} and {option('combine', True)} contradict each other. Give one of them."
        raise BrickworkError("options_clash", message, options=["replace", "combine"])
    incoming = _chosen(others, options)
    # A model's decisions come along only with all of its labels, under their own names.
    is_whole = options.only is None and not options.prefix
    models = [other for other in others if isinstance(other, Snapshot) and is_whole]
    with Recording(folder, "assemble", options.dry_run) as recording, recording.changing() as transaction:
        scan = folder.summaries().sound()
        _require_one_recipe(folder, incoming)
        for model in models:
            transaction.adopt(model.decisions)
        their_erased = set[int]().union(*(model.erased for model in models))
        newly_erased = erasing.with_boxes(transaction, their_erased - transaction.erased) - transaction.erased

        merger = _Merger(transaction, transaction.erased | newly_erased, options)
        merger.merge(incoming, follow_decisions=bool(models))
        if scan.recipe is None and not options.dry_run:
            log.info(f"Starting a new model at {folder.path}.")
        changes = []
        for label, action in merger.actions.items():
            before = merger.stored.get(label)
            after = merger.finished(label)
            if before or after:
                require_album_kept(folder, label, after.brick.examples if after else 0, options.anyway)
                file, _ = folder.find(label, scan.file_of.get(label))
                changes.append(store(transaction, file, before.brick if before else None, after, action))
        erasing.adopt(transaction, newly_erased)
    if merger.held_back:
        admission.warn_of_held_back(merger.held_back, "assemble")
    return outcome(recording, changes, held_back=merger.held_back.total())


class _Merger:
    """Works out what each label is to hold."""

    def __init__(self, transaction: Transaction, erased: set[int], options: Options) -> None:
        self.actions: dict[str, Action] = {}
        self.stored: dict[str, LabelContents] = {}  # Those of our labels that had to be read.
        self.held_back: Counter[str] = Counter()
        self._folder = transaction.folder
        self._decisions = transaction.decisions
        self._erased = erased
        self._options = options
        scan = self._folder.summaries()
        self._file_of = scan.file_of
        self._ours = {
            label: set(scan.files[file].ids) for label, file in scan.file_of.items()
        }  # As decisions leave them.
        self._parts: dict[str, _Part] = {}

    def merge(self, incoming: Sequence[_Incoming], follow_decisions: bool) -> None:
        for label in self._ours if follow_decisions else ():
            ids = self._ours[label]
            self._take_out(label, (ids & self._erased) | self._decisions.against(label, ids))
        allowed = [self._allowed(brick) for brick in incoming]
        if not (self._options.anyway or self._options.prefix):
            self._require_no_twins(incoming, allowed)
        for brick in incoming:
            if brick.is_named:
                self._follow_naming(brick, incoming)
        misplaced = set[int]().union(*(part.rest for part in allowed))
        taken: set[str] = set()
        for brick, theirs in zip(incoming, allowed, strict=True):
            if theirs.ids:
                self._take_in(brick, theirs, misplaced, is_second=brick.contents.label in taken)
                taken.add(brick.contents.label)

    def finished(self, label: str) -> LabelContents | None:
        part = self._parts[label]
        return forget.without(self._folder, part.contents, part.rest)

    def _our_part(self, label: str) -> _Part | None:
        if label not in self._parts and label in self._file_of:
            brick = brickfile.read(self._folder.path / self._file_of[label])
            self.stored[label] = LabelContents.read(self._folder.path, brick)
            self._parts[label] = _Part.whole(self.stored[label])
        return self._parts.get(label)

    def _take_out(self, label: str, ids: set[int]) -> None:
        part = self._our_part(label) if ids else None
        if part:
            self._parts[label] = _Part(part.contents, part.ids - ids)
            self._ours[label] = self._ours[label] - ids
            self.actions[label] = "reduced"

    def _allowed(self, brick: _Incoming) -> _Part:
        label = brick.contents.label
        ids = frozenset(brick.contents.brick.ids)
        if erased := ids & self._erased:
            message = (
                f"{label!r} in {brick.origin} holds {labels.counted(len(erased), 'erased example')}. What was erased "
                "stays out."
            )
            warn("erased_stay_out", message, label=label, count=len(erased))
        against = set() if brick.is_named else self._decisions.against(label, ids - erased)
        self.held_back.update([label] * len(against))
        return _Part(brick.contents, ids - erased - against)

    def _follow_naming(self, brick: _Incoming, incoming: Sequence[_Incoming]) -> None:
        """An example that is named as one label leaves the one that it had been moved to."""
        overriding = self._decisions.moved_away(brick.contents.label, brick.contents.brick.ids)
        for holder in self._ours if overriding else ():
            also_there = [other.contents.brick.ids for other in incoming if other.contents.label == holder]
            self._take_out(holder, (self._ours[holder] & overriding).difference(*also_there))

    def _require_no_twins(self, incoming: Sequence[_Incoming], allowed: Sequence[_Part]) -> None:
        """A new label may be one of ours under another name. That does not go for two that the other side has both."""
        offered = {part.contents.label for part in allowed if part.ids}
        only_ours = {label: ids for label, ids in self._ours.items() if ids and label not in offered}
        by_folded_name = {label.casefold(): label for label in only_ours}
        holder_of = {digest: label for label, ids in only_ours.items() for digest in ids}
        for brick, theirs in zip(incoming, allowed, strict=True):
            label = brick.contents.label
            if not theirs.ids or self._ours.get(label):
                continue
            if twin := by_folded_name.get(label.casefold()):
                raise self._twin(brick, twin, "differs only in case from")
            shared = Counter(holder_of[digest] for digest in theirs.ids if digest in holder_of)
            for twin, count in shared.most_common(1):
                if 2 * count > min(len(theirs.ids), len(only_ours[twin])):
                    raise self._twin(brick, twin, f"holds {labels.counted(count, 'example')} of")

    def _twin(self, brick: _Incoming, twin: str, likeness: str) -> Conflict:
        label = brick.contents.label
        return Conflict(
            "label_under_two_names",
            f"{label!r} in {brick.origin} {likeness} our {twin!r}, so nothing was changed. Add "
            f"{option('anyway', True)} if both are meant. If they are one label, first run: "
            f"{command('rename', self._folder.path, twin, label)}",
            label=label,
            other=twin,
        )

    def _take_in(self, brick: _Incoming, theirs: _Part, misplaced: set[int], is_second: bool) -> None:
        label = brick.contents.label
        ours = self._our_part(label)
        if ours:  # Each side's album may have the vectors that the other needs.
            theirs = _Part(theirs.contents.informed_by(ours.contents.album), theirs.ids)
            ours = _Part(ours.contents.informed_by(theirs.contents.album), ours.ids)
        if ours and self._options.replace and is_second and ours.ids != theirs.ids:
            raise Conflict(
                "offered_twice",
                f"{brick.origin} and an earlier source both offer {label!r}, so {option('replace', True)} cannot "
                "choose. Assemble one at a time.",
                label=label,
            )
        settled, action = self._settle(ours, theirs, brick.origin, misplaced)
        # One side may have learned to find what the other only names.
        seen = settled.contents.seen_by(*(side.contents.brick for side in (ours, theirs) if side))
        action = "extended" if action == "unchanged" and seen is not settled.contents else action
        self._parts[label] = _Part(seen, settled.ids)
        if action != "unchanged" or label not in self.actions:
            self.actions[label] = action

    def _settle(self, ours: _Part | None, theirs: _Part, origin: str, misplaced: set[int]) -> tuple[_Part, Action]:
        """What a label is to hold, given what each side has of it."""
        if ours is None:
            return _Part.whole(_cut(theirs, origin)), "created"
        # The other side has these under a label that was decided against, so replacing must not lose them.
        kept = (ours.ids & misplaced) - theirs.ids if self._options.replace else ours.ids
        if kept | theirs.ids == ours.ids and not (ours.rest and ours.ids == theirs.ids and not theirs.rest):
            return ours, "unchanged"
        action: Action = "extended" if ours.ids <= kept | theirs.ids else "replaced"
        if kept <= theirs.ids:
            return _Part.whole(_cut(theirs, origin)), "reduced" if ours.ids == theirs.ids else action

        label = theirs.contents.label
        our_contents = forget.without(self._folder, ours.contents, set(ours.contents.brick.ids) - kept)
        their_contents = _cut(theirs, origin)
        assert our_contents
        both = (
            f"The label {label!r} has {labels.counted(len(ours.ids), 'example')} here and {len(theirs.ids):,} "
            f"in {origin}, {len(ours.ids & theirs.ids):,} of them shared."
        )
        if reason := our_contents.why_not_combine(their_contents):
            raise Conflict("cannot_combine", f"{both} {reason}", label=label)
        if not (self._options.combine or self._options.replace):
            raise Conflict(
                "label_on_both_sides",
                f"{both} Add {option('combine', True)} to pool them, {option('replace', True)} to take theirs, or "
                f"{option('prefix')} to keep both.",
                label=label,
            )
        return _Part.whole(our_contents.combined(their_contents)), action if self._options.replace else "combined"


def _cut(theirs: _Part, origin: str) -> LabelContents:
    """Their label without the examples that must stay out."""
    contents, rest = theirs.contents, theirs.rest
    if not contents.can_drop(rest):
        cure = command("forget", "THEIR-MODEL", *map(example_id, sorted(rest)[:20]))
        raise Conflict(
            "holds_forgotten",
            f"{contents.label!r} in {origin} holds {labels.counted(len(rest), 'example')} that must stay out of this "
            "model, and has no whole album to take them out by. Nothing was changed. Assemble from its model's "
            f"folder, or first run there: {cure}",
            label=contents.label,
            count=len(rest),
        )
    cut = contents.without(rest)
    assert cut
    return cut


def _chosen(others: Sequence[Snapshot | LoneBrick], options: Options) -> list[_Incoming]:
    """The bricks that `only` asks for, under their names in our model."""
    offered = []
    for other in others:
        if isinstance(other, LoneBrick):
            offered.append(_Incoming(other.origin, other.contents, is_named=True))
        elif other.labels or other.decisions.by_example or other.erased:
            is_named = options.again or options.only is not None
            offered += [_Incoming(other.origin, contents, is_named) for contents in other.labels.values()]
        else:
            message = f"{other.origin} holds no bricks. Give a model folder or a brick file."
            raise BrickworkError("no_bricks", message, source=other.origin)
    names = labels.renaming((brick.contents.label for brick in offered), options.only, options.prefix)
    chosen = []
    for brick in offered:
        if brick.contents.label in names:
            renamed = brick.contents.brick.renamed(names[brick.contents.label])
            chosen.append(_Incoming(brick.origin, LabelContents(renamed, brick.contents.album), brick.is_named))
    return chosen


def _require_one_recipe(folder: Folder, incoming: Sequence[_Incoming]) -> None:
    """A new model takes the recipe of the first brick."""
    recipe, holder = folder.summaries().recipe, str(folder.path)
    for brick in incoming:
        theirs = brick.contents.brick.header.recipe
        if recipe is None:
            recipe, holder = theirs, brick.origin
        if theirs != recipe:
            recipe.require_same(theirs, holder, brick.origin, _way_round(folder, brick.origin))


def _way_round(folder: Folder, origin: str) -> str:
    if not os.path.isdir(origin):
        return f"Teach the label from its photos: {command('learn', folder.path, 'PHOTOS', '--label', 'NAME')}"
    relearn = command("learn", folder.path, "PHOTOS", "--labels-from", origin)
    return (
        f"Either move {folder.path} to the other encoder, as the guide says, or teach it the labels of {origin} from "
        f"their photos, with every correction: {relearn}"
    )
