"""Which kind a brick is of, and what holds for a brick of any kind. A kind's arithmetic loads when it is first used."""

import functools

import numpy as np

from brickwork.bricks.brick import Brick
from brickwork.bricks.header import Recipe
from brickwork.bricks.kind import Kind
from brickwork.bricks.methods import Gradient, Patches


def kind_of(made: Brick | Recipe) -> Kind:
    recipe = made.header.recipe if isinstance(made, Brick) else made
    return _kind(recipe.method.name)


def remoteness(brick: Brick, vectors: np.ndarray) -> np.ndarray:
    """Above 1 for the vectors that are beyond the brick's reach."""
    kind = kind_of(brick)
    return kind.own_distance(brick, vectors) / kind.reach(brick)


def check(brick: Brick) -> None:
    """Raises ValueError unless every shape and number could have come from learning."""
    layout = kind_of(brick).layout(brick)
    if brick.header.find_detail:
        from brickwork.bricks.detector import finder

        layout |= finder.layout(brick)
    expected = {name: entry[:2] for name, entry in layout.items()} | {"hashes": ("uint64", (brick.examples,))}
    found = {name: (tensor.dtype.name, tensor.shape) for name, tensor in brick.tensors.items()}
    for name in sorted(expected.keys() | found.keys()):
        if expected.get(name) != found.get(name):
            raise ValueError(f"its tensor {name!r} should be {expected.get(name)}, but is {found.get(name)}")
    if not brick.examples or (brick.hashes[1:] <= brick.hashes[:-1]).any():
        raise ValueError("its example hashes are missing or out of order")
    if (np.diff(brick.tensors["held_out"], prepend=0) < 0).any():
        raise ValueError("its held-out distances are out of order")
    for name, (_, _, largest) in layout.items():
        tensor = brick.tensors[name]
        if tensor.dtype.kind == "f" and not _magnitude(tensor) <= min(largest, float(np.finfo(tensor.dtype).max)):
            raise ValueError(f"its tensor {name!r} holds impossible numbers")
    kind_of(brick).check(brick)


@functools.cache
def _kind(method: str) -> Kind:
    if method == Gradient.name:
        from brickwork.bricks.gradient import KIND
    elif method == Patches.name:
        from brickwork.bricks.patches import KIND
    else:
        from brickwork.bricks.closed_form import KIND
    return KIND


def _magnitude(tensor: np.ndarray) -> float:
    """The largest absolute value, or NaN. NumPy's float16 is slow, and an unsigned float sorts as its bits do."""
    bits = tensor.view(f"i{tensor.itemsize}")
    return float((bits & np.iinfo(bits.dtype).max).max(initial=0).view(tensor.dtype))
