"""A method is the name of a kind of brick, with its settings. It needs no arithmetic library."""

import math
from dataclasses import dataclass
from typing import ClassVar

from brickwork.base import bad_option
from brickwork.encoders.identity import MOST_PATCHES

USUAL_DETAIL = 1024


def checked_detail(detail: object) -> int:
    if type(detail) is not int or not 64 <= detail <= MOST_PATCHES:
        raise bad_option("detail", f"The setting detail is {detail!r}. Give a whole number from 64 to {MOST_PATCHES}.")
    return detail


@dataclass(frozen=True)
class Method:
    """A subclass's fields are its settings. Distances compare only when all agree."""

    name: ClassVar[str]
    task: ClassVar[str] = "naming"  # What a model of such bricks can be asked.
    roles: ClassVar[tuple[str, ...]] = ()  # Those that its bricks may have.
    can_find: ClassVar[bool] = False  # Whether its bricks can also be taught where their labels lie.
    own_encoder: ClassVar[str | None] = None  # An encoder that goes with this method, and with no other.

    @property
    def patch_detail(self) -> int:
        """About how many patches its encoder cuts a picture into, or 0 for one vector of the whole."""
        return 0

    def suits(self, encoder: str) -> bool:
        owner = next((method for method in METHODS.values() if method.own_encoder == encoder), None)
        return isinstance(self, owner) if owner else self.own_encoder is None


@dataclass(frozen=True)
class ClosedForm(Method):
    name = "closed-form"
    roles = ("background",)
    can_find = True


@dataclass(frozen=True)
class Gradient(Method):
    """The paper's ε and j, and how the brick is trained."""

    name = "gradient"
    own_encoder = "pixels"

    epsilon: float = 5.0
    nodes: int = 256
    epochs: int = 20
    learning_rate: float = 1.0
    seed: int = 0
    parametric: bool = True
    activation: bool = False
    train_convolution: bool = False
    uniform_start: bool = False

    def __post_init__(self) -> None:
        for name, low, high in (("nodes", 2, 4096), ("epochs", 1, 10_000), ("seed", 0, 2**32 - 1)):
            value = getattr(self, name)
            if type(value) is not int or not low <= value <= high:
                raise bad_option(name, f"The setting {name} is {value!r}. Give a whole number from {low} to {high}.")
        for name in ("epsilon", "learning_rate"):
            value = getattr(self, name)
            if not isinstance(value, int | float) or not 0 < value < math.inf:
                raise bad_option(name, f"The setting {name} is {value!r}. Give a number above 0.")
            object.__setattr__(self, name, float(value))
        for name in ("parametric", "activation", "train_convolution", "uniform_start"):
            if not isinstance(getattr(self, name), bool):
                raise bad_option(name, f"The setting {name} is {getattr(self, name)!r}. Give True or False.")


@dataclass(frozen=True)
class Patches(Method):
    name = "patches"
    task = "inspecting"
    roles = ("flaw",)

    detail: int = USUAL_DETAIL  # About how many patches a picture is cut into.

    def __post_init__(self) -> None:
        checked_detail(self.detail)

    @property
    def patch_detail(self) -> int:
        return self.detail


METHODS: dict[str, type[Method]] = {method.name: method for method in (ClosedForm, Gradient, Patches)}
