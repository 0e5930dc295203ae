"""One taught picture of a part, as its album keeps it."""

import enum
from dataclasses import dataclass

import numpy as np

from brickwork.bricks import records
from brickwork.encoders.looks import Look


class Standing(enum.IntEnum):
    """What the part made of a good picture when it was taught."""

    ORDINARY = 0
    FALSE_ALARM = 1  # Near or over the line. What is odd about it, and the like, is accepted from then on.
    GROSS = 2  # Far over the line. Only its very oddities are accepted.


@dataclass(frozen=True)
class Picture:
    grid: np.ndarray  # Rows × columns × values.
    look: Look
    standing: Standing = Standing.ORDINARY
    marked: np.ndarray | None = None  # For a known flaw, whether it lies in each patch, if that was given.

    @property
    def patches(self) -> np.ndarray:
        return self.grid.reshape(-1, self.grid.shape[2])

    def to_bytes(self) -> bytes:
        arrays = {"grid": records.packed(self.grid), "standing": np.array([self.standing], np.int8)}
        arrays |= {name: np.asarray(value, np.float32) for name, value in self.look._asdict().items()}
        return records.to_bytes(arrays if self.marked is None else arrays | {"marked": self.marked})

    @staticmethod
    def from_bytes(record: bytes) -> "Picture":
        arrays = records.from_bytes(record)
        look = Look(*(arrays[name] for name in Look._fields))
        return Picture(records.unpacked(arrays["grid"]), look, Standing(arrays["standing"][0]), arrays.get("marked"))
