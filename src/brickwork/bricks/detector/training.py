"""Training one label's network by gradient descent, on crops of its views."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from brickwork.bricks.detector import losses, network
from brickwork.bricks.detector.geometry import area, middles, shared_area
from brickwork.bricks.detector.network import CELLS, OUTPUTS

WHITENED = 256  # How many directions of the patch vectors the network sees.
_RIDGE = 1.0  # Of their mean variance, so that faint directions stay faint.
_CROP, _CROPS = 20, 4
_NOISE, _DROPPED = 0.5, 0.1  # They fade late in a cycle, or boxes would come out too large.
_ZOOM, _STRETCH = 0.5, 0.3  # The logs of the most by which a crop is scaled, and each of its sides besides.
_THIN, _CROWDED = 2, 0.2  # From this ratio of length to width, an object gets neighbours in this share of the crops.
_RATE, _DECAY, _WARM_UP = 6e-3, 0.05, 0.1
_MOMENTUM, _SQUARES_MOMENTUM = 0.9, 0.99
_LEAST_DISTURBANCE = 0.6
_FIRST_HEAT = -3.0


@dataclass(frozen=True)
class Whitening:
    mean: np.ndarray
    matrix: np.ndarray

    @staticmethod
    def of(patches: np.ndarray) -> "Whitening":
        mean = patches.mean(0)
        centred = patches - mean
        variances, directions = np.linalg.eigh(centred.T @ centred / len(patches))
        variances, directions = np.maximum(variances[-WHITENED:], 0), directions[:, -WHITENED:]
        return Whitening(mean, directions / np.sqrt(variances + _RIDGE * variances.mean() + 1e-9))

    def __call__(self, grid: np.ndarray) -> np.ndarray:
        return ((grid - self.mean).reshape(-1, len(self.mean)) @ self.matrix).reshape(*grid.shape[:2], -1)

    def folded_into(self, weights: network.Weights) -> dict[str, np.ndarray]:
        """A network that takes the patch vectors as they are."""
        entry = self.matrix @ weights["entry"]
        return {**weights, "entry": entry, "entry_bias": weights["entry_bias"] - self.mean @ entry}

    def towards(self, look: np.ndarray) -> np.ndarray:
        """A plane that is 0 at the mean patch and 1 at `look`, with its offset last."""
        whitened = (look - self.mean) @ self.matrix
        slope = self.matrix @ whitened / (whitened @ whitened + 1e-6)
        return np.append(slope, -self.mean @ slope)


class Sample:
    """One whitened view, with its picture's boxes in patches."""

    def __init__(self, grid: np.ndarray, boxes: np.ndarray) -> None:
        self.grid, self.boxes = grid, boxes
        self.inside = boxes[self.holds(boxes)]

    def holds(self, boxes: np.ndarray) -> np.ndarray:
        is_within: np.ndarray = (middles(boxes) >= 0) & (middles(boxes) < self.grid.shape[1::-1])
        return is_within[:, 0] & is_within[:, 1]


class Trainer:
    """Its random numbers are fixed, so the same samples give the same network."""

    def __init__(self, samples: Sequence[Sample], stretched: float) -> None:
        """`stretched` is the share of the crops that are."""
        self._stretched = stretched
        self._random = np.random.RandomState(0)
        self._noise = _NOISE * self._random.standard_normal(2 * _CROPS * _CROP**2 * WHITENED).astype(np.float32)
        self.weights = {name: self._start(name, shape) for name, shape in network.shapes(WHITENED).items()}
        sides = np.concatenate([sample.boxes[:, 2:] - sample.boxes[:, :2] for sample in samples])
        self._is_thin = 2 * (sides.max(1) > _THIN * sides.min(1)).sum() > len(sides)
        side = np.median(np.concatenate([[1.0], *(area(sample.boxes) for sample in samples)])) ** 0.5
        self.weights["exit_bias"][:] = [_FIRST_HEAT, *[math.asinh(side / 2)] * 4] * CELLS**2

    def train(self, samples: Sequence[Sample], steps: int) -> None:
        """One cycle of AdamW."""
        means = {name: np.zeros_like(weight) for name, weight in self.weights.items()}
        squares = {name: np.zeros_like(weight) for name, weight in self.weights.items()}
        for step in range(1, steps + 1):
            share = step / (steps + 1)
            grids, wanted, is_seen = self._batch(samples, disturbance=min(1, max(_LEAST_DISTURBANCE, 2 * (1 - share))))
            tape: list[np.ndarray] = []
            outputs = network.by_cell(network.forward(self.weights, grids, tape))
            by_outputs = network.by_patch(losses.gradient(outputs, wanted, is_seen))
            size = _RATE * min(share / _WARM_UP, (1 - share) / (1 - _WARM_UP))
            unbiased = math.sqrt(1 - _SQUARES_MOMENTUM**step) / (1 - _MOMENTUM**step)
            for name, gradient in network.backward(self.weights, tape, by_outputs).items():
                means[name] += (1 - _MOMENTUM) * (gradient - means[name])
                squares[name] += (1 - _SQUARES_MOMENTUM) * (gradient * gradient - squares[name])
                self.weights[name] *= 1 - size * _DECAY * (gradient.ndim > 1)
                self.weights[name] -= size * unbiased * means[name] / (np.sqrt(squares[name]) + 1e-8)

    def _start(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        """Each block begins by adding little."""
        if len(shape) == 1:
            return np.zeros(shape, np.float32)
        weight = self._random.standard_normal(shape) / math.sqrt(math.prod(shape[:-1]))
        return (weight * (0.3 if name.startswith(("entry", "down", "exit")) else 1)).astype(np.float32)

    def _batch(self, samples: Sequence[Sample], disturbance: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Half of the crops lie around a box, and the others anywhere."""
        random, dropped = self._random, disturbance * _DROPPED
        grids = np.zeros((_CROPS, _CROP, _CROP, WHITENED), np.float32)
        wanted = np.zeros((_CROPS, CELLS * _CROP, CELLS * _CROP, OUTPUTS), np.float32)
        is_seen = np.zeros(wanted.shape[:3], bool)
        boxed = [sample for sample in samples if len(sample.inside)]
        for crop in range(_CROPS):
            if crop % 2 and boxed:
                sample = boxed[random.randint(len(boxed))]
                middle = middles(sample.inside[random.randint(len(sample.inside))])
            else:
                sample = samples[random.randint(len(samples))]
                middle = random.uniform(0, 1, 2) * sample.grid.shape[1::-1]
            grid, boxes = self._crop(sample, middle)
            if self._is_thin and random.uniform() < _CROWDED:
                grid, boxes = self._crowded(grid, boxes)
            rows, columns, _ = grid.shape
            start = random.randint(len(self._noise) - grid.size)
            noise = disturbance * self._noise[start : start + grid.size].reshape(grid.shape)
            kept = (random.uniform(0, 1, WHITENED) > dropped).astype(np.float32) / (1 - dropped)
            grids[crop, :rows, :columns] = (grid + noise) * kept
            cells = np.s_[crop, : CELLS * rows, : CELLS * columns]
            wanted[cells], is_seen[cells] = losses.targets(boxes, rows, columns), True
        return grids, wanted, is_seen

    def _crowded(self, grid: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Copies one object's patches to both its long sides, since long objects that lie close look like one."""
        rows, columns, _ = grid.shape
        inside = Sample(grid, boxes).inside
        if not len(inside):
            return grid, boxes
        box = inside[self._random.randint(len(inside))]
        sides = box[2:] - box[:2]
        step = np.ceil(sides + self._random.uniform(0.2, 1.5)) * (np.arange(2) == sides.argmin())
        places = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), axis=2) + 0.5
        is_covered = (abs(places - middles(box)) < sides / 2 + 0.5).all(2)
        crowded = grid.copy()
        for shift in (step, -step):
            copy = box + np.tile(shift, 2)
            if not shared_area(boxes, copy).any():
                at = (places[is_covered] + shift - 0.5).astype(int)
                fits = ((at >= 0) & (at < (columns, rows))).all(1)
                crowded[at[fits, 1], at[fits, 0]] = grid[is_covered][fits]
                boxes = np.vstack([boxes, copy])
        return crowded, boxes

    def _crop(self, sample: Sample, middle: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Some are stretched, so that the network must see an object's extent, and cannot learn it by heart."""
        random, zoom = self._random, np.ones(2)
        is_stretched = random.uniform() < self._stretched
        if is_stretched:
            zoom = np.exp(random.uniform(-_ZOOM, _ZOOM) + random.uniform(-_STRETCH, _STRETCH, 2))
        height, width, _ = sample.grid.shape
        lengths = np.maximum(zoom * (width, height), 1).astype(int)
        corner = zoom * middle + (random.uniform(-0.3, 0.3, 2) - 0.5) * _CROP
        left, top = corner.round().clip(0, np.maximum(lengths - _CROP, 0)).astype(int).tolist()
        boxes = sample.boxes * np.tile(zoom, 2) - (left, top) * 2
        if not is_stretched:
            return sample.grid[top : top + _CROP, left : left + _CROP], boxes
        across = _resampling(width, zoom[0], left, min(lengths[0], _CROP))
        down = _resampling(height, zoom[1], top, min(lengths[1], _CROP))
        return across @ (down @ sample.grid.reshape(height, -1)).reshape(-1, width, WHITENED), boxes


def _resampling(length: int, zoom: float, start: int, count: int) -> np.ndarray:
    """The matrix that gives `count` patches of a zoomed axis, from `start` on, by linear interpolation."""
    places = ((start + np.arange(count) + 0.5) / zoom - 0.5).clip(0, length - 1)
    return np.maximum(1 - abs(places[:, None] - np.arange(length)), 0).astype(np.float32)
