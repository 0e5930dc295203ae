"""Each method learns a part from its first 8 good pictures. Brickwork holds all four parts in one model, with its
defaults, and must name the part too. PatchCore (WideResNet-50, a coreset of 10%) and AnomalyDINO (DINOv2-small) are
anomalib's, in float32, with a model for each part. Each rival runs twice, at its default square size and in the
picture's own shape, and a row shows the run with the better image AUROC. Pixel AUROC is over every fourth pixel each
way. **Other half** leaves out the pictures that [our constants saw](method.md#how-the-constants-were-chosen).

| Folder of `inspection` | Good / flawed test pictures | Credit |
| --- | ---: | --- |
| `bottle` | 20 / 63 | MVTec AD (Bergmann et al.); CC BY-NC-SA 4.0 |
| `commutator` | 30 / 30 | KolektorSDD (Tabernik et al., Kolektor Group) |
| `fabric` | 12 / 18 | AITEX fabric image database |
| `tile` | 40 / 43 | Magnetic tiles, by Yibin Huang and others |
"""

import functools
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image
from sklearn.metrics import roc_auc_score

from benchmarks.measuring import seconds, table
from brickwork import Model

PARTS = ("bottle", "commutator", "fabric", "tile")
_PICTURES, _STRIDE, _MANY_PARTS = 8, 4, 50


@dataclass(frozen=True)
class Part:
    name: str
    good: list[Path]
    test: list[Path]

    @staticmethod
    def read(folder: Path) -> "Part":
        return Part(folder.name, sorted(folder.glob("train/good/*"))[:_PICTURES], sorted(folder.glob("test/*/*")))

    @property
    def flawed(self) -> np.ndarray:
        return np.array([file.parent.name != "good" for file in self.test])


@dataclass(frozen=True)
class Run:
    scores: np.ndarray
    maps: Sequence[np.ndarray]
    learn_seconds: float
    rate: float
    size: int

    def image_auroc(self, part: Part, rows: slice = slice(None)) -> float:
        return 100 * roc_auc_score(part.flawed[rows], self.scores[rows])

    def pixel_auroc(self, part: Part) -> float:
        masks = list(map(_mask, part.test))
        heat = [
            np.asarray(Image.fromarray(its).resize(mask.shape[::-1], Image.Resampling.BILINEAR))
            for its, mask in zip(self.maps, masks, strict=True)
        ]
        truth, scores = (np.concatenate([a[::_STRIDE, ::_STRIDE].ravel() for a in each]) for each in (masks, heat))
        return 100 * roc_auc_score(truth, scores)

    def cells(self, part: Part) -> list[str]:
        aurocs = self.image_auroc(part), self.image_auroc(part, slice(1, None, 2)), self.pixel_auroc(part)
        return [
            *(f"{each:.1f}" for each in aurocs),
            f"{self.learn_seconds:.1f}",
            f"{self.rate:.1f}",
            f"{self.size / 1e6:.1f}",
        ]


def _mask(file: Path) -> np.ndarray:
    if file.parent.name == "good":
        with Image.open(file) as image:
            return np.zeros(image.size[::-1], bool)
    with Image.open(file.parents[2] / "ground_truth" / file.parent.name / f"{file.stem}_mask.png") as image:
        return np.asarray(image.convert("L")) > 127


def ours(folder: Path, parts: Sequence[Part]) -> tuple[dict[str, Run], list[list[str]]]:
    model, runs, verdicts = Model(folder), {}, []
    Model(folder.with_name("warming up")).learn(parts[0].good[:1], "any", method="patches")
    learn = functools.partial(model.learn, method="patches")
    learning = {part.name: seconds(learn, part.good, part.name) for part in parts}
    sizes = {entry.label: (folder / entry.file).stat().st_size for entry in model.describe().entries}
    for part in parts:
        start, found = time.perf_counter(), model.inspect(part.test)
        rate, scores = len(found) / (time.perf_counter() - start), np.array([each.score for each in found])
        maps = [np.array(each.heat, np.float32) for each in found]
        runs[part.name] = Run(scores, maps, learning[part.name], rate, sizes[part.name])
        named = np.mean([each.label == part.name and not each.unknown for each in found])
        verdicts.append([part.name, f"{named:.1%}"])
    return runs, verdicts


def from_one_picture(folder: Path, part: Part) -> float:
    Model(folder).learn(part.good[:1], part.name, method="patches")
    return 100 * roc_auc_score(part.flawed, [each.score for each in Model(folder).inspect(part.test)])


def among_many_parts(folder: Path, part: Part) -> float:
    """The time to inspect, over the time to encode. The further parts are copies, which cost as much as any."""
    model, pictures = Model(folder), part.test[:24]
    for number in range(_MANY_PARTS - len(model.labels)):
        model.assemble(folder, only=[PARTS[-1]], prefix=f"{number} ")
    model.inspect(pictures[:2])
    return median(seconds(model.inspect, pictures) / seconds(model.encode, pictures) for _ in range(5))


def run(folder: Path) -> Iterator[str]:
    from benchmarks.inspection_rivals import RIVALS

    parts = [Part.read(folder / "inspection" / name) for name in PARTS]
    with tempfile.TemporaryDirectory() as scratch:
        runs, verdicts = ours(Path(scratch, "line"), parts)
        ratio = among_many_parts(Path(scratch, "line"), parts[0])
        for part, row in zip(parts, verdicts, strict=True):
            row.append(f"{from_one_picture(Path(scratch, part.name), part):.1f}")
    rows = []
    for part in parts:
        rows.append([part.name, "**Brickwork**", *runs[part.name].cells(part)])
        for name, rival in RIVALS.items():
            tries = (Run(*rival(part.good, part.test, own_shape)) for own_shape in (False, True))
            rows.append(["", name, *max(tries, key=lambda each: each.image_auroc(part)).cells(part)])
            print(rows[-1], flush=True)
    figures = "Image AUROC", "Other half", "Pixel AUROC", "Seconds to learn", "Pictures per second", "MB stored"
    yield table(["Part", "Method", *figures], rows)
    yield table(["Part", "Right part", "Image AUROC from one good picture"], verdicts)
    yield f"With {_MANY_PARTS} parts in the model, inspecting takes {ratio:.2f}× the time of the encoder alone."
