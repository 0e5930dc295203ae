"""Patch bricks: a kind of part, learned from good pictures alone. docs/inspection.md has the method.

They score grids of patches, where other kinds score vectors.
A brick is fitted from the records that its album keeps.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from brickwork.bricks.brick import Brick
from brickwork.bricks.closed_form import packing
from brickwork.bricks.kind import Kind, Scorer
from brickwork.bricks.memory import Memory
from brickwork.bricks.patches import arrangement, fitting, flaws, parts, vetting


class _Patches(Kind):
    most_refitted = 128
    rows_at_once = 1
    lesson_size = 128

    layout = staticmethod(fitting.layout)
    records = staticmethod(vetting.records)
    learn = staticmethod(fitting.learn)
    extend = staticmethod(fitting.extend)
    why_not_combine = staticmethod(fitting.why_not_combine)
    combine = staticmethod(fitting.combine)
    false_alarms = staticmethod(flaws.false_alarms)
    caution = staticmethod(flaws.caution)
    reach = staticmethod(parts.reach)
    flaws: Any = flaws.PatchFlaws

    def check(self, brick: Brick) -> None:
        if not brick.header.role:
            packing.check(brick)

    def is_outdated(self, brick: Brick) -> bool:
        return not brick.header.role and not arrangement.is_in(brick)

    def scorer(self, bricks: Sequence[Brick], with_mortar: bool, memory: Memory) -> Scorer:
        return parts.PartDistances.of(bricks)

    def own_distance(self, brick: Brick, vectors: np.ndarray) -> np.ndarray:
        return parts.PartDistances.of([brick])(vectors)[:, 0]

    def sharpness(self, bricks: Sequence[Brick], with_mortar: bool) -> float:
        return 8.0


KIND: Kind = _Patches()
