"""Patch bricks: a kind of part, learned from good pictures alone. docs/inspection.md has the method.

An example's "vector" is a grid of patch vectors, so a list of them is an array of arrays.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from brickwork.bricks.brick import Brick
from brickwork.bricks.closed_form import packing
from brickwork.bricks.kind import Kind, Scorer
from brickwork.bricks.patches import fitting, flaws, parts


class _Patches:
    extends = True
    refits = has_mortar = False
    rows_at_once = 1
    lesson_size = 32

    layout = staticmethod(fitting.layout)
    check = staticmethod(packing.check)
    learn = staticmethod(fitting.learn)
    extend = staticmethod(fitting.extend)
    why_not_combine = staticmethod(fitting.why_not_combine)
    combine = staticmethod(fitting.combine)
    caution = staticmethod(flaws.caution)
    reach = usual_distance = staticmethod(parts.reach)
    flaws: Any = flaws.PatchFlaws

    def vectors(self, brick: Brick) -> None:
        return None

    def scorer(self, bricks: Sequence[Brick], with_mortar: bool) -> Scorer:
        return parts.PartDistances([packing.unpack(brick) for brick in bricks])

    def own_distance(self, brick: Brick, vectors: np.ndarray) -> np.ndarray:
        return self.scorer([brick], False)(vectors)[:, 0]

    def sharpness(self, bricks: Sequence[Brick], with_mortar: bool) -> float:
        return 8.0


KIND: Kind = _Patches()
