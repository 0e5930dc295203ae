"""An album is what is known of a label's examples. Only the brick says which it holds, so a stale one is harmless."""

import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from brickwork.base.paths import short_name
from brickwork.base.workers import small_products
from brickwork.bricks.header import Recipe

_FORMAT = 1


@dataclass(frozen=True)
class Note:
    """An example that was recovered from a brick has none of these."""

    name: str | None = None
    taught: str | None = None
    thumbnail: bytes = b""  # A JPEG.
    sketch: bytes = b""  # What its near copies are told by.
    patches: bytes = b""  # What a kind of brick that looks at patches is fitted from.


@dataclass(frozen=True, eq=False)
class Album:
    ids: np.ndarray
    vectors: np.ndarray  # Of no width, for a kind of brick that cannot be fitted again from them.
    notes: Sequence[Note]

    @staticmethod
    def of(recipe: Recipe, ids: np.ndarray, vectors: np.ndarray, notes: Sequence[Note] | None = None) -> "Album":
        kept = vectors if _width(recipe) else np.empty((len(ids), 0), np.float32)
        return Album(ids, kept, [Note()] * len(ids) if notes is None else notes)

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
        if not len(self.ids) or not len(other.ids):
            return self if len(self.ids) else other
        ids, notes = np.concatenate([self.ids, other.ids]), [*self.notes, *other.notes]
        order = np.argsort(
            [(note.name is None) + (not note.thumbnail) + (not note.sketch) + (not note.patches) for note in notes],
            kind="stable",
        )
        rows = order[np.unique(ids[order], return_index=True)[1]]
        if rows.max() < len(self.ids):
            return self
        return Album(ids, np.concatenate([self.vectors, other.vectors]), notes)._rows(rows)

    def without_thumbnails(self) -> "Album":
        notes = [replace(note, thumbnail=b"") if note.thumbnail else note for note in self.notes]
        return Album(self.ids, self.vectors, notes)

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

    def without_patches(self) -> "Album":
        return Album(self.ids, self.vectors, [replace(note, patches=b"") for note in self.notes])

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
        texts = {name: np.frombuffer(data, np.uint8) for name, data in parts.items()}
        np.savez(file := io.BytesIO(), allow_pickle=False, ids=album.ids, vectors=album.vectors, **texts)
        return file.getvalue()

    def _rows(self, rows: np.ndarray) -> "Album":
        return Album(self.ids[rows], self.vectors[rows], [self.notes[row] for row in rows.tolist()])


def read(path: Path | IO[bytes], recipe: Recipe) -> Album:
    """Empty, if the file is missing, damaged or of another encoder."""
    encoder, album = read_any(path) or (None, None)
    if album is None or encoder != recipe.encoder.id or album.vectors.shape[1] != _width(recipe):
        return Album.empty(recipe)
    unit = not recipe.encoder.takes_images or (np.vecdot(album.vectors, album.vectors) < 1.002).all()
    return album if unit else Album.empty(recipe)


def read_any(path: Path | IO[bytes]) -> tuple[str, Album] | None:
    """The id of an album's encoder, and the album."""
    try:
        with path.open("rb") if isinstance(path, Path) else path as file, np.load(file, allow_pickle=False) as arrays:
            about, ids, vectors = json.loads(arrays["about"].tobytes()), arrays["ids"], arrays["vectors"]
            thumbnails = io.BytesIO(arrays["thumbnails"].tobytes())
            sketches, patches = (_pieces(arrays, about, name) for name in ("sketches", "patches"))
        notes = [
            Note(name and short_name(str(name)), taught and str(taught), thumbnails.read(size), sketch, its_patches)
            for (name, taught, size), sketch, its_patches in zip(about["notes"], sketches, patches, strict=True)
        ]
        if not {len(note.sketch) for note in notes} <= {0, 1024, 3072}:
            return None
        layout = (about["format"], ids.dtype, vectors.dtype, ids.shape, vectors.shape[:-1])
        sound = layout == (_FORMAT, np.uint64, np.float32, (len(notes),), (len(notes),)) and np.isfinite(vectors).all()
        return (about["encoder"], Album(ids, vectors, notes)) if sound else None
    except Exception:  # A damaged archive can fail in any way, and its checksums catch the rest.
        return None


def _pieces(arrays: Mapping[str, np.ndarray], about: dict[str, Any], name: str) -> list[bytes]:
    """One for each example. An album of 0.1.0 has none."""
    if name not in about:
        return [b""] * len(about["notes"])
    return list(map(io.BytesIO(arrays[name].tobytes()).read, about[name]))


def fullness(path: Path) -> tuple[int, int]:
    """How many names, and how many thumbnails, an album has."""
    notes = peek(path) or []
    return sum(name is not None for name, _ in notes), sum(size > 0 for _, size in notes)


def peek(path: Path) -> list[tuple[str | None, int]] | None:
    """Each example's name as it is stored, and the size of its thumbnail. The vectors are not read."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            notes = json.loads(arrays["about"].tobytes())["notes"]
        return [(name and str(name), int(size)) for name, _, size in notes]
    except Exception:  # As in `read_any`.
        return None


def _width(recipe: Recipe) -> int:
    return recipe.encoder.dimension if recipe.kind.keeps_vectors else 0
