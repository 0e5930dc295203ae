"""Which encoder a model gets: its own if it has bricks, and otherwise what the user or the images call for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from brickwork.base.advice import option
from brickwork.base.errors import BrickworkError
from brickwork.bricks.header import Recipe
from brickwork.bricks.methods import Method
from brickwork.encoders import table

if TYPE_CHECKING:
    from brickwork.encoders.encoder import Encoder
    from brickwork.sources import Example


@dataclass
class EncoderChoice:
    name: str | None
    fit: str | None
    device: str | None
    _loaded: "Encoder | None" = None

    def load(
        self, recipe: Recipe | None, examples: "Sequence[Example]" = (), method: Method | None = None
    ) -> "Encoder":
        from brickwork.encoders import loading

        if recipe:
            loaded = self._loaded
            if loaded is None or loaded.identity != recipe.encoder:
                loaded = loading.load_recorded(recipe.encoder, self.name, self.fit, self.device)
            self._loaded = loaded
            return loaded
        method = method or Recipe.method
        name = self.name or method.own_encoder or (table.FOR_PATCHES if method.own_fit else loading.suggest(examples))
        if self.fit and method.own_fit:
            raise BrickworkError(
                "bad_option",
                f"{method.name} bricks look at the whole picture. Leave {option('fit')} out.",
                option="fit",
            )
        if not method.suits(name, method.own_fit):
            raise BrickworkError(
                "unsuitable_encoder",
                f"The encoder {name} does not go with {method.name} bricks. Leave {option('encoder')} out.",
                encoder=name,
            )
        if not method.suits(name, method.own_fit or self.fit):
            raise BrickworkError(
                "bad_option", f"There is no fit {self.fit!r}. Give crop, pad or stretch.", option="fit"
            )
        return loading.load_named(name, method.own_fit or self.fit, self.device)

    def load_exact(self, recipe: Recipe) -> "Encoder":
        """In float32 on the processor, whatever the model runs in."""
        from brickwork.encoders import devices, loading

        return loading.load_recorded(recipe.encoder, self.name, None, devices.CPU, "float32")
