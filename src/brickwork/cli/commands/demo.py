"""`demo`: the life of a model, on digits that it draws."""

import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from brickwork import Evaluation, Model


@dataclass(frozen=True)
class Step:
    name: str
    labels: int
    accuracy: float | None
    seconds: float
    other_bricks: str


def run() -> Iterator[Step]:
    pairs = [(picture, digit) for digit in range(10) for picture in _drawn(digit, 120)]
    train, test = pairs[::2], pairs[1::2]
    with tempfile.TemporaryDirectory() as folder:
        model = Model(Path(folder, "digits"), encoder="edges")
        model.encode(test[:1])  # Loads the libraries, which is no part of learning.
        steps: dict[str, Callable[[], object]] = {
            "Learn the digits 0 to 7": lambda: model.learn(train, only=range(8)),
            "Add 8 and 9, without the old images": lambda: model.learn(train, only=[8, 9]),
            "Remove 3": lambda: model.remove(3),
        }
        for name, act in steps.items():
            before, start = _files(model), time.perf_counter()
            act()
            seconds, after = time.perf_counter() - start, _files(model)
            kept = sum(after.get(file) == content for file, content in before.items())
            result = model.evaluate(test, only=model.labels)
            assert isinstance(result, Evaluation)
            yield Step(name, len(model.labels), result.accuracy, seconds, f"{kept} untouched" if before else "")


def _drawn(digit: int, count: int) -> Iterator[Image.Image]:
    """Each is of another weight, and warped in its own way."""
    random, font = np.random.default_rng(digit), ImageFont.load_default(40)
    for _ in range(count):
        page = Image.new("L", (56, 56))
        ImageDraw.Draw(page).text((28, 28), str(digit), 255, font, "mm", stroke_width=int(random.integers(3)))
        corners = np.array([0, 0, 0, 56, 56, 56, 56, 0]) + random.normal(0, 6, 8)
        yield page.transform((56, 56), Image.Transform.QUAD, corners.tolist(), Image.Resampling.BILINEAR).reduce(2)


def _files(model: Model) -> dict[Path, bytes]:
    return {file: file.read_bytes() for file in model.path.glob("*.brick")}
