"""What every kind of brick provides. Other code asks a kind what it can do, and never which kind it is."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

import numpy as np

from brickwork.base import Notice
from brickwork.bricks.brick import Brick, Layout
from brickwork.bricks.confidence import HeldOut, contest
from brickwork.bricks.false_alarms import FalseAlarms
from brickwork.bricks.header import Header
from brickwork.bricks.memory import Memory
from brickwork.encoders.encoder import Encoded
from brickwork.encoders.looks import Look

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

    def shortlisted(self, vectors: np.ndarray) -> np.ndarray:
        """The same, where only the nearest few bricks matter. The distances to the others may be estimates."""
        return self(vectors)

    def prepare(self) -> None:
        """Does now what it would otherwise do as vectors come."""
        return

    def remoteness(self, own: np.ndarray, vectors: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """Above 1 for what is unknown. `own` is the nearest brick's own view, which looks at no other."""
        return own * contest(distances)

    def whitened(self, vectors: np.ndarray) -> np.ndarray:
        """With what does not matter to any label taken out."""
        return vectors

    def held_out(self) -> HeldOut | None:
        """None unless some bricks still know their examples."""
        return None


Reason: TypeAlias = Literal["patches", "colour", "components", "known_flaw", "blur", "light", "view"]
OF_THE_PICTURE: tuple[Reason, ...] = "blur", "light", "view"  # The reasons for a retake.


class Findings(NamedTuple):
    """What a part makes of some pictures. Each has a first axis for them. A score above 1 is flawed."""

    score: np.ndarray
    by_patches: np.ndarray  # The share of the score that a calibration moves.
    retake: np.ndarray  # Whether a picture is too poor to be passed.
    patches: np.ndarray  # Rows × columns, on the scale of the score.
    heat: np.ndarray  # The same, smoothed.
    oddness: np.ndarray  # Each patch's raw distance.
    checks: dict[Reason, np.ndarray]  # Above 1 where one fails.


class Flaws(Protocol):
    """One part, with its known flaws."""

    line: float  # The raw score that parts good from flawed.
    grid: tuple[int, int]  # The rows and columns of a picture that it learned from.

    def __call__(self, grids: np.ndarray, look: Look, line: float) -> Findings:
        """For grids of patches: pictures × rows × columns × values. It can be traced."""

    def nearest_flaw(self, grid: np.ndarray, findings: Findings) -> str | None:
        """The label of the known kind of flaw that one picture shows, if there is evidence of one."""


@dataclass(frozen=True)
class NewExamples:
    """Some examples that are about to be taught to a label."""

    names: Sequence[str]
    hashes: np.ndarray
    encoded: Sequence[Encoded]
    marked: Callable[[int, tuple[int, ...]], np.ndarray | None]  # Where one's flaw lies, in a grid of this shape.
    leave_out: Callable[[int, str, str], None]  # Takes one's position, the reason and its code.
    map: Mapper


class Kind(Protocol):
    """What has a body here is the usual answer. A kind gives all the rest, or never needs it."""

    extends: bool = True  # Whether a brick can be taught more without its old examples.
    refits: bool = True  # Whether it may be fitted again from its album.
    keeps_vectors: bool = False  # Whether that album has a vector for each example, or else its patches.
    most_refitted: int = sys.maxsize  # The most examples for which it does.
    has_mortar: bool = False
    rows_at_once: int  # How many vectors a scorer should be given.
    lesson_size: int  # A larger label is saved in parts, which bounds both memory and what an interruption loses.
    flaws: Callable[[Brick, Sequence[Brick]], Flaws] | None = None  # Of a part and its known flaws, if it inspects.

    def layout(self, brick: Brick) -> Layout:
        """The tensors that `brick` should have. Raises ValueError if they contradict one another."""

    def check(self, brick: Brick) -> None:
        """Raises ValueError unless the tensors, which fit the layout, could together have come from learning."""
        return

    def vectors(self, brick: Brick) -> np.ndarray | None:
        """Its examples' vectors in the order of their hashes, if the brick itself still holds them."""
        return None

    def records(self, header: Header, new: NewExamples, held: Brick | None, others: Sequence[Brick]) -> list[bytes]:
        """What the album is to keep of each example's patches. It may refuse, or leave out, what would spoil it."""
        return [b""] * len(new.hashes)

    def is_outdated(self, brick: Brick) -> bool:
        """Whether it lacks something that fitting it again from a whole album would add."""
        return False

    def learn(
        self,
        header: Header,
        hashes: np.ndarray,
        vectors: np.ndarray,
        hardware: Hardware = THIS_THREAD,
        patches: Sequence[bytes] = (),
    ) -> Brick:
        """The result depends on the set of examples, not on their order. Equal vectors may count once."""

    def extend(self, brick: Brick, hashes: np.ndarray, vectors: np.ndarray, patches: Sequence[bytes] = ()) -> Brick:
        """Adds the examples that the brick does not yet hold."""
        raise TypeError("this kind of brick cannot be extended")

    def why_not_combine(self, one: Brick, other: Brick) -> str | None:
        """The reason and the way round, or None if `combine` will work."""

    def combine(self, *bricks: Brick) -> Brick:
        raise TypeError("this kind of brick cannot be combined")

    def scorer(self, bricks: Sequence[Brick], with_mortar: bool, memory: Memory) -> Scorer: ...

    def own_distance(self, brick: Brick, vectors: np.ndarray) -> np.ndarray:
        """The distance without mortar, which looks at no other brick."""

    def caution(self, brick: Brick) -> Notice | None:
        """What its user should be told, if it has learned too little to be relied on."""
        return None

    def false_alarms(self, brick: Brick) -> FalseAlarms | None:
        """None unless it is a part."""
        return None

    def usual_distance(self, brick: Brick) -> float:
        """The `own_distance` within which nearly all of its label's images lie."""
        return self.reach(brick)

    def reach(self, brick: Brick) -> float:
        """The `own_distance` beyond which an image is unknown to this brick."""

    def sharpness(self, bricks: Sequence[Brick], with_mortar: bool) -> float:
        """The ν of softmax(−ν·log distance), before any example is held out."""
