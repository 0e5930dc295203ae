"""Closed-form bricks, the default kind. docs/method.md has their equations."""

from collections.abc import Sequence

import numpy as np

from brickwork.bricks.brick import PHRASES, Brick
from brickwork.bricks.closed_form import by_words, mortar, packing, phrases, quadratics, ranges
from brickwork.bricks.closed_form.shortlist import ShortlistedMortar
from brickwork.bricks.kind import Kind, Scorer
from brickwork.bricks.memory import MANY_LABELS, Memory


class _ClosedForm(Kind):
    keeps_vectors = has_mortar = True
    rows_at_once = 2048
    lesson_size = 32_768

    layout = staticmethod(phrases.layout)
    check = staticmethod(packing.check)
    vectors = staticmethod(phrases.vectors)
    learn = staticmethod(phrases.learn)
    extend = staticmethod(phrases.extend)
    why_not_combine = staticmethod(phrases.why_not_combine)
    combine = staticmethod(phrases.combine)
    reach = staticmethod(ranges.reach)
    usual_distance = staticmethod(ranges.usual_distance)
    sharpness = staticmethod(ranges.sharpness)

    def scorer(self, bricks: Sequence[Brick], with_mortar: bool, memory: Memory) -> Scorer:
        def mortar_of(some: Sequence[Brick]) -> mortar.Mortar:
            return mortar.MortarDistances(some) if len(some) < MANY_LABELS else ShortlistedMortar(some, memory)

        if not with_mortar:
            return mortar.strict_distances(bricks) if all(b.has_photos for b in bricks) else by_words.Strict(bricks)
        has_words = any(PHRASES in brick.tensors for brick in bricks)
        return by_words.WithWords(bricks, mortar_of) if has_words else mortar_of(bricks)

    def own_distance(self, brick: Brick, vectors: np.ndarray) -> np.ndarray:
        if not brick.has_photos:
            return by_words.WordsAlone([brick])(vectors)[:, 0]
        return quadratics.strict_distance(packing.unpack(brick), vectors)


KIND: Kind = _ClosedForm()
