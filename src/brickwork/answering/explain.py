"""`predict --explain`: the taught examples that lie nearest to an image."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

import numpy as np

from brickwork.base.tracing import squared_length
from brickwork.bricks.assembly import Candidate, Prediction
from brickwork.sources.boxes import split_name
from brickwork.sources.example import Box
from brickwork.storage.album import Album
from brickwork.storage.settings import example_id

_SHOWN = 3


@dataclass(frozen=True)
class Neighbour:
    id: str
    name: str | None
    distance: float  # The plain distance between the two vectors, from 0 to 2.
    thumbnail: bool
    box: Box | None


@dataclass(frozen=True)
class Explained(Candidate):
    examples: list[Neighbour]  # The nearest first. Empty for a label whose vectors are not kept.


def explained(prediction: Prediction, vector: np.ndarray, album_of: Callable[[str], Album]) -> Prediction:
    top = [Explained(**asdict(each), examples=_nearest(album_of(each.label), vector)) for each in prediction.top]
    return replace(prediction, top=list(top))


def _nearest(album: Album, vector: np.ndarray) -> list[Neighbour]:
    if not album.vectors.size:
        return []
    distances = np.sqrt(squared_length(album.vectors - vector))
    rows = [(row, album.notes[row]) for row in distances.argsort(kind="stable")[:_SHOWN]]
    return [
        Neighbour(
            example_id(album.ids[row]),
            note.name,
            float(distances[row]),
            bool(note.thumbnail),
            split_name(note.name or "")[1],
        )
        for row, note in rows
    ]
