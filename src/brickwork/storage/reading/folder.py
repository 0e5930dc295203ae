"""Reading a model folder. Readers take no lock and write nothing."""

import contextlib
import functools
import hashlib
import itertools
import os
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from brickwork.base import (
    BRICK_SUFFIX,
    BadBrick,
    BrickworkError,
    Conflict,
    NotFound,
    Notice,
    bad_source,
    command,
    first_line,
    labels,
    process,
)
from brickwork.bricks.header import Recipe
from brickwork.storage.formats import brickfile
from brickwork.storage.formats.brickfile import Summary
from brickwork.storage.formats.settings import ERASED, SETTINGS, Calibration, Settings, example_id, read_erased
from brickwork.storage.journal import PRIVATE, View
from brickwork.storage.reading import derived, pack, staleness
from brickwork.storage.reading.pack import Stamp

if TYPE_CHECKING:
    from brickwork.bricks.brick import Brick

Content = TypeVar("Content", Summary, "Brick")
ALBUMS, ALBUM_SUFFIX = f"{PRIVATE}/albums", ".album"
_MOST_SCANS = 1000
_WELL_PACKED = 0.9


@dataclass
class Scan(Generic[Content]):
    """The readable files by name, in the order of their labels, and what is wrong with the folder."""

    files: dict[str, Content] = field(default_factory=dict)
    problems: list[Notice] = field(default_factory=list)  # A `file` field names one whose removal would mend it.
    settings: Settings = field(default_factory=Settings)
    erased: set[int] = field(default_factory=set)
    is_erasing: bool = False  # An erasure was cut short. That stops no prediction.

    @functools.cached_property
    def _calibration_and_lapse(self) -> tuple[Calibration | None, str | None]:
        stored = self.settings.calibration
        return staleness.in_force(stored, list(self.files.values())) if stored else (None, None)

    @property
    def calibration(self) -> Calibration | None:
        """What still holds of the stored one."""
        return self._calibration_and_lapse[0]

    def cautions(self, model: Path) -> list[Notice]:
        """What every result of this model should warn of."""
        cautions = []
        if lapse := self._calibration_and_lapse[1]:
            cautions.append(Notice("calibration_stale", f"{lapse} Renew it: {command('calibrate', model, 'SOURCE')}"))
        if self.is_erasing:
            message = (
                f"An erasure was cut short, so {model} still holds what was erased. Finish it: "
                f"{command('remove', model, '--erase')}"
            )
            cautions.append(Notice("erasure_unfinished", message))
        return cautions

    @functools.cached_property
    def version(self) -> str:
        """Stands for everything that affects answers."""
        parts = sorted(content.checksum for content in self.files.values())
        if calibration := self.calibration:
            parts.append(repr((calibration.tolerance, sorted(calibration.lines.items()))))
            parts += [repr(calibration.min_score)] if calibration.min_score else []
        return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:12]

    def is_of(self, other: "Scan[Content]") -> bool:
        """Whether a sound scan found the same, so that what was derived from it still serves."""
        ours, theirs = ((scan.files, scan.settings, scan.erased, scan.is_erasing) for scan in (self, other))
        return not self.problems and not other.problems and ours == theirs

    @property
    def task(self) -> str | None:
        if any(content.header.find_detail and not content.header.role for content in self.files.values()):
            return "finding"
        return self.recipe.method.task if self.recipe else None

    def sound(self, apart_from: str | None = None) -> "Scan[Content]":
        """Refuses if there is a problem. `apart_from` is the code of those that the caller is about to mend."""
        if first := [problem for problem in self.problems if problem.code != apart_from][:10]:
            raise Conflict("model_damaged", "\n".join(map(str, first)), problems=list(map(asdict, first)))
        return self

    def ids_by_label(self) -> dict[str, set[int]]:
        return {content.header.label: set(content.ids) for content in self.files.values()}

    @property
    def recipe(self) -> Recipe | None:
        return next((content.header.recipe for content in self.files.values()), None)

    @functools.cached_property
    def file_of(self) -> dict[str, str]:
        return {content.header.label: name for name, content in self.files.items()}


class _Scanner(Generic[Content]):
    """Reads only the files that changed since it last looked."""

    def __init__(
        self, model: Path, read: Callable[[Path], Content], packed: Callable[[str, Stamp], Content | None] | None = None
    ) -> None:
        """`packed` gives a file's content without reading it, if it can."""
        self._model = model
        self._packed: Callable[[str, Stamp], Content | None] | None = packed
        self._read: Callable[[Path], Content] = read
        self.kept: dict[str, tuple[Stamp, Content]] = {}
        self.last: Scan[Content] = Scan()

    def scan(self) -> Scan[Content]:
        for _ in range(_MOST_SCANS):
            # A file that vanishes was removed or renamed under us, so look again.
            with contextlib.suppress(FileNotFoundError):
                view = View.of(self._model)
                names = _names(view)
                with process.collector_paused_for(len(names)):
                    scan = self._scan_once(view, names)
                if view.agrees_with(View.of(self._model)):
                    return scan
        raise Conflict(
            "cannot_open",
            f"{self._model} lists a brick that cannot be opened. Move the folder to a shorter, local path.",
            source=self._model,
        )

    def _scan_once(self, view: View, names: set[str]) -> Scan[Content]:
        files: dict[str, Content] = {}
        problems: list[Notice] = list(self._placeholders(names))
        for name in _bricks_among(names):
            try:
                files[name] = self._content(name, view.place(name))
            except BadBrick as bad:
                message = f"{bad.message.removesuffix('.')}, or delete it: {removal(self._model, name)}"
                problems.append(Notice.of(bad.code, message, file=name))
        settings = Settings()
        erased: set[int] = set()
        try:
            settings = Settings.read(view.file(SETTINGS))
        except Conflict as error:
            problems.append(error.as_notice())
        with contextlib.suppress(Conflict):  # Damage to this list stops every change, and no prediction.
            erased = read_erased(view.file(ERASED))
        scan: Scan[Content] = Scan(files, problems, settings, erased, view.is_erasing)
        if self.last.is_of(scan):
            return self.last
        scan.files = dict(sorted(files.items(), key=lambda item: labels.natural_key(item[1].header.label)))
        scan.problems += [*self._clashes(scan.files), *self._erased_examples(scan.files, erased)]
        self.last = scan
        self.kept = {name: kept for name, kept in self.kept.copy().items() if name in files}
        return scan

    def _erased_examples(self, files: dict[str, Content], erased: set[int]) -> Iterator[Notice]:
        for name, content in files.items() if erased else ():
            if held := erased.intersection(content.ids):
                cure = command("forget", self._model, *map(example_id, sorted(held)[:20]), "--erase")
                yield Notice.of(
                    "holds_erased",
                    f"{self._model / name} holds {labels.counted(len(held), 'example')} that had been erased, as an "
                    f"old copy would. Erase again: {cure}  Or delete it: {removal(self._model, name)}",
                    file=name,
                    label=content.header.label,
                    count=len(held),
                )

    def _placeholders(self, names: set[str]) -> Iterator[Notice]:
        """iCloud leaves `.NAME.icloud` in the place of a file that it has taken off the disk."""
        for name in sorted(name for name in names if name.endswith(f"{BRICK_SUFFIX}.icloud")):
            brick = name.removeprefix(".").removesuffix(".icloud")
            if brick not in names:
                yield Notice.of(
                    "brick_not_downloaded",
                    f"{self._model / brick} is in iCloud, and not on this disk. "
                    "In the Finder, choose Keep Downloaded for the model's folder.",
                    source=brick,
                )

    def _content(self, name: str, path: str) -> Content:
        try:
            status = os.stat(path)
        except OSError:
            status = os.lstat(path)
        stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        kept = self.kept.get(name)
        if kept is None or kept[0] != stamp:
            packed = self._packed(name, stamp) if self._packed else None
            kept = self.kept[name] = stamp, packed or self._read(Path(path))
        return kept[1]

    def _clashes(self, files: dict[str, Content]) -> Iterator[Notice]:
        for (first, one), (second, other) in itertools.pairwise(files.items()):
            if (label := one.header.label) == other.header.label:
                spare = first if second == brickfile.file_name(label) else second
                yield Notice.of(
                    "label_doubled",
                    f"{first} and {second} in {self._model} both hold the label {label!r}. To keep the examples "
                    f"of both, move {spare} out and run `assemble --combine` on it. "
                    f"To drop it: {removal(self._model, spare)}",
                    file=spare,
                    label=label,
                )
            try:
                if one.header.recipe != other.header.recipe:
                    advice = f"Delete the one that does not belong, as in: {removal(self._model, second)}"
                    one.header.recipe.require_same(other.header.recipe, str(self._model / first), second, advice)
            except BrickworkError as error:
                yield Notice.of(error.code, error.message, file=second)


class Folder:
    def __init__(self, path: Path) -> None:
        if os.path.exists(path) and not os.path.isdir(path):
            raise BrickworkError(
                "model_is_a_file",
                f"{path} is a file, but a model is a folder of bricks. Give that folder first.",
                model=path,
            )
        self.path, self.writer = path, threading.Lock()
        self._summaries = _Scanner(path, brickfile.peek, lambda name, stamp: self._pack.summary(name, stamp))
        self.summaries = self._summaries.scan
        self.verified = _Scanner(path, lambda file: brickfile.peek(file, verify=True)).scan
        self._bricks = _Scanner(path, brickfile.read, lambda name, stamp: self._pack.brick(name, stamp))
        self.bricks = self._bricks.scan

    @functools.cached_property
    def _pack(self) -> pack.Pack:
        return pack.Pack(self.path)

    def memory(self, scan: "Scan[Brick]") -> derived.FolderMemory:
        """Where to keep what is derived from these bricks. Those of a large model are packed, if many are not yet."""
        from brickwork.bricks.memory import MANY_LABELS

        kept = self._bricks.kept.copy()
        stamped = {name: kept[name] for name, brick in scan.files.items() if kept.get(name, (0, None))[1] is brick}
        in_both = sum(self._pack.holds(name, stamp) for name, (stamp, _) in stamped.items())
        if len(stamped) >= MANY_LABELS and in_both < _WELL_PACKED * max(len(stamped), len(self._pack)):
            derived.write(self.path, pack.NAME, scan.erased, lambda file: pack.write(file, stamped))
            self._pack = pack.Pack(self.path)
        elif len(stamped) < MANY_LABELS and len(self._pack):
            with contextlib.suppress(OSError):
                derived.clear(self.path)
        return derived.FolderMemory(self.path, scan.erased)

    def holders(self, ids: Iterable[int], among: Collection[str] | None = None) -> dict[str, set[int]]:
        """Each label that holds any of `ids`, with those that it holds. `among` limits it to some labels."""
        wanted = set(ids)
        found = {}
        for summary in self.summaries().files.values() if wanted else ():
            if (among is None or summary.header.label in among) and (held := wanted.intersection(summary.ids)):
                found[summary.header.label] = held
        return found

    def find(self, label: str) -> tuple[str, Summary | None]:
        """The file that holds `label` now, or the free name for it. It makes no new scan of the folder."""
        last_seen = self._summaries.last.file_of.get(label)
        with contextlib.suppress(FileNotFoundError):
            if last_seen and (summary := brickfile.peek(self.path / last_seen)).header.label == label:
                return last_seen, summary
        for name in file_names(label):
            try:
                if (summary := brickfile.peek(self.path / name)).header.label == label:
                    return name, summary
            except FileNotFoundError:
                break
        return name, None

    def brick(self, label: str) -> "Brick | None":
        name, summary = self.find(label)
        with contextlib.suppress(FileNotFoundError):
            return brickfile.read(self.path / name) if summary else None
        return None


def file_names(label: str) -> Iterator[str]:
    """The usual name of a label's file, and then spares."""
    yield (usual := brickfile.file_name(label))
    yield from (f"{usual.removesuffix(BRICK_SUFFIX)}-{number}{BRICK_SUFFIX}" for number in itertools.count(2))


def album_name(label: str) -> str:
    return f"{ALBUMS}/{brickfile.file_name(label).removesuffix(BRICK_SUFFIX)}{ALBUM_SUFFIX}"


def require_model(path: Path) -> None:
    if not os.path.isdir(path):
        raise Conflict(
            "no_model",
            f"There is no model at {path}. Check the path, or start one: {command('learn', path, 'SOURCE')}",
            model=path,
        )


def no_such_label(label: str, known: Iterable[str]) -> NotFound:
    message = f"There is no label {label!r}.{labels.suggestion(label, known)} List the model's labels, and give one."
    return NotFound("no_such_label", message, label=label)


def brick_names(view: View) -> list[str]:
    return _bricks_among(_names(view))


def _names(view: View) -> set[str]:
    try:
        return view.names()
    except FileNotFoundError:
        return set()
    except OSError as error:
        raise bad_source("cannot_open", view.model, f"cannot be read ({first_line(error)}). Check the path.") from error


def _bricks_among(names: set[str]) -> list[str]:
    return sorted(name for name in names if name.lower().endswith(BRICK_SUFFIX) and not name.startswith("._"))


def removal(model: Path, name: str) -> str:
    return command("remove", model, "--file", name)
