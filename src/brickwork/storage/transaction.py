"""The one way to change a model. Bricks, albums, settings, decisions and the history change together, or not at all."""

import contextlib
import functools
import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from brickwork.base import limits
from brickwork.base.advice import command
from brickwork.base.errors import BadBrick, Conflict
from brickwork.base.paths import BRICK_SUFFIX
from brickwork.storage import journal, records
from brickwork.storage.formats import brickfile, settings
from brickwork.storage.formats.brickfile import Summary
from brickwork.storage.formats.decisions import DECISIONS, Decisions
from brickwork.storage.formats.settings import ERASED, SETTINGS, Settings
from brickwork.storage.journal import ERASING
from brickwork.storage.past import history, migrations
from brickwork.storage.past.history import NEW, OLD, Record
from brickwork.storage.past.traces import Traces
from brickwork.storage.reading.folder import Folder, album_name

if TYPE_CHECKING:
    from brickwork.bricks.brick import Brick
    from brickwork.storage.reading.contents import LabelContents


class Transaction:
    """The folder goes on showing the old model until the transaction ends. A dry run writes nothing.

    Whatever takes an example out of a label, or puts it where it had been decided not to be, is a new decision. So no
    caller records one, and a caller that acts for a source in bulk must first ask `decisions` what it may do.
    """

    def __init__(self, folder: Folder, record: Record, dry_run: bool) -> None:
        self.folder = folder
        self.record = record
        self.dry_run = dry_run
        self.journal = journal.Journal(folder.path)
        self._new_bricks: dict[str, Summary | None] = {}  # By file name. None for one that is deleted.
        self._adopted_decisions = False

    @functools.cached_property
    def settings(self) -> Settings:
        return Settings.read(self.folder.path / SETTINGS)

    @functools.cached_property
    def decisions(self) -> Decisions:
        return records.decisions_of(self.folder)

    @functools.cached_property
    def erased(self) -> set[int]:
        return records.erased_from(self.folder.path)

    def adopt(self, decisions: Decisions) -> None:
        """Takes in another model's decisions, where they are later than ours."""
        self.decisions = self.decisions.merged(decisions)
        self._adopted_decisions = True

    def put_brick(self, name: str, brick: "Brick", like: Path | None = None) -> None:
        brick.check()
        self.require_not_erased(brick)
        self.put(name, brickfile.to_bytes(brick), like)

    def put_album(self, contents: "LabelContents", like: Path | None = None) -> None:
        """As much of it as the settings keep."""
        album, brick = contents.album, contents.brick
        if not (self.settings.albums and len(album.ids) and brick.examples <= limits.ALBUM_EXAMPLES):
            return self.put(album_name(brick.label), None)
        album = album if self.settings.thumbnails else album.without_thumbnails()
        album = album if brick.examples <= brick.kind.most_refitted else album.without_patches()
        self.put(album_name(brick.label), album.to_bytes(brick.header.recipe.encoder.id), like)

    def put_settings(self, wanted: Settings) -> None:
        self.settings = wanted
        self.put(SETTINGS, wanted.to_bytes())

    def erase(self, ids: Iterable[int], traces: Traces | None = None) -> None:
        """Has the history cleaned of these once the transaction ends. No undo takes this back."""
        new = set(ids) - self.erased
        self.erased = self.erased | new
        if self.dry_run:
            from brickwork.storage.past import erasure

            erasure.foretell(self.folder.path, self.erased, traces or Traces())
            return
        if new:
            self.journal.write(ERASED, settings.erased_bytes(self.erased))
        self.journal.write(ERASING, (traces or Traces()).to_bytes())

    def require_not_erased(self, brick: "Brick") -> None:
        held = self.erased.intersection(brick.ids) if self.erased else set()
        if held:
            cure = command("forget", "MODEL", *map(settings.example_id, sorted(held)[:20]), "--erase")
            raise Conflict(
                "holds_erased",
                f"The brick of {brick.label!r} holds examples that were erased from {self.folder.path}, so nothing "
                f"was changed. Take them out of the model that it comes from: {cure}",
                label=brick.label,
                count=len(held),
            )

    def put(self, name: str, data: bytes | None, like: Path | None = None) -> None:
        """Writes a file, or with None deletes it. The step keeps what lay there before.

        The file keeps its permissions. One that is new takes those of `like`.
        """
        path = self.folder.path / name
        is_unchanged = _holds(path, data) if os.path.lexists(path) else data is None
        if is_unchanged and name not in self.journal.moves and name not in self._new_bricks:
            return
        if name.lower().endswith(BRICK_SUFFIX):
            self._new_bricks[name] = None if data is None else brickfile.summary_of(name, data)
        if self.dry_run:
            return
        place = history.place_for(self.record.step.step, name)
        if not any(self.journal.will_have(place + suffix) for suffix in (OLD, NEW)):
            self.record.files += 1
            if path.is_file():
                self.journal.link(place + OLD, path)
                self.record.total_bytes += path.stat().st_size
            else:
                self.journal.write(place + NEW, b"", durable=False)
        if data is None:
            self.journal.delete(name)
        else:
            self.journal.write(name, data, durable="/" not in name, like=like)  # An album can be filled again.

    def note(self, label: str, added: int = 0, dropped: int = 0) -> None:
        """For the log."""
        step = self.record.step
        step.added += added
        step.dropped += dropped
        if label not in step.labels:
            step.labels = [*step.labels, label][: history.MOST_LABELS]
            step.label_count += 1

    def bricks_afterwards(self) -> list[Summary]:
        return [summary for summary in (self.folder.summaries().files | self._new_bricks).values() if summary]

    def commit(self) -> bool:
        """Whether there was anything to commit."""
        if self.dry_run:
            return False
        is_migrating = bool(self.journal.moves) and migrations.is_due(self.folder.path)
        if self._new_bricks or self._adopted_decisions or is_migrating or ERASING in self.journal.moves:
            self._put_decisions(is_migrating)
        if not self.journal.moves and self.record.step.to is None:
            return False
        history.write(self.journal, self.record)
        self.journal.commit()
        return True

    def _put_decisions(self, is_migrating: bool) -> None:
        """They lie outside the history, since an undo is one more decision."""
        before = _ids_by_label(filter(None, map(self._present_brick, self._new_bricks)))
        after = _ids_by_label(filter(None, self._new_bricks.values()))
        if ERASING not in self.journal.moves and any(self.erased & ids for ids in before.values()):
            self.erase(())  # A brick that someone copied back in is now in the history.
        decided, all_left, all_entered = set[int](), set[int](), set[int]()
        for label in before.keys() | after.keys():
            left = before.get(label, set()) - after.get(label, set())
            entered = after.get(label, set()) - before.get(label, set())
            decided |= left - self.decisions.against(label, left)
            decided |= self.decisions.against(label, entered)
            all_left |= left
            all_entered |= entered
        if not (decided or self._adopted_decisions or is_migrating or ERASING in self.journal.moves):
            return
        decisions = self.decisions.with_new(self._holders_afterwards(decided), moved=all_left & all_entered)
        data = decisions.without(self.erased).to_text().encode()
        if not data and (self.folder.path / DECISIONS).exists():
            self.journal.delete(DECISIONS)
        elif data and not _holds(self.folder.path / DECISIONS, data):
            self.journal.write(DECISIONS, data)
        if is_migrating and (self.folder.path / migrations.FORGOTTEN).exists():
            self.journal.delete(migrations.FORGOTTEN)

    def _present_brick(self, name: str) -> Summary | None:
        try:
            return brickfile.peek(self.folder.path / name)
        except (FileNotFoundError, BadBrick):
            return None

    def _holders_afterwards(self, ids: Collection[int]) -> dict[int, set[str]]:
        holders: dict[int, set[str]] = {digest: set() for digest in ids}
        for summary in self.bricks_afterwards() if ids else ():
            for digest in holders.keys() & summary.ids:
                holders[digest].add(summary.header.label)
        return holders


def _ids_by_label(bricks: Iterable[Summary]) -> dict[str, set[int]]:
    ids: dict[str, set[int]] = {}
    for summary in bricks:
        ids.setdefault(summary.header.label, set()).update(summary.ids)
    return ids


def _holds(path: Path, data: bytes | None) -> bool:
    with contextlib.suppress(OSError):
        return data is not None and path.stat().st_size == len(data) and path.read_bytes() == data
    return False
