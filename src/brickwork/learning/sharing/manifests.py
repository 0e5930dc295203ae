"""What a server tells another machine, so that it can fetch only what differs."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass

from brickwork.learning.sharing.snapshot import at_one_moment
from brickwork.storage import records
from brickwork.storage.formats import album as albums
from brickwork.storage.formats import settings
from brickwork.storage.formats.decisions import Decisions, now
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
    clock: int | None = None  # The server's, in microseconds since 1970. The times of its decisions are by that.


def manifest(folder: Folder, have: Collection[str]) -> Manifest:
    """`have` holds the `digests` of the asker's records."""

    def read() -> Manifest:
        scan = folder.summaries().sound()
        labels = {}
        for label, file in scan.file_of.items():
            names, thumbnails = albums.fullness(folder.path / album_name(label))
            labels[label] = scan.files[file].checksum[:CHECKSUM_DIGITS], names, thumbnails
        decisions, erased = records.shared_decisions(folder), records.erased_from(folder.path)
        has_decisions, has_erased = (digest in have for digest in digests(decisions, erased))
        return Manifest(
            version=scan.version,
            labels=labels,
            settings=(scan.settings.to_bytes() or b"").decode(),
            decisions=None if has_decisions else decisions.to_text(),
            erased=None if has_erased else settings.erased_bytes(erased).decode(),
            clock=now(),
        )

    require_model(folder.path)
    return at_one_moment(folder, read)


def digests(decisions: Decisions, erased: set[int]) -> list[str]:
    """Two models may have the same decisions with other times, so only their keys count."""
    parts = [(decision.key, len(decision.ids)) for decision in decisions.made], sorted(erased)
    return [hashlib.sha256(repr(pair).encode()).hexdigest()[:CHECKSUM_DIGITS] for pair in enumerate(parts)]


def album_bytes(folder: Folder, label: str) -> bytes:
    file_of = folder.summaries().file_of
    contents = LabelContents.of_label(folder, label)
    if contents is None:
        raise no_such_label(label, file_of)
    return contents.album.to_bytes(contents.brick.header.recipe.encoder.id)
