"""What the export of an inspection model takes, and what it gives beside the part."""

import statistics
from collections.abc import Iterable

import numpy as np

from brickwork.base import labels, warn
from brickwork.encoders.looks import look_of
from brickwork.tasks.frozen import FrozenModel
from brickwork.tasks.inspecting.inspection import Inspector


def export_size(model: FrozenModel) -> tuple[int, int]:
    """That of the commonest shape among the parts, since a file takes pictures of one size."""
    grids = {part: model.derived(Inspector).flaws(part).grid for part in model.assembly.labels}
    down, across = statistics.mode(grids.values())
    others = [part for part, grid in grids.items() if not 0.8 < (grid[0] / grid[1]) / (down / across) < 1.25]
    if others:
        warn(
            "mixed_shapes",
            f"An export takes pictures of one shape, and those of {labels.listing(others)} have another, so their "
            "scores would be too high. Assemble those into a model of their own, and export that.",
            labels=others,
        )
    return across * model.encoder.side, down * model.encoder.side


def further_outputs(
    model: FrozenModel, pixels: np.ndarray, vectors: np.ndarray, winners: np.ndarray, if_unknown: np.ndarray
) -> dict[str, np.ndarray]:
    """A graph has no branches, so every part is scored, and the winner's figures are then picked.

    `if_unknown` is the remoteness of each picture that shows no known part, and otherwise 0.
    """
    look = look_of(pixels, model.encoder.side)
    inspector = model.derived(Inspector)
    found = [inspector.flaws(part)(vectors, look, inspector.line(part)) for part in model.assembly.labels]

    def of_winner(values: Iterable[np.ndarray], winner: np.ndarray) -> np.ndarray:
        return np.take_along_axis(np.concatenate([each[:, None] for each in values], axis=1), winner, axis=1)[:, 0]

    score = np.maximum(of_winner((each.score for each in found), winners), if_unknown)
    retake = of_winner((each.retake.astype(np.float32) for each in found), winners)
    winner_at_each_patch = winners[:, :, None, None] + np.zeros(vectors.shape[1:3], np.int64)
    heat = of_winner((each.heat for each in found), winner_at_each_patch)
    return {"score": score, "flawed": np.maximum(score, 2 * retake) > 1, "retake": retake > 0, "map": heat}
