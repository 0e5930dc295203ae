"""`diff`: how two models differ."""

from dataclasses import dataclass
from typing import Literal

from brickwork.base import labels
from brickwork.learning.sharing.snapshot import Snapshot


@dataclass(frozen=True)
class LabelDifference:
    """How one label differs between two models."""

    label: str
    status: Literal["only here", "only there", "other examples", "other numbers"]
    examples: int
    other_examples: int
    shared: int


@dataclass(frozen=True)
class Difference:
    """How two models differ."""

    same: bool  # Whether the two give the same answers.
    version: str
    other_version: str
    labels: list[LabelDifference]  # Only those that differ.
    settings: list[str]  # The names of those that differ, and "encoder" if that does.


def diff(ours: Snapshot, theirs: Snapshot) -> Difference:
    here = {label: contents.brick for label, contents in ours.labels.items()}
    there = {label: contents.brick for label, contents in theirs.labels.items()}
    rows = []
    for label in sorted(here.keys() | there.keys(), key=labels.natural_key):
        one, other = here.get(label), there.get(label)
        counts = one.examples if one else 0, other.examples if other else 0
        if one is None or other is None:
            rows.append(LabelDifference(label, "only here" if one else "only there", *counts, 0))
        elif one.checksum != other.checksum:
            same, shared = one.has_same_examples(other), int(one.holds(other.hashes).sum())
            rows.append(LabelDifference(label, "other numbers" if same else "other examples", *counts, shared))
    settings = [name for name, value in vars(ours.settings).items() if getattr(theirs.settings, name) != value]
    if len({brick.header.recipe.encoder for brick in (*here.values(), *there.values())}) > 1:
        settings.append("encoder")
    return Difference(ours.version == theirs.version, ours.version, theirs.version, rows, settings)
