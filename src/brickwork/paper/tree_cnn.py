"""Tree-CNN (Roy, Panda and Roy, 2020): a root network routes each image to a label or to a branch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from brickwork.paper.network import Network

BRANCH_LABELS = 5
MARGIN = 0.1
SAMPLE = 50


@dataclass(eq=False)
class Child:
    """One label (a leaf), or several under a network of their own (a branch)."""

    labels: list[str]
    network: Network | None = None


class TreeCnn:
    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.root: Network | None = None
        self.children: list[Child] = []

    @property
    def size(self) -> int:
        return sum(network.size for network in (self.root, *(c.network for c in self.children)) if network)

    def grow(self, new: Sequence[str], train: Mapping[str, Tensor], epochs: int) -> int:
        """Places the new labels, then retrains the root and each changed branch. Returns the effort."""
        before = {child: len(child.labels) for child in self.children}
        if self.root is None:
            self.root = Network(len(new)).to(self.device)
            self.children = [Child([label]) for label in new]
        else:
            means = {label: self.root.logits(train[label][:SAMPLE]).mean(0) for label in new}
            self.children = place(self.children, means)
            self.root.rewire([list(before).index(c) if c in before else None for c in self.children])
        effort = self.root.fit([torch.cat([train[label] for label in c.labels]) for c in self.children], epochs)
        for child in self.children:
            if len(child.labels) > (known := before.get(child, 1)):
                if child.network:
                    child.network.rewire([*range(known), *[None] * (len(child.labels) - known)])
                else:
                    child.network = Network(len(child.labels)).to(self.device)
                effort += child.network.fit([train[label] for label in child.labels], epochs)
        return effort

    def predict(self, images: Tensor, labels: Sequence[str]) -> Tensor:
        """Each image's label, as a position in `labels`."""
        assert self.root
        routes = self.root.logits(images).argmax(1)
        predicted = torch.empty_like(routes)
        for position, child in enumerate(self.children):
            if (routed := routes == position).any():
                choices = child.network.logits(images[routed]).argmax(1) if child.network else 0
                predicted[routed] = torch.tensor([labels.index(label) for label in child.labels])[choices]
        return predicted


def place(children: Sequence[Child], mean_logits: Mapping[str, Tensor]) -> list[Child]:
    """The growth rule. Only the children that the root already knows can take a label."""
    known, waiting, grown = list(children), dict(mean_logits), list(children)
    while waiting:
        open_ = [i for i, child in enumerate(known) if child in grown and len(child.labels) < BRANCH_LABELS]
        if len(open_) < 3:  # The rule compares three children, so until there are three, labels become leaves.
            return grown + [Child([label]) for label in waiting]
        likelihoods = {label: logits[open_].softmax(0).topk(3) for label, logits in waiting.items()}
        label = max(waiting, key=lambda each: float(likelihoods[each].values[0]))
        del waiting[label]
        v1, v2, v3 = likelihoods[label].values.tolist()
        first, second = (known[open_[index]] for index in likelihoods[label].indices[:2])
        if v1 - v2 > MARGIN:
            first.labels.append(label)
        elif v2 - v3 <= MARGIN:
            grown.append(Child([label]))
        elif len(second.labels) == 1 and len(first.labels) + 2 <= BRANCH_LABELS:
            first.labels += [*second.labels, label]
            grown.remove(second)
        else:
            min(first, second, key=lambda child: len(child.labels)).labels.append(label)
    return grown
