"""What `list`, `diff` and the server say about models."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from brickwork.base import labels
from brickwork.base.notices import Notice
from brickwork.storage.reading.folder import Scan, no_such_label

if TYPE_CHECKING:
    from brickwork.learning.sharing.snapshot import Snapshot


@dataclass(frozen=True)
class Entry:
    """One label of a model."""

    label: str
    examples: int
    encoder: str
    kind: str
    file: str
    version: str  # The model's.
    role: str | None = None  # "flaw" for a kind of flaw, and "background" for pictures with nothing to find.
    finds: bool = False  # Whether it was taught where its label lies.


@dataclass(frozen=True)
class Listing:
    """A model's labels and settings, and what is wrong with its folder."""

    entries: list[Entry]
    problems: list[str]  # Each names a file, what is wrong with it, and the cure.
    notices: list[Notice]  # The same problems, with their codes.
    at_fault: list[str]  # The files whose removal would mend a problem.
    recipe: str | None  # The kind of brick and the encoder, in words.
    task: str | None  # "naming", "finding" or "inspecting". None while there are no labels.
    version: str
    albums: bool
    thumbnails: bool
    tolerance: float | None  # The calibrated one.

    def entry(self, label: object) -> Entry:
        """The entry of `label`. Raises NotFound if there is none."""
        by_label = {entry.label: entry for entry in self.entries}
        name = labels.normalise(label)
        if name not in by_label:
            raise no_such_label(name, by_label)
        return by_label[name]


def describe(scan: Scan, model: Path) -> Listing:
    entries = []
    for file, content in scan.files.items():
        label, recipe = content.header.label, content.header.recipe
        entries.append(
            Entry(
                label,
                content.examples,
                recipe.encoder.name,
                recipe.method.name,
                file,
                scan.version,
                content.header.role or None,
                bool(content.header.find_detail),
            )
        )
    calibration = scan.calibration
    notices = [*scan.problems, *(caution for caution in scan.cautions(model) if caution.code == "erasure_unfinished")]
    return Listing(
        entries=entries,
        problems=[problem.message for problem in notices],
        notices=notices,
        at_fault=[problem.fields["file"] for problem in scan.problems if "file" in problem.fields],
        recipe=str(scan.recipe) if scan.recipe else None,
        task=scan.task,
        version=scan.version,
        albums=scan.settings.albums,
        thumbnails=scan.settings.thumbnails,
        tolerance=calibration.tolerance if calibration else None,
    )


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


def diff(ours: "Snapshot", theirs: "Snapshot") -> Difference:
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
    their_settings = asdict(theirs.settings)
    settings = [name for name, value in asdict(ours.settings).items() if their_settings[name] != value]
    if len({brick.header.recipe.encoder for brick in (*here.values(), *there.values())}) > 1:
        settings.append("encoder")
    return Difference(ours.version == theirs.version, ours.version, theirs.version, rows, settings)
