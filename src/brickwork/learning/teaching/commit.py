"""Saving studied lessons. Their bricks are fitted outside the folder's lock, and swapped in under it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from brickwork.base import BrickworkError, Conflict, SkipLog, Skipped, UnreadableImage, limits, option, report, warn
from brickwork.base.progress import Advance
from brickwork.base.workers import map_ahead, small_products
from brickwork.bricks import kinds
from brickwork.bricks.brick import Brick, are_phrases
from brickwork.bricks.header import Recipe
from brickwork.bricks.kind import Hardware, NewExamples
from brickwork.bricks.kinds import kind_of
from brickwork.encoders.encoder import stacked
from brickwork.learning.changes import Action, Change, store
from brickwork.learning.configure import Keeping
from brickwork.learning.correcting import forget
from brickwork.learning.teaching import parts
from brickwork.learning.teaching.request import Request
from brickwork.learning.teaching.study import Studied, fitted
from brickwork.sources import Example
from brickwork.sources.decoding import images
from brickwork.storage import records
from brickwork.storage.formats.album import Album, Note
from brickwork.storage.formats.decisions import Decision, Decisions, now
from brickwork.storage.past import history
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import album_name
from brickwork.storage.recording import Recording
from brickwork.storage.transaction import Transaction

_SAMPLED = 200  # So many new examples are enough to tell whether most are far from their label.


@dataclass
class _Draft:
    """A label as it is to become, and the brick on disk that this was made from."""

    before: Brick | None
    after: LabelContents | None
    action: Action = "reduced"


class Committer:
    def __init__(
        self, recording: Recording, recipe: Recipe, request: Request, device: str | None, skips: SkipLog
    ) -> None:
        self._skips = skips
        self._names = request.names
        self._recording = recording
        self._folder = recording.folder
        self._recipe = recipe
        self._kind = kind_of(recipe)
        self._keeping = request.keeping
        self._hardware = Hardware(device, map_ahead)
        scan = self._folder.summaries()
        self._settings = request.keeping.applied_to(scan.settings)
        self.changes_settings = self._settings != scan.settings
        self._recipe_is_settled = scan.recipe is not None
        self._weighed = {decision.key for decision in records.decisions_of(self._folder).made}

    def commit(self, lessons: Sequence[Studied], leaving: Sequence[Decision], advance: Advance) -> list[Change]:
        """Teaches `lessons`, and takes out the examples that are `leaving`, as one change or none."""
        while True:  # If another writer changed one of the labels meanwhile, they are fitted again.
            drafts = self._drafts(lessons, by_label(leaving))
            for draft in drafts.values():  # Not under the lock, since training takes seconds.
                draft.after = draft.after.finished(advance) if draft.after else None
            with self._recording.changing(self._files_of(drafts)) as transaction:
                if all(self._is_current(label, draft) for label, draft in drafts.items()):
                    self._settle_recipe()
                    self._keeping.store(transaction)
                    self._keeping = Keeping()  # Once, so that another writer's later choice stands.
                    transaction.add_decisions(replace(decision, time=now()) for decision in leaving)
                    return [self._store(transaction, draft) for draft in drafts.values()]

    def _files_of(self, changed: Collection[str]) -> list[str] | None:
        """The files that a commit will change, unless a new setting may change them all."""
        if self._keeping != Keeping():
            return None
        bricks = [self._folder.find(label)[0] for label in changed]
        return [*bricks, *map(album_name, changed)]

    def _drafts(self, lessons: Sequence[Studied], moved_out: Mapping[str, set[int]]) -> dict[str, _Draft]:
        drafts = {}
        for label, ids in moved_out.items():
            draft = self._read(label)
            if draft.after:
                draft.after = forget.without(self._folder, draft.after, ids)
                drafts[label] = draft
        for studied in lessons:
            label = studied.lesson.header.label
            draft = drafts.get(label) or self._read(label)
            studied = studied.without(self._decided_meanwhile(label, studied.read))
            if not studied.read:
                continue
            drafts[label] = draft
            kept = self._records(studied, drafts)
            studied = studied.without(studied.read.keys() - kept.keys())
            draft.after = self._taught(draft.after, studied, self._album(studied, list(kept.values())))
            draft.action = "replaced" if studied.lesson.afresh else "extended"
        return drafts

    def _decided_meanwhile(self, label: str, ids: Iterable[int]) -> list[int]:
        against = (records.stored_decisions(self._folder.path) or Decisions()).against(label, ids)
        return [digest for digest, decision in against.items() if decision.key not in self._weighed]

    def _read(self, label: str) -> _Draft:
        contents = LabelContents.of_label(self._folder, label)
        return _Draft(contents.brick if contents else None, contents)

    def _is_current(self, label: str, draft: _Draft) -> bool:
        _, summary = self._folder.find(label)
        if summary is None or draft.before is None:
            return summary is None and draft.before is None
        return summary.checksum == draft.before.checksum

    def _store(self, transaction: Transaction, draft: _Draft) -> Change:
        if draft.after and draft.after.brick is not draft.before:
            caution = self._kind.caution(draft.after.brick)
            if caution:
                report(caution)
        return store(transaction, draft.before, draft.after, draft.action)

    def _records(self, studied: Studied, drafts: Mapping[str, _Draft]) -> dict[int, bytes]:
        """By id, for the examples that the kind of brick lets in."""
        header, left_out = studied.lesson.header, set()
        examples = [seen.example for seen in studied.read.values()]

        def marked(row: int, grid: tuple[int, ...]) -> np.ndarray | None:
            return parts.marked_patches(examples[row], grid)

        def leave_out(row: int, why: str, code: str) -> None:
            left_out.add(row)
            skipped = Skipped(examples[row].name, why, code, {"label": header.label})
            if skipped not in self._skips.skipped:  # A commit may start again.
                self._skips.skip(skipped)

        held = drafts[header.label].after
        others: dict[str, Brick] = {}
        if self._kind.flaws and (held is None or header.role):
            others = {brick.label: brick for brick in self._folder.bricks().files.values()}
            others |= {label: draft.after.brick for label, draft in drafts.items() if draft.after}
        names = [example.name for example in examples]
        new = NewExamples(names, studied.hashes, list(studied.encoded.values()), marked, leave_out, map_ahead)
        judge = held.brick if held and not studied.lesson.afresh else None
        found = zip(studied.read, self._kind.records(header, new, judge, list(others.values())), strict=True)
        return {digest: record for row, (digest, record) in enumerate(found) if row not in left_out}

    def _album(self, studied: Studied, patches: Sequence[bytes]) -> Album:
        examples, encoded = zip(*studied.read.values(), strict=True)
        is_kept = self._settings.albums and len(examples) <= limits.ALBUM_EXAMPLES
        names = [self._names.of(example.name) if is_kept else None for example in examples]
        taught = history.now() if is_kept else None
        jpegs = map_ahead(_thumbnail, examples) if is_kept and self._settings.thumbnails else [b""] * len(examples)
        notes = [
            Note(name, taught, jpeg, picture.sketch, record)
            for name, jpeg, picture, record in zip(names, jpegs, encoded, patches, strict=True)
        ]
        vectors = stacked(encoded) if self._kind.keeps_vectors else np.empty((len(encoded), 0), np.float32)
        return Album(studied.hashes, vectors, notes, studied.finders)

    def _taught(self, held: LabelContents | None, studied: Studied, album: Album) -> LabelContents:
        """What the label holds once it has been taught this lesson."""
        if held is None:
            return self._started(studied, album)
        self._require_our_recipe(held.brick.header.recipe)
        is_new = ~held.brick.holds(studied.hashes)
        drops_some = studied.lesson.afresh and len(studied.hashes) != held.brick.examples
        if not is_new.any() and not drops_some:
            return held.informed_by(album).brought_up_to_date(self._hardware)
        if studied.lesson.afresh or not self._kind.extends:
            _require_nothing_lost(held.brick, studied)
            return self._started(studied, held.album.only(studied.hashes).joined(album))
        # Crops of one thing differ far more than its photos do, so boxes are not warned of.
        if self._kind.keeps_vectors and not (held.brick.header.role or studied.finders) and held.brick.has_photos:
            _warn_if_far(held.brick, album.vectors[is_new & ~are_phrases(held.brick.header, album.vectors)])
        return self._extended(held, studied, album, all_new=bool(is_new.all()))

    def _started(self, studied: Studied, album: Album) -> LabelContents:
        header = studied.lesson.header
        brick = studied.brick
        if not brick and not (self._kind.refits and self._kind.keeps_vectors):  # Otherwise the album has the vectors.
            brick = fitted(header, studied.encoded, self._hardware)
        return LabelContents(brick, album) if brick else LabelContents.fitted(header, album, self._hardware)

    def _extended(self, held: LabelContents, studied: Studied, album: Album, all_new: bool) -> LabelContents:
        kind = self._kind
        fitted_elsewhere = studied.brick
        if fitted_elsewhere and all_new and not held.refits():
            # A cluster has done the work for a large lesson, and pooling the two bricks makes use of it.
            is_large = kind.vectors(fitted_elsewhere) is None and fitted_elsewhere.examples > held.brick.examples / 4
            if is_large:
                return LabelContents(kind.combine(held.brick, fitted_elsewhere), held.album.joined(album))
        return held.informed_by(album).with_more(album, self._hardware)

    def _settle_recipe(self) -> None:
        """Two processes may both have found the folder empty, and chosen different encoders."""
        if not self._recipe_is_settled:
            self._require_our_recipe(self._folder.summaries().sound().recipe or self._recipe)
            self._recipe_is_settled = True

    def _require_our_recipe(self, found: Recipe) -> None:
        found.require_same(self._recipe, str(self._folder.path), "this run", "Learn into a new model folder.")


def by_label(leaving: Iterable[Decision]) -> dict[str, set[int]]:
    ids: dict[str, set[int]] = {}
    for decision in leaving:
        ids.setdefault(decision.label, set()).update(decision.ids)
    return ids


def _thumbnail(example: Example) -> bytes:
    try:
        return images.thumbnail(example.picture())
    except UnreadableImage:  # It was moved after it was encoded.
        return b""


def _warn_if_far(brick: Brick, new_vectors: np.ndarray) -> None:
    if not len(new_vectors):
        return
    sample = new_vectors[:: max(1, len(new_vectors) // _SAMPLED)]
    with small_products():
        is_far = kinds.remoteness(brick, sample) > 1
    if 2 * is_far.sum() > len(is_far):
        warn(
            "unlike_its_label",
            f"Most new examples of {brick.label!r} are far from those that its brick holds. If they are "
            f"something else, undo this, and give them another name or a {option('prefix')}.",
            label=brick.label,
        )


def _require_nothing_lost(before: Brick, studied: Studied) -> None:
    for digest, failure in studied.failures.items():
        if digest in before.ids:
            message = f"The brick of {before.label!r} is kept, since it would lose {failure}"
            raise BrickworkError("would_lose_example", message, label=before.label, source=failure.source)
    if not studied.lesson.afresh and before.holds(studied.hashes).sum() < before.examples:
        raise Conflict(
            "changed_meanwhile",
            f"Another process taught {before.label!r} meanwhile, and the two bricks cannot be combined. "
            "Learn it again from all of its images.",
            label=before.label,
        )
