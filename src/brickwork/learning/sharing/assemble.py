"""`assemble`: taking labels and examples from anyone. It ignores their decisions, and respects ours."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from brickwork.base import (
    Conflict,
    bad_source,
    command,
    contradiction,
    labels,
    log,
    option,
    refuse,
    warn,
)
from brickwork.learning.changes import Action, Change, Outcome, outcome, require_album_kept, store, warn_of_replaced
from brickwork.learning.overruling import Case, Naming, Verdicts
from brickwork.learning.sharing import pooling
from brickwork.learning.sharing.snapshot import Snapshot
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
    dry_run: bool = False


@dataclass(frozen=True)
class Incoming:
    """One label of another model."""

    origin: str
    contents: LabelContents
    is_named: bool = True  # By its file or its label, and not only by its model.

    @staticmethod
    def of_file(name: str, data: bytes) -> "Incoming":
        return Incoming(name, LabelContents.lone(brickfile.from_bytes(name, data)))


def assemble(folder: Folder, others: Sequence[Snapshot | Incoming], options: Options) -> Outcome:
    if options.replace and options.combine:
        raise contradiction("replace", "combine")
    incoming = _chosen(others, options)
    with Recording(folder, "assemble", options.dry_run) as recording, recording.changing() as transaction:
        is_new = not folder.summaries().sound().files
        pooling.require_one_recipe(folder, ((brick.origin, brick.contents.brick.header.recipe) for brick in incoming))
        merger = _Merger(transaction, options)
        changes = merger.merge(incoming)
        has_changed = bool(transaction.journal.moves) or any(change.action != "unchanged" for change in changes)
        held_back = merger.verdicts.finish(has_changed)
        if is_new and not options.dry_run:
            log.info(f"Starting a new model at {folder.path}.")
    warn_of_replaced(recording, changes if options.replace else [])
    return outcome(recording, changes, held_back=held_back)


class _Merger:
    """Works out what each label is to hold."""

    def __init__(self, transaction: Transaction, options: Options) -> None:
        self.verdicts = Verdicts(transaction.folder.path)
        self._transaction = transaction
        self._folder = transaction.folder
        self._options = options
        self._held = self._folder.summaries().ids_by_label()
        self._moving_back: dict[int, str] = {}  # The label that each such example returns to.
        self._before: dict[str, LabelContents | None] = {}
        self._after: dict[str, LabelContents | None] = {}
        self._actions: dict[str, Action] = {}

    def merge(self, incoming: Sequence[Incoming]) -> list[Change]:
        allowed = [self._allowed(brick) for brick in incoming]
        self.verdicts.announce()
        if not self._options.prefix:
            self._require_no_twins(incoming, allowed)
        # The other side has these under a label that was decided against, so replacing must not lose them.
        misplaced = set[int]().union(*(brick.contents.ids - ids for brick, ids in zip(incoming, allowed, strict=True)))
        for brick, ids in zip(incoming, allowed, strict=True):
            if ids:
                self._take_in(brick, ids, misplaced)
        if self._moving_back:
            self._move_back(incoming)
        changes = []
        for label, before in self._before.items():
            after = self._after[label]
            require_album_kept(self._folder, label, after.brick.examples if after else 0)
            changes.append(store(self._transaction, before.brick if before else None, after, self._actions[label]))
        return changes

    def _ours(self, label: str) -> LabelContents | None:
        if label not in self._before:
            self._before[label] = self._after[label] = LabelContents.of_label(self._folder, label)
        return self._after[label]

    def _allowed(self, brick: Incoming) -> set[int]:
        label, ids = brick.contents.label, set(brick.contents.ids)
        if erased := ids & self._transaction.erased:
            count = labels.counted(len(erased), "erased example")
            message = f"{label!r} in {brick.origin} holds {count}. What was erased stays out."
            warn("erased_stay_out", message, label=label, count=len(erased))
        naming = Naming(label=brick.is_named, again=self._options.again, replacing=self._options.replace)
        against = self._transaction.decisions.against(label, ids - erased - self._held.get(label, set()))
        names = {digest: note.name for digest, note in brick.contents.album.by_id().items()} if against else {}
        for digest, decision in against.items():
            if not self.verdicts.allow(Case(label, names.get(digest) or example_id(digest), decision), naming):
                ids.remove(digest)
            elif naming.moves_back(decision):
                self._moving_back[digest] = label
        return ids - erased

    def _take_in(self, brick: Incoming, theirs: set[int], misplaced: set[int]) -> None:
        label, options = brick.contents.label, self._options
        is_second = label in self._actions
        ours = self._ours(label)
        held = ours.ids if ours else set()
        if options.replace and is_second and held != theirs:
            message = (
                f"{brick.origin} and an earlier source both offer {label!r}, so {option('replace', True)} cannot "
                "choose. Assemble one at a time."
            )
            raise Conflict("offered_twice", message, label=label)
        wanted = theirs | (held & misplaced if options.replace else held)
        self._after[label] = pooling.holding(wanted, self._folder, ours, brick.contents, brick.origin)
        is_pooled = wanted not in (held, theirs)
        if ours and is_pooled and not (options.combine or options.replace):
            raise Conflict(
                "label_on_both_sides",
                f"{pooling.overlap(ours, theirs, brick.origin)} Add {option('combine', True)} to pool them, "
                f"{option('replace', True)} to take theirs, or {option('prefix')} to keep both.",
                label=label,
            )
        if wanted != held or not is_second:
            self._actions[label] = "replaced" if held - wanted else "combined" if is_pooled else "extended"

    def _move_back(self, incoming: Sequence[Incoming]) -> None:
        offered = {brick.contents.label: brick.contents.ids for brick in incoming}
        for holder, held in self._held.items():
            leaving = (held & self._moving_back.keys()) - offered.get(holder, set())
            if leaving and (ours := self._ours(holder)):
                self._after[holder] = pooling.holding(ours.ids - leaving, self._folder, ours, None, "")
                self._actions[holder] = "reduced"
            for to in {self._moving_back[digest] for digest in leaving}:
                self._transaction.decide("moved", holder, [one for one in leaving if self._moving_back[one] == to], to)

    def _require_no_twins(self, incoming: Sequence[Incoming], allowed: Sequence[set[int]]) -> None:
        """A new label may be one of ours under another name. That does not go for two that the other side has both."""
        offered = {brick.contents.label for brick, ids in zip(incoming, allowed, strict=True) if ids}
        only_ours = {label: ids - self._moving_back.keys() for label, ids in self._held.items() if label not in offered}
        by_folded_name = {label.casefold(): label for label in only_ours}
        holder_of = {digest: label for label, ids in only_ours.items() for digest in ids}
        for brick, theirs in zip(incoming, allowed, strict=True):
            label = brick.contents.label
            if not theirs or label in self._held:
                continue
            if twin := by_folded_name.get(label.casefold()):
                refuse(self._twin(brick, twin, "differs only in case from"))
            shared = Counter(holder_of[digest] for digest in theirs if digest in holder_of)
            for twin, count in shared.most_common(1):
                if 2 * count > min(len(theirs), len(only_ours[twin])):
                    refuse(self._twin(brick, twin, f"holds {labels.counted(count, 'example')} of"))

    def _twin(self, brick: Incoming, twin: str, likeness: str) -> Conflict:
        label = brick.contents.label
        return Conflict(
            "label_under_two_names",
            f"{label!r} in {brick.origin} {likeness} our {twin!r}, so nothing was changed. Add "
            f"{option('anyway', True)} if both are meant. If they are one label, first run: "
            f"{command('rename', self._folder.path, twin, label)}",
            label=label,
            other=twin,
        )


def _chosen(others: Sequence[Snapshot | Incoming], options: Options) -> list[Incoming]:
    """The bricks that `only` asks for, under their names in our model."""
    offered = []
    for other in others:
        if isinstance(other, Incoming):
            offered.append(other)
        elif other.labels or other.decisions.made or other.erased:
            offered += [Incoming(other.origin, each, options.only is not None) for each in other.labels.values()]
        else:
            raise bad_source("no_bricks", other.origin, "holds no bricks. Give a model folder or a brick file.")
    names = labels.renaming((brick.contents.label for brick in offered), options.only, options.prefix)
    chosen = []
    for brick in offered:
        if brick.contents.label in names:
            renamed = brick.contents.brick.renamed(names[brick.contents.label])
            chosen.append(Incoming(brick.origin, LabelContents(renamed, brick.contents.album), brick.is_named))
    return chosen
