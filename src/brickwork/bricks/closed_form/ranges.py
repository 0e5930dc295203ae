"""What a brick's held-out distances say: how far it reaches, and how much a lead means.

The constants were chosen on splits of training data; docs/method.md gives the reasoning.
"""

import math
from collections.abc import Sequence
from statistics import median

from brickwork.bricks.brick import HIGH, MEDIAN, Brick
from brickwork.encoders.table import scale_of

_USUAL_SPREAD = 1.1
_LEAST_EXPERIENCE = 0.26


def usual_distance(brick: Brick) -> float:
    examples, scale = brick.distinct, scale_of(brick.header.recipe.encoder)
    if not brick.has_photos:
        return scale.unrelated or scale.typical
    high = float(brick.tensors["held_out"][HIGH]) if examples > 1 else 0.0
    # A label of a few examples does not know its own range, and borrows that of a typical one.
    return (high * (examples - 1) + 2 * scale.typical) / (examples + 1)


def reach(brick: Brick) -> float:
    high, scale = usual_distance(brick), scale_of(brick.header.recipe.encoder)
    # Glyphs crowd together. Photos leave a gap before unrelated ones, and the line goes halfway, by ratio.
    return 1.15 * high if scale.unrelated is None else max(high, math.sqrt(high * scale.unrelated))


def sharpness(bricks: Sequence[Brick], with_mortar: bool) -> float:
    """A small lead means more when a label's own distances vary little."""
    examples, encoder = median(brick.distinct for brick in bricks), bricks[0].header.recipe.encoder
    experience = examples / (examples + 4)
    # One photo a label says nothing of how it varies. A higher figure there makes wrong answers sure.
    sharp = scale_of(encoder).sharpness * max(experience, _LEAST_EXPERIENCE) / median(map(_spread, bricks))
    return min(sharp if with_mortar else 5 + 5 * experience, 1 + encoder.dimension / 2)


def _spread(brick: Brick) -> float:
    """log(95th percentile / median) of the held-out distances, drawn toward the usual while they are few."""
    held_out = brick.tensors["held_out"]
    if brick.distinct == 1 or held_out[MEDIAN] <= 0:
        return _USUAL_SPREAD
    own = max(0.4, math.log(held_out[HIGH] / held_out[MEDIAN]))
    return (brick.distinct * own + 30 * _USUAL_SPREAD) / (brick.distinct + 30)
