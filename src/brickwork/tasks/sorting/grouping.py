"""Grouping vectors by likeness, with Ward's method."""

import numpy as np

from brickwork.base import limits
from brickwork.base.errors import BrickworkError
from brickwork.base.tracing import squared_length

_MOST_LINKED = 6000  # Ward's method needs memory for every pair. The rest join their nearest among these.
_AT_ONCE = 2048
_APART = 2.25  # Groups are apart when joining them costs this many times the median join.


def group(vectors: np.ndarray, count: int | None = None) -> np.ndarray:
    """Groups vectors by likeness. Gives a number for each, from 1, with the largest group first.

    Args:
        vectors: A row for each image, such as the `unknown_vectors` of several piles of one model.
        count: How many groups. The default is to choose.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if vectors.ndim != 2 or vectors.shape[1] > limits.VECTOR_VALUES or not np.isfinite(vectors).all():
        raise BrickworkError("bad_vectors", "These are not the vectors of one model. Sort the pile again.")
    require_count(count)
    if len(vectors) < 2:
        return np.ones(len(vectors), int)
    sample = _unit(vectors[np.sort(np.random.RandomState(0).permutation(len(vectors))[:_MOST_LINKED])])
    pairs = squareform(sample @ sample.T, checks=False)
    joins = linkage(np.sqrt(np.maximum(2 - 2 * pairs, 0), dtype=np.float64), "ward")
    costs = joins[joins[:, 2] > 0.01, 2]  # Copies of one image say nothing of how images vary.
    if count is None:
        groups = fcluster(joins, _APART * np.median(costs) if len(costs) else 1, "distance")
    else:
        groups = fcluster(joins, count, "maxclust")
    if len(sample) < len(vectors):
        parts = np.array_split(vectors, 1 + len(vectors) // _AT_ONCE)
        groups = groups[np.concatenate([(part @ sample.T).argmax(1) for part in parts])]
    _, which, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return 1 + np.argsort(-sizes, kind="stable").argsort()[which]


def require_count(count: int | None) -> None:
    if count is not None and count < 1:
        raise BrickworkError("bad_option", f"groups is {count}. Ask for at least 1, or leave it out.", option="groups")


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.sqrt(squared_length(vectors)), 1e-12)[:, None]
