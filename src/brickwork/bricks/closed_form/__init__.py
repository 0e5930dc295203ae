"""Closed-form bricks, the default kind. docs/method.md has their equations."""

from collections.abc import Sequence

import numpy as np

from brickwork.bricks.brick import Brick
from brickwork.bricks.closed_form import fitting, mortar, packing, quadratics, ranges
from brickwork.bricks.closed_form.shortlist import ShortlistedMortar
from brickwork.bricks.kind import Kind, Scorer
from brickwork.bricks.memory import MANY_LABELS, Memory


class _ClosedForm(Kind):
    keeps_vectors = has_mortar = True
    rows_at_once = 2048
    lesson_size = 32_768

    layout = staticmethod(packing.layout)
    check = staticmethod(packing.check)
    vectors = staticmethod(packing.vectors)
    learn = staticmethod(fitting.learn)
    extend = staticmethod(fitting.extend)
    why_not_combine = staticmethod(fitting.why_not_combine)
    combine = staticmethod(fitting.combine)
    reach = staticmethod(ranges.reach)
    usual_distance = staticmethod(ranges.usual_distance)
    sharpness = staticmethod(ranges.sharpness)

    def scorer(self, bricks: Sequence[Brick], with_mortar: bool, memory: Memory) -> Scorer:
        if not with_mortar:
            return mortar.strict_distances(bricks)
        return mortar.MortarDistances(bricks) if len(bricks) < MANY_LABELS else ShortlistedMortar(bricks, memory)

    def own_distance(self, brick: Brick, vectors: np.ndarray) -> np.ndarray:
        return quadratics.strict_distance(packing.unpack(brick), vectors)


KIND: Kind = _ClosedForm()
