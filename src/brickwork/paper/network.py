"""The standard network: a convolution, a dense layer and a softmax. Tree-CNN's nodes are the same."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

FILTERS, POOL, HIDDEN = 32, 3, 256
BATCH = 128
PEAK_RATE = 0.01


class Network(nn.Module):
    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(1, FILTERS, 5).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.dense = nn.Linear(FILTERS * (24 // POOL) ** 2, HIDDEN)
        self.output = nn.Linear(HIDDEN, outputs)

    def forward(self, images: Tensor) -> Tensor:
        maps = self.convolution(images.to(self.dense.weight.device)[:, None] / 255)
        features = functional.leaky_relu(functional.max_pool2d(maps, POOL)).permute(0, 2, 3, 1).flatten(1)
        return self.output(functional.leaky_relu(self.dense(features)))

    @torch.no_grad()
    def logits(self, images: Tensor) -> Tensor:
        return torch.cat([self(batch) for batch in images.split(BATCH)]).cpu()

    @property
    def size(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    @torch.no_grad()
    def rewire(self, previous: Sequence[int | None]) -> None:
        """Gives the network new outputs. Each starts as the `previous` output at that index, or afresh."""
        old, self.output = self.output, nn.Linear(HIDDEN, len(previous), device=self.dense.weight.device)
        for position, index in enumerate(previous):
            if index is not None:
                self.output.weight[position], self.output.bias[position] = old.weight[index], old.bias[index]

    def fit(self, groups: Sequence[Tensor], epochs: int) -> int:
        """Trains output i on the images of `groups[i]`. Returns the training effort, weights × examples."""
        images, targets = stack(groups)
        images, targets = images.to(self.dense.weight.device), targets.to(self.dense.weight.device)
        optimiser = torch.optim.Adam(self.parameters(), fused=True)
        steps, step = epochs * math.ceil(len(images) / BATCH), 0
        for _ in range(epochs):
            for batch in torch.randperm(len(images)).split(BATCH):
                step += 1
                # Up for a tenth of the steps, then down.
                share = min(10 * step / steps, (steps + 1 - step) / steps / 0.9, 1)
                optimiser.param_groups[0]["lr"] = PEAK_RATE * share
                optimiser.zero_grad()
                loss = functional.cross_entropy(self(images[batch]), targets[batch], label_smoothing=0.05)
                loss.backward()
                optimiser.step()
        self.output.bias.cpu()  # Waits for a GPU, so that the caller's clock is right.
        return self.size * len(images)


def stack(groups: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """All the rows, and the position of each one's group."""
    return torch.cat(list(groups)), torch.repeat_interleave(torch.tensor([len(group) for group in groups]))
