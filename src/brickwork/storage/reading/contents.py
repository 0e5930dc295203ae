"""A label's contents are its brick and its album.

Whenever every example's vector is known, the brick is fitted from those alone. It then depends only on the set of its
examples: not on their order, their instalments, where they were taught, or what was taught and forgotten.
"""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from brickwork.bricks.brick import Brick
from brickwork.bricks.finder import sightings
from brickwork.bricks.finder.sightings import Sightings
from brickwork.bricks.kind import THIS_THREAD, Hardware
from brickwork.storage.formats import album as albums
from brickwork.storage.formats.album import Album
from brickwork.storage.reading.folder import album_name

_REPOOLED = 3000  # Examples.


@dataclass(frozen=True, eq=False)
class LabelContents:
    brick: Brick
    album: Album  # Of none, some or all of the brick's examples.
    parts: tuple[Brick, ...] = ()  # The lone bricks that it has just been pooled from.

    @staticmethod
    def read(model: Path, brick: Brick) -> "LabelContents":
        return LabelContents(
            brick, albums.read(model / album_name(brick.label), brick.header.recipe).only(brick.hashes)
        )

    @staticmethod
    def lone(brick: Brick) -> "LabelContents":
        return LabelContents(brick, Album.empty(brick.header.recipe))

    @property
    def label(self) -> str:
        return self.brick.label

    @functools.cached_property
    def known(self) -> Album:
        """What the brick could be fitted from: the album, with the vectors that a small brick still holds itself."""
        if self.brick.kind.refits and not self.brick.kind.keeps_vectors:
            return self.album.only(self.album.ids[np.array(list(map(bool, self.album.patches)), bool)])
        if len(self.album.ids) == self.brick.examples or (vectors := self.brick.kind.vectors(self.brick)) is None:
            return self.album
        return self.album.joined(Album.of(self.brick.header.recipe, self.brick.hashes, vectors))

    def informed_by(self, other: Album) -> "LabelContents":
        album = self.album.joined(other.only(self.brick.hashes))
        return self if album is self.album else LabelContents(self.brick, album)

    def seen_by(self, *earlier: Brick, new: Sequence[Sightings] = (), detail: int = 0) -> "LabelContents":
        """With the patches for finding that other bricks, and a new lesson, have of its examples."""
        brick = sightings.carried_over(self.brick, earlier, new, detail)
        return self if brick is self.brick else LabelContents(brick, self.album)

    def can_drop(self, ids: Iterable[int]) -> bool:
        rest = self._rest(ids)
        return len(rest) in (0, self.brick.examples) or (self.brick.kind.refits and self.known.covers(rest))

    def without(self, ids: Iterable[int]) -> "LabelContents | None":
        """None when no example is left. Ask `can_drop` first."""
        if len(rest := self._rest(ids)) == self.brick.examples:
            return self
        return self._fitted(self.known.only(rest), THIS_THREAD) if len(rest) else None

    def refits(self) -> bool:
        return self.brick.kind.refits and len(self.known.ids) == self.brick.examples

    def brought_up_to_date(self, hardware: Hardware) -> "LabelContents":
        """A brick of an earlier release gains what it lacks, once its album is whole."""
        return self._fitted(self.known, hardware) if self.refits() and self.brick.kind.is_outdated(self.brick) else self

    def with_more(self, more: Album, hardware: Hardware = THIS_THREAD) -> "LabelContents":
        """Adds the examples of `more` that the brick does not hold yet."""
        if self.brick.holds(more.ids).all():
            return self.informed_by(more)
        if self.refits() and self.brick.examples + len(more.ids) <= self.brick.kind.most_refitted:
            return self._fitted(self.known.joined(more), hardware)
        extended = self.brick.kind.extend(self.brick, more.ids, more.merged_vectors(), more.patches)
        return LabelContents(extended, self.album.joined(more)).seen_by(self.brick)

    def why_not_combine(self, other: "LabelContents") -> str | None:
        return None if self._base_and_rest(other) else self.brick.kind.why_not_combine(self.brick, other.brick)

    def combined(self, other: "LabelContents") -> "LabelContents":
        if pair := self._base_and_rest(other):
            return pair[0].with_more(pair[1]).seen_by(self.brick, other.brick)
        # Each pooling cuts cells down, so the bricks of one run are pooled together, while they are small enough.
        parts = (*(self.parts or [self.brick]), other.brick)
        pooled = sightings.carried_over(self.brick.kind.combine(*parts), parts)
        return LabelContents(pooled, self.album.joined(other.album), parts if pooled.examples < _REPOOLED else ())

    def _base_and_rest(self, other: "LabelContents") -> "tuple[LabelContents, Album] | None":
        """One of the two, and the vectors of all that the other adds to it. Then no overlap counts twice."""
        known = self.known.joined(other.known)
        for base, rest in ((self, other), (other, self)) if self.brick.kind.refits else ():
            if known.covers(new := np.setdiff1d(rest.brick.hashes, base.brick.hashes)):
                return base.informed_by(known), known.only(new)
        return None

    def _rest(self, ids: Iterable[int]) -> np.ndarray:
        return np.setdiff1d(self.brick.hashes, np.fromiter(ids, np.uint64))

    def _fitted(self, album: Album, hardware: Hardware) -> "LabelContents":
        brick = self.brick.kind.learn(self.brick.header, album.ids, album.merged_vectors(), hardware, album.patches)
        return LabelContents(brick, album).seen_by(self.brick)
