"""Where a label's examples lie in their pictures."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np

from brickwork.bricks.brick import Layout


@dataclass(frozen=True, eq=False)
class Places:
    """A row for each example, in the order of their ids."""

    examples: np.ndarray
    pictures: np.ndarray  # The id of each one's picture.
    sizes: np.ndarray  # Its width and height.
    boxes: np.ndarray  # As shares of those. All four are 0 for a picture with nothing in it.

    @staticmethod
    def of(tensors: Mapping[str, np.ndarray]) -> "Places":
        return Places(*(tensors[field.name] for field in fields(Places)))

    @staticmethod
    def none() -> "Places":
        return Places.of({name: np.empty(shape, dtype) for name, (dtype, shape, _) in Places.layout(0).items()})

    @staticmethod
    def joined(parts: Sequence["Places"]) -> "Places":
        """Where several have an example, the last counts."""
        columns = zip(*(part.tensors().values() for part in (*reversed(parts), Places.none())), strict=True)
        every = Places(*map(np.concatenate, columns))
        return every._rows(np.unique(every.examples, return_index=True)[1])

    @staticmethod
    def layout(count: int) -> Layout:
        ids = "uint64", (count,), 0
        return {
            "examples": ids,
            "pictures": ids,
            "sizes": ("int64", (count, 2), 0),
            "boxes": ("float32", (count, 4), 1),
        }

    def tensors(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def of_only(self, ids: np.ndarray) -> "Places":
        return self._rows(np.isin(self.examples, ids))

    def is_same_as(self, other: "Places") -> bool:
        return np.array_equal(self.examples, other.examples)

    @functools.cached_property
    def by_picture(self) -> dict[int, tuple[tuple[int, int], np.ndarray]]:
        """Each one's size and boxes, in the order of their ids."""
        order = self.pictures.argsort(kind="stable")
        pictures, starts = np.unique(self.pictures[order], return_index=True)
        groups = zip(pictures.tolist(), np.split(order, starts[1:]), strict=False)
        return {picture: (tuple(self.sizes[rows].max(0).tolist()), self.boxes[rows]) for picture, rows in groups}

    def _rows(self, rows: np.ndarray) -> "Places":
        return Places(*(tensor[rows] for tensor in self.tensors().values()))
