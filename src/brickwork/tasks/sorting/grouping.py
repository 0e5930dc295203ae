"""Grouping images by likeness. Groups are joined only while they are as alike as one label's photos are."""

import numpy as np

from brickwork.base import BrickworkError, bad_option, limits
from brickwork.base.tracing import squared_length
from brickwork.bricks.assembly import Assembly
from brickwork.encoders import table
from brickwork.encoders.identity import EncoderIdentity

_MOST_LINKED = 6000  # Linking needs memory for every pair. The rest join their nearest among these.
_AT_ONCE = 2048
_PLAIN_SHARE = 0.75  # 1 − cos between photos of one label, as a share of the encoder's `typical`.
_WHITENED = 0.45  # The same under the mortar.
_FEWEST_LABELS = 3  # With fewer, the mortar's centre is one label, and angles about it mean little.


def scaled(vectors: np.ndarray, encoder: EncoderIdentity, assembly: Assembly | None = None) -> np.ndarray:
    """An encoder's vectors, so that images within 1 of each other are as alike as one label's photos."""
    if assembly and assembly.kind.has_mortar and sum(brick.has_photos for brick in assembly.bricks) >= _FEWEST_LABELS:
        return _unit(assembly.whitened(vectors)) / np.sqrt(2 * _WHITENED)
    return _unit(vectors) / np.sqrt(2 * _PLAIN_SHARE * table.scale_of(encoder).typical)


def group(vectors: np.ndarray, count: int | None = None) -> np.ndarray:
    """Groups vectors by likeness. Gives a number for each, from 1, with the largest group first.

    Args:
        vectors: A row for each image, such as the `unknown_vectors` of several piles of one model. Rows of unit
            length are taken to come from `Model.encode`.
        count: How many groups. The default is to choose.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if vectors.ndim != 2 or vectors.shape[1] > limits.VECTOR_VALUES or not np.isfinite(vectors).all():
        raise BrickworkError("bad_vectors", "These are not the vectors of one model. Sort the pile again.")
    require_count(count)
    if len(vectors) < 2:
        return np.ones(len(vectors), int)
    if np.allclose(squared_length(vectors), 1, atol=0.01):
        vectors = vectors / np.sqrt(2 * _PLAIN_SHARE * table.SIGLIP2.scales[3].typical, dtype=np.float32)
    sample = vectors[np.sort(np.random.RandomState(0).permutation(len(vectors))[:_MOST_LINKED])]
    pairs = squareform(_squared_distances(sample, sample), checks=False).astype(np.float64)
    if count is None:
        groups = fcluster(linkage(pairs, "average"), 1, "distance")
    else:  # Ward's method makes groups of like size, where the other would leave one large group and some strays.
        groups = fcluster(linkage(np.sqrt(pairs), "ward"), count, "maxclust")
    if len(sample) < len(vectors):
        groups = _joined_to_nearest(vectors, sample, groups, may_stay_alone=count is None)
    _, which, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return 1 + np.argsort(-sizes, kind="stable").argsort()[which]


def suggest(vectors: np.ndarray, count: int) -> list[int]:
    """The rows most worth labelling: the one nearest the middle of each of `count` groups, the largest group first.

    Args:
        vectors: A row for each image, as for `group`.
        count: How many to pick.
    """
    groups = group(vectors, min(count, len(vectors)) or None)
    chosen = []
    for number in np.unique(groups):
        rows = np.flatnonzero(groups == number)
        chosen.append(int(rows[squared_length(vectors[rows] - vectors[rows].mean(0)).argmin()]))
    return list(dict.fromkeys([*chosen, *range(len(vectors))]))[:count]  # Equal images make too few groups.


def require_count(count: int | None) -> None:
    if count is not None and count < 1:
        raise bad_option("groups", f"groups is {count}. Ask for at least 1, or leave it out.")


def _joined_to_nearest(vectors: np.ndarray, sample: np.ndarray, groups: np.ndarray, may_stay_alone: bool) -> np.ndarray:
    joined = -1 - np.arange(len(vectors))  # Each starts in a group of its own.
    for start in range(0, len(vectors), _AT_ONCE):
        distances = _squared_distances(vectors[start : start + _AT_ONCE], sample)
        rows = np.flatnonzero((distances.min(1) <= 1) | (not may_stay_alone))
        joined[start + rows] = groups[distances.argmin(1)[rows]]
    return joined


def _squared_distances(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    distances = one @ other.T
    distances *= -2
    distances += squared_length(one)[:, None]
    distances += squared_length(other)
    return np.maximum(distances, 0, out=distances)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.sqrt(squared_length(vectors)), 1e-12)[:, None]
