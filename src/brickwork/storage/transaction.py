"""The one way to change a model. Bricks, albums, settings, decisions and the history change together, or not at all."""

import contextlib
import functools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from brickwork.base import BRICK_SUFFIX, Conflict, command, limits
from brickwork.storage import journal, records
from brickwork.storage.formats import brickfile, settings
from brickwork.storage.formats.brickfile import Summary
from brickwork.storage.formats.decisions import DECISIONS, Decision, Decisions, Reason
from brickwork.storage.formats.settings import ERASED, SETTINGS, Settings
from brickwork.storage.journal import ERASING
from brickwork.storage.past import history, migrations
from brickwork.storage.past.history import NEW, OLD, Record
from brickwork.storage.past.traces import Traces
from brickwork.storage.reading.folder import Folder, album_name

if TYPE_CHECKING:
    from brickwork.bricks.brick import Brick
    from brickwork.storage.formats.album import Stored
    from brickwork.storage.reading.contents import LabelContents


class Turnover(NamedTuple):
    """One label's examples, before and after a transaction."""

    before: set[int]
    after: set[int]


class Transaction:
    """The folder goes on showing the old model until the transaction ends. A dry run writes nothing.

    A caller says why examples leave a label with `decide`. Any others that leave were replaced, and those that enter
    against a decision were taught again. So a caller that acts for a source in bulk first asks what it may teach.
    """

    def __init__(self, folder: Folder, record: Record, dry_run: bool) -> None:
        self.folder = folder
        self.record = record
        self.dry_run = dry_run
        self.journal = journal.Journal(folder.path)
        self._new_bricks: dict[str, Summary | None] = {}  # By file name. None for one that is deleted.
        self._decided: list[Decision] = []
        self._given_decisions: Decisions | None = None
        self._traces: Traces | None = None  # Of an erasure.

    @functools.cached_property
    def settings(self) -> Settings:
        return Settings.read(self.folder.path / SETTINGS)

    @functools.cached_property
    def decisions(self) -> Decisions:
        """As they were before this transaction."""
        return records.decisions_of(self.folder)

    @functools.cached_property
    def erased(self) -> set[int]:
        return records.erased_from(self.folder.path)

    def decide(self, reason: Reason, label: str, ids: Iterable[int], to: str | None = None) -> None:
        self.add_decisions([Decision(reason, label, frozenset(ids), to)])

    def add_decisions(self, decided: Iterable[Decision]) -> None:
        self._decided += decided

    def put_decisions(self, decisions: Decisions) -> None:
        """The record becomes this one, and the change of the bricks is no decision."""
        self._given_decisions = decisions

    def put_brick(self, name: str, brick: "Brick", like: Path | None = None) -> None:
        from brickwork.bricks import kinds

        kinds.check(brick)
        self.require_not_erased(brick)
        self.put(name, brickfile.to_bytes(brick), like)

    def put_album(self, contents: "LabelContents", like: Path | None = None) -> None:
        """As much of it as the settings keep."""
        from brickwork.storage.formats.album import Stored

        album, brick = contents.album, contents.brick
        if not (self.settings.albums and len(album.ids) and brick.examples <= limits.ALBUM_EXAMPLES):
            return self.put(album_name(brick.label), None)
        album = album if self.settings.thumbnails else album.without_thumbnails()
        album = album if brick.examples <= contents.kind.most_refitted else album.with_patches([b""] * len(album.ids))
        self.put_album_file(album_name(brick.label), Stored(brick.header.recipe.encoder.id, album), like)

    def put_album_file(self, name: str, new: "Stored", like: Path | None = None) -> None:
        """An album is large, so the step keeps only what changes in it."""
        from brickwork.storage.formats import album as albums

        path, data = self.folder.path / name, new.to_bytes()
        if self.dry_run or _holds(path, data):
            return
        place = history.place_for(self.record.step.step, name)
        old = None if self.journal.will_have(place + NEW) else albums.read_any(path)
        if old and (self.folder.path / (place + OLD)).exists():  # This step has changed it before.
            old = albums.before_step(self.folder.path / (place + OLD), old)
        if old and old.encoder == new.encoder:
            self._keep(name, old.album.changes_back_from(new.album).to_bytes(old.encoder))
        self.put(name, data, like)

    def put_settings(self, wanted: Settings) -> None:
        self.settings = wanted
        self.put(SETTINGS, wanted.to_bytes())

    def erase(self, ids: Iterable[int], traces: Traces | None = None) -> None:
        """Has the history cleaned of these once the transaction ends. No undo takes this back."""
        new = set(ids) - self.erased
        self.erased = self.erased | new
        self._traces = traces or Traces()
        if self.dry_run:
            from brickwork.storage.past import erasure

            erasure.foretell(self.folder.path, self.erased, self._traces)
            return
        from brickwork.encoders.fetching import cache

        cache.clear_vectors()  # They have no names or ids, so all go.
        if new:
            self.journal.write(ERASED, settings.erased_bytes(self.erased))
        self.journal.write(ERASING, self._traces.to_bytes())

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
        if not self._has_kept(name):
            self._keep(name, path if path.is_file() else None)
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

    def turnover(self) -> dict[str, Turnover]:
        """Of each label whose brick changes."""
        labels: dict[str, Turnover] = {}
        for name, new in self._new_bricks.items():
            if old := history.old_summary(name, self.folder.path / name):
                labels.setdefault(old.header.label, Turnover(set(), set())).before.update(old.ids)
            if new:
                labels.setdefault(new.header.label, Turnover(set(), set())).after.update(new.ids)
        return labels

    def commit(self) -> bool:
        """Whether there was anything to commit."""
        if self.dry_run:
            return False
        if self.journal.moves or self._given_decisions:
            self._put_decisions()
        if not self.journal.moves and self.record.step.to is None:
            return False
        history.write(self.journal, self.record)
        self.journal.commit()
        return True

    def _put_decisions(self) -> None:
        turnover = self.turnover()
        if self._traces is None and any(self.erased & label.before for label in turnover.values()):
            self.erase(())  # A brick that someone copied back in is now in the history.
        decisions = self._given_decisions or self._with_new_decisions(turnover)
        if decisions is not self.decisions or self._traces:
            decisions = decisions.without(self.erased, self._traces.latest_names if self._traces else ())
        had_steps = self.record.step.step > 1 or self.decisions.made
        is_migrating = had_steps and self.journal.moves and records.stored_decisions(self.folder.path) is None
        if decisions == self.decisions and not is_migrating:
            return
        if not self._has_kept(DECISIONS):  # In today's format, since the history that explains the old one changes.
            self._keep(DECISIONS, self.decisions.to_text().encode() or None)
        self.put(DECISIONS, decisions.to_text().encode() or None)
        if (self.folder.path / migrations.FORGOTTEN).exists():
            self.journal.delete(migrations.FORGOTTEN)

    def _with_new_decisions(self, turnover: dict[str, Turnover]) -> Decisions:
        decisions = self.decisions
        if decisions.made:
            decisions = decisions.allowing({label: ids.before for label, ids in turnover.items()})
        decisions = decisions.then(*self._decided)
        implied = []
        for label, (before, after) in turnover.items():
            left = before - after
            implied.append(Decision("replaced", label, frozenset(left - decisions.against(label, left).keys())))
            implied.append(Decision("taught", label, frozenset(decisions.against(label, after))))
        return decisions.then(*implied)

    def _has_kept(self, name: str) -> bool:
        place = history.place_for(self.record.step.step, name)
        return any(self.journal.will_have(place + suffix) for suffix in (OLD, NEW))

    def _keep(self, name: str, old: Path | bytes | None) -> None:
        place = history.place_for(self.record.step.step, name)
        self.record.files += not self._has_kept(name)
        if old is None:
            self.journal.write(place + NEW, b"", durable=False)
        elif isinstance(old, Path):
            self.journal.link(place + OLD, old)
            self.record.total_bytes += old.stat().st_size
        else:
            self.journal.write(place + OLD, old, durable=False, like=self.folder.path / name)
            self.record.total_bytes += len(old)


def _holds(path: Path, data: bytes | None) -> bool:
    with contextlib.suppress(OSError):
        return data is not None and path.stat().st_size == len(data) and path.read_bytes() == data
    return False
