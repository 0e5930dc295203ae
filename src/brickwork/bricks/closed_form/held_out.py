"""Holding out one example at a time, with no second fit. A small brick knows its vectors, so this needs no album.

An example e from its label's mean adds β·eeᵀ to the pooled covariance, and Sherman and Morrison's formula takes that
out again. A cell's own covariance is left out, since it counts for little in a small label.
"""

import math
from collections.abc import Sequence

import numpy as np

from brickwork.base.tracing import squared_length
from brickwork.bricks.brick import Brick
from brickwork.bricks.closed_form.cells import RANK
from brickwork.bricks.closed_form.quadratics import CellPooling
from brickwork.bricks.closed_form.whitening import Whitening
from brickwork.bricks.confidence import HeldOut

_SAMPLED = 400


def of(bricks: Sequence[Brick], whitening: Whitening, means: np.ndarray, pooling: CellPooling) -> HeldOut | None:
    """`means` are those of all cells, whitened."""
    small = [position for position, brick in enumerate(bricks) if 1 < brick.distinct <= RANK]
    if not small or len(bricks) == 1:
        return None
    small = small[:: math.ceil(len(small) / _SAMPLED)]
    samples = [bricks[position].tensors["factors"][: math.ceil(_SAMPLED / len(small))] for position in small]
    truths, offsets = np.repeat(small, list(map(len, samples))), np.concatenate(samples)
    counts = np.array([bricks[position].distinct for position in truths])
    own_cells = np.cumsum([0, *(len(brick.tensors["counts"]) for brick in bricks)])[truths]

    errors = whitening.of_differences((offsets / whitening.unit).astype(means.dtype))
    lengths, whitened = squared_length(errors.astype(np.float64)), means[own_cells] + errors
    away = counts / (counts - 1)  # An example draws its own mean toward itself.
    beta = away / whitening.freedom
    rest = 1 - beta * lengths
    gains = np.where(rest > 0, beta / np.maximum(rest, 1e-9), 0)  # One that looks mislabelled was never in the mortar.

    along = np.vecdot(errors, whitened)[:, None] - errors @ means.T
    to_cells = squared_length(whitened)[:, None] + squared_length(means) - 2 * whitened @ means.T
    distances = pooling(to_cells + gains[:, None].astype(means.dtype) * along**2)
    distances[np.arange(len(truths)), truths] = away * (lengths + gains * lengths**2)
    return HeldOut(offsets + np.array([bricks[position].tensors["means"][0] for position in truths]), truths, distances)
