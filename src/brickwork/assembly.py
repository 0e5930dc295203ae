"""An assembly turns vectors into predictions. It is a pure function of its set of bricks."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from brickwork import confidence, labels
from brickwork.bricks import gradient, mortar
from brickwork.bricks.brick import Brick
from brickwork.compute import CPU

_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Candidate:
    label: str
    distance: float
    probability: float


@dataclass(frozen=True)
class Prediction:
    """`label` is always the nearest label, even when the image is `unknown`."""

    source: str
    label: str
    distance: float
    probability: float
    unknown: bool
    remoteness: float  # The image is unknown when this passes the tolerance.
    top: list[Candidate]


class Assembly:
    def __init__(self, bricks: Iterable[Brick], device: torch.device = CPU) -> None:
        self.bricks = sorted(bricks, key=lambda brick: labels.natural_key(brick.label))
        self.labels = [brick.label for brick in self.bricks]
        self.recipe = self.bricks[0].header.recipe
        self.device = device
        self._sharpness = {each: confidence.sharpness(self.bricks, each) for each in (True, False)}
        self._networks: dict[bool, nn.Module] = {}
        self._building = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[list[Brick], torch.device]]:
        return Assembly, (self.bricks, self.device)

    def network(self, with_mortar: bool = True) -> nn.Module:
        """The map from vectors to distances, built on first use. Gradient bricks never have mortar."""
        with_mortar = with_mortar and not self.recipe.gradient
        with self._building:
            if with_mortar not in self._networks:
                closed_form = mortar.MortarDistances if with_mortar else mortar.strict_distances
                build = gradient.GradientDistances if self.recipe.gradient else closed_form
                self._networks[with_mortar] = build(self.bricks, self.device)
            return self._networks[with_mortar]

    def distances(self, vectors: Tensor, with_mortar: bool = True) -> Tensor:
        """Vectors × labels."""
        network, distances = self.network(with_mortar), torch.empty(len(vectors), len(self.labels))
        rows = 128 if self.recipe.gradient else _ROWS_AT_ONCE
        for start in range(0, len(vectors), rows):
            distances[start : start + rows] = network(vectors[start : start + rows].to(self.device))
        return distances

    def probabilities(self, distances: Tensor, with_mortar: bool = True) -> Tensor:
        return confidence.probabilities(distances, self._sharpness[with_mortar])

    def predict(
        self, vectors: Tensor, sources: Sequence[str], top: int = 1, with_mortar: bool = True, tolerance: float = 1.0
    ) -> list[Prediction]:
        distances = self.distances(vectors, with_mortar)
        nearest = distances.argsort(dim=1, stable=True)[:, :top]
        remoteness = confidence.contest(distances)
        for position in nearest[:, 0].unique().tolist():
            won = nearest[:, 0] == position
            remoteness[won] *= confidence.remoteness(self.bricks[position], vectors[won])
        probabilities = self.probabilities(distances, with_mortar)
        columns = remoteness, nearest, distances.gather(1, nearest), probabilities.gather(1, nearest)
        predictions = []
        for source, remote, *ranked in zip(sources, *(column.tolist() for column in columns), strict=True):
            ranking = [Candidate(self.labels[position], d, p) for position, d, p in zip(*ranked, strict=True)]
            best = ranking[0]
            predictions.append(
                Prediction(source, best.label, best.distance, best.probability, remote > tolerance, remote, ranking)
            )
        return predictions
