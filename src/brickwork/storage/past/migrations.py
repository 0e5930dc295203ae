"""All the code that exists to open what an earlier release stored. tests/fixtures has a sample of each."""

import json
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

from brickwork.base.paths import short_name
from brickwork.storage.formats import settings
from brickwork.storage.formats.decisions import Decision, Decisions
from brickwork.storage.journal import PRIVATE, Journal, View
from brickwork.storage.past import history
from brickwork.storage.reading.folder import ALBUM_SUFFIX, ALBUMS, Folder

FORGOTTEN = "brickwork-forgotten.json"  # For each label, the ids forgotten from it. The decisions replace it.
NAMES_CLEANED = f"{PRIVATE}/names-cleaned"  # It exists once no album holds a full path.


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


def earlier_decisions(folder: Folder, view: View) -> Decisions:
    """What was forgotten, or left its label, belongs where it lies now, if anywhere. Any new decision is later."""
    ids = set[int]().union(*_read_forgotten(view.file(FORGOTTEN)).values())
    if not (folder.path / NAMES_CLEANED).exists():
        ids |= _left_their_labels(folder)
    labels: dict[int, list[str]] = {digest: [] for digest in ids}
    for label, held in sorted(folder.holders(ids).items()):
        for digest in held:
            labels[digest].append(label)
    return Decisions({digest: Decision(0, tuple(labels[digest]), moved=bool(labels[digest])) for digest in ids})


def _left_their_labels(folder: Folder) -> set[int]:
    """Only the history knows what 0.1.0 removed, renamed, replaced or undid."""
    left: set[int] = set()
    scan = folder.summaries()
    for old in history.old_summaries(folder.path):
        present = scan.files.get(scan.file_of.get(old.header.label, ""))
        left |= set(old.ids).difference(present.ids if present else ())
    return left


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

        has_whole_paths = any(name and short_name(name) != name for name, _ in albums.peek(file) or ())
        if has_whole_paths and (found := albums.read_any(file)):  # Reading shortens the names.
            encoder, album = found
            change.write(file.relative_to(model).as_posix(), album.to_bytes(encoder))
    change.write(NAMES_CLEANED, b"", durable=False)


def _read_forgotten(file: Path | None) -> dict[str, set[int]]:
    def parse(text: str) -> dict[str, set[int]]:
        return {label: settings.parse_ids(ids) for label, ids in json.loads(text)["labels"].items()}

    return settings.read_file(file, parse, {})
