"""What a brick says about itself. Needs no arithmetic library."""

import math
from dataclasses import asdict, dataclass

from brickwork.encoders.identity import EncoderIdentity
from brickwork.errors import BrickworkError

CLOSED_FORM, GRADIENT = "closed-form", "gradient"


@dataclass(frozen=True)
class GradientSettings:
    """The paper's ε and j, and how the brick was trained. Distances compare only when all agree."""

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
                raise BrickworkError(f"The setting {name} is {value!r}. Give a whole number from {low} to {high}.")
        for name in ("epsilon", "learning_rate"):
            value = getattr(self, name)
            if not isinstance(value, int | float) or not 0 < value < math.inf:
                raise BrickworkError(f"The setting {name} is {value!r}. Give a number above 0.")
            object.__setattr__(self, name, float(value))
        for name in ("parametric", "activation", "train_convolution", "uniform_start"):
            if not isinstance(getattr(self, name), bool):
                raise BrickworkError(f"The setting {name} is {getattr(self, name)!r}. Give True or False.")


@dataclass(frozen=True)
class Recipe:
    """How bricks were made. Only bricks of one recipe can share a model."""

    encoder: EncoderIdentity
    gradient: GradientSettings | None = None

    @property
    def kind(self) -> str:
        return GRADIENT if self.gradient else CLOSED_FORM

    def require_same(self, other: "Recipe", ours: str, theirs: str, advice: str) -> None:
        if self == other:
            return
        if self.gradient and other.gradient and self.encoder == other.encoder:
            settings = asdict(self.gradient), asdict(other.gradient)
            names = [name for name in settings[0] if settings[0][name] != settings[1][name]]
            first, second = (", ".join(f"{name}={each[name]}" for name in names) for each in settings)
        else:
            first, second = (f"{each.kind} bricks of {each.encoder}" for each in (self, other))
        raise BrickworkError(f"{ours} has {first}, but {theirs} has {second}, and they do not mix. {advice}")


@dataclass(frozen=True)
class Header:
    label: str
    recipe: Recipe
    label_type: str = "str"  # Lets BrickClassifier hand back the integers that it was given.
