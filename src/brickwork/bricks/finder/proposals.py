"""From each patch's vote to a few boxes."""

from dataclasses import dataclass

import numpy as np

from brickwork.base.workers import chunks
from brickwork.bricks.finder.geometry import area, overlaps, places_in
from brickwork.bricks.finder.voting import Voter

MOST_OBJECTS = 300
_LEAST_OBJECTNESS = 0.3
_MOST_VOTERS = 8192
_AGREEING = 0.35  # The overlap at which two votes are for one object.
_SAME = 0.5  # The overlap at which the lesser of two boxes is dropped.
_SMALLEST = 2.0  # Added to a box's area in patches, so that a speck needs more than one vote.
_NEARNESS_POWER = 4  # A voter is trusted most for its nearer edges.
_ROUNDS = 2
_LEAST_SCORE = 0.05
_LONE_OBJECTNESS = 0.75  # Stands in for the held-out figure, in a model of one picture.


@dataclass(frozen=True)
class Proposal:
    box: np.ndarray  # As shares of the picture's width and height.
    score: float  # The share of the box that voted for it.
    label_shares: dict[str, float]  # What its patches took it for.


def min_score(voter: Voter) -> float:
    """The score from which an object counts. It is lower where taught objects are faint, or crowd their pictures."""
    usual = float(voter.held_out.objectness.mean()) if voter.held_out else _LONE_OBJECTNESS
    return round((0.2 + 0.3 * usual) * (1 - 0.7 * voter.crowding), 3)


def propose(voter: Voter, grid: np.ndarray) -> list[Proposal]:
    """The best first. `grid` is rows × columns × values."""
    rows, columns, size = grid.shape
    votes = voter.votes(grid.reshape(-1, size))
    voters = np.argsort(-votes.objectness, kind="stable")[:_MOST_VOTERS]
    voters = voters[votes.objectness[voters] > _LEAST_OBJECTNESS]
    extent = np.array([columns, rows, columns, rows], np.float32)
    places = places_in(rows, columns)[voters] * extent[:2]
    edges = np.maximum(votes.edges[voters], 0.3)
    boxes = np.concatenate([places - edges[:, :2], places + edges[:, 2:]], axis=1).clip(0, extent)

    proposals = []
    for box, members in _groups(boxes, edges, votes.objectness[voters]):
        own = voters[members]
        support = votes.objectness[own].sum()
        by_label = np.bincount(votes.labels[own].ravel() + 1, votes.weights[own].ravel())[1:] / support
        shares = {voter.labels[position]: float(by_label[position]) for position in np.flatnonzero(by_label)}
        proposals.append(Proposal(box / extent, min(1.0, float(support / (area(box) + _SMALLEST))), shares))
    return _distinct(sorted(proposals, key=lambda proposal: -proposal.score))


def _groups(boxes: np.ndarray, edges: np.ndarray, objectness: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Takes the vote with the most support, averages those that agree with it, drops them, and repeats."""
    agree = np.zeros((len(boxes), len(boxes)), bool)
    support = np.zeros(len(boxes))
    for some in map(list, chunks(range(len(boxes)), 256)):
        agree[some] = overlaps(boxes[some], boxes) > _AGREEING
        support[some] = agree[some] @ objectness
    trust = objectness[:, None] ** 2 / (edges + 1) ** _NEARNESS_POWER
    sizes = np.sqrt(area(boxes) + _SMALLEST)
    is_left = np.ones(len(boxes), bool)
    groups: list[tuple[np.ndarray, np.ndarray]] = []
    while is_left.any() and len(groups) < 2 * MOST_OBJECTS:
        best = int(np.where(is_left, support / sizes, -1).argmax())
        members = agree[best] & is_left
        for _ in range(_ROUNDS):
            box = np.average(boxes[members], axis=0, weights=trust[members])
            members = (overlaps(box[None], boxes)[0] > _AGREEING) & is_left
            members[best] = True
        groups.append((box, members))
        is_left &= ~members
        support -= objectness[members] @ agree[members]
    return groups


def _distinct(proposals: list[Proposal]) -> list[Proposal]:
    boxes = np.array([proposal.box for proposal in proposals]).reshape(-1, 4)
    is_repeat = np.tril(overlaps(boxes, boxes) >= _SAME, -1).sum(1).tolist()
    kept = [each for each, repeat in zip(proposals, is_repeat, strict=True) if not repeat]
    return [proposal for proposal in kept if proposal.score >= _LEAST_SCORE][:MOST_OBJECTS]
