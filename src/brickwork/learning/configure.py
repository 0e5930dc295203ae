"""What a model keeps beside its bricks: albums, and thumbnails in them."""

from dataclasses import dataclass, replace

from brickwork.base import Conflict, bad_option, option, refuse
from brickwork.learning.changes import Outcome, outcome
from brickwork.storage.formats.settings import Settings
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import ALBUM_SUFFIX, ALBUMS, Folder
from brickwork.storage.recording import Recording
from brickwork.storage.transaction import Transaction


@dataclass(frozen=True)
class Keeping:
    """What the user asked for. None leaves a setting as it is."""

    albums: bool | None = None
    thumbnails: bool | None = None

    def __post_init__(self) -> None:
        for name, value in (("album", self.albums), ("thumbnails", self.thumbnails)):
            if value not in (True, False, None):
                raise bad_option(name, f"{name} is {value!r}. Give True, False or None.")

    def applied_to(self, settings: Settings) -> Settings:
        if self.thumbnails is not None:
            # Thumbnails lie in albums, so wanting them turns those on.
            settings = replace(settings, thumbnails=self.thumbnails, albums=settings.albums or self.thumbnails)
        return settings if self.albums is None else replace(settings, albums=self.albums)

    def require_albums_kept(self, folder: Folder) -> None:
        if self.albums is False and any((folder.path / ALBUMS).glob(f"*{ALBUM_SUFFIX}")):
            message = (
                f"{folder.path} has albums. Without them, examples of larger labels can no longer be forgotten, moved "
                f"or erased. To drop them, add {option('anyway', True)}."
            )
            refuse(Conflict("album_would_go", message))

    def store(self, transaction: Transaction) -> None:
        """Turning albums or thumbnails off also takes out those that there are."""
        stored = transaction.settings
        wanted = self.applied_to(stored)
        if wanted == stored:
            return
        transaction.put_settings(wanted)
        if stored.thumbnails > wanted.thumbnails or stored.albums > wanted.albums:
            for brick in transaction.folder.bricks().files.values():
                transaction.put_album(LabelContents.read(transaction.folder.path, brick))


def configure(folder: Folder, keeping: Keeping, dry_run: bool) -> Outcome:
    keeping.require_albums_kept(folder)
    with Recording(folder, "settings", dry_run) as recording, recording.changing() as transaction:
        keeping.store(transaction)
    return outcome(recording, [])
