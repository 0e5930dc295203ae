"""An album is what is known of a label's examples. Only the brick says which it holds, so a stale one is harmless."""

import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from brickwork.base.paths import short_name
from brickwork.base.workers import small_products
from brickwork.bricks.detector.finder import Finder
from brickwork.bricks.header import Recipe
from brickwork.bricks.kinds import kind_of

_FORMAT = 1


@dataclass(frozen=True)
class Note:
    """An example that was recovered from a brick has none of these."""

    name: str | None = None
    taught: str | None = None
    thumbnail: bytes = b""  # A JPEG.
    sketch: bytes = b""  # What its near copies are told by.
    patches: bytes = b""  # What a part is fitted from, or the views that a detector is trained on.


@dataclass(frozen=True, eq=False)
class Album:
    ids: np.ndarray
    vectors: np.ndarray  # Of no width, for a kind of brick that cannot be fitted again from them.
    notes: Sequence[Note]
    finders: tuple[Finder, ...] = ()  # They travel with the album until its brick is stored.
    # In the history, an album has only the entries that its step changed or took out, and the ids that it added.
    added: np.ndarray | None = None

    @staticmethod
    def empty(recipe: Recipe) -> "Album":
        return Album(np.empty(0, np.uint64), np.empty((0, _width(recipe)), np.float32), [])

    def covers(self, ids: np.ndarray) -> bool:
        return bool(np.isin(ids, self.ids).all())

    def only(self, ids: np.ndarray) -> "Album":
        kept = np.isin(self.ids, ids)
        return self if kept.all() else self._rows(np.flatnonzero(kept))

    def joined(self, other: "Album") -> "Album":
        """Where both have an example, the entry that says more stays, or else ours."""
        album = self._with_rows_of(other)
        finders = tuple(dict.fromkeys((*self.finders, *other.finders)))
        return album if finders == album.finders else replace(album, finders=finders)

    def _with_rows_of(self, other: "Album") -> "Album":
        if not len(self.ids) or not len(other.ids):
            return other if len(other.ids) else self
        ids, notes = np.concatenate([self.ids, other.ids]), [*self.notes, *other.notes]
        order = np.argsort(
            [(note.name is None) + (not note.thumbnail) + (not note.sketch) + (not note.patches) for note in notes],
            kind="stable",
        )
        rows = order[np.unique(ids[order], return_index=True)[1]]
        if rows.max() < len(self.ids):
            return self
        return Album(ids, np.concatenate([self.vectors, other.vectors]), notes)._rows(rows)

    def changes_back_from(self, later: "Album") -> "Album":
        """What the history needs in order to make this album from the `later` one."""
        _, rows, later_rows = np.intersect1d(self.ids, later.ids, return_indices=True)
        same = [
            row
            for row, later_row in zip(rows.tolist(), later_rows.tolist(), strict=True)
            if self.notes[row] == later.notes[later_row]
            and self.vectors[row].tobytes() == later.vectors[later_row].tobytes()
        ]
        return replace(
            self._rows(np.setdiff1d(np.arange(len(self.ids)), same)), added=np.setdiff1d(later.ids, self.ids)
        )

    def without_thumbnails(self) -> "Album":
        notes = [replace(note, thumbnail=b"") if note.thumbnail else note for note in self.notes]
        return replace(self, notes=notes)

    def originals(self) -> np.ndarray:
        """For each example, the row of the first of its near copies. The order of the rows does not matter."""
        from brickwork.sources.decoding import sketches

        order = self.ids.argsort()
        with small_products():
            return order[sketches.originals([self.notes[row].sketch for row in order.tolist()])][order.argsort()]

    def merged_vectors(self) -> np.ndarray:
        """What a brick is fitted from. Near copies all get their mean, which it counts once."""
        if not self.vectors.size:
            return self.vectors
        originals = self.originals()
        shared = np.flatnonzero(np.bincount(originals) > 1)
        vectors = self.vectors.copy() if len(shared) else self.vectors
        for original in shared:
            rows = np.flatnonzero(originals == original)
            mean = self.vectors[rows[self.ids[rows].argsort()]].mean(0)
            vectors[rows] = mean / np.linalg.norm(mean)
        return vectors

    @property
    def patches(self) -> list[bytes]:
        return [note.patches for note in self.notes]

    def with_patches(self, patches: Sequence[bytes]) -> "Album":
        pairs = zip(self.notes, patches, strict=True)
        return replace(self, notes=[note if note.patches == its else replace(note, patches=its) for note, its in pairs])

    def by_id(self) -> dict[int, Note]:
        return dict(zip(self.ids.tolist(), self.notes, strict=True))

    def to_bytes(self, encoder: str) -> bytes:
        """The same entries give the same bytes."""
        album = self._rows(self.ids.argsort())
        notes = [[note.name, note.taught, len(note.thumbnail)] for note in album.notes]
        about: dict[str, object] = {"format": _FORMAT, "encoder": encoder, "notes": notes}
        parts = {"thumbnails": b"".join(note.thumbnail for note in album.notes)}
        for name, pieces in (("sketches", [note.sketch for note in album.notes]), ("patches", album.patches)):
            about[name], parts[name] = list(map(len, pieces)), b"".join(pieces)
        parts["about"] = json.dumps(about).encode()
        arrays = {name: np.frombuffer(data, np.uint8) for name, data in parts.items()}
        if self.added is not None:
            arrays["added"] = self.added
        np.savez(file := io.BytesIO(), allow_pickle=False, ids=album.ids, vectors=album.vectors, **arrays)
        return file.getvalue()

    def _rows(self, rows: np.ndarray) -> "Album":
        notes = [self.notes[row] for row in rows.tolist()]
        return replace(self, ids=self.ids[rows], vectors=self.vectors[rows], notes=notes)


def read(path: Path | IO[bytes], recipe: Recipe) -> Album:
    """Empty, if the file is missing, damaged or of another encoder."""
    encoder, album = read_any(path) or (None, None)
    if album is None or encoder != recipe.encoder.id or album.vectors.shape[1] != _width(recipe):
        return Album.empty(recipe)
    unit = not recipe.encoder.takes_images or (np.vecdot(album.vectors, album.vectors) < 1.002).all()
    return replace(album, added=None) if unit else Album.empty(recipe)


class Stored(NamedTuple):
    encoder: str  # Its id.
    album: Album

    def to_bytes(self) -> bytes:
        return self.album.to_bytes(self.encoder)


def before_step(copy: Path, later: Stored | None) -> Stored | None:
    """An album as it was before a step of the history, from the step's `copy` and the album that the step left."""
    kept = read_any(copy)
    if kept is None or kept.album.added is None:
        return kept
    earlier = replace(kept.album, added=None)
    if later and later.encoder == kept.encoder:
        unchanged = np.setdiff1d(later.album.ids, np.concatenate([kept.album.added, earlier.ids]))
        earlier = earlier.joined(later.album.only(unchanged))
    return Stored(kept.encoder, earlier)


def read_any(path: Path | IO[bytes]) -> Stored | None:
    try:
        with path.open("rb") if isinstance(path, Path) else path as file, np.load(file, allow_pickle=False) as arrays:
            about, ids, vectors = json.loads(arrays["about"].tobytes()), arrays["ids"], arrays["vectors"]
            thumbnails = io.BytesIO(arrays["thumbnails"].tobytes())
            sketches, patches = (_pieces(arrays, about, name) for name in ("sketches", "patches"))
            added = arrays["added"].astype(np.uint64) if "added" in arrays else None
        notes = [
            Note(name and short_name(str(name)), taught and str(taught), thumbnails.read(size), sketch, its_patches)
            for (name, taught, size), sketch, its_patches in zip(about["notes"], sketches, patches, strict=True)
        ]
        if not {len(note.sketch) for note in notes} <= {0, 1024, 3072}:
            return None
        layout = (about["format"], ids.dtype, vectors.dtype, ids.shape, vectors.shape[:-1])
        sound = layout == (_FORMAT, np.uint64, np.float32, (len(notes),), (len(notes),)) and np.isfinite(vectors).all()
        finders = Finder.in_records(patches) if vectors.size else ()  # A part keeps no vectors.
        return Stored(about["encoder"], Album(ids, vectors, notes, finders, added)) if sound else None
    except Exception:  # A damaged archive can fail in any way, and its checksums catch the rest.
        return None


def _pieces(arrays: Mapping[str, np.ndarray], about: dict[str, Any], name: str) -> list[bytes]:
    """One for each example. An album of 0.1.0 has none."""
    if name not in about:
        return [b""] * len(about["notes"])
    return list(map(io.BytesIO(arrays[name].tobytes()).read, about[name]))


class Glance(NamedTuple):
    """An album's entry, without its vector."""

    name: str | None  # As it is stored.
    has_thumbnail: bool


def peek(path: Path) -> dict[int, Glance]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            notes = zip(arrays["ids"].tolist(), json.loads(arrays["about"].tobytes())["notes"], strict=True)
        return {digest: Glance(name and str(name), size > 0) for digest, (name, _, size) in notes}
    except Exception:  # As in `read_any`.
        return {}


def fullness(path: Path) -> tuple[int, int]:
    """How many names, and how many thumbnails, an album has."""
    entries = peek(path).values()
    return sum(entry.name is not None for entry in entries), sum(entry.has_thumbnail for entry in entries)


def _width(recipe: Recipe) -> int:
    return recipe.encoder.dimension if kind_of(recipe).keeps_vectors else 0
