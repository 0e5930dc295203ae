"""Which of one label's examples look least like it. Unlike `check`, it fits no other label again."""

from dataclasses import dataclass

import numpy as np

from brickwork.answering.predictor import Predictor
from brickwork.storage.album import Note
from brickwork.storage.holding import Holding
from brickwork.storage.settings import example_id

_FOLDS = 5


@dataclass(frozen=True)
class Doubt:
    id: str
    name: str | None
    taught: str | None
    thumbnail: bool
    doubt: float | None  # Above 1, it is nearer another label or beyond its own label's reach.
    looks_like: str | None


def ranked(predictor: Predictor, label: str) -> list[Doubt]:
    """Every example, the most doubtful first."""
    assembly = predictor.assembly
    holding = Holding.read(predictor.folder, brick := assembly.bricks[at := assembly.labels.index(label)])
    album, judged = holding.known, dict[int, tuple[float, str | None]]()
    if album.vectors.size and len(album.ids) > 1:
        own, to_rival, folds = (
            np.empty(len(album.ids)),
            np.full(len(album.ids), np.inf),
            np.arange(len(album.ids)) % _FOLDS,
        )
        for fold in (folds == number for number in np.unique(folds)):
            rest = brick.kind.learn(brick.header, album.ids[~fold], album.vectors[~fold])
            own[fold] = brick.kind.own_distance(rest, album.vectors[fold])
        distances = assembly.distances(album.vectors)
        distances[:, at] = np.inf
        for rival in set((rivals := distances.argmin(1)).tolist()) - {at}:
            to_rival[rivals == rival] = brick.kind.own_distance(assembly.bricks[rival], album.vectors[rivals == rival])
        doubts = own / np.clip(to_rival, 1e-9, brick.kind.reach(brick))
        names = [
            assembly.labels[rival] if nearer else None for rival, nearer in zip(rivals, to_rival < own, strict=True)
        ]
        judged = dict(zip(album.ids.tolist(), zip(doubts.tolist(), names, strict=True), strict=True))
    notes, rows = album.by_id(), []
    for digest in brick.hashes.tolist():
        note = notes.get(digest, Note())
        rows.append(
            Doubt(example_id(digest), note.name, note.taught, bool(note.thumbnail), *judged.get(digest, (None, None)))
        )
    return sorted(rows, key=lambda row: -(row.doubt or 0))
