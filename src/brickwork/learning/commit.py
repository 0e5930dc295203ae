"""Saving a studied lesson. Its brick is fitted outside the folder's lock, and swapped in under it."""

from brickwork.base import labels, limits
from brickwork.base.errors import BrickworkError, UnreadableImage, log
from brickwork.base.workers import map_ahead, small_products
from brickwork.bricks.brick import Brick
from brickwork.bricks.header import Recipe
from brickwork.bricks.kind import Hardware
from brickwork.learning.changes import Change, store
from brickwork.learning.forget import welcome_back
from brickwork.learning.managing import keep
from brickwork.learning.study import Studied
from brickwork.sources import Example, images
from brickwork.storage import history
from brickwork.storage.album import Album, Note
from brickwork.storage.holding import Holding
from brickwork.storage.settings import Settings
from brickwork.storage.transaction import Recording, Transaction


class Committer:
    def __init__(self, recording: Recording, file_of: dict[str, str], kept: Settings, device: str | None) -> None:
        """`kept` says whether albums and thumbnails are to be."""
        self._recording, self._folder, self._file_of, self._kept = recording, recording.folder, file_of, kept
        self._hardware, self._recipe_is_settled = Hardware(device, map_ahead), bool(file_of)

    def commit(self, studied: Studied) -> Change:
        """Fits again if another writer changed the label meanwhile."""
        header, album = studied.lesson.header, self._album(studied)
        last_seen = self._file_of.get(header.label)
        while True:
            before = self._folder.brick(header.label, last_seen)
            after = self._taught(before, studied, album)
            with self._recording.changing() as transaction:
                name, summary = self._folder.find(header.label, last_seen)
                if (summary and summary.checksum) != (before and before.checksum):
                    continue
                self._settle(header.recipe)
                self.keep_settings(transaction)
                if again := welcome_back(transaction, header.label, album.ids):
                    log.warning(f"{header.label!r} is taught {labels.counted(again, 'example')} that it had forgotten.")
                if after.brick is not before and (caution := after.brick.kind.caution(after.brick)):
                    log.warning(caution)
                return store(transaction, name, before, after, "replaced" if studied.lesson.afresh else "extended")

    def keep_settings(self, transaction: Transaction) -> None:
        keep(transaction, self._kept.albums, self._kept.thumbnails)

    def _album(self, studied: Studied) -> Album:
        recipe, examples, notes = studied.lesson.header.recipe, studied.examples, None
        if self._kept.albums and len(examples) <= limits.ALBUM_EXAMPLES:
            thumbnails = map_ahead(_thumbnail, examples) if self._kept.thumbnails else [b""] * len(examples)
            now = history.now()
            notes = [Note(example.name, now, small) for example, small in zip(examples, thumbnails, strict=True)]
        return Album.of(recipe, studied.hashes, studied.encoded.vectors, notes)

    def _taught(self, before: Brick | None, studied: Studied, album: Album) -> Holding:
        lesson, hashes, vectors = studied.lesson, studied.hashes, studied.encoded.vectors
        kind, held = lesson.header.recipe.kind, Holding.read(self._folder.path, before) if before else None
        if held:
            self._require_same(held.brick.header.recipe, lesson.header.recipe)
            new = ~held.brick.holds(hashes)
            if not new.any() and (len(hashes) == held.brick.examples or not lesson.afresh):
                return held.informed_by(album)
        if held is None or lesson.afresh or not kind.extends:
            if held:
                _require_nothing_lost(held.brick, studied)
                album = held.album.only(hashes).joined(album)
            return Holding(studied.brick or kind.learn(lesson.header, hashes, vectors, self._hardware), album)
        with small_products():
            remote = held.brick.remoteness(vectors[new][:: max(1, new.sum() // 200)]) > 1
        if remote.mean() > 0.5:
            log.warning(
                f"Most new examples of {held.label!r} are far from those that its brick holds. If they are "
                "something else, undo this, and give them another name or a --prefix."
            )
        large = studied.brick and kind.vectors(studied.brick) is None and len(hashes) > held.brick.examples / 4
        if studied.brick and large and new.all() and not held.refits():
            return Holding(kind.combine(held.brick, studied.brick), held.album.joined(album))
        if not kind.refits:  # The album has no vectors to offer.
            return Holding(kind.extend(held.brick, hashes, vectors), held.album.joined(album))
        return held.informed_by(album).with_more(album, self._hardware)

    def _settle(self, recipe: Recipe) -> None:
        """Two processes may both have found the folder empty, and chosen different encoders."""
        if not self._recipe_is_settled:
            self._require_same(self._folder.summaries().sound().recipe or recipe, recipe)
            self._recipe_is_settled = True

    def _require_same(self, found: Recipe, ours: Recipe) -> None:
        found.require_same(ours, str(self._folder.path), "this run", "Learn into a new model folder.")


def _thumbnail(example: Example) -> bytes:
    try:
        return images.thumbnail(example.picture())
    except UnreadableImage:  # It was moved after it was encoded.
        return b""


def _require_nothing_lost(before: Brick, studied: Studied) -> None:
    for index, failure in studied.encoded.failures.items():
        if before.holds(studied.lesson.hashes[index]):
            raise BrickworkError(f"The brick of {before.label!r} is kept, since it would lose {failure}")
    if not studied.lesson.afresh and before.holds(studied.hashes).sum() < before.examples:
        raise BrickworkError(
            f"Another process taught {before.label!r} meanwhile, and the two bricks cannot be combined. "
            "Learn it again from all of its images."
        )
