"""What every kind of brick provides. Other code asks a kind what it can do, and never which kind it is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np

from brickwork.base.notices import Notice
from brickwork.bricks.brick import Brick, Layout
from brickwork.bricks.confidence import contest
from brickwork.bricks.header import Header

Mapper: TypeAlias = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@dataclass(frozen=True)
class Hardware:
    """What the caller lends to fitting a brick. The mathematics starts no threads of its own."""

    device: str | None = None
    map: Mapper = map  # Runs the parts of a fit that do not depend on one another.


THIS_THREAD = Hardware()


class Scorer(ABC):
    """What a kind derives from a list of bricks. It knows no labels, and can be traced."""

    @abstractmethod
    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        """Their distance from each brick."""

    def remoteness(self, own: np.ndarray, vectors: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """Above 1 for what is unknown. `own` is the nearest brick's own view, which looks at no other."""
        return own * contest(distances)

    def whitened(self, vectors: np.ndarray) -> np.ndarray:
        """With what does not matter to any label taken out."""
        return vectors


class Flaws(Protocol):
    """What one brick makes of pictures of its part, as grids of patches: pictures × rows × columns × values."""

    line: float  # The score that parts good from flawed.
    grid: tuple[int, int]  # The rows and columns of a picture that it learned from.

    def __call__(self, grids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each picture's score, each patch's distance, and those distances smoothed into a map. It can be traced."""


class Kind(Protocol):
    extends: bool  # Whether a brick can be taught more without its old examples.
    refits: bool  # Whether an album may keep its vectors, and it may be fitted again from them.
    has_mortar: bool
    rows_at_once: int  # How many vectors a scorer should be given.
    lesson_size: int  # A larger label is saved in parts, which bounds both memory and what an interruption loses.
    flaws: Callable[[Brick], Flaws] | None  # None if the kind cannot inspect.

    def layout(self, brick: Brick) -> Layout:
        """The tensors that `brick` should have. Raises ValueError if they contradict one another."""

    def check(self, brick: Brick) -> None:
        """Raises ValueError unless the tensors, which fit the layout, could together have come from learning."""

    def vectors(self, brick: Brick) -> np.ndarray | None:
        """Its examples' vectors in the order of their hashes, if the brick itself still holds them."""

    def learn(self, header: Header, hashes: np.ndarray, vectors: np.ndarray, hardware: Hardware = THIS_THREAD) -> Brick:
        """The result depends on the set of examples, not on their order. Equal vectors may count once."""

    def extend(self, brick: Brick, hashes: np.ndarray, vectors: np.ndarray) -> Brick:
        """Adds the examples that the brick does not yet hold."""

    def why_not_combine(self, one: Brick, other: Brick) -> str | None:
        """The reason and the way round, or None if `combine` will work."""

    def combine(self, *bricks: Brick) -> Brick: ...

    def scorer(self, bricks: Sequence[Brick], with_mortar: bool) -> Scorer: ...

    def own_distance(self, brick: Brick, vectors: np.ndarray) -> np.ndarray:
        """The distance without mortar, which looks at no other brick."""

    def caution(self, brick: Brick) -> Notice | None:
        """What its user should be told, if it has learned too little to be relied on."""

    def usual_distance(self, brick: Brick) -> float:
        """The `own_distance` within which nearly all of its label's images lie."""

    def reach(self, brick: Brick) -> float:
        """The `own_distance` beyond which an image is unknown to this brick."""

    def sharpness(self, bricks: Sequence[Brick], with_mortar: bool) -> float:
        """The ν of softmax(−ν·log distance)."""
