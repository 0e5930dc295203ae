"""Saving a studied lesson. Its brick is fitted outside the folder's lock, and swapped in under it."""

from brickwork.base.errors import BrickworkError, log
from brickwork.base.workers import map_ahead, small_products
from brickwork.bricks.brick import Brick
from brickwork.bricks.header import Recipe
from brickwork.bricks.kind import Hardware
from brickwork.learning.changes import Change
from brickwork.learning.study import Studied
from brickwork.storage.folder import Folder
from brickwork.storage.transaction import changing


class Committer:
    def __init__(self, folder: Folder, file_of: dict[str, str], device: str | None) -> None:
        self._folder, self._file_of, self._hardware = folder, file_of, Hardware(device, map_ahead)
        self._recipe_is_settled = bool(file_of)

    def commit(self, studied: Studied) -> Change:
        """Fits again if another writer changed the label meanwhile."""
        header = studied.lesson.header
        last_seen = self._file_of.get(header.label)
        while True:
            before = self._folder.brick(header.label, last_seen)
            after = self._taught(before, studied)
            change = Change.between(before, after, "replaced" if studied.lesson.afresh else "extended")
            if change.action == "unchanged":
                return change
            with changing(self._folder) as transaction:
                name, summary = self._folder.find(header.label, last_seen)
                if (summary and summary.checksum) == (before and before.checksum):
                    self._settle(header.recipe)
                    transaction.write(name, after)
                    return change

    def _taught(self, before: Brick | None, studied: Studied) -> Brick:
        lesson, hashes, vectors = studied.lesson, studied.hashes, studied.encoded.vectors
        kind = lesson.header.recipe.kind
        if before is None or lesson.afresh or not kind.extends:
            if before:
                _require_nothing_lost(before, studied)
            return studied.brick or kind.learn(lesson.header, hashes, vectors, self._hardware)
        self._require_same(before.header.recipe, lesson.header.recipe)
        with small_products():
            remote = before.remoteness(vectors[:: max(1, len(vectors) // 200)]) > 1
        if remote.mean() > 0.5:
            log.warning(
                f"Most new examples of {before.label!r} are far from those that its brick holds. If they are "
                "something else, learn the label again with --replace, and give these another name or a --prefix."
            )
        if studied.brick and studied.brick.examples > before.examples / 4 and not before.holds(hashes).any():
            return kind.combine(before, studied.brick)
        return kind.extend(before, hashes, vectors)

    def _settle(self, recipe: Recipe) -> None:
        """Two processes may both have found the folder empty, and chosen different encoders."""
        if not self._recipe_is_settled:
            self._require_same(self._folder.summaries().sound().recipe or recipe, recipe)
            self._recipe_is_settled = True

    def _require_same(self, found: Recipe, ours: Recipe) -> None:
        found.require_same(ours, str(self._folder.path), "this run", "Learn into a new model folder.")


def _require_nothing_lost(before: Brick, studied: Studied) -> None:
    for index, failure in studied.encoded.failures.items():
        if before.holds(studied.lesson.hashes[index]):
            raise BrickworkError(f"The brick of {before.label!r} is kept, since it would lose {failure}")
    if not studied.lesson.afresh and before.holds(studied.hashes).sum() < before.examples:
        raise BrickworkError(
            f"Another process taught {before.label!r} meanwhile, and the two bricks cannot be combined. "
            "Learn it again from all of its images."
        )
