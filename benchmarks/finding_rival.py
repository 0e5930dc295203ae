"""Other ways to find objects, tuned on the same pictures."""

import itertools
import time
from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image, ImageOps
from scipy import ndimage
from skimage import color, feature
from transformers import DetrForObjectDetection

from brickwork import Boxed, FoundObject
from brickwork.sources import Example
from brickwork.tasks.finding import evaluation

_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406], np.float32), np.array([0.229, 0.224, 0.225], np.float32)
_BOTTLE, _NOTHING = 44, 91  # Among COCO's classes.


class Blobs:
    """The blob detector is scikit-image's Laplacian of Gaussian. Its channel (grey, or haematoxylin), its sizes and
    its threshold are those with the least count error on the taught pictures.
    """

    def __init__(self, pictures: Sequence[Boxed]) -> None:
        trials = []
        for is_stain, sigma in itertools.product((False, True), (2, 3, 4, 5, 6, 8)):
            strengths = [_blob_strengths(picture, is_stain, sigma) for picture in pictures]
            for least in np.quantile(np.concatenate(strengths), np.linspace(0, 1, 400)):
                error = sum(
                    abs((its >= least).sum() - len(p.boxes)) for its, p in zip(strengths, pictures, strict=True)
                )
                trials.append((error, is_stain, sigma, least))
        _, self._is_stain, self._sigma, self._least = min(trials)

    def count_errors(self, pictures: Sequence[Boxed]) -> tuple[float, float]:
        """The count error, and its bias."""
        found = np.array(
            [(_blob_strengths(each, self._is_stain, self._sigma) >= self._least).sum() for each in pictures]
        )
        true = np.array([len(each.boxes) for each in pictures])
        return abs(found - true).sum() / true.sum(), (found - true).sum() / true.sum()


def _blob_strengths(picture: Boxed, is_stain: bool, sigma: float) -> np.ndarray:
    pixels = np.asarray(Image.open(picture.image).convert("RGB"))
    plane = color.rgb2hed(pixels)[..., 0] if is_stain else 1 - color.rgb2gray(pixels)
    blobs = feature.blob_log(plane, sigma, 1.5 * sigma, num_sigma=3, threshold=None, threshold_rel=0.15)
    responses = {size: -(size**2) * ndimage.gaussian_laplace(plane, size) for size in set(blobs[:, 2])}
    return np.array([responses[size][int(row), int(column)] for row, column, size in blobs])


class Detr:
    """DETR is `facebook/detr-resnet-50`, from its COCO weights, in float32 at the pictures' own size. To make the
    most of its time, its ResNet is frozen and each new class starts from COCO's `bottle`. It uses AdamW and flips.
    """

    def __init__(self, pictures: Sequence[Boxed]) -> None:
        torch.manual_seed(0)
        self._labels = sorted({label for picture in pictures for _, label in picture.boxes})
        pretrained = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
        self._model = DetrForObjectDetection.from_pretrained(
            "facebook/detr-resnet-50", num_labels=len(self._labels), ignore_mismatched_sizes=True
        )
        rows = [*[_BOTTLE] * len(self._labels), _NOTHING]
        old, new = pretrained.class_labels_classifier, self._model.class_labels_classifier
        new.load_state_dict({name: values[rows] for name, values in old.state_dict().items()})
        self._model.model.backbone.requires_grad_(False)
        rest = [p for name, p in self._model.named_parameters() if p.requires_grad and "class_labels" not in name]
        self._optimiser = torch.optim.AdamW([{"params": rest, "lr": 3e-5}, {"params": new.parameters(), "lr": 1e-3}])
        self._steps = itertools.cycle(itertools.product((False, True), pictures))
        self.seconds = 0.0

    def train_until(self, seconds: float) -> None:
        self._model.train()
        while self.seconds < seconds:
            start = time.perf_counter()
            flipped, picture = next(self._steps)
            image = Image.open(picture.image).convert("RGB")
            corners = np.array([box for box, _ in picture.boxes], np.float32) / np.tile(image.size, 2)
            middles, sizes = (corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]
            if flipped:
                image, middles[:, 0] = ImageOps.mirror(image), 1 - middles[:, 0]
            target = {
                "boxes": torch.tensor(np.hstack([middles, sizes]), dtype=torch.float32),
                "class_labels": torch.tensor([self._labels.index(label) for _, label in picture.boxes]),
            }
            with torch.enable_grad():
                self._model(pixel_values=_pixels(image), labels=[target]).loss.backward()
            torch.nn.utils.clip_grad_norm_(self._model.parameters(), 0.1)
            self._optimiser.step()
            self._optimiser.zero_grad()
            self.seconds += time.perf_counter() - start

    def scores(self, pictures: Sequence[Boxed]) -> tuple[float, float, float]:
        """The two APs in percent, and pictures per second."""
        self._model.eval()
        start = time.perf_counter()
        trials = [evaluation.Trial(Example("", None, b""), list(each.boxes), self._find(each)) for each in pictures]
        rate = len(pictures) / (time.perf_counter() - start)
        by_label = evaluation.label_scores(trials, self._labels, 0.5)
        return 100 * np.mean([each.ap50 for each in by_label]), 100 * np.mean([each.ap for each in by_label]), rate

    def _find(self, picture: Boxed) -> list[FoundObject]:
        image = Image.open(picture.image).convert("RGB")
        output = self._model(pixel_values=_pixels(image))
        scores, classes = output.logits[0].softmax(-1)[:, :-1].max(-1)
        middles, sizes = np.split(output.pred_boxes[0].numpy() * np.tile(image.size, 2), 2, axis=1)
        boxes = np.hstack([middles - sizes / 2, middles + sizes / 2]).round().astype(int).tolist()
        found = map(
            FoundObject, map(tuple, boxes), [self._labels[c] for c in classes], scores.tolist(), [False] * len(boxes)
        )
        return sorted(found, key=lambda each: -each.score)


def _pixels(image: Image.Image) -> torch.Tensor:
    return torch.from_numpy((np.asarray(image, np.float32) / 255 - _MEAN) / _DEVIATION).permute(2, 0, 1)[None]
