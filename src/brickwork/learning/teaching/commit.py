"""Saving studied lessons. Their bricks are fitted outside the folder's lock, and swapped in under it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from brickwork.base import limits
from brickwork.base.advice import option
from brickwork.base.errors import BrickworkError, Conflict, UnreadableImage
from brickwork.base.notices import report, warn
from brickwork.base.workers import map_ahead, small_products
from brickwork.bricks.brick import Brick
from brickwork.bricks.header import Recipe
from brickwork.bricks.kind import Hardware, Offered
from brickwork.learning.changes import Action, Change, store
from brickwork.learning.configure import Keeping
from brickwork.learning.correcting import forget
from brickwork.learning.teaching import parts
from brickwork.learning.teaching.recorded_names import RecordedNames
from brickwork.learning.teaching.study import Studied
from brickwork.sources import Example
from brickwork.sources.decoding import images
from brickwork.storage import records
from brickwork.storage.formats.album import Album, Note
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
        self,
        recording: Recording,
        recipe: Recipe,
        keeping: Keeping,
        names: RecordedNames,
        device: str | None,
        is_named: bool,
        anyway: bool,
    ) -> None:
        """Unless the examples are `is_named`, a decision that is made during the run holds against them too."""
        self._names = names
        self._is_named = is_named
        self._anyway = anyway
        self._recording = recording
        self._folder = recording.folder
        self._recipe = recipe
        self._keeping = keeping
        self._hardware = Hardware(device, map_ahead)
        scan = self._folder.summaries()
        self._file_of = scan.file_of
        self._settings = keeping.applied_to(scan.settings)
        self._recipe_is_settled = scan.recipe is not None

    def commit(self, lessons: Sequence[Studied], moved_out: Mapping[str, set[int]]) -> list[Change]:
        """Teaches `lessons`, and takes the examples `moved_out` from their labels, as one change or none."""
        while True:  # If another writer changed one of the labels meanwhile, they are fitted again.
            drafts = self._drafts(lessons, moved_out)
            with self._recording.changing(self._files_of(drafts)) as transaction:
                if all(self._is_current(label, draft) for label, draft in drafts.items()):
                    self._settle_recipe()
                    self._keeping.store(transaction)
                    self._keeping = Keeping()  # Once, so that another writer's later choice stands.
                    return [self._store(transaction, label, draft) for label, draft in drafts.items()]

    def _files_of(self, changed: Collection[str]) -> list[str] | None:
        """The files that a commit will change, unless a new setting may change them all."""
        if self._keeping != Keeping():
            return None
        bricks = [self._folder.find(label, self._file_of.get(label))[0] for label in changed]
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
            against = (
                set() if self._is_named else records.decisions_of(self._folder).against(label, studied.hashes.tolist())
            )
            if against:
                studied = studied.without(against)
            if not len(studied.hashes):
                continue
            drafts[label] = draft
            earlier = draft.after
            draft.after = self._taught(earlier, studied, self._album(studied, self._records(studied, drafts)))
            draft.after = draft.after.seen_by(
                *filter(None, [draft.before]),
                new=list(filter(None, studied.encoded.sightings)),
                detail=studied.lesson.find_detail,
            )
            if earlier is None or draft.after.brick is not earlier.brick:
                draft.action = "replaced" if studied.lesson.afresh else "extended"
        return drafts

    def _read(self, label: str) -> _Draft:
        brick = self._folder.brick(label, self._file_of.get(label))
        return _Draft(brick, LabelContents.read(self._folder.path, brick) if brick else None)

    def _is_current(self, label: str, draft: _Draft) -> bool:
        _, summary = self._folder.find(label, self._file_of.get(label))
        if summary is None or draft.before is None:
            return summary is None and draft.before is None
        return summary.checksum == draft.before.checksum

    def _store(self, transaction: Transaction, label: str, draft: _Draft) -> Change:
        if draft.after and draft.after.brick is not draft.before:
            caution = self._recipe.kind.caution(draft.after.brick)
            if caution:
                report(caution)
        file, _ = self._folder.find(label, self._file_of.get(label))
        return store(transaction, file, draft.before, draft.after, draft.action)

    def _records(self, studied: Studied, drafts: Mapping[str, _Draft]) -> list[bytes]:
        header, examples = studied.lesson.header, studied.examples

        def marked(row: int, grid: tuple[int, ...]) -> np.ndarray | None:
            return parts.marked_patches(examples[row], grid)

        held = drafts[header.label].after
        others: dict[str, Brick] = {}
        if self._recipe.kind.flaws and (held is None or header.role):
            others = {brick.label: brick for brick in self._folder.bricks().files.values()}
            others |= {label: draft.after.brick for label, draft in drafts.items() if draft.after}
        names = [example.name for example in examples]
        offered = Offered(names, studied.hashes, studied.encoded, marked, self._anyway, map_ahead)
        judge = held.brick if held and not studied.lesson.afresh else None
        return self._recipe.kind.records(header, offered, judge, list(others.values()))

    def _album(self, studied: Studied, patches: Sequence[bytes]) -> Album:
        examples = studied.examples
        notes = [
            Note(sketch=sketch, patches=record)
            for sketch, record in zip(studied.encoded.sketches, patches, strict=True)
        ]
        if self._settings.albums and len(examples) <= limits.ALBUM_EXAMPLES:
            thumbnails = map_ahead(_thumbnail, examples) if self._settings.thumbnails else [b""] * len(examples)
            now = history.now()
            notes = [
                replace(note, name=self._names.of(example.name), taught=now, thumbnail=jpeg)
                for example, jpeg, note in zip(examples, thumbnails, notes, strict=True)
            ]
        return Album.of(self._recipe, studied.hashes, studied.encoded.vectors, notes)

    def _taught(self, held: LabelContents | None, studied: Studied, album: Album) -> LabelContents:
        """What the label holds once it has been taught this lesson."""
        if held is None:
            return self._started(studied, album)
        self._require_our_recipe(held.brick.header.recipe)
        is_new = ~held.brick.holds(studied.hashes)
        drops_some = studied.lesson.afresh and len(studied.hashes) != held.brick.examples
        if not is_new.any() and not drops_some:
            return held.informed_by(album).brought_up_to_date(self._hardware)
        if studied.lesson.afresh or not self._recipe.kind.extends:
            _require_nothing_lost(held.brick, studied)
            return self._started(studied, held.album.only(studied.hashes).joined(album))
        if self._recipe.kind.keeps_vectors and not held.brick.header.role:
            _warn_if_far(held.brick, studied.encoded.vectors[is_new])
        return self._extended(held, studied, album, all_new=bool(is_new.all()))

    def _started(self, studied: Studied, album: Album) -> LabelContents:
        brick = studied.brick or studied.fitted(self._hardware)
        if brick is None:
            brick = self._recipe.kind.learn(
                studied.lesson.header, album.ids, album.vectors, self._hardware, album.patches
            )
        return LabelContents(brick, album)

    def _extended(self, held: LabelContents, studied: Studied, album: Album, all_new: bool) -> LabelContents:
        kind = self._recipe.kind
        fitted_elsewhere = studied.brick
        if fitted_elsewhere and all_new and not held.refits():
            # A cluster has done the work for a large lesson, and pooling the two bricks makes use of it.
            is_large = kind.vectors(fitted_elsewhere) is None and fitted_elsewhere.examples > held.brick.examples / 4
            if is_large:
                return LabelContents(kind.combine(held.brick, fitted_elsewhere), held.album.joined(album)).seen_by(
                    held.brick
                )
        return held.informed_by(album).with_more(album, self._hardware)

    def _settle_recipe(self) -> None:
        """Two processes may both have found the folder empty, and chosen different encoders."""
        if not self._recipe_is_settled:
            self._require_our_recipe(self._folder.summaries().sound().recipe or self._recipe)
            self._recipe_is_settled = True

    def _require_our_recipe(self, found: Recipe) -> None:
        found.require_same(self._recipe, str(self._folder.path), "this run", "Learn into a new model folder.")


def _thumbnail(example: Example) -> bytes:
    try:
        return images.thumbnail(example.picture())
    except UnreadableImage:  # It was moved after it was encoded.
        return b""


def _warn_if_far(brick: Brick, new_vectors: np.ndarray) -> None:
    sample = new_vectors[:: max(1, len(new_vectors) // _SAMPLED)]
    with small_products():
        is_far = brick.remoteness(sample) > 1
    if is_far.mean() > 0.5:
        warn(
            "unlike_its_label",
            f"Most new examples of {brick.label!r} are far from those that its brick holds. If they are "
            f"something else, undo this, and give them another name or a {option('prefix')}.",
            label=brick.label,
        )


def _require_nothing_lost(before: Brick, studied: Studied) -> None:
    for index, failure in studied.encoded.failures.items():
        if before.holds(studied.lesson.hashes[index]):
            message = f"The brick of {before.label!r} is kept, since it would lose {failure}"
            raise BrickworkError("would_lose_example", message, label=before.label, source=failure.source)
    if not studied.lesson.afresh and before.holds(studied.hashes).sum() < before.examples:
        raise Conflict(
            "changed_meanwhile",
            f"Another process taught {before.label!r} meanwhile, and the two bricks cannot be combined. "
            "Learn it again from all of its images.",
            label=before.label,
        )
