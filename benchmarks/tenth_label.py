"""Brickwork learns the 6,000 images of Fashion-MNIST's tenth label, from pixels to the saved brick, with [its
compiled kernel](installing.md#platforms). Each CNN is trained from nothing on all 60,000, with Adam and a
one-cycle rate, for the fewest epochs that reach 91%. The usual one has 3×3 convolutions of 32 and 64 filters and a
dense layer of 128. The lean one, the quickest that we found, is [the standard network](paper.md#the-baselines).
Only the CNNs gain from bfloat16. All take turns in one warm process, and the figures are medians.
"""

import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import torch
from torch import Tensor, nn

from benchmarks.measuring import precision, seconds, table
from brickwork import Model
from brickwork.encoders import glyphs
from brickwork.paper import datasets, network


class Usual(network.Network):
    def __init__(self, outputs: int) -> None:
        nn.Module.__init__(self)
        layers = [(nn.Conv2d(*sizes, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()) for sizes in ((1, 32), (32, 64))]
        self.convolution = nn.Sequential(*itertools.chain(*layers)).to(memory_format=torch.channels_last)
        self.dense, self.output = nn.Linear(64 * 7 * 7, 128), nn.Linear(128, outputs)

    def forward(self, images: Tensor) -> Tensor:
        return self.output(self.dense(self.convolution(images[:, None] / 255).flatten(1)).relu())


@torch.enable_grad()
def trained(kind: type[network.Network], train: list[Tensor], epochs: int) -> network.Network:
    torch.manual_seed(0)
    in_bfloat16 = precision() == "bfloat16"
    # Autocast's cache of rounded weights would outlive the optimiser's steps.
    with torch.autocast("cpu", torch.bfloat16, enabled=in_bfloat16, cache_enabled=False):
        (cnn := kind(10)).fit(train, epochs)
    return cnn


def to_91_percent(kind: type[network.Network], train: list[Tensor], test: list[Tensor]) -> tuple[int, float]:
    images, truth = network.stack(test)
    for epochs in range(2, 20):
        if (accuracy := float((trained(kind, train, epochs).logits(images).argmax(1) == truth).float().mean())) >= 0.91:
            return epochs, accuracy
    raise RuntimeError(f"{kind.__name__} never reached 91%")


def run(folder: Path) -> Iterator[str]:
    if not glyphs._edges_kernel:
        raise SystemExit("The glyph kernel was not built. Install a C compiler, and then Brickwork again.")
    corpus, labels = datasets.load(folder, None, None, None), datasets.labels_of("fashion-mnist")
    train, test = ([split[label] for label in labels] for split in (corpus.train, corpus.test))
    kinds = {"Usual CNN": Usual, "Lean CNN": network.Network}
    reached = {name: to_91_percent(kind, train, test) for name, kind in kinds.items()}
    retraining: dict[str, list[float]] = {name: [] for name in kinds}
    with tempfile.TemporaryDirectory() as scratch:
        model, learning, mortar = Model(scratch), [], []
        for label, images in zip(labels, train, strict=True):
            model.learn(images.numpy(), label)
        for name in 3 * list(kinds):
            for _ in range(5):
                model.remove(labels[-1])
                learning.append(seconds(model.learn, train[-1].numpy(), labels[-1]))
                mortar.append(seconds(model.predict, test[0][:2].numpy()))
            retraining[name].append(seconds(trained, kinds[name], train, reached[name][0]))
    ours, ready = median(learning), median(learning) + median(mortar)
    rows = [
        ["Brickwork", f"{ours:.2f}", "1×", ""],
        ["…and its next prediction, with new mortar", f"{ready:.2f}", "", "1×"],
    ]
    for name, (epochs, accuracy) in reached.items():
        taken = median(retraining[name])
        rows.append(
            [
                f"{name}: {epochs} epochs, {accuracy:.1%}",
                f"{taken:.1f}",
                f"{taken / ours:.0f}×",
                f"{taken / ready:.0f}×",
            ]
        )
    yield table(["", "Seconds", "To learning", "To learning and predicting"], rows)
