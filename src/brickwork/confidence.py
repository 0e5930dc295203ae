"""How far to trust a prediction: its probability, and whether the image is unknown.

The constants were chosen on splits of training data; docs/method.md gives the reasoning.
"""

import math
from collections.abc import Sequence
from statistics import median

import torch
from torch import Tensor

from brickwork.bricks import closed_form, gradient, quadratics
from brickwork.bricks.brick import Brick
from brickwork.compute import CPU

_MEDIAN, _HIGH = 10, 19  # Where the 50th and 95th percentiles lie in `held_out`.
_USUAL_SPREAD = 1.1
_USUAL_LEAD = 0.8
_UNRELATED_PHOTO = 0.6  # About the least strict distance from a label to a photo of something else.


def probabilities(distances: Tensor, sharpness: float) -> Tensor:
    return (-sharpness * distances.clamp_min(1e-30).log()).softmax(dim=1)


def sharpness(bricks: Sequence[Brick], with_mortar: bool) -> float:
    """The ν of softmax(−ν·log distance). A small lead means more when a label's own distances vary little."""
    recipe = bricks[0].header.recipe
    if recipe.gradient:
        return 6.0
    examples = median(brick.examples for brick in bricks)
    experience = examples / (examples + 4)
    sharp = 24 * experience / median(map(_spread, bricks)) if with_mortar else 5 + 5 * experience
    return min(sharp, 1 + recipe.encoder.dimension / 2)


def reach(brick: Brick) -> float:
    """The strict distance beyond which an image is unknown to this brick."""
    examples, recipe = brick.examples, brick.header.recipe
    high = float(brick.tensors["held_out"][_HIGH]) if examples > 1 else 0.0
    if recipe.gradient:  # Its quantiles are of the images that it trained on, which flatters a small one.
        return max(1.25 * high * (1 + 12 / examples), 1e-12) if examples > 1 else math.inf
    glyphs = recipe.encoder.name == "edges"
    # A label of a few examples does not know its own range, and borrows that of a typical one.
    high = (high * (examples - 1) + 2 * (0.17 if glyphs else 0.25)) / (examples + 1)
    # Glyphs crowd together. Photos leave a gap before unrelated ones, and the line goes halfway, by ratio.
    return 1.15 * high if glyphs else max(high, math.sqrt(high * _UNRELATED_PHOTO))


def contest(distances: Tensor) -> Tensor:
    """What multiplies the winner's remoteness: less for a clear lead, and up to 1.25 for a tie."""
    if distances.shape[1] == 1:
        return torch.ones_like(distances[:, 0])
    nearest = distances.topk(2, largest=False).values.clamp_min(1e-30)
    return nearest[:, 0] / nearest[:, 1] / _USUAL_LEAD


def remoteness(brick: Brick, vectors: Tensor) -> Tensor:
    """Above 1 for the vectors that are beyond the brick's reach."""
    if brick.header.recipe.gradient:
        return gradient.GradientDistances([brick], CPU)(vectors)[:, 0] / reach(brick)
    cells = closed_form.unpack(brick)
    return quadratics.strict_distance(cells, vectors.to(cells[0].mean.dtype)) / reach(brick)


def _spread(brick: Brick) -> float:
    """log(95th percentile / median) of the held-out distances, drawn toward the usual while they are few."""
    held_out = brick.tensors["held_out"]
    if brick.examples == 1 or held_out[_MEDIAN] <= 0:
        return _USUAL_SPREAD
    own = max(0.4, math.log(held_out[_HIGH] / held_out[_MEDIAN]))
    return (brick.examples * own + 30 * _USUAL_SPREAD) / (brick.examples + 30)
