"""`predict --explain`: the taught examples that lie nearest to an image."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

import numpy as np

from brickwork.base.tracing import squared_length
from brickwork.bricks.assembly import Candidate, Prediction
from brickwork.sources.origin import Box, Origin
from brickwork.storage.formats.album import Album
from brickwork.storage.formats.settings import example_id

_SHOWN = 3


@dataclass(frozen=True)
class Neighbour:
    """A taught example that lies near an image."""

    id: str
    name: str | None
    distance: float  # The plain distance between the two vectors, from 0 to 2.
    thumbnail: bool
    box: Box | None


@dataclass(frozen=True)
class Explained(Candidate):
    """A label near an image, with the examples that make it so."""

    examples: list[Neighbour]  # The nearest first. Empty for a label whose vectors are not kept.


def explained(prediction: Prediction, vector: np.ndarray, album_of: Callable[[str], Album]) -> Prediction:
    top: list[Candidate] = [
        Explained(**asdict(candidate), examples=_nearest(album_of(candidate.label), vector))
        for candidate in prediction.top
    ]
    return replace(prediction, top=top)


def _nearest(album: Album, vector: np.ndarray) -> list[Neighbour]:
    if not album.vectors.size:
        return []
    distances = np.sqrt(squared_length(album.vectors - vector))
    neighbours = []
    for row in distances.argsort(kind="stable")[:_SHOWN]:
        note = album.notes[row]
        box = Origin.parse(note.name or "").box
        distance = float(distances[row])
        neighbours.append(Neighbour(example_id(album.ids[row]), note.name, distance, bool(note.thumbnail), box))
    return neighbours
