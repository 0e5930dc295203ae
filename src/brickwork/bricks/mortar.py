"""Mortar: the covariance that closed-form bricks share, derived afresh from those present."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

from brickwork import compute
from brickwork.bricks import closed_form, quadratics, triangles
from brickwork.bricks.brick import RANK, Brick
from brickwork.bricks.quadratics import Block, Quadratics

RIDGE, SCARCE_RIDGE = 0.01, 0.05
RIDGE_SHARE = 0.1
FULL_WEIGHT_EXAMPLES = 200
# A mean over cells, and not the nearest alone, so that having many cells does not make a label win.
CELL_POWER = 15.0


class MortarDistances(nn.Module):
    """(x−μ)ᵀ (P + w·S + R)⁻¹ (x−μ) / (1 + 1/n) for each cell, where w = min(1, n/200)."""

    def __init__(self, bricks: Sequence[Brick], device: torch.device) -> None:
        super().__init__()
        centre, unit = _centre_and_unit(bricks, device)
        self.centre, self.unit = nn.Buffer(centre.float()), nn.Buffer(unit.float())
        self.whitening = nn.Buffer(self._whitening(bricks, device))
        self.cells = Quadratics(map(self._whitened, _blocks(bricks, device)), len(bricks), CELL_POWER)

    def forward(self, vectors: Tensor) -> Tensor:
        return self.cells(compute.linear(((vectors - self.centre) / self.unit).float(), self.whitening))

    def _whiten(self, offsets: Tensor) -> Tensor:
        return triangles.linear((offsets / self.unit).float(), self.whitening)

    def _whitening(self, bricks: Sequence[Brick], device: torch.device) -> Tensor:
        """L⁻¹, where LLᵀ = P + R. In the units chosen, R is the identity."""
        scatter, freedom = self.unit.new_zeros(len(self.unit), len(self.unit)), 0.0
        for block in _blocks(bricks, device):
            triangles.add_scatter(scatter, (block.factors.flatten(0, 1) / self.unit).float())
            scatter.diagonal().add_(block.leftovers.sum(0) / self.unit / self.unit)
            freedom += float((block.counts - 1).sum())
        scatter.div_(max(freedom, 1)).diagonal().add_(1)
        return triangles.inverse(torch.linalg.cholesky(scatter))

    def _whitened(self, block: Block) -> Block:
        # w·S is w/n times the scatter.
        factors = block.factors * block.counts.clamp_min(FULL_WEIGHT_EXAMPLES).rsqrt()[:, None, None]
        means = self._whiten(block.means - self.centre)
        return Block(block.owners, block.counts, means, self._whiten(factors), block.leftovers)


def strict_distances(bricks: Sequence[Brick], device: torch.device) -> nn.Module:
    """The paper's rule, without mortar: no label can move another's distance."""
    return Quadratics(map(quadratics.strict, _blocks(bricks, device)), len(bricks))


def _blocks(bricks: Sequence[Brick], device: torch.device) -> Iterator[Block]:
    by_size = sorted(enumerate(bricks), key=lambda pair: min(pair[1].examples, RANK))
    return quadratics.blocks((position, closed_form.unpack(brick, device)) for position, brick in by_size)


def _centre_and_unit(bricks: Sequence[Brick], device: torch.device) -> tuple[Tensor, Tensor]:
    """The middle of the labels, and the square root of the ridge R along each axis."""
    encoder, examples = bricks[0].header.recipe.encoder, sum(brick.examples for brick in bricks)
    centre = sum(torch.from_numpy(brick.tensors["means"]).double().mean(0) for brick in bricks) / len(bricks)
    centre = torch.as_tensor(centre, device=device)
    if encoder.takes_images:
        # The fewer the examples, the less the pooled covariance can be trusted.
        ridge = RIDGE / encoder.dimension + SCARCE_RIDGE / (encoder.dimension + examples)
        return centre, torch.full_like(centre, ridge**0.5)
    # A user's own axes may each have their own unit, so the ridge follows each one's variance.
    variance = torch.zeros_like(centre)
    for block in _blocks(bricks, device):
        between = block.counts @ (block.means - centre).square()
        variance += (between + block.factors.square().sum((0, 1)) + block.leftovers.sum(0)) / examples
    varies = variance > 1e-12 * centre.square()
    typical = variance[varies].median() if varies.any() else centre.square().mean().clamp_min(1e-60)
    # A few examples may agree along an axis by chance, which must not make it all-important.
    variance = torch.where(varies, variance.clamp_min(10 * typical / examples), typical + 1e-6 * centre.square())
    return centre, (RIDGE_SHARE * variance).sqrt()
