"""Reading safetensors checkpoints without copying them, and telling which weights they hold."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from brickwork.base import BrickworkError, workers
from brickwork.encoders.fetching import cache
from brickwork.encoders.identity import fingerprint

Weights: TypeAlias = dict[str, np.ndarray]
Layout: TypeAlias = dict[str, dict[str, Any]]  # For each tensor: its dtype, shape and data_offsets.

_REAL = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_MOST_HEADER_BYTES = 2**26


def files_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("model*.safetensors"))


def stamp(files: list[Path]) -> str:
    """Changes when one of the files does."""
    return fingerprint([(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files])


def fingerprint_of(files: list[Path]) -> str:
    """Stands for the tensors alone, since saving a model again may rename and regroup them. It is worked out once."""
    key = stamp(files)
    noted = cache.read_note("fingerprints", key)
    if noted is None:
        contents = (data for file in files for _, _, data in _tensors(file))
        noted = fingerprint(sorted(workers.map_ahead(lambda data: hashlib.sha256(data.data).hexdigest(), contents)))
        cache.write_note("fingerprints", key, noted)
    return noted


def read(files: list[Path], prefix: str = "") -> Weights:
    """The real-valued tensors whose names start with `prefix`, in float32."""
    weights = {}
    for file in files:
        for name, entry, data in _tensors(file):
            if name.startswith(prefix) and entry["dtype"] in _REAL:
                # Our own files are only ever replaced whole. Anyone may write into another, so that is not left mapped.
                weights[name] = _in_float32(entry, data if cache.owns(file) else data.copy())
    return weights


def parse_layout(header: bytes) -> Layout:
    layout = json.loads(header)
    layout.pop("__metadata__", None)
    return layout


def _tensors(file: Path) -> Iterator[tuple[str, dict[str, Any], np.ndarray]]:
    layout, start = _read_layout(file)
    mapped = np.asarray(np.memmap(file, np.uint8, "c"))[start:]
    for name, entry in layout.items():
        yield name, entry, mapped[slice(*entry["data_offsets"])]


def _read_layout(file: Path) -> tuple[Layout, int]:
    """The layout, and where the data starts."""
    size = file.stat().st_size
    with file.open("rb") as opened:
        first_bytes = opened.read(8)
        if first_bytes == b"version ":
            message = f"{file} is a Git LFS pointer, not the weights. Run `git lfs pull` in its repository."
            raise BrickworkError("lfs_pointer", message, file=file)
        length = int.from_bytes(first_bytes, "little")
        try:
            layout = parse_layout(opened.read(min(length, _MOST_HEADER_BYTES)))
            expected = 8 + length + max(entry["data_offsets"][1] for entry in layout.values())
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            message = f"{file} is cut off, or is not a safetensors file. Delete it, and copy or download it again."
            raise BrickworkError("weights_damaged", message, file=file) from error
    if size < expected:
        message = f"{file} is cut off: it has {size:,} of {expected:,} bytes. Delete it, and copy or download it again."
        raise BrickworkError("weights_damaged", message, file=file)
    return layout, 8 + length


def _in_float32(entry: dict[str, Any], data: np.ndarray) -> np.ndarray:
    values = data.view(_REAL[entry["dtype"]]).reshape(entry["shape"])
    if entry["dtype"] == "BF16":  # NumPy has no bfloat16, which is the upper half of a float32.
        return (values.astype("<u4") << 16).view("<f4")
    return values.astype(np.float32, copy=False)
