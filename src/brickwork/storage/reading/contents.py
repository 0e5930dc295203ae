"""A label's contents are its brick and its album.

Whenever every example's vector is known, the brick is fitted from those alone. It then depends only on the set of its
examples: not on their order, their instalments, where they were taught, or what was taught and forgotten.
"""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from brickwork.base.progress import Advance
from brickwork.bricks.brick import Brick
from brickwork.bricks.detector.finder import Finder, with_detector
from brickwork.bricks.header import Header
from brickwork.bricks.kind import THIS_THREAD, Hardware, Kind
from brickwork.bricks.kinds import kind_of
from brickwork.storage.formats import album as albums
from brickwork.storage.formats.album import Album, Note
from brickwork.storage.reading.folder import Folder, album_name

_REPOOLED = 3000  # Examples.


@dataclass(frozen=True, eq=False)
class LabelContents:
    brick: Brick
    album: Album  # Of none, some or all of the brick's examples.
    parts: tuple[Brick, ...] = ()  # The lone bricks that it has just been pooled from.

    @staticmethod
    def read(model: Path, brick: Brick) -> "LabelContents":
        album = albums.read(model / album_name(brick.label), brick.header.recipe).only(brick.hashes)
        return LabelContents(brick, replace(album, finders=(*Finder.in_brick(brick), *album.finders)))

    @staticmethod
    def of_label(folder: Folder, label: str) -> "LabelContents | None":
        brick = folder.brick(label)
        return LabelContents.read(folder.path, brick) if brick else None

    @staticmethod
    def lone(brick: Brick) -> "LabelContents":
        return LabelContents(brick, replace(Album.empty(brick.header.recipe), finders=Finder.in_brick(brick)))

    @staticmethod
    def fitted(header: Header, album: Album, hardware: Hardware = THIS_THREAD) -> "LabelContents":
        brick = kind_of(header.recipe).learn(header, album.ids, album.merged_vectors(), hardware, album.patches)
        return LabelContents(brick, album)

    @property
    def kind(self) -> Kind:
        return kind_of(self.brick)

    @functools.cached_property
    def ids(self) -> set[int]:
        return set(self.brick.ids)

    @property
    def label(self) -> str:
        return self.brick.label

    @functools.cached_property
    def known(self) -> Album:
        """What the brick could be fitted from: the album, with the vectors that a small brick still holds itself."""
        if self.kind.refits and not self.kind.keeps_vectors:
            return self.album.only(self.album.ids[np.array(list(map(bool, self.album.patches)), bool)])
        if len(self.album.ids) == self.brick.examples or (vectors := self.kind.vectors(self.brick)) is None:
            return self.album
        return self.album.joined(Album(self.brick.hashes, vectors, [Note()] * len(vectors)))

    def informed_by(self, other: Album) -> "LabelContents":
        album = self.album.joined(other.only(self.brick.hashes))
        return self if album is self.album else LabelContents(self.brick, album)

    def finished(self, advance: Advance | None = None) -> "LabelContents":
        """As it is to be stored: with the detector that its examples call for, which may take seconds to train."""
        if not self.album.finders:
            return self
        brick = with_detector(self.brick, self.album.finders, advance)
        whole = Finder.joined(self.album.finders, brick.hashes)
        album = self.album.with_patches(whole.records(self.album.ids))
        return LabelContents(brick, replace(album, finders=(*Finder.in_brick(brick), whole)), self.parts)

    def can_drop(self, ids: Iterable[int]) -> bool:
        rest = self._rest(ids)
        return len(rest) in (0, self.brick.examples) or (self.kind.refits and self.known.covers(rest))

    def without(self, ids: Iterable[int]) -> "LabelContents | None":
        """None when no example is left. Ask `can_drop` first."""
        if len(rest := self._rest(ids)) == self.brick.examples:
            return self
        return self.fitted(self.brick.header, self.known.only(rest)) if len(rest) else None

    def refits(self) -> bool:
        return self.kind.refits and len(self.known.ids) == self.brick.examples

    def brought_up_to_date(self, hardware: Hardware) -> "LabelContents":
        """A brick of an earlier release gains what it lacks, once its album is whole."""
        return (
            self.fitted(self.brick.header, self.known, hardware)
            if self.refits() and self.kind.is_outdated(self.brick)
            else self
        )

    def with_more(self, more: Album, hardware: Hardware = THIS_THREAD) -> "LabelContents":
        """Adds the examples of `more` that the brick does not hold yet."""
        if self.brick.holds(more.ids).all():
            return self.informed_by(more)
        if self.refits() and self.brick.examples + len(more.ids) <= self.kind.most_refitted:
            return self.fitted(self.brick.header, self.known.joined(more), hardware)
        extended = self.kind.extend(self.brick, more.ids, more.merged_vectors(), more.patches)
        return LabelContents(extended, self.album.joined(more))

    def why_not_combine(self, other: "LabelContents") -> str | None:
        return None if self._base_and_rest(other) else self.kind.why_not_combine(self.brick, other.brick)

    def combined(self, other: "LabelContents") -> "LabelContents":
        if pair := self._base_and_rest(other):
            return pair[0].with_more(pair[1])
        # Each pooling cuts cells down, so the bricks of one run are pooled together, while they are small enough.
        parts = (*(self.parts or [self.brick]), other.brick)
        pooled = self.kind.combine(*parts)
        return LabelContents(pooled, self.album.joined(other.album), parts if pooled.examples < _REPOOLED else ())

    def _base_and_rest(self, other: "LabelContents") -> "tuple[LabelContents, Album] | None":
        """One of the two, and the vectors of all that the other adds to it. Then no overlap counts twice."""
        known = self.known.joined(other.known)
        for base, rest in ((self, other), (other, self)) if self.kind.refits else ():
            if known.covers(new := np.setdiff1d(rest.brick.hashes, base.brick.hashes)):
                return base.informed_by(known), known.only(new)
        return None

    def _rest(self, ids: Iterable[int]) -> np.ndarray:
        return np.setdiff1d(self.brick.hashes, np.fromiter(ids, np.uint64))
