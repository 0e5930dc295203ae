"""Which encoder a model gets: its own if it has bricks, and otherwise what the user or the images call for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from brickwork.base import BrickworkError, option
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

        wanted = loading.Wanted(self.fit, device=self.device)
        if recipe:
            loaded = self._loaded
            if loaded is None or loaded.identity != recipe.encoder:
                loaded = loading.load_recorded(recipe.encoder, self.name, wanted)
            self._loaded = loaded
            return loaded
        method = method or Recipe.method
        name = self.name or method.own_encoder or (table.FOR_PATCHES if method.patch_detail else _suited(examples))
        if self.fit and method.patch_detail:
            raise loading.no_fit_for_patches()
        if not method.suits(name):
            raise BrickworkError(
                "unsuitable_encoder",
                f"The encoder {name} does not go with {method.name} bricks. Leave {option('encoder')} out.",
                encoder=name,
            )
        return loading.load_named(name, replace(wanted, detail=method.patch_detail))

    def load_exact(self, recipe: Recipe) -> "Encoder":
        """In float32 on the processor, whatever the model runs in."""
        from brickwork.encoders import devices, loading

        return loading.load_recorded(recipe.encoder, self.name, loading.Wanted(device=devices.CPU, precision="float32"))


def _suited(examples: "Sequence[Example]") -> str:
    """By the pictures, unless some label has only words."""
    from brickwork.encoders import loading

    pictures = [example for example in examples if not example.words]
    only_described = {example.label for example in examples} - {example.label for example in pictures}
    return table.FOR_WORDS if only_described else loading.suggest(pictures)
