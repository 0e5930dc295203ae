"""What a server tells another machine, so that it can fetch only what differs."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass

from brickwork.learning.sharing.snapshot import at_one_moment
from brickwork.storage import records
from brickwork.storage.formats import album as albums
from brickwork.storage.formats import settings
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import Folder, album_name, no_such_label, require_model

CHECKSUM_DIGITS = 16


@dataclass(frozen=True)
class Manifest:
    """A model in brief. The decisions and the erased list are None if the asker has them already."""

    version: str
    # For each label: the start of its brick's checksum, and how many names and thumbnails its album has.
    labels: dict[str, tuple[str, int, int]]
    settings: str
    decisions: str | None
    erased: str | None


def manifest(folder: Folder, have: Collection[str]) -> Manifest:
    """`have` holds the `digest` of each text that the asker has."""

    def read() -> Manifest:
        scan = folder.summaries().sound()
        labels = {}
        for label, file in scan.file_of.items():
            names, thumbnails = albums.fullness(folder.path / album_name(label))
            labels[label] = scan.files[file].checksum[:CHECKSUM_DIGITS], names, thumbnails
        decisions, erased = (None if digest(text) in have else text for text in record_texts(folder))
        return Manifest(scan.version, labels, (scan.settings.to_bytes() or b"").decode(), decisions, erased)

    require_model(folder.path)
    return at_one_moment(folder, read)


def record_texts(folder: Folder) -> tuple[str, str]:
    """The decisions, and the erased list."""
    return records.decisions_of(folder).to_text(), settings.erased_bytes(records.erased_from(folder.path)).decode()


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:CHECKSUM_DIGITS]


def album_bytes(folder: Folder, label: str) -> bytes:
    file_of = folder.summaries().file_of
    brick = folder.brick(label, file_of.get(label))
    if brick is None:
        raise no_such_label(label, file_of)
    return LabelContents.read(folder.path, brick).album.to_bytes(brick.header.recipe.encoder.id)
