"""What an album keeps of an example's patches: some named arrays, as bytes."""

from collections.abc import Mapping

import numpy as np
import safetensors.numpy

from brickwork.base.tracing import squared_length


def to_bytes(arrays: Mapping[str, np.ndarray]) -> bytes:
    return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def from_bytes(record: bytes) -> dict[str, np.ndarray]:
    return safetensors.numpy.load(record)


def packed(units: np.ndarray) -> np.ndarray:
    """Unit vectors in a byte for each value. Each is scaled to fill the range, since its length is known."""
    peaks = np.maximum(abs(units).max(-1, keepdims=True, initial=0), 1e-12)
    return (units * (127 / peaks)).round().astype(np.int8)


def unpacked(vectors: np.ndarray) -> np.ndarray:
    values = vectors.astype(np.float32)
    return values / np.sqrt(np.maximum(squared_length(values), 1))[..., None]
