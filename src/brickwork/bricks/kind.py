"""What every kind of brick provides. No code outside `bricks/` asks which kind it holds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np

from brickwork.bricks.brick import Brick, Layout
from brickwork.bricks.header import Header

Scorer: TypeAlias = Callable[[np.ndarray], np.ndarray]  # From vectors to their distance from each brick. Traceable.
Mapper: TypeAlias = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@dataclass(frozen=True)
class Hardware:
    """What the caller lends to fitting a brick. The mathematics starts no threads of its own."""

    device: str | None = None
    map: Mapper = map  # Runs the parts of a fit that do not depend on one another.


THIS_THREAD = Hardware()


class Kind(Protocol):
    extends: bool  # Whether a brick can be taught more without its old examples.
    refits: bool  # Whether an album may keep its vectors, and it may be fitted again from them.
    has_mortar: bool
    rows_at_once: int  # How many vectors a scorer should be given.

    def layout(self, brick: Brick) -> Layout:
        """The tensors that `brick` should have. Raises ValueError if they contradict one another."""

    def check(self, brick: Brick) -> None:
        """Raises ValueError unless the tensors, which fit the layout, could together have come from learning."""

    def vectors(self, brick: Brick) -> np.ndarray | None:
        """Its examples' vectors in the order of their hashes, if the brick itself still holds them."""

    def learn(self, header: Header, hashes: np.ndarray, vectors: np.ndarray, hardware: Hardware = THIS_THREAD) -> Brick:
        """The result depends on the set of examples, not on their order."""

    def extend(self, brick: Brick, hashes: np.ndarray, vectors: np.ndarray) -> Brick:
        """Adds the examples that the brick does not yet hold."""

    def why_not_combine(self, one: Brick, other: Brick) -> str | None:
        """The reason and the way round, or None if `combine` will work."""

    def combine(self, one: Brick, other: Brick) -> Brick: ...

    def scorer(self, bricks: Sequence[Brick], with_mortar: bool) -> Scorer: ...

    def own_distance(self, brick: Brick, vectors: np.ndarray) -> np.ndarray:
        """The distance without mortar, which looks at no other brick."""

    def reach(self, brick: Brick) -> float:
        """The `own_distance` beyond which an image is unknown to this brick."""

    def sharpness(self, bricks: Sequence[Brick], with_mortar: bool) -> float:
        """The ν of softmax(−ν·log distance)."""
