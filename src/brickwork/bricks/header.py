"""What a brick says about itself. Needs no arithmetic library."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from brickwork.base import BrickworkError, bad_option, option
from brickwork.bricks.methods import METHODS, ClosedForm, Method
from brickwork.encoders.identity import EncoderIdentity

SCORING_REVISION = 2  # Of `remoteness` and of patch scores. Raise it when they change: calibrations then lapse.
FLAW, BACKGROUND = "flaw", "background"


@dataclass(frozen=True)
class Recipe:
    """How bricks were made. Only bricks of one recipe can share a model."""

    encoder: EncoderIdentity
    method: Method = ClosedForm()  # noqa: RUF009 - It is frozen.

    def __str__(self) -> str:
        return f"{self.method.name} bricks of {self.encoder}"

    def require_same(self, other: "Recipe", ours: str, theirs: str, advice: str) -> None:
        if self == other:
            return
        first, second = str(self), str(other)
        if self.method.name == other.method.name and self.method != other.method:
            our_settings, their_settings = asdict(self.method), asdict(other.method)
            differing = [name for name in our_settings if our_settings[name] != their_settings[name]]
            first = ", ".join(f"{name}={our_settings[name]}" for name in differing)
            second = ", ".join(f"{name}={their_settings[name]}" for name in differing)
        raise BrickworkError(
            "recipes_differ",
            f"{ours} has {first}, but {theirs} has {second}, and they do not mix. {advice}",
            ours=ours,
            theirs=theirs,
        )


@dataclass(frozen=True)
class Header:
    label: str
    recipe: Recipe
    label_type: str = "str"  # Lets BrickClassifier hand back the integers that it was given.
    role: str = ""  # FLAW or BACKGROUND. A brick with a role helps the others, and is never an answer itself.
    find_detail: int = 0  # If it finds its label, with about how many patches it searches a picture.


def flaw_label(part: str, kind: str) -> str:
    return f"{part}/{kind}"


def part_of(flaw: str, parts: Iterable[str]) -> str | None:
    """The part that a kind of flaw belongs to, by its label."""
    return max((part for part in parts if flaw.startswith(flaw_label(part, ""))), key=len, default=None)


def choose_method(recipe: Recipe | None, name: str | None, settings: Mapping[str, Any], model: str) -> Method:
    """What was asked for, with the gaps filled from the `recipe` of the model's own bricks."""
    if name is not None and name not in METHODS:
        raise bad_option("method", f"There is no method {name!r}. Give {', or '.join(METHODS)}.")
    start = recipe.method if recipe else METHODS[name or ClosedForm.name]()
    advice = "learn into a new model folder."
    if name not in (None, start.name):
        raise BrickworkError(
            "recipes_differ",
            f"{model} has {start.name} bricks, and {name} ones do not mix with them. Leave {option('method')} out, or "
            f"{advice}",
            ours=model,
        )
    for setting in sorted(settings.keys() - asdict(start).keys()):
        if owner := next((other for other, method in METHODS.items() if setting in asdict(method())), None):
            message = f"Only {owner} bricks have the setting {setting!r}. Add {option('method', owner)}."
            raise bad_option(setting, message)
        raise bad_option(
            setting, f"There is no setting {setting!r}. Choose from: {', '.join(asdict(start)) or 'none'}."
        )
    method = type(start)(**{**asdict(start), **settings})
    if recipe:
        recipe.require_same(Recipe(recipe.encoder, method), model, "this run", f"Leave those options out, or {advice}")
    return method
