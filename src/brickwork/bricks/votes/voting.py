"""The patches of all bricks together, and what a new patch's nearest ones among them say of it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from brickwork.bricks import records
from brickwork.bricks.brick import Brick
from brickwork.bricks.detector.earlier import KEPT_VALUES
from brickwork.bricks.detector.geometry import area, edge_distances
from brickwork.bricks.votes.sightings import Sightings
from brickwork.encoders.networks.pooling import unit

_OF_A_LABEL, _OF_ALL_LABELS, _LEAST_OF_A_LABEL = 1500, 15_000, 100  # Patches from inside boxes.
_BACKGROUND = 4000
_RIDGE = 0.2  # Of the covariance's mean eigenvalue.
_NEIGHBOURS = 20
_TEMPERATURE = 0.06
_FAMILIAR = 0.2  # The likeness at which a patch is as likely to be of nothing that was taught.
_PATCHES_AT_ONCE = 512
_HELD_OUT = 512


@dataclass(frozen=True)
class Votes:
    """One for each patch."""

    objectness: np.ndarray  # How likely it is to lie in an object.
    edges: np.ndarray  # Its four distances to that object's edges, in patches.
    labels: np.ndarray  # Its nearest patches' labels, by position. That of the background is -1.
    weights: np.ndarray  # What each of those counts. They add up to the objectness.


class Voter:
    def __init__(self, bricks: Sequence[Brick]) -> None:
        """It depends only on the set of `bricks`, and not on their names."""
        finding = sorted(bricks, key=lambda brick: brick.ids)
        self.detail = max(brick.header.find_detail for brick in finding)
        self.labels = [brick.label for brick in finding]
        every = list(map(Sightings.in_brick, finding))
        self.box_counts = np.array([len(part.examples) for part in every])
        room = int(np.clip(_OF_ALL_LABELS // len(every), _LEAST_OF_A_LABEL, _OF_A_LABEL))
        parts = [part.rows(slice(room), slice(None)) for part in every]
        bank = _without_boxed_background(Sightings.joined(parts).ground(2 * _BACKGROUND), every)
        objects = Sightings.joined([part.rows(slice(None), slice(0)) for part in parts])

        inside, around = records.unpacked(objects.inside), records.unpacked(bank.around[:_BACKGROUND])
        self._whiten = _whitening(np.concatenate([inside, around]))
        inside, around = self._whiten(inside), self._whiten(around)
        labels = np.repeat(np.arange(len(parts)), [len(part.inside) for part in parts])
        is_ground = ~self._are_unboxed_objects(around, bank.around_pictures[:_BACKGROUND], inside, labels, every)

        self._patches = np.concatenate([inside, around[is_ground]])
        self._pictures = np.concatenate([objects.inside_pictures, bank.around_pictures[:_BACKGROUND][is_ground]])
        self._labels = np.concatenate([labels, np.full(is_ground.sum(), -1)])
        shares = edge_distances(objects.inside_places, objects.inside_boxes)
        self.crowding = _crowding(objects)
        self._log_edges = np.zeros((len(self._patches), 4), np.float32)
        self._log_edges[: len(inside)] = np.log1p(np.maximum(shares * np.tile(objects.inside_grids, 2), 0))

    def _are_unboxed_objects(
        self,
        around: np.ndarray,
        pictures: np.ndarray,
        inside: np.ndarray,
        labels: np.ndarray,
        every: Sequence[Sightings],
    ) -> np.ndarray:
        """A label may have stood unboxed in the pictures of others. Only its own background is sure to lack it."""
        likenesses, rows = _nearest_of(around, inside)
        nearest_labels = labels[np.take_along_axis(rows, likenesses.argmax(1, keepdims=True), axis=1)[:, 0]]
        likeness = likenesses.max(1)
        are_objects = likeness > _FAMILIAR
        for label in np.unique(nearest_labels[are_objects]):
            own = every[label]
            suspects = np.flatnonzero(are_objects & (nearest_labels == label))
            to_ground = (around[suspects] @ self._whiten(records.unpacked(own.around)).T).max(1, initial=0)
            are_objects[suspects] = ~np.isin(pictures[suspects], own.pictures) & (likeness[suspects] > to_ground)
        return are_objects

    def votes(self, patches: np.ndarray) -> Votes:
        return self._votes(*_nearest_of(self._whiten(patches), self._patches))

    @functools.cached_property
    def held_out(self) -> Votes | None:
        """For patches of taught boxes, each judged by the other pictures. None if there is only one picture."""
        rows = np.flatnonzero(self._labels >= 0)
        rows = rows[:: 1 + len(rows) // _HELD_OUT]
        is_same_picture = self._pictures[rows, None] == self._pictures
        has_others = ((self._labels[rows, None] == self._labels) & ~is_same_picture).any(1)
        if not has_others.any():
            return None
        likenesses = np.where(is_same_picture, np.float32(-1), self._patches[rows] @ self._patches.T)
        return self._votes(*_nearest(likenesses[has_others]))

    def _votes(self, likenesses: np.ndarray, rows: np.ndarray) -> Votes:
        weights = np.exp((likenesses - _FAMILIAR) / _TEMPERATURE)
        weights = weights * (self._labels[rows] >= 0) / (weights.sum(1, keepdims=True) + 1)
        objectness = weights.sum(1)
        log_edges = (weights[:, :, None] * self._log_edges[rows]).sum(1) / np.maximum(objectness, 1e-12)[:, None]
        return Votes(objectness, np.expm1(log_edges), self._labels[rows], weights)


def _without_boxed_background(bank: Sightings, every: Sequence[Sightings]) -> Sightings:
    """A label that was taught later may have a box on the same picture."""
    is_ground = np.ones(len(bank.around), bool)
    for part in every:
        _, first = np.unique(part.inside_examples, return_index=True)
        for picture, box in zip(part.inside_pictures[first], part.inside_boxes[first], strict=True):
            rows = np.flatnonzero(bank.around_pictures == picture)
            is_ground[rows] &= edge_distances(bank.around_places[rows], box).min(1) <= 0
    return bank.rows(slice(0), is_ground)


def _crowding(objects: Sightings) -> float:
    """The usual share of a picture that lies in its boxes."""
    _, first = np.unique(objects.inside_examples, return_index=True)
    _, picture_of = np.unique(objects.inside_pictures[first], return_inverse=True)
    return float(np.bincount(picture_of, area(objects.inside_boxes[first])).clip(0, 1).mean())


def _whitening(patches: np.ndarray) -> "functools.partial[np.ndarray]":
    mean = patches.mean(0)
    covariance = ((patches - mean).T @ (patches - mean)).astype(np.float64) / len(patches)
    ridge = _RIDGE * np.trace(covariance) / KEPT_VALUES + 1e-9
    matrix = np.linalg.inv(np.linalg.cholesky(covariance + ridge * np.eye(KEPT_VALUES))).T.astype(np.float32)
    return functools.partial(_whitened, mean, matrix)


def _whitened(mean: np.ndarray, matrix: np.ndarray, patches: np.ndarray) -> np.ndarray:
    return unit((patches - mean) @ matrix)


def _nearest_of(patches: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    parts = np.array_split(patches, 1 + len(patches) // _PATCHES_AT_ONCE)
    likenesses, rows = zip(*(_nearest(part @ others.T) for part in parts), strict=True)
    return np.concatenate(likenesses), np.concatenate(rows)


def _nearest(likenesses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The highest few of each row, and their columns."""
    kept = min(_NEIGHBOURS, likenesses.shape[1])
    best = likenesses.argpartition(-kept, axis=1)[:, -kept:].copy()
    return np.take_along_axis(likenesses, best, axis=1), best
