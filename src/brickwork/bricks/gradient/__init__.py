"""Gradient bricks: the sub-networks of Ho and Kang, "Brick Assembly Networks" (2020). Only training needs PyTorch."""

import math
from collections.abc import Sequence

import numpy as np

from brickwork.base import option, require_extra
from brickwork.bricks.brick import HIGH, Brick, Layout, held_out_shape
from brickwork.bricks.gradient.network import FILTERS, KERNEL, POOLED, GradientDistances, settings_of
from brickwork.bricks.header import Header
from brickwork.bricks.kind import THIS_THREAD, Hardware, Kind, Scorer
from brickwork.bricks.memory import Memory

_LARGEST = 1e12


class _Gradient(Kind):
    extends = refits = False
    rows_at_once = 64
    lesson_size = 2**31  # It cannot be learned in parts.

    def layout(self, brick: Brick) -> Layout:
        nodes = settings_of(brick.header).nodes
        shapes = {
            "filters": (FILTERS, 1, KERNEL, KERNEL),
            "filter_biases": (FILTERS,),
            "weights": (nodes, POOLED),
            **dict.fromkeys(("biases", "characteristic", "beta"), (nodes,)),
        }
        layout = {name: ("float32", shape, _LARGEST) for name, shape in shapes.items()}
        return layout | {"held_out": ("float64", held_out_shape(brick.examples), _LARGEST)}

    def learn(
        self,
        header: Header,
        hashes: np.ndarray,
        vectors: np.ndarray,
        hardware: Hardware = THIS_THREAD,
        patches: Sequence[bytes] = (),
    ) -> Brick:
        require_extra("torch", "Training a gradient brick", "torch")
        from brickwork.bricks.gradient import training

        return training.learn(header, hashes, vectors, hardware.device)

    def why_not_combine(self, one: Brick, other: Brick) -> str | None:
        return f"Gradient bricks cannot be combined. Add {option('replace', True)}, or {option('prefix')} to keep both."

    def scorer(self, bricks: Sequence[Brick], with_mortar: bool, memory: Memory) -> Scorer:
        return GradientDistances(bricks)

    def own_distance(self, brick: Brick, vectors: np.ndarray) -> np.ndarray:
        parts = np.array_split(vectors, 1 + len(vectors) // self.rows_at_once)
        return np.concatenate([GradientDistances([brick])(part)[:, 0] for part in parts])

    def reach(self, brick: Brick) -> float:
        if brick.examples == 1:
            return math.inf
        # Its quantiles are of the images that it trained on, which flatters a small one.
        return max(1.25 * float(brick.tensors["held_out"][HIGH]) * (1 + 12 / brick.examples), 1e-12)

    def sharpness(self, bricks: Sequence[Brick], with_mortar: bool) -> float:
        return 6.0


KIND: Kind = _Gradient()
