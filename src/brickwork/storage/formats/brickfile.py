"""The brick file format (docs/file-format.md). Only reading or writing tensors imports NumPy."""

import contextlib
import hashlib
import io
import json
import math
import os
import re
import stat
import struct
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from brickwork.base import BRICK_SUFFIX, BadBrick, BrickworkError, first_line, labels, limits
from brickwork.bricks.header import Header, Recipe
from brickwork.bricks.methods import METHODS, checked_detail
from brickwork.encoders.identity import FITS, VECTORS, EncoderIdentity, patch_fit

if TYPE_CHECKING:
    from brickwork.bricks.brick import Brick

FORMAT_VERSION = 3
# A brick is written in the first format that has all of its tensors, so that earlier releases read what they can.
_FORMAT_1_TENSORS = {
    *("hashes", "held_out", "counts", "means", "factors", "scales", "leftovers", "scores", "grid"),
    *("filters", "filter_biases", "weights", "biases", "characteristic", "beta"),
}
_NEW_IN_FORMAT_3 = {"lone", "phrases", "arrangement"}
_VOTES, _DETECTOR = 1, 2  # The versions of a finder.
_KEY = "brickwork"
_HEADER_BYTES = 2**16
_DTYPES = {"F16": "<f2", "F32": "<f4", "F64": "<f8", "I8": "|i1", "I64": "<i8", "U8": "|u1", "U64": "<u8"}
_LABEL_TYPES: dict[str, Any] = {
    "str": str,
    "int": int,
    "float": float,
    "bool": {"False": False, "True": True}.__getitem__,
}


@dataclass(frozen=True)
class Summary:
    """What the head of a brick file says."""

    header: Header
    checksum: str
    packed_ids: bytes = field(repr=False)  # The `hashes` tensor, unverified.
    format: int = field(default=FORMAT_VERSION, compare=False)

    @property
    def examples(self) -> int:
        return len(self.packed_ids) // 8

    @property
    def ids(self) -> tuple[int, ...]:
        return struct.unpack_from(f"<{self.examples}Q", self.packed_ids)


def file_name(label: str) -> str:
    """Readable, safe on every system, and distinct even where `Cat` and `cat` are one name."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", label) if not unicodedata.combining(c))
    readable = re.sub(r"\W+", "-", unicodedata.normalize("NFC", plain)).strip("-_")[:40] or "label"
    return f"{readable}-{hashlib.sha256(label.encode()).hexdigest()[:10]}{BRICK_SUFFIX}"


def typed_label(header: Header) -> Any:
    return _LABEL_TYPES[header.label_type](header.label)


def to_bytes(brick: "Brick") -> bytes:
    import safetensors.numpy

    recipe = brick.header.recipe
    metadata: dict[str, Any] = {
        "format": format_of(brick),
        "label": brick.label,
        "label_type": brick.header.label_type,
        "kind": recipe.method.name,
        "encoder": recipe.encoder.stored(),
        "settings": asdict(recipe.method),
    }
    if brick.header.role:
        metadata["role"] = brick.header.role
    if brick.header.find_detail:
        version = _VOTES if "find_inside" in brick.tensors else _DETECTOR
        metadata["finder"] = {"version": version, "detail": brick.header.find_detail}
    codes = {numpy_code: code for code, numpy_code in _DTYPES.items()}
    parts = {name: (codes[array.dtype.str], list(array.shape), array.ravel()) for name, array in brick.tensors.items()}
    metadata["checksum"] = _checksum(metadata, parts)
    data = safetensors.numpy.save(dict(brick.tensors), {_KEY: _canonical(metadata)})
    if len(data) > limits.BRICK_BYTES:
        raise BrickworkError(
            "brick_too_large",
            f"The brick of {brick.label!r} would pass {limits.BRICK_BYTES:,} bytes. Split the label.",
            label=brick.label,
        )
    return data


def format_of(brick: "Brick") -> int:
    has_detector = brick.header.find_detail and "find_inside" not in brick.tensors
    if has_detector or brick.tensors.keys() & _NEW_IN_FORMAT_3:
        return 3
    return 1 if brick.tensors.keys() <= _FORMAT_1_TENSORS else 2


def peek(path: Path, verify: bool = False) -> Summary:
    """Reads the head alone, unless asked to `verify` the checksum as well."""
    with _reading(path) as file:
        summary, metadata, layout = _read_head(path, file)
        if verify:
            _read_parts(file, metadata, layout)
        return summary


def summary_of(name: str, data: bytes) -> Summary:
    with _blaming(name):
        return _read_head(name, io.BytesIO(data))[0]


def read(path: Path) -> "Brick":
    with _reading(path) as file:
        return _read_brick(path, file)


def from_bytes(name: str, data: bytes) -> "Brick":
    with _blaming(name):
        return _read_brick(name, io.BytesIO(data))


def _read_brick(name: Path | str, file: IO[bytes]) -> "Brick":
    import numpy as np

    from brickwork.bricks import kinds
    from brickwork.bricks.brick import Brick

    summary, metadata, layout = _read_head(name, file)
    parts = _read_parts(file, metadata, layout)
    tensors = {key: np.frombuffer(data, _DTYPES[code]).reshape(shape) for key, (code, shape, data) in parts.items()}
    brick = Brick(summary.header, tensors, summary.checksum)
    kinds.check(brick)
    return brick


def _bad(code: str, file: Path | str, problem: str, advice: str = "Get a whole copy") -> BadBrick:
    return BadBrick(code, f"{file} {problem}. {advice}.", file=file)


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[IO[bytes]]:
    with _blaming(path):
        if not stat.S_ISREG(path.lstat().st_mode) and not path.is_file():
            raise _bad("brick_unreadable", path, "is not an ordinary file")
        with path.open("rb") as file:
            yield file


@contextlib.contextmanager
def _blaming(path: Path | str) -> Iterator[None]:
    """Whatever is wrong with the file becomes a BadBrick. A file that is gone stays FileNotFoundError."""
    try:
        yield
    except (BadBrick, FileNotFoundError):
        raise
    except OSError as error:
        raise _bad(
            "brick_unreadable", path, f"cannot be read ({first_line(error)})", "Check its permissions"
        ) from error
    except (ValueError, BrickworkError) as error:
        raise _bad("brick_damaged", path, f"is damaged ({first_line(error)})") from error
    except (KeyError, TypeError, AttributeError, IndexError, OverflowError, RecursionError) as error:
        raise _bad("brick_damaged", path, "is damaged (its header is not a brick's)") from error


def _read_head(path: Path | str, file: IO[bytes]) -> tuple[Summary, dict[str, Any], dict[str, Any]]:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    start = file.read(8)
    if start == b"version ":
        raise _bad("lfs_pointer", path, "is a Git LFS pointer, not a brick", "Run `git lfs pull`")
    if size > limits.BRICK_BYTES:
        raise _bad("brick_too_large", path, f"is larger than a brick may be ({limits.BRICK_BYTES:,} bytes)")
    length = int.from_bytes(start, "little")
    if not 0 < length <= min(_HEADER_BYTES, size - 8):
        raise _bad("not_a_brick", path, "is damaged (it is cut off, or is not a brick)")
    layout = json.loads(file.read(length))
    metadata = json.loads(layout.pop("__metadata__")[_KEY])
    if metadata["format"] > FORMAT_VERSION:
        raise _bad("newer_format", path, f"has the newer format {metadata['format']}", "Upgrade Brickwork")
    end = 0
    for entry in sorted(layout.values(), key=lambda entry: entry["data_offsets"]):
        if not all(type(axis) is int and axis >= 0 for axis in entry["shape"]):
            raise ValueError("a tensor has an impossible shape")
        begin, end = end, end + math.prod(entry["shape"]) * int(_DTYPES[entry["dtype"]][2])
        if entry["data_offsets"] != [begin, end]:
            raise ValueError("its tensors do not follow one another")
    if size != 8 + length + end:
        raise ValueError(f"it has {size:,} bytes, and should have {8 + length + end:,}")
    begin, end = layout["hashes"]["data_offsets"]
    file.seek(8 + length + begin)
    packed_ids = file.read(end - begin)
    file.seek(8 + length)
    return Summary(_header(metadata), metadata["checksum"], packed_ids, metadata["format"]), metadata, layout


def _find_detail(metadata: dict[str, Any]) -> int:
    if "finder" not in metadata:
        return 0
    if metadata["finder"]["version"] not in (_VOTES, _DETECTOR):
        raise ValueError("its finder is not of a version that this release knows")
    return checked_detail(metadata["finder"]["detail"])


def _header(metadata: dict[str, Any]) -> Header:
    if (kind := metadata["kind"]) not in METHODS:
        raise ValueError(f"its kind {kind!r:.40} is not one that this release knows")
    method = METHODS[kind](**metadata["settings"])
    encoder = EncoderIdentity(**metadata["encoder"], detail=method.patch_detail)
    fits = [patch_fit(method.patch_detail)] if method.patch_detail else [*FITS, VECTORS]
    header = Header(
        metadata["label"],
        Recipe(encoder, method),
        metadata["label_type"],
        metadata.get("role", ""),
        _find_detail(metadata),
    )
    typed_label(header)
    if not (
        metadata["format"] in range(1, FORMAT_VERSION + 1)
        and header.role in ("", *header.recipe.method.roles)
        and labels.normalise(header.label) == header.label
        and labels.normalise(encoder.name) == encoder.name
        and re.fullmatch("[0-9a-f]{32}", encoder.id)
        and encoder.fit in fits
        and type(encoder.version) is type(encoder.dimension) is int
        and 0 < encoder.dimension <= limits.VECTOR_VALUES
        and method.suits(encoder.name if encoder.takes_images else VECTORS)
    ):
        raise ValueError("its label, kind or encoder is not valid")
    return header


def _read_parts(
    file: IO[bytes], metadata: dict[str, Any], layout: dict[str, Any]
) -> dict[str, tuple[str, list[int], Any]]:
    data = memoryview(file.read())
    parts = {name: (e["dtype"], e["shape"], data[slice(*e["data_offsets"])]) for name, e in layout.items()}
    if _checksum(metadata, parts) != metadata["checksum"]:
        raise ValueError("its checksum is wrong, so it was altered")
    return parts


def _canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def _checksum(metadata: dict[str, Any], parts: Mapping[str, tuple[str, list[int], Any]]) -> str:
    digest = hashlib.sha256(_canonical({key: metadata[key] for key in metadata if key != "checksum"}).encode())
    for name, (code, shape, data) in sorted(parts.items()):
        digest.update(_canonical([name, code, shape]).encode())
        digest.update(data)
    return digest.hexdigest()
