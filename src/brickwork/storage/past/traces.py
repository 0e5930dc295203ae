"""Finding the files that a model and its history keep of some labels, under any name that those have had."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from brickwork.storage.formats import brickfile
from brickwork.storage.past import history
from brickwork.storage.reading.folder import ALBUM_SUFFIX, ALBUMS, album_name


@dataclass(frozen=True)
class Traces:
    """Where to look for the labels that are being erased."""

    names: dict[int, list[str]] = field(default_factory=dict)  # For each step, what they were called before it.
    files: list[str] = field(default_factory=list)  # Brick files that were named directly, and their albums.

    @staticmethod
    def of(model: Path, going: set[str], files: set[str], staying: set[str], step: int) -> "Traces":
        """The traces of the labels `going` and of the brick `files`. `step` is the one being made."""
        names, staying_names = _names_through_renames(model, going, staying, step)
        # A name that no staying label ever had can be erased from every step.
        never_shared = set[str]().union(*names.values()) - staying_names
        albums = {f"{ALBUMS}/{Path(file).stem}{ALBUM_SUFFIX}" for file in files}
        albums -= {album_name(label) for label in staying}
        return Traces(
            names={number: sorted(names[number] | never_shared) for number in names},
            files=sorted(files | albums),
        )

    @staticmethod
    def read(path: Path) -> "Traces":
        """No traces, if the file is damaged."""
        try:
            stored = json.loads(path.read_bytes())
            names = {int(number): list(labels) for number, labels in stored["names"].items()}
            return Traces(names, list(stored["files"]))
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            return Traces()

    def to_bytes(self) -> bytes:
        return json.dumps({"names": self.names, "files": self.files}).encode()

    @property
    def latest_names(self) -> list[str]:
        """Their last names, and all earlier ones that no other label has had."""
        return self.names[max(self.names)] if self.names else []

    def names_at(self, step: int) -> list[str]:
        return self.names.get(step, [])

    def own_files(self, step: int, candidates: dict[str, Path]) -> dict[str, Path]:
        """Those of `candidates` that belong to the labels. Each is a name in the model, with where its bytes lie."""
        labels = self.names_at(step)
        usual_names = {*self.files, *map(brickfile.file_name, labels), *map(album_name, labels)}
        return {
            name: file
            for name, file in candidates.items()
            if name in usual_names or (labels and _label_inside(name, file) in labels)
        }

    def in_model(self, model: Path, step: int, bricks: Iterable[str]) -> dict[str, Path]:
        """The labels' present files: their bricks among the file names `bricks`, and their albums."""
        candidates = {name: model / name for name in (*bricks, *self.files)}
        albums = {album_name(label): model / album_name(label) for label in self.names_at(step)}
        return self.own_files(step, candidates) | albums

    def in_history(self, model: Path) -> Iterator[tuple[str, Path]]:
        for step in self.names:
            yield from self.own_files(step, history.kept(model, step)).items()


def _label_inside(name: str, file: Path) -> str | None:
    summary = history.old_summary(name, file)
    return summary.header.label if summary else None


def _names_through_renames(
    model: Path, going: set[str], staying: set[str], latest: int
) -> tuple[dict[int, set[str]], set[str]]:
    """Walks back through the history. Gives the going labels' names before each step, and all names of the others."""
    names = {latest: going}
    for step in reversed(history.steps(model)):
        # A rename notes each old name and then its new one: a part's, and then those of its flaws.
        renames = zip(step.labels[::2], step.labels[1::2], strict=False) if step.action == "rename" else []
        for old, new in renames:
            if new in going:
                going = going | {old}
            elif new in staying:  # Before this step, the old name meant a label that stays.
                going = going - {old}
                staying = staying | {old}
        names[step.step] = going
    return names, staying
