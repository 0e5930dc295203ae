"""The detector's network, and its gradients. Grids are pictures × rows × columns × channels."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided

from brickwork.base.tracing import traced_as

Weights: TypeAlias = Mapping[str, np.ndarray]

WIDTH, HIDDEN = 64, 128
DILATIONS = 1, 2, 3  # One for each block: how far apart the taps of its 3×3 filter lie.
CELLS = 2  # To each side of a patch.
OUTPUTS = 5  # Of a cell: the logit of its heat, and its distances to the box's four edges.


def shapes(inputs: int) -> dict[str, tuple[int, ...]]:
    found: dict[str, tuple[int, ...]] = {"entry": (inputs, WIDTH), "entry_bias": (WIDTH,)}
    for block in range(len(DILATIONS)):
        found |= {f"filter{block}": (3, 3, WIDTH), f"up{block}": (WIDTH, HIDDEN), f"up{block}_bias": (HIDDEN,)}
        found |= {f"down{block}": (HIDDEN, WIDTH)}
    return found | {"exit": (WIDTH, CELLS**2 * OUTPUTS), "exit_bias": (CELLS**2 * OUTPUTS,)}


def forward(weights: Weights, grids: np.ndarray, tape: list[np.ndarray] | None = None) -> np.ndarray:
    """The outputs of each patch's cells. `tape` collects what `backward` needs. It can be traced."""
    tape = [] if tape is None else tape
    state = _times(grids, weights["entry"]) + weights["entry_bias"]
    tape.append(grids)
    for block, dilation in enumerate(DILATIONS):
        filtered = _filtered(state, weights[f"filter{block}"], dilation)
        hidden = _times(filtered, weights[f"up{block}"])
        hidden += weights[f"up{block}_bias"]
        hidden = np.maximum(hidden, 0)
        tape += [state, filtered, hidden]
        state = state + _times(hidden, weights[f"down{block}"])
    tape.append(state)
    return _times(state, weights["exit"]) + weights["exit_bias"]


def backward(weights: Weights, tape: list[np.ndarray], by_outputs: np.ndarray) -> dict[str, np.ndarray]:
    """The loss's gradient by each weight, from its gradient by the outputs."""
    gradients = {"exit": _outer(tape.pop(), by_outputs), "exit_bias": _summed(by_outputs)}
    by_state = _times(by_outputs, weights["exit"].T)
    for block, dilation in reversed(list(enumerate(DILATIONS))):
        hidden, filtered, state = tape.pop(), tape.pop(), tape.pop()
        by_hidden = _times(by_state, weights[f"down{block}"].T)
        by_hidden *= hidden > 0
        by_filtered = _times(by_hidden, weights[f"up{block}"].T)
        by_taps = np.einsum("brijx,brx->ijx", _taps(state, dilation), by_filtered.reshape(*state.shape[:2], -1))
        gradients[f"down{block}"] = _outer(hidden, by_state)
        gradients[f"up{block}"] = _outer(filtered, by_hidden)
        gradients[f"up{block}_bias"] = _summed(by_hidden)
        gradients[f"filter{block}"] = by_taps.reshape(3, 3, -1, WIDTH).sum(2)
        by_state += _filtered(by_filtered, weights[f"filter{block}"][::-1, ::-1], dilation)
    return gradients | {"entry": _outer(tape.pop(), by_state), "entry_bias": _summed(by_state)}


def by_cell(outputs: np.ndarray) -> np.ndarray:
    """From patches to cells, of which there are twice as many rows and columns. It can be traced."""
    _, rows, columns, _ = outputs.shape
    cells = outputs.reshape(-1, rows, columns, CELLS, CELLS, OUTPUTS).transpose(0, 1, 3, 2, 4, 5)
    return cells.reshape(-1, CELLS * rows, CELLS * columns, OUTPUTS)


def by_patch(cells: np.ndarray) -> np.ndarray:
    """The reverse of `by_cell`."""
    count, rows, columns, _ = cells.shape
    patches = cells.reshape(count, rows // CELLS, CELLS, columns // CELLS, CELLS, OUTPUTS).transpose(0, 1, 3, 2, 4, 5)
    return patches.reshape(count, rows // CELLS, columns // CELLS, -1)


@traced_as(np.matmul)
def _times(grids: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """As one large product, which is far quicker than one for each row."""
    return (grids.reshape(-1, len(matrix)) @ matrix).reshape(*grids.shape[:-1], -1)


def _outer(inputs: np.ndarray, by_outputs: np.ndarray) -> np.ndarray:
    return inputs.reshape(-1, inputs.shape[-1]).T @ by_outputs.reshape(-1, by_outputs.shape[-1])


def _summed(grids: np.ndarray) -> np.ndarray:
    return np.einsum("brcx->x", grids)


def _as_convolution(grids: Any, kernel: np.ndarray, dilation: int) -> Any:
    planes = grids.transpose(0, 3, 1, 2)
    inputs = [planes, np.ascontiguousarray(kernel.transpose(2, 0, 1)[:, None])]
    filtered = grids.graph.add(
        "Conv", inputs, planes.sample, group=WIDTH, dilations=[dilation] * 2, pads=[dilation] * 4
    )
    return filtered.transpose(0, 2, 3, 1)


@traced_as(_as_convolution)
def _filtered(grids: np.ndarray, kernel: np.ndarray, dilation: int) -> np.ndarray:
    """Each channel under its own 3×3 filter."""
    along_a_row = np.tile(kernel, grids.shape[2])
    return np.einsum("brijx,ijx->brx", _taps(grids, dilation), along_a_row).reshape(grids.shape)


def _taps(grids: np.ndarray, dilation: int) -> np.ndarray:
    """Pictures × rows × 3 × 3 × a whole row's values: each row, as shifted to each tap, with no copy for each."""
    count, rows, columns, channels = grids.shape
    padded = np.zeros((count, rows + 2 * dilation, columns + 2 * dilation, channels), grids.dtype)
    padded[:, dilation:-dilation, dilation:-dilation] = grids
    picture, row, column, value = padded.strides
    strides = picture, row, dilation * row, dilation * column, value
    return as_strided(padded, (count, rows, 3, 3, columns * channels), strides, writeable=False)
