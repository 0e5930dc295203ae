"""The detector's arithmetic."""

import numpy as np
import pytest

from brickwork.bricks.detector import losses, network
from brickwork.encoders.search import Tile


@pytest.mark.torch
def test_the_gradients_are_pytorchs():
    import torch
    from torch.nn import functional

    random = np.random.default_rng(0)
    weights = {name: 0.1 * random.normal(size=shape) for name, shape in network.shapes(12).items()}
    grids = random.normal(size=(2, 7, 9, 12))
    wanted = np.array([losses.targets(np.array(boxes), 7, 9) for boxes in ([(1, 1, 4.5, 5)], [(3, 0, 9, 3)])], float)
    outputs = network.by_cell(network.forward(weights, grids, tape := []))
    by_outputs = network.by_patch(losses.gradient(outputs, wanted, np.ones(wanted.shape[:3], bool)))
    ours = network.backward(weights, tape, by_outputs)

    theirs = {name: torch.tensor(weight, requires_grad=True) for name, weight in weights.items()}
    state = torch.tensor(grids) @ theirs["entry"] + theirs["entry_bias"]
    for block, dilation in enumerate(network.DILATIONS):
        kernel = theirs[f"filter{block}"].permute(2, 0, 1)[:, None]
        filtered = functional.conv2d(state.permute(0, 3, 1, 2), kernel, None, 1, dilation, dilation, network.WIDTH)
        hidden = torch.relu(filtered.permute(0, 2, 3, 1) @ theirs[f"up{block}"] + theirs[f"up{block}_bias"])
        state = state + hidden @ theirs[f"down{block}"]
    cells = (
        (state @ theirs["exit"] + theirs["exit_bias"]).reshape(2, 7, 9, 2, 2, 5).transpose(2, 3).reshape(2, 14, 18, 5)
    )
    heat, edges = torch.tensor(wanted[..., 0]), torch.tensor(wanted[..., 1:])
    errors = (cells[..., 0].sigmoid() - heat).abs().detach()
    of_heat = functional.binary_cross_entropy_with_logits(cells[..., 0], heat, errors, reduction="sum")
    of_edges = functional.smooth_l1_loss(cells[..., 1:], edges, reduction="none", beta=losses.CLOSE).sum(-1)
    ((of_heat + losses.BOX_WEIGHT * (of_edges * heat**losses.FADING)[heat > losses.NEAR].sum()) / heat.sum()).backward()

    assert ours.keys() == theirs.keys()
    for name, gradient in ours.items():
        assert gradient == pytest.approx(theirs[name].grad.numpy(), abs=1e-9), name


@pytest.mark.parametrize("turn", range(8))
def test_a_box_follows_its_tiles_turn(turn):
    marked = np.zeros((6, 10), bool)
    marked[1:3, 4:9] = True
    tile = marked[1:, 2:]
    rows, columns = np.nonzero(np.rot90(tile[:, ::-1] if turn >= 4 else tile, turn % 4))
    (box,) = Tile(10, 6, 2, 1, 10, 6, turn).in_patches(np.array([[0.4, 1 / 6, 0.9, 0.5]]))
    assert box == pytest.approx([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
