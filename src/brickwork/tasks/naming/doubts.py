"""Which of one label's examples look least like it, by the cross-validation that `check` runs."""

from dataclasses import dataclass

import numpy as np

from brickwork.bricks.brick import Brick
from brickwork.bricks.kinds import kind_of
from brickwork.learning.correcting.examples import Taught, rows_by_digest
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import Folder, Scan, no_such_label
from brickwork.tasks.naming.checking import stored_vectors
from brickwork.tasks.naming.cross_validation import LabelVectors, Validation, validate

_MOST_LABELS = 100  # In a larger model only the nearest so many compete, so that one label's doubts stay quick.


@dataclass(frozen=True)
class Doubt(Taught):
    """An example, with how unlike its label it is."""

    doubt: float | None = None  # Above 1, it is nearer another label or beyond its own label's reach.
    looks_like: str | None = None  # That other label.


class Doubts:
    """Keeps the latest cross-validation, since a person opens one label after another."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._latest: tuple[object, Validation] | None = None

    def ranked(self, label: str) -> list[Doubt]:
        """Every example of the label, the most doubtful first."""
        scan = self._folder.bricks().sound()
        if label not in scan.file_of:
            raise no_such_label(label, scan.file_of)
        brick = scan.files[scan.file_of[label]]
        contents = LabelContents.read(self._folder.path, brick)
        vectors = LabelVectors.of(contents)
        judged = self._judge(scan, brick, vectors) if vectors and vectors.distinct > 1 else {}
        rows = []
        for digest, taught in rows_by_digest(contents).items():
            doubt, looks_like = judged.get(digest, (None, None))
            rows.append(Doubt(**vars(taught), doubt=doubt, looks_like=looks_like))
        return sorted(rows, key=lambda row: -(row.doubt or 0))

    def _judge(self, scan: Scan[Brick], brick: Brick, own: LabelVectors) -> dict[int, tuple[float, str | None]]:
        """For each example's hash: its doubt, and the label that it is nearer to, if there is one."""
        held_out = self._validation(_neighbourhood(scan, brick)).by_label[brick.label]
        remoteness = held_out.own_distances / kind_of(brick).reach(brick)
        judged: dict[int, tuple[float, str | None]] = {}
        for row, digest in enumerate(own.hashes.tolist()):
            ratio = float(held_out.ratios[row])
            judged[digest] = (ratio, held_out.rivals[row]) if ratio > 1 else (max(ratio, float(remoteness[row])), None)
        return judged

    def _validation(self, bricks: list[Brick]) -> Validation:
        taught, fixed = stored_vectors(self._folder.path, bricks)
        key = [brick.checksum for brick in bricks], [label.names for label in taught]
        latest = self._latest
        if latest is None or latest[0] != key:
            latest = self._latest = key, validate(taught, fixed)
        return latest[1]


def _neighbourhood(scan: Scan[Brick], brick: Brick) -> list[Brick]:
    """The labels that compete with `brick`, itself among them, in the model's order."""
    bricks = [other for other in scan.files.values() if other is brick or not other.header.role]
    middles = np.array([other.tensors["means"].mean(0) for other in bricks])
    gaps = np.linalg.norm(middles - middles[bricks.index(brick)], axis=1)
    gaps[bricks.index(brick)] = -1
    return [bricks[position] for position in sorted(gaps.argsort()[:_MOST_LABELS])]
