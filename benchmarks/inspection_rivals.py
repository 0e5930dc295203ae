"""anomalib's PatchCore and AnomalyDINO. Each gives scores, maps, seconds to learn, pictures per second and bytes."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from anomalib.models.image.anomaly_dino.torch_model import AnomalyDINOModel
from anomalib.models.image.patchcore.torch_model import PatchcoreModel
from PIL import Image
from torchvision.transforms import functional

from brickwork.encoders.tiles import grid_for

Figures = tuple[np.ndarray, list[np.ndarray], float, float, int]
_IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def patchcore(good: Sequence[Path], test: Sequence[Path], own_shape: bool) -> Figures:
    model = PatchcoreModel(layers=("layer2", "layer3"))
    size = _own_shape(good[0], 400, 16) if own_shape else (256, 256)
    return _run(model, lambda: model.subsample_embedding(0.1), good, test, size)


def anomaly_dino(good: Sequence[Path], test: Sequence[Path], own_shape: bool) -> Figures:
    model = AnomalyDINOModel()
    return _run(model, model.fit, good, test, _own_shape(good[0], 1024, 14) if own_shape else (252, 252))


def _own_shape(file: Path, patches: int, side: int) -> tuple[int, int]:
    with Image.open(file) as image:
        rows, columns = grid_for(image.size, patches)
    return columns * side, rows * side


def _run(
    model: torch.nn.Module, fit: Callable[[], None], good: Sequence[Path], test: Sequence[Path], size: tuple[int, int]
) -> Figures:
    def pixels(file: Path) -> torch.Tensor:
        with Image.open(file) as image:
            resized = image.convert("RGB").resize(size, Image.Resampling.BICUBIC)
        return functional.normalize(functional.to_tensor(resized), *_IMAGENET)[None]

    torch.manual_seed(0)
    start = time.perf_counter()
    model.train()
    for file in good:
        model(pixels(file))
    fit()
    learned = time.perf_counter()
    model.eval()
    answers = [model(pixels(file)) for file in test]
    rate = len(test) / (time.perf_counter() - learned)
    scores, maps = [float(a.pred_score) for a in answers], [a.anomaly_map.squeeze().numpy() for a in answers]
    return np.array(scores), maps, learned - start, rate, model.memory_bank.nbytes


RIVALS = {"PatchCore": patchcore, "AnomalyDINO": anomaly_dino}
