"""The model folder. Readers take no lock; writers take one, and swap whole files in."""

import contextlib
import itertools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from brickwork import brickfile, labels
from brickwork.brickfile import BadBrick, Summary
from brickwork.bricks.header import Recipe
from brickwork.errors import BrickworkError, Conflict, command, first_line, log

if TYPE_CHECKING:
    import numpy as np

    from brickwork.bricks.brick import Brick

Content = TypeVar("Content", Summary, "Brick")
_LOCK, _TEMPORARY = ".brickwork.lock", ".brickwork.tmp"
_MOST_SCANS = 1000


@dataclass
class Scan(Generic[Content]):
    """The readable files by name, in the order of their labels, and what is wrong with the folder."""

    files: dict[str, Content] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def sound(self) -> "Scan[Content]":
        if self.problems:
            raise Conflict("\n".join(self.problems[:10]))
        return self

    @property
    def recipe(self) -> Recipe | None:
        return next((content.header.recipe for content in self.files.values()), None)

    @property
    def file_of(self) -> dict[str, str]:
        return {content.header.label: name for name, content in self.files.items()}

    def entries(self) -> list[dict[str, Any]]:
        """What `list --json` and the server say about each brick."""
        return [
            {
                "label": content.header.label,
                "examples": content.examples,
                "encoder": content.header.recipe.encoder.name,
                "kind": content.header.recipe.kind,
                "file": name,
            }
            for name, content in self.files.items()
        ]


class Store:
    def __init__(self, path: Path) -> None:
        if os.path.exists(path) and not os.path.isdir(path):
            raise BrickworkError(f"{path} is a file, but a model is a folder of bricks. Give that folder first.")
        self.path = path
        self._bricks: dict[str, tuple[tuple[int, ...], Brick]] = {}
        self._last_sound: Scan[Brick] = Scan()
        self._writer = threading.Lock()

    def require_folder(self) -> None:
        if not os.path.isdir(self.path):
            raise Conflict(
                f"There is no model at {self.path}. "
                f"Check the path, or start one: {command('learn', self.path, 'SOURCE')}"
            )

    def summaries(self, verify: bool = False) -> Scan[Summary]:
        return self._scan(lambda name: brickfile.peek(self.path / name, verify), Scan())

    def bricks(self) -> Scan["Brick"]:
        """Reads only the files that changed since the last call."""
        scan = self._scan(self._cached, self._last_sound)
        self._last_sound = Scan() if scan.problems else scan
        self._bricks = {name: kept for name, kept in self._bricks.copy().items() if name in scan.files}
        return scan

    def holders(self, hashes: "np.ndarray", file_of: dict[str, str]) -> Iterator[tuple[str, list[int]]]:
        """Each label that holds any of the sorted `hashes`, with those that it holds."""
        for label, name in file_of.items():
            with contextlib.suppress(FileNotFoundError):
                held = brickfile.example_hashes(self.path / name)
                # `np.isin` would go through all of `hashes` again for every brick.
                if common := held[hashes.take(hashes.searchsorted(held), mode="clip") == held].tolist():
                    yield label, common

    def find(self, label: str, last_seen: str | None) -> tuple[str, Summary | None]:
        """The file that holds `label` now, or the free name for it, without scanning the whole folder."""
        usual = Path(brickfile.file_name(label))
        spares = (f"{usual.stem}-{number}{usual.suffix}" for number in itertools.count(2))
        with contextlib.suppress(FileNotFoundError):
            if last_seen and (summary := brickfile.peek(self.path / last_seen)).header.label == label:
                return last_seen, summary
        for name in itertools.chain([usual.name], spares):
            try:
                if (summary := brickfile.peek(self.path / name)).header.label == label:
                    return name, summary
            except FileNotFoundError:
                break
        return name, None

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Excludes other writers, in this process and others."""
        import filelock

        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with self._writer, filelock.FileLock(self.path / _LOCK):
                (self.path / _TEMPORARY).unlink(missing_ok=True)  # Left by a writer that was killed.
                yield
        except OSError as error:
            raise BrickworkError(
                f"{self.path} cannot be changed ({first_line(error)}). Its bricks are whole. "
                "Free some space or check its permissions, and run the command again."
            ) from error

    def write(self, name: str, brick: "Brick") -> None:
        """Call inside `writing`. A crash at any point leaves the old file or the new one."""
        brick.check()
        temporary = self.path / _TEMPORARY
        try:
            with temporary.open("xb") as file:
                file.write(brickfile.to_bytes(brick))
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(self.path / name)
        finally:
            temporary.unlink(missing_ok=True)

    def remove(self, wanted: Sequence[object], files: Sequence[str] = ()) -> list[str]:
        """Deletes labels, and files by name. Works in a damaged folder, which is how one is mended."""
        self.require_folder()
        removed = []
        with self.writing():
            scan, names = self.summaries(), self._names()
            for file in files:
                if not file.lower().endswith(brickfile.SUFFIX) or not self._is_ours(Path(file)):
                    raise BrickworkError(f"{file} is not a brick file of {self.path}. Give a name that `list` shows.")
            for label in dict.fromkeys(map(labels.normalise, wanted)):
                holding = [name for name, summary in scan.files.items() if summary.header.label == label]
                for name in holding:
                    (self.path / name).unlink()
                if holding:
                    removed.append(label)
                elif label in names:
                    log.warning(f"{label} is a file, not a label. To delete it: {self._removal(label)}")
                else:
                    log.warning(f"{self.path} has no label {label!r}.{labels.suggestion(label, scan.file_of)}")
            for name in (Path(file).name for file in files):
                if name in names:
                    (self.path / name).unlink(missing_ok=True)
                    removed.append(name)
                else:
                    log.warning(f"{self.path} has no file {name!r}.{labels.suggestion(name, names)}")
        return removed

    def rename(self, old: object, new: object) -> None:
        """Changes the label inside the file and then the file's name, so that it never exists twice."""
        old, new = labels.normalise(old), labels.normalise(new)
        self.require_folder()
        with self.writing():
            file_of = self.summaries().sound().file_of
            if old in file_of and new in file_of and old != new:
                raise Conflict(f"{self.path} already has a label {new!r}. Remove it first, or choose another name.")
            if old in file_of:
                name = file_of[old]
                self.write(name, brickfile.read(self.path / name).renamed(new))
            elif new in file_of:
                name = file_of[new]
                log.warning(f"{self.path} has no label {old!r}, but has {new!r}, so it seems renamed already.")
            else:
                raise BrickworkError(
                    f"{self.path} has no label {old!r}.{labels.suggestion(old, file_of)} "
                    f"See its labels: {command('list', self.path)}"
                )
            (self.path / name).rename(self.path / self.find(new, None)[0])

    def _is_ours(self, file: Path) -> bool:
        return len(file.parts) == 1 or file.parent.resolve() == self.path.resolve()

    def _names(self) -> list[str]:
        try:
            names = os.listdir(self.path)
        except FileNotFoundError:
            return []
        except OSError as error:
            raise BrickworkError(f"{self.path} cannot be read ({first_line(error)}). Check the path.") from error
        return sorted(name for name in names if name.lower().endswith(brickfile.SUFFIX) and not name.startswith("._"))

    def _cached(self, name: str) -> "Brick":
        try:
            status = os.stat(path := f"{self.path}/{name}")  # Runs for every brick in every request, and Path is slow.
        except OSError:
            status = os.lstat(path)
        stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        kept = self._bricks.get(name)
        if kept is None or kept[0] != stamp:
            kept = self._bricks[name] = stamp, brickfile.read(self.path / name)
        return kept[1]

    def _scan(self, read: Callable[[str], Content], known_sound: Scan[Content]) -> Scan[Content]:
        for _ in range(_MOST_SCANS):
            # A file that vanishes was removed or renamed under us, so look again.
            with contextlib.suppress(FileNotFoundError):
                return self._scan_once(read, known_sound)
        raise Conflict(f"{self.path} lists a brick that cannot be opened. Move the folder to a shorter, local path.")

    def _scan_once(self, read: Callable[[str], Content], known_sound: Scan[Content]) -> Scan[Content]:
        files, problems = {}, []
        for name in self._names():
            try:
                files[name] = read(name)
            except BadBrick as bad:
                problems.append(f"{bad.path} {bad.problem}. {bad.advice}, or delete it: {self._removal(name)}")
        if not problems and files == known_sound.files:
            return known_sound
        scan = Scan(dict(sorted(files.items(), key=lambda item: labels.natural_key(item[1].header.label))), problems)
        for (first, one), (second, other) in itertools.pairwise(scan.files.items()):
            if (label := one.header.label) == other.header.label:
                spare = first if second == brickfile.file_name(label) else second
                problems.append(
                    f"{first} and {second} in {self.path} both hold the label {label!r}. To keep the examples of "
                    f"both, move {spare} out and run `assemble --combine` on it. To drop it: {self._removal(spare)}"
                )
            try:
                advice = f"Delete the one that does not belong, as in: {self._removal(second)}"
                one.header.recipe.require_same(other.header.recipe, str(self.path / first), second, advice)
            except BrickworkError as error:
                problems.append(str(error))
        return scan

    def _removal(self, name: str) -> str:
        return command("remove", self.path, "--file", name)
