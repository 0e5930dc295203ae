"""What a brick's held-out distances say: how far it reaches, and how much a lead means.

The constants were chosen on splits of training data; docs/method.md gives the reasoning.
"""

import math
from collections.abc import Sequence
from statistics import median

from brickwork.bricks.brick import HIGH, MEDIAN, Brick

_USUAL_SPREAD = 1.1
_UNRELATED_PHOTO = 0.6  # About the least strict distance from a label to a photo of something else.


def reach(brick: Brick) -> float:
    examples, glyphs = brick.examples, brick.header.recipe.encoder.name == "edges"
    high = float(brick.tensors["held_out"][HIGH]) if examples > 1 else 0.0
    # A label of a few examples does not know its own range, and borrows that of a typical one.
    high = (high * (examples - 1) + 2 * (0.17 if glyphs else 0.25)) / (examples + 1)
    # Glyphs crowd together. Photos leave a gap before unrelated ones, and the line goes halfway, by ratio.
    return 1.15 * high if glyphs else max(high, math.sqrt(high * _UNRELATED_PHOTO))


def sharpness(bricks: Sequence[Brick], with_mortar: bool) -> float:
    """A small lead means more when a label's own distances vary little."""
    examples = median(brick.examples for brick in bricks)
    experience = examples / (examples + 4)
    sharp = 24 * experience / median(map(_spread, bricks)) if with_mortar else 5 + 5 * experience
    return min(sharp, 1 + bricks[0].header.recipe.encoder.dimension / 2)


def _spread(brick: Brick) -> float:
    """log(95th percentile / median) of the held-out distances, drawn toward the usual while they are few."""
    held_out = brick.tensors["held_out"]
    if brick.examples == 1 or held_out[MEDIAN] <= 0:
        return _USUAL_SPREAD
    own = max(0.4, math.log(held_out[HIGH] / held_out[MEDIAN]))
    return (brick.examples * own + 30 * _USUAL_SPREAD) / (brick.examples + 30)
