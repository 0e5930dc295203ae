"""From a label's views to its detector, which measures its own counts on pictures that it first holds out."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from brickwork.base.progress import Advance
from brickwork.base.workers import small_products
from brickwork.bricks import records
from brickwork.bricks.brick import Layout
from brickwork.bricks.detector import looks, network, peaks
from brickwork.bricks.detector.geometry import area
from brickwork.bricks.detector.network import OUTPUTS
from brickwork.bricks.detector.places import Places
from brickwork.bricks.detector.training import Sample, Trainer, Whitening
from brickwork.bricks.detector.views import View
from brickwork.encoders.search import VALUES

WORK = 20  # Training takes about as long as encoding so many views.
_STEPS_BEFORE, _STEPS_AFTER = 180, 220  # Without the held-out pictures, and then with them.
_ONE_IN = 3  # Of the pictures is held out.
_WHITENED_BY = 12_000  # Patches.
_MOST_LOOKS, _MOST_OF_BACKGROUND = 256, 4096
_HEATS = np.arange(0.2, 0.81, 0.01)
_USUAL_HEAT = 0.45
_TRUST = 20  # The objects from which a measured threshold counts as much as the usual one.


def of_label(places: Places, views: Sequence[View], advance: Advance | None) -> dict[str, np.ndarray]:
    with small_products():  # One thread, so that the sums are the same at every run.
        step = 1 + sum(view.codes[..., 0].size for view in views) // _WHITENED_BY
        whitening = Whitening.of(np.concatenate([view.grid().reshape(-1, VALUES)[::step] for view in views]))
        samples, its_looks, look_pictures = [], [], []
        for view in views:
            grid, boxes = view.grid(), places.by_picture[view.shot.picture][1]
            samples.append(Sample(whitening(grid), view.shot.tile.in_patches(boxes[area(boxes) > 0])))
            its_looks.append(looks.of(grid, samples[-1].inside))
            look_pictures += [view.shot.picture] * len(samples[-1].inside)
        every_look = np.concatenate(its_looks)
        probe = whitening.towards(every_look.mean(0) if len(every_look) else whitening.mean)
        tensors = _trained(samples, views, probe, advance or (lambda _: None))
        kept = _spread(len(every_look), _MOST_LOOKS)
        return whitening.folded_into(tensors) | {
            "probe": probe,
            "looks": records.packed(every_look[kept]),
            "look_pictures": np.array(look_pictures, np.uint64)[kept],
        }


def of_background(views: Sequence[View]) -> dict[str, np.ndarray]:
    """It needs no detector. What looks like these places is no object."""
    each = min(_MOST_LOOKS, _MOST_OF_BACKGROUND // len(views))
    return {"looks": records.packed(np.concatenate([looks.unlike_each_other(view.grid(), each) for view in views]))}


def layout(tensors: Mapping[str, np.ndarray], is_background: bool) -> Layout:
    count = len(tensors["looks"])
    found: Layout = {"looks": ("int8", (count, VALUES), 127)}
    if is_background:
        return found
    found |= {name: ("float32", shape, 1e6) for name, shape in network.shapes(VALUES).items()}
    found |= {"count_error": ("float32", (min(1, tensors["count_error"].size),), 1e6)}
    return found | {"probe": ("float32", (VALUES + 1,), 1e9), "look_pictures": ("uint64", (count,), 0)}


def _trained(
    samples: Sequence[Sample], views: Sequence[View], probe: np.ndarray, advance: Advance
) -> dict[str, np.ndarray]:
    """Its heat is shifted, so that an object counts from one half."""
    pictures = sorted({view.shot.picture for view in views})
    held_out = set(pictures[1::_ONE_IN])
    pairs = list(zip(samples, views, strict=True))
    upright = [(sample, view) for sample, view in pairs if view.shot.tile.turn <= 0]
    # The fewer the pictures, the more must be made up.
    trainer = Trainer(samples, stretched=0.35 + 0.5 / len(pictures))
    trainer.train([sample for sample, view in pairs if view.shot.picture not in held_out], _STEPS_BEFORE)
    advance(WORK // 2)
    unseen = [_tried(trainer.weights, probe, sample, view) for sample, view in upright if view.shot.picture in held_out]
    trainer.train(samples, _STEPS_AFTER)
    advance(WORK // 2)
    # The held-out pictures alone would mislead: what the network missed in them, it has since learned.
    heat = _best_heat([*unseen, *(_tried(trainer.weights, probe, sample, view) for sample, view in upright)])
    trainer.weights["exit_bias"][::OUTPUTS] -= logit(heat)
    objects = sum(trial.objects for trial in unseen)
    errors = [sum(trial.error_from(heat) for trial in unseen) / objects] if objects else []
    return trainer.weights | {"count_error": np.array(errors, np.float32)}


class _Trial(NamedTuple):
    """What was found in a view, and how many objects are there."""

    heats: np.ndarray
    likeness: np.ndarray
    objects: int

    def error_from(self, heat: float) -> int:
        scores = expit(logit(self.heats) - logit(heat)) * self.likeness
        return abs(int((scores >= 0.5).sum()) - self.objects)


def _tried(weights: network.Weights, probe: np.ndarray, sample: Sample, view: View) -> _Trial:
    boxes, heats = peaks.boxes_of(network.by_cell(network.forward(weights, sample.grid[None]))[0])
    kept = sample.holds(boxes) & peaks.are_distinct(boxes, heats)
    return _Trial(heats[kept], looks.likeness(looks.of(view.grid(), boxes[kept]), probe[None]), len(sample.inside))


def _best_heat(trials: Sequence[_Trial]) -> float:
    """From which an object is to count: the middle of those that count best."""
    objects = sum(trial.objects for trial in trials)
    errors = np.array([sum(trial.error_from(heat) for trial in trials) for heat in _HEATS])
    best = _HEATS[errors <= errors.min() + 0.02 * objects].mean()
    return float(objects * best + _TRUST * _USUAL_HEAT) / (objects + _TRUST)


def _spread(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).astype(int)
