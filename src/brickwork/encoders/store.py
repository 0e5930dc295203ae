"""Vectors that were encoded before, in the user's cache. It holds no names, and whatever fails here only costs time."""

import contextlib
import hashlib
import os
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from brickwork.encoders.encoder import Decoded, Encoder
from brickwork.encoders.fetching import cache

MOST_VECTORS = 100_000
_BUSY_SECONDS = 2
_SETUP = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS vectors (number INTEGER PRIMARY KEY, key BLOB UNIQUE, vector BLOB, checksum INTEGER);
"""


@dataclass(eq=False)
class RememberingEncoder(Encoder):
    """Only compiled runs use the store. The first few photos go through NumPy, which rounds differently."""

    arithmetic: str = ""  # All that its vectors depend on, besides its identity.

    def expect(self, count: int) -> None:
        """It compiles only once a photo is not in the store."""
        self._expected += count

    def _outputs(self, pictures: Sequence[Decoded], pixels: np.ndarray) -> list[dict[str, Any]]:
        if not self.is_busy:
            return super()._outputs(pictures, pixels)
        keys = [
            hashlib.sha256(f"{self.identity.id} {self.arithmetic}".encode() + one.tobytes()).digest() for one in pixels
        ]
        vectors = _recalled(keys)
        if missing := [row for row, key in enumerate(keys) if key not in vectors]:
            self.compile()
            vectors |= {keys[row]: vector for row, vector in zip(missing, self.network(pixels[missing]), strict=True)}
            _remember({keys[row]: vectors[keys[row]] for row in missing if not pictures[row].is_frame})
        return [{"vector": vectors[key]} for key in keys]


def _recalled(keys: Sequence[bytes]) -> dict[bytes, np.ndarray]:
    found = {}
    if _is_on():
        with _forgiving(), _connected() as connection:
            for key in keys:
                row = connection.execute("SELECT vector, checksum FROM vectors WHERE key = ?", (key,)).fetchone()
                if row and isinstance(row[0], bytes) and zlib.crc32(key + row[0]) == row[1]:
                    found[key] = np.frombuffer(row[0], "<f4").copy()
    return found


def _remember(vectors: Mapping[bytes, np.ndarray]) -> None:
    """The oldest make room."""
    data = {key: vector.astype("<f4").tobytes() for key, vector in vectors.items()}
    if data and _is_on():
        with _forgiving(), _connected() as connection:
            rows = [(key, data[key], zlib.crc32(key + data[key])) for key in data]
            connection.executemany("REPLACE INTO vectors (key, vector, checksum) VALUES (?, ?, ?)", rows)
            connection.execute("DELETE FROM vectors WHERE number <= last_insert_rowid() - ?", (MOST_VECTORS,))


def _is_on() -> bool:
    return os.environ.get("BRICKWORK_KEEP_VECTORS") != "0"


@contextlib.contextmanager
def _connected() -> Iterator[sqlite3.Connection]:
    """Anew each time, so that no thread or forked process shares one, and the file can be deleted."""
    file = cache.vectors_file()
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(file, timeout=_BUSY_SECONDS)) as connection, connection:
        connection.executescript(_SETUP)
        yield connection


@contextlib.contextmanager
def _forgiving() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError):  # It is full, busy or read-only.
        pass
    except sqlite3.DatabaseError:  # It is damaged.
        with contextlib.suppress(OSError):
            cache.vectors_file().unlink()
