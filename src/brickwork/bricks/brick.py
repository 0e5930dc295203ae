"""A brick is a header and some arrays. This module knows which arrays, and what they may hold."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from brickwork.bricks.header import Header

RANK = 48  # The most rows in a cell's factor. Up to this many examples, a brick is exact.
MOST_CELLS = 64
QUANTILES = 21
FILTERS, KERNEL, POOLED = 32, 5, 32 * 6 * 6


@dataclass(frozen=True, eq=False)
class Brick:
    header: Header
    tensors: Mapping[str, np.ndarray]

    @property
    def label(self) -> str:
        return self.header.label

    @property
    def hashes(self) -> np.ndarray:
        """One for each example, in increasing order."""
        return self.tensors["hashes"]

    @property
    def examples(self) -> int:
        return len(self.hashes)

    def holds(self, hashes: np.ndarray) -> np.ndarray:
        return np.isin(hashes, self.hashes)

    def has_same_examples(self, other: "Brick") -> bool:
        return np.array_equal(self.hashes, other.hashes)

    def renamed(self, label: str) -> "Brick":
        stays_whole_number = self.header.label_type == "int" and re.fullmatch("0|-?[1-9][0-9]{0,17}", label)
        label_type = self.header.label_type if label == self.label or stays_whole_number else "str"
        return Brick(replace(self.header, label=label, label_type=label_type), self.tensors)

    def check(self) -> None:
        """Raises ValueError unless every shape and number could have come from learning."""
        expected = self._gradient_layout() if self.header.recipe.gradient else self._closed_form_layout()
        expected["hashes"] = ("uint64", (self.examples,))
        expected["held_out"] = ("float64", (QUANTILES if self.examples > 1 else 0,))
        found = {name: (tensor.dtype.name, tensor.shape) for name, tensor in self.tensors.items()}
        for name in sorted(expected.keys() | found.keys()):
            if expected.get(name) != found.get(name):
                raise ValueError(f"its tensor {name!r} should be {expected.get(name)}, but is {found.get(name)}")
        if not self.examples or (self.hashes[1:] <= self.hashes[:-1]).any():
            raise ValueError("its example hashes are missing or out of order")
        if (np.diff(self.tensors["held_out"], prepend=0) < 0).any():
            raise ValueError("its held-out distances are out of order")
        for name, tensor in self.tensors.items():
            if tensor.dtype.kind == "f" and not _magnitude(tensor) <= self._largest(name, tensor):
                raise ValueError(f"its tensor {name!r} holds impossible numbers")

    def _largest(self, name: str, tensor: np.ndarray) -> float:
        """Vectors of unit length bound every number, so one brick cannot overflow the mortar."""
        if not self.header.recipe.encoder.takes_images:
            return float(np.finfo(tensor.dtype).max)
        if self.header.recipe.gradient:
            return 1e12
        return {"means": 1.001, "factors": 2.0, "held_out": 4.01}.get(name, 2 * self.examples**0.5)

    def _closed_form_layout(self) -> dict[str, tuple[str, tuple[int, ...]]]:
        counts, dimension = self.tensors["counts"], self.header.recipe.encoder.dimension
        if counts.ndim != 1 or not 0 < len(counts) <= (MOST_CELLS if self.examples > RANK else 1):
            raise ValueError("it has an impossible number of cells")
        if counts.min() < 1 or sum(counts.tolist()) != self.examples:
            raise ValueError("its cells do not add up to its examples")
        return {
            "counts": ("int64", (len(counts),)),
            "means": ("float32", (len(counts), dimension)),
            "factors": ("float16" if self.examples > RANK else "float32", (sum(ranks(counts, dimension)), dimension)),
            "scales": ("float32", (dimension,)),
            "leftovers": ("float32", (len(counts), dimension)),
        }

    def _gradient_layout(self) -> dict[str, tuple[str, tuple[int, ...]]]:
        assert self.header.recipe.gradient
        nodes = self.header.recipe.gradient.nodes
        return {
            "filters": ("float32", (FILTERS, 1, KERNEL, KERNEL)),
            "filter_biases": ("float32", (FILTERS,)),
            "weights": ("float32", (nodes, POOLED)),
            **dict.fromkeys(("biases", "characteristic", "beta"), ("float32", (nodes,))),
        }


def _magnitude(tensor: np.ndarray) -> float:
    """The largest absolute value, or NaN. NumPy's float16 is slow, and an unsigned float sorts as its bits do."""
    bits = tensor.view(f"i{tensor.itemsize}")
    return float((bits & np.iinfo(bits.dtype).max).max(initial=0).view(tensor.dtype))


def ranks(counts: np.ndarray, dimension: int) -> list[int]:
    """How many rows each cell's factor has."""
    return [count if count <= RANK else min(RANK, dimension) for count in counts.tolist()]
