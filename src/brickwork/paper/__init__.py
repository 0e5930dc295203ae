"""The experiments of Ho and Kang, "Brick Assembly Networks". Nothing in the product's core imports this."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch

from brickwork.base import BrickworkError
from brickwork.bricks.methods import Gradient
from brickwork.encoders import devices
from brickwork.paper import datasets, methods, readings, report, series
from brickwork.paper.ledger import Ledger, Settings

EXPERIMENTS = ("single", "multiple", "mixtures", "readings")
BASELINE_EPOCHS = 2


def reproduce(
    data: Path,
    out: Path,
    experiments: Sequence[str] | None,
    chosen_methods: Sequence[str] | None,
    epochs: int | None,
    quick: bool,
    mirror: str | None,
    device_name: str | None,
) -> Path:
    """Runs whatever is asked for and not yet in `out`, and reports on all that is there."""
    experiments = _chosen("experiment", experiments, EXPERIMENTS)
    chosen_methods = _chosen("method", chosen_methods, list(methods.TITLES))
    sizes = (200, 100) if quick else (None, None)
    settings = Settings(epochs or BASELINE_EPOCHS, epochs or Gradient().epochs, *sizes)
    device = torch.device(devices.choose(device_name))
    ledger, corpus = Ledger(out, settings, device), datasets.load(data, mirror, *sizes)

    baselines = methods.Baselines(corpus, ledger, device)
    bricks = {kind: methods.Bricks(kind, corpus, ledger, device) for kind in ("gradient", "closed-form")}
    runners = {"standard": baselines.standard, "tree-cnn": baselines.tree_cnn}
    for method in chosen_methods:
        run = bricks[method].run if method in bricks else runners[method]
        for each in series.everything():
            if each.experiment in experiments:
                ledger.remember(each.key(method), partial(run, each))
        for name in datasets.TITLES if method in bricks and "single" in experiments else ():
            ledger.remember(f"distances {name} {method}", partial(bricks[method].mean_distances, name))
            if method == "gradient":
                ledger.remember(f"same epochs {name}", partial(bricks[method].tenth_label_at_baseline_epochs, name))
    for name in readings.READINGS if "readings" in experiments and "gradient" in chosen_methods else ():
        ledger.remember(f"reading {name}", partial(readings.measure, name, corpus, settings.gradient_epochs, device))
    return report.write(ledger)


def _chosen(noun: str, asked: Sequence[str] | None, known: Sequence[str]) -> Sequence[str]:
    for name in asked or ():
        if name not in known:
            raise BrickworkError(
                "bad_option", f"There is no {noun} {name!r}. Choose from {', '.join(known)}.", option=noun, value=name
            )
    return asked or known
