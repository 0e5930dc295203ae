"""What `list` and the server say about a model."""

from dataclasses import dataclass
from pathlib import Path

from brickwork.base import Notice, labels
from brickwork.storage.formats.brickfile import Summary, format_of
from brickwork.storage.reading.folder import Scan, no_such_label

_ALL_CHECKS = 3  # The first format of a part that has them.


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
    lacks_checks: bool = False  # Whether it is a part that would notice more if its pictures were taught again.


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
        is_part = recipe.method.task == "inspecting" and not content.header.role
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
                is_part and (content.format if isinstance(content, Summary) else format_of(content)) < _ALL_CHECKS,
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
