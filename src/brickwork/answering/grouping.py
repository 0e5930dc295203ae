"""Grouping vectors by likeness, with Ward's method."""

import numpy as np

from brickwork.base.tracing import squared_length

_MOST_LINKED = 6000  # Ward's method needs memory for every pair. The rest join their nearest among these.
_AT_ONCE = 2048
_APART = 2.25  # Groups are apart when joining them costs this many times the median join.


def group(vectors: np.ndarray, count: int | None = None) -> np.ndarray:
    """A number for each vector, from 1, the largest group first. With no `count`, it chooses how many."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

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


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.sqrt(squared_length(vectors)), 1e-12)[:, None]
