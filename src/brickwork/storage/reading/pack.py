"""A copy of a large model's bricks in one file, from which each is read only when it is needed.

It has the small tensors of every brick, then the large ones, then an index in JSON, and last the index's place and
CRC. A brick is taken from here only while its own file is as it was when it was checked.
"""

import contextlib
import json
import os
import struct
import weakref
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from brickwork.base import BadBrick, Conflict
from brickwork.bricks.header import Header, Recipe
from brickwork.bricks.methods import METHODS
from brickwork.encoders.identity import EncoderIdentity
from brickwork.storage.formats import brickfile
from brickwork.storage.formats.brickfile import Summary
from brickwork.storage.reading import derived

if TYPE_CHECKING:
    import numpy as np

    from brickwork.bricks.brick import Brick

NAME = "bricks-1.pack"
Stamp = tuple[int, ...]  # What changes whenever a file does.
_SMALL = ("hashes", "held_out", "counts", "means")  # What opening a model needs of every brick.
_END = struct.Struct("<QI")


class _OpenFile:
    """It is read and never mapped, since a mapped file that someone copies over kills the process."""

    def __init__(self, path: Path) -> None:
        self._data: bytes | None = None
        if os.name == "nt":  # Windows could not erase a file that is held open.
            self._data = path.read_bytes()
            self.size = len(self._data)
        else:
            self._descriptor = os.open(path, os.O_RDONLY)
            weakref.finalize(self, os.close, self._descriptor)
            self.size = os.fstat(self._descriptor).st_size

    def read(self, start: int, end: int) -> bytes:
        if not 0 <= start <= end <= self.size:
            return b""
        return os.pread(self._descriptor, end - start, start) if self._data is None else self._data[start:end]


class Pack:
    def __init__(self, model: Path) -> None:
        """Empty, if the file is missing or damaged."""
        self._model = model
        self._entries: dict[str, list[Any]] = {}
        with contextlib.suppress(OSError, ValueError, struct.error):
            self._file = _OpenFile(model / derived.DERIVED / NAME)
            start, crc = _END.unpack(self._file.read(self._file.size - _END.size, self._file.size))
            text = self._file.read(start, self._file.size - _END.size)
            if zlib.crc32(text) == crc:
                index = json.loads(text)
                method = METHODS[index["kind"]](**index["settings"])
                self._recipe = Recipe(EncoderIdentity(**index["encoder"], detail=method.patch_detail), method)
                self._entries, self._layouts = index["bricks"], index["layouts"]

    def __len__(self) -> int:
        return len(self._entries)

    def holds(self, name: str, stamp: Stamp) -> bool:
        return name in self._entries and tuple(self._entries[name][0]) == stamp

    def brick(self, name: str, stamp: Stamp) -> "Brick | None":
        from brickwork.bricks.brick import Brick

        if not self.holds(name, stamp):
            return None
        _, header, checksum, layout, small, large = self._entries[name]
        tensors = _PackedTensors(self._file, self._layouts[layout], (small, large), self._model, name, checksum)
        return Brick(Header(header[0], self._recipe, *header[1:]), tensors, checksum)

    def summary(self, name: str, stamp: Stamp) -> Summary | None:
        if not self.holds(name, stamp):
            return None
        _, header, checksum, layout, (start, end, crc), _ = self._entries[name]
        data = self._file.read(start, end)
        if zlib.crc32(data) != crc:
            return None
        _, _, (examples,) = self._layouts[layout][0][0]  # The hashes come first.
        return Summary(Header(header[0], self._recipe, *header[1:]), checksum, data[: 8 * examples])


class _PackedTensors(Mapping[str, "np.ndarray"]):
    __slots__ = ("_arrays", "_checksum", "_file", "_layout", "_model", "_name", "_places")

    def __init__(self, file: _OpenFile, layout: Any, places: Any, model: Path, name: str, checksum: str) -> None:
        self._file, self._layout, self._places = file, layout, places
        self._model, self._name, self._checksum = model, name, checksum
        self._arrays: dict[str, np.ndarray] = {}

    def __getitem__(self, name: str) -> "np.ndarray":
        if name not in self._arrays and name in self:
            self._arrays = self._arrays | self._part(0 if name in _SMALL else 1)
        return self._arrays[name]

    def __contains__(self, name: object) -> bool:
        return any(name == tensor[0] for part in self._layout for tensor in part)

    def __iter__(self) -> Iterator[str]:
        return (name for part in self._layout for name, _, _ in part)

    def __len__(self) -> int:
        return sum(map(len, self._layout))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def _part(self, which: int) -> "dict[str, np.ndarray]":
        import numpy as np

        start, end, crc = self._places[which]
        data = self._file.read(start, end)
        if zlib.crc32(data) != crc:
            return self._from_its_own_file()
        arrays, offset = {}, 0
        for name, dtype, shape in self._layout[which]:
            arrays[name] = np.ndarray(shape, dtype, data, offset)
            offset += _padded(arrays[name].nbytes)
        return arrays

    def _from_its_own_file(self) -> "dict[str, np.ndarray]":
        with contextlib.suppress(OSError):
            (self._model / derived.DERIVED / NAME).unlink()
        with contextlib.suppress(FileNotFoundError, BadBrick):
            brick = brickfile.read(self._model / self._name)
            if brick.checksum == self._checksum:
                return dict(brick.tensors)
        raise Conflict("changed_meanwhile", f"{self._model} changed while it was being read. Run the command again.")


def write(file: IO[bytes], bricks: Mapping[str, tuple[Stamp, "Brick"]]) -> None:
    """Of bricks that share one recipe."""
    places: dict[str, list[tuple[int, int, int]]] = {name: [] for name in bricks}
    for which in (0, 1):
        for name, (_, brick) in bricks.items():
            arrays = [brick.tensors[tensor] for tensor in _parts(brick)[which]]
            data = b"".join(array.tobytes().ljust(_padded(array.nbytes), b"\0") for array in arrays)
            places[name].append((file.tell(), file.tell() + len(data), zlib.crc32(data)))
            file.write(data)

    layouts: dict[tuple[Any, ...], int] = {}
    entries = {}
    for name, (stamp, brick) in bricks.items():
        tensors, header = brick.tensors, brick.header
        layout = tuple(
            tuple((key, tensors[key].dtype.str, tensors[key].shape) for key in part) for part in _parts(brick)
        )
        about = header.label, header.label_type, header.role, header.find_detail
        entries[name] = stamp, about, brick.checksum, layouts.setdefault(layout, len(layouts)), *places[name]
    recipe = header.recipe
    index = {"kind": recipe.method.name, "settings": asdict(recipe.method), "encoder": recipe.encoder.stored()}
    text = json.dumps(index | {"layouts": list(layouts), "bricks": entries}, separators=(",", ":")).encode()
    file.write(text + _END.pack(file.tell(), zlib.crc32(text)))


def _parts(brick: "Brick") -> tuple[list[str], list[str]]:
    return [name for name in _SMALL if name in brick.tensors], sorted(set(brick.tensors) - set(_SMALL))


def _padded(size: int) -> int:
    return size + -size % 8
