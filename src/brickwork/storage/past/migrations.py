"""All the code that exists to open what an earlier release stored. tests/fixtures has a sample of each."""

import json
import sys
from collections.abc import Collection
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from brickwork.base.paths import short_name
from brickwork.storage.formats import brickfile, settings
from brickwork.storage.formats.decisions import ANY_LABEL, DECISIONS, Decision, Decisions, Reason
from brickwork.storage.journal import PRIVATE, Journal, View
from brickwork.storage.past import history
from brickwork.storage.reading.folder import ALBUM_SUFFIX, ALBUMS, Folder

FORGOTTEN = "brickwork-forgotten.json"  # For each label, the ids forgotten from it. The decisions replace it.
NAMES_CLEANED = f"{PRIVATE}/names-cleaned"  # It exists once no album holds a full path.


_REASONS: dict[str, Reason] = {
    "forget": "forgotten",
    "move": "moved",
    "remove": "removed",
    "rename": "renamed",
    "learn": "replaced",
}


def Assembly(bricks: list[Any], _device: object) -> object:
    """The first pickles of `BrickClassifier` call this, as `brickwork.assembly.Assembly`."""
    from brickwork.bricks import assembly

    return assembly.Assembly(bricks)


def allow_first_pickles() -> None:
    """They also name `Brick`, `Header`, `Recipe` and `EncoderIdentity`, so those stay in their modules."""
    sys.modules["brickwork.assembly"] = sys.modules[__name__]


def is_due(model: Path) -> bool:
    """Whether the model may hold decisions that 0.1.0 kept in another way."""
    return (model / FORGOTTEN).exists() or not (model / NAMES_CLEANED).exists()


def earlier_decisions(folder: Folder) -> Decisions:
    """Earlier releases did not record which label an example left, nor why. The history still knows, if it is there.

    What an undo or a mirror took out was no decision. One that came from another model, or that the history does not
    explain, may have been such, and so it stays in this model.
    """
    view = View.of(folder.path)
    held = folder.summaries().ids_by_label()
    unexplained = settings.read_file(view.file(DECISIONS), _ids_of_format_1, set[int]())
    decided = []
    for label, ids in _read_forgotten(view.file(FORGOTTEN)).items():
        decided.append(Decision("forgotten", label, frozenset(ids - held.get(label, set())), time=0))
    for departure in reversed(_departures(folder.path, held)):
        if departure.action in _REASONS:
            decided += _decided_by(departure)
        if departure.action != "assemble":
            unexplained -= departure.ids
    local = Decision("removed", ANY_LABEL, frozenset(unexplained), time=0)
    return Decisions().then(*(decision.derived() for decision in (local, *decided))).allowing(held)


class _Departure(NamedTuple):
    """Some examples that one step took out of a label, and that have not come back."""

    action: str
    time: str
    label: str
    ids: frozenset[int]
    entered: dict[str, set[int]]  # What the same step put into each label.


def _departures(model: Path, held: dict[str, set[int]]) -> list[_Departure]:
    """The latest first."""
    departures = []
    later = dict(held)
    known = {label: set(ids) for label, ids in held.items()}  # Those whose later fate is known.
    label_of = {brickfile.file_name(label): label for label in held}
    for step in reversed(history.steps(model)):
        before: dict[str, set[int]] = {}
        for name, file in history.kept(model, step.step).items():
            if summary := history.old_summary(name, file):
                label_of[name] = summary.header.label
                before[summary.header.label] = set(summary.ids)
            elif file.suffix == history.NEW and name in label_of:
                before.setdefault(label_of[name], set())
        entered = {label: later.get(label, set()) - ids for label, ids in before.items()}
        for label, ids in before.items():
            left = frozenset(ids - known.setdefault(label, set()))
            departures.append(_Departure(step.action, step.time, label, left, entered))
            known[label] |= ids
        later |= before
    return departures


def _decided_by(departure: _Departure) -> list[Decision]:
    time = int(datetime.fromisoformat(departure.time).timestamp() * 1e6)
    decided, rest = [], departure.ids
    for to, ids in departure.entered.items():
        reason: Reason = "renamed" if departure.action == "rename" else "moved"
        decided.append(Decision(reason, departure.label, rest & ids, to, time=time))
        rest -= ids
    return [*decided, Decision(_REASONS[departure.action], departure.label, rest, time=time)]


def _ids_of_format_1(text: str) -> set[int]:
    return settings.parse_ids(name for entry in json.loads(text)["decisions"] for name in entry["ids"])


def forgotten_without(file: Path, labels: Collection[str]) -> bytes:
    """A forgotten list that the history keeps, without the names of some erased labels."""
    forgotten = _read_forgotten(file)
    kept = {label: sorted(map(settings.example_id, forgotten[label])) for label in forgotten if label not in labels}
    return json.dumps({"format": 1, "labels": kept}).encode()


def clean_names(change: Journal) -> None:
    """Albums used to record each photo's whole path, and the history keeps copies of them."""
    model = change.model
    old_albums = (model / history.HISTORY).glob(f"*/*{ALBUM_SUFFIX}{history.OLD}")
    for file in (*(model / ALBUMS).glob(f"*{ALBUM_SUFFIX}"), *old_albums):
        from brickwork.storage.formats import album as albums

        has_whole_paths = any(name and short_name(name) != name for name, _ in albums.peek(file).values())
        if has_whole_paths and (found := albums.read_any(file)):  # Reading shortens the names.
            change.write(file.relative_to(model).as_posix(), found.to_bytes())
    change.write(NAMES_CLEANED, b"", durable=False)


def _read_forgotten(file: Path | None) -> dict[str, set[int]]:
    def parse(text: str) -> dict[str, set[int]]:
        return {label: settings.parse_ids(ids) for label, ids in json.loads(text)["labels"].items()}

    return settings.read_file(file, parse, {})
