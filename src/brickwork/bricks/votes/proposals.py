"""From each patch's vote to a few boxes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from brickwork.base.workers import chunks
from brickwork.bricks.detector.geometry import area, overlaps
from brickwork.bricks.votes.voting import Voter, Votes

_LEAST_OBJECTNESS = 0.3
_MOST_VOTERS = 8192
_AGREEING = 0.35  # The overlap at which two votes are for one object.
_SAME = 0.5  # The overlap at which the lesser of two boxes is dropped.
_SMALLEST = 2.0  # Added to a box's area in patches, so that a speck needs more than one vote.
_NEARNESS_POWER = 4  # A voter is trusted most for its nearer edges.
_ROUNDS = 2
_LEAST_EDGE = 0.3  # In patches.
_SCALES = 0.7, 1.0, 1.35, 1.8, 2.4
_AGREEMENT_POWER = 2.5
_DOUBT_BY_COUNT, _DOUBT_BY_SIZE = 0.3, 25.0
_LEAST_LEFT = 0.3  # A group that has lost more of its votes to better ones is dropped.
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


@dataclass(frozen=True)
class _Group:
    """Some patches that agree on one box, which is in patches."""

    box: np.ndarray
    members: np.ndarray  # Their rows among the votes.
    agreement: np.ndarray  # How nearly each one's own box is that.
    scale: float


def propose(voter: Voter, grid: np.ndarray) -> list[Proposal]:
    """The best first. `grid` is rows × columns × values."""
    rows, columns, size = grid.shape
    votes = voter.votes(grid.reshape(-1, size))
    voters = np.argsort(-votes.objectness, kind="stable")[:_MOST_VOTERS]
    voters = voters[votes.objectness[voters] > _LEAST_OBJECTNESS]
    extent = np.array([columns, rows, columns, rows], np.float32)
    places = np.stack([voters % columns, voters // columns], axis=1).astype(np.float32) + 0.5

    # An object may be nearer or further than the taught ones were. Its votes agree only at the right scale.
    groups = []
    for scale in _SCALES:
        edges = scale * np.maximum(votes.edges[voters], _LEAST_EDGE)
        boxes = np.concatenate([places - edges[:, :2], places + edges[:, 2:]], axis=1).clip(0, extent)
        for box, members in _groups(boxes, edges, votes.objectness[voters]):
            groups.append(_Group(box, voters[members], overlaps(box[None], boxes[members])[0], scale))

    proposals = []
    for box, members in _best_groups(groups, votes, voter.box_counts):
        support = votes.objectness[members].sum()
        by_label = _by_label(votes, members) / support
        shares = {voter.labels[position]: float(by_label[position]) for position in np.flatnonzero(by_label)}
        proposals.append(Proposal(box / extent, min(1.0, float(support / (area(box) + _SMALLEST))), shares))
    return _distinct(sorted(proposals, key=lambda proposal: -proposal.score))


def _by_label(votes: Votes, members: np.ndarray) -> np.ndarray:
    return np.bincount(votes.labels[members].ravel() + 1, votes.weights[members].ravel())[1:]


def _best_groups(
    groups: Sequence[_Group], votes: Votes, box_counts: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each patch goes to one box. A group is good if it has many votes that agree closely, and fill its box."""
    if not groups:
        return
    columns = np.concatenate([group.members for group in groups])
    starts = np.cumsum([0, *(len(group.members) for group in groups[:-1])])
    closeness = np.concatenate([group.agreement for group in groups]) ** _AGREEMENT_POWER
    areas = np.array([area(group.box) for group in groups]) + _SMALLEST
    scales = np.array([group.scale for group in groups])
    # Another scale is less likely for a label that was taught at many sizes, and cannot be told for a small box.
    taught = np.array([box_counts[_by_label(votes, group.members).argmax()] for group in groups])
    priors = np.exp(-abs(np.log(scales)) * (_DOUBT_BY_COUNT * np.sqrt(taught) + _DOUBT_BY_SIZE * scales**2 / areas))

    unused = votes.objectness.copy()
    least_left = _LEAST_LEFT * np.add.reduceat(unused[columns], starts)
    while (is_live := np.add.reduceat(unused[columns], starts) > least_left).any():
        support = np.add.reduceat(unused[columns] * closeness, starts)
        best = groups[int(np.where(is_live, priors * support**2 / areas, -1).argmax())]
        yield best.box, best.members[unused[best.members] > 0]
        unused[best.members] = 0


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
    while is_left.any():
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
    return [proposal for proposal in kept if proposal.score >= _LEAST_SCORE]
