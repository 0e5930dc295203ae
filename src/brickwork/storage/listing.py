"""What `list`, `diff` and the server say about models."""

from dataclasses import asdict, dataclass
from typing import Literal

from brickwork.base import labels
from brickwork.storage.folder import Folder, Scan, require_model


@dataclass(frozen=True)
class Entry:
    label: str
    examples: int
    encoder: str
    kind: str
    file: str
    version: str  # The model's.


@dataclass(frozen=True)
class Listing:
    entries: list[Entry]
    problems: list[str]  # Each names a file, what is wrong with it, and the cure.
    recipe: str | None  # The kind of brick and the encoder, in words.
    version: str
    albums: bool
    thumbnails: bool
    tolerance: float | None  # The calibrated one.
    at_fault: list[str]  # The files whose removal would mend a problem.

    @staticmethod
    def of(scan: Scan) -> "Listing":
        entries, recipe = [], scan.recipe
        for name, content in scan.files.items():
            label, its = content.header.label, content.header.recipe
            entries.append(Entry(label, content.examples, its.encoder.name, its.method.name, name, scan.version))
        settings = scan.settings
        kept = settings.albums, settings.thumbnails, settings.calibration.tolerance if settings.calibration else None
        return Listing(
            entries, list(scan.problems), str(recipe) if recipe else None, scan.version, *kept, list(scan.at_fault)
        )


@dataclass(frozen=True)
class LabelDifference:
    label: str
    status: Literal["only here", "only there", "other examples", "other numbers"]
    examples: int
    other_examples: int
    shared: int


@dataclass(frozen=True)
class Difference:
    same: bool  # Whether the two give the same answers.
    version: str
    other_version: str
    labels: list[LabelDifference]  # Only those that differ.
    settings: list[str]  # The names of those that differ.


def diff(ours: Folder, theirs: Folder) -> Difference:
    for folder in (ours, theirs):
        require_model(folder.path)
    scans = ours.bricks().sound(), theirs.bricks().sound()
    here, there = ({brick.label: brick for brick in scan.files.values()} for scan in scans)
    rows = []
    for label in sorted(here.keys() | there.keys(), key=labels.natural_key):
        one, other = here.get(label), there.get(label)
        counts = one.examples if one else 0, other.examples if other else 0
        if one is None or other is None:
            rows.append(LabelDifference(label, "only here" if one else "only there", *counts, 0))
        elif one.checksum != other.checksum:
            same, shared = one.has_same_examples(other), int(one.holds(other.hashes).sum())
            rows.append(LabelDifference(label, "other numbers" if same else "other examples", *counts, shared))
    settings = [name for name, value in asdict(scans[0].settings).items() if asdict(scans[1].settings)[name] != value]
    return Difference(scans[0].version == scans[1].version, scans[0].version, scans[1].version, rows, settings)
