"""Small inputs for the tests, made from the digits that scikit-learn ships."""

import contextlib
import functools
import io
import json
import os
import re
import shutil
import struct
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from PIL import Image, ImageDraw, ImageOps
from sklearn.datasets import load_digits

from brickwork import BrickworkError
from brickwork.sources import Source, read_labelled

ROOT = Path(__file__).parent.parent
SCRATCH = 0.66, 0.25, 0.77, 0.36
SHARED = Path(os.environ.get("BRICKWORK_TEST_DATA", ROOT.parent / "shared")).absolute()
PETS = {"cat": 2, "dog": 1}
BRICKWORK = [sys.executable, "-m", "brickwork"]


def lacking(reason):
    """For a test whose weights, data or programs are missing. CI must not pass by skipping it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@functools.cache
def _digits():
    found = load_digits()
    small = (Image.fromarray((image * 255 / 16).astype(np.uint8)) for image in found.images)
    images = np.stack([np.asarray(ImageOps.expand(image.resize((20, 20)), 4)) for image in small])
    return images, found.target


def digits(digit, start=0, stop=10):
    images, targets = _digits()
    return images[targets == digit][start:stop]


def digit_pairs(which, start=0, stop=10):
    return [(image, digit) for digit in which for image in digits(digit, start, stop)]


def colours(colour, count=4, seed=0):
    """Noisy colour pictures that any encoder can tell apart."""
    noise = np.random.default_rng(seed).integers(-25, 25, (count, 48, 64, 3))
    return list((np.array(colour) + noise).clip(0, 255).astype(np.uint8))


def washer(seed, scratched=False, side=336):
    """A drawn metal washer on a dark ground. Its scratch lies within SCRATCH, as shares of the side."""
    random = np.random.default_rng(seed)
    down, across = np.mgrid[:side, :side] / side - 0.5 + random.normal(0, 0.006, (2, 1, 1))
    radius = np.hypot(down, across)
    metal = 165 + 30 * np.cos(2 * np.arctan2(down, across) + random.normal(0, 0.2)) + 5 * np.sin(260 * radius)
    share = np.clip((0.13 - abs(radius - 0.3)) * side / 2, 0, 1)
    grey = 35 + share * (metal - 35) + random.normal(0, 2, radius.shape)
    picture = Image.fromarray((grey[..., None] * (1, 0.97, 0.88)).clip(0, 255).astype(np.uint8))
    if scratched:
        path = [(0.66, 0.25), (0.7, 0.31), (0.71, 0.29), (0.77, 0.36)]
        ImageDraw.Draw(picture).line([(x * side, y * side) for x, y in path], (70, 60, 55), side // 100)
    return np.asarray(picture)


def shapes(kind, start=0, stop=4):
    """Drawn photos, wider than they are high, of an "ellipse", a "rectangle" or a "pieslice"."""
    pictures = []
    for seed in range(start, stop):
        random = np.random.default_rng(seed)
        picture = Image.fromarray(random.integers(60, 160, (6, 8, 3), np.uint8)).resize((320, 240))
        left, top = random.integers(50, 110), random.integers(20, 60)
        angles = (30, 300) if kind == "pieslice" else ()
        colour = tuple(random.integers(150, 250, 3).tolist())
        getattr(ImageDraw.Draw(picture), kind)((left, top, left + 150, top + 150), *angles, fill=colour)
        pictures.append(np.asarray(picture))
    return pictures


def encoded(image, kind="PNG", **options):
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content if isinstance(content, bytes) else encoded(content))
    return Path(path)


def write_text(path, *lines):
    return write(path, "".join(f"{line}\n" for line in lines).encode())


def write_flat(folder, start=0):
    """Two cats and a dog, as 0.png, 1.png and 2.png. Gives each file's stem with its label."""
    for index in range(3):
        write(Path(folder, f"{index}.png"), digits(index // 2, start + index)[0])
    return [("0", "cat"), ("1", "cat"), ("2", "dog")]


def write_pets(folder, start=0):
    """The same three images in label folders."""
    for index, label in enumerate(("cat", "cat", "dog")):
        write(Path(folder, label, f"{index}.png"), digits(index // 2, start + index)[0])
    return Path(folder)


def found(source, testing=False, **options):
    """The number of usable examples of each label in a source."""
    examples = read_labelled(Source(source, **options), testing=testing)
    return Counter(example.label for example in examples if not isinstance(example.content, Exception))


def warnings_in(caplog):
    return [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]


def write_folder(root, pairs):
    for index, (image, label) in enumerate(pairs):
        write(Path(root, str(label), f"{index}.png"), image)
    return Path(root)


def write_dinov2(folder, seed=0, width=32, depth=3):
    layers = {"attention.output.dense": (1, 1), "mlp.fc1": (4, 1), "mlp.fc2": (1, 4)}
    layers |= {f"attention.attention.{part}": (1, 1) for part in ("query", "key", "value")}
    shapes = {"embeddings.patch_embeddings.projection": (width, 3, 32, 32), "layernorm": (width,)}
    random, tensors = np.random.default_rng(seed), {}
    for block in map("encoder.layer.{}.".format, range(depth)):
        shapes |= {block + name: (rows * width, columns * width) for name, (rows, columns) in layers.items()}
        shapes |= {f"{block}norm{number}": (width,) for number in (1, 2)}
        tensors |= {f"{block}layer_scale{number}.lambda1": random.uniform(0.5, 1, width) for number in (1, 2)}
    for name, shape in shapes.items():
        tensors[f"{name}.weight"] = random.normal(len(shape) == 1, 0.02, shape)
        tensors[f"{name}.bias"] = random.normal(0, 0.02, shape[0])
    for name, shape in {"cls_token": (1, 1), "mask_token": (1,), "position_embeddings": (1, 50)}.items():
        tensors[f"embeddings.{name}"] = random.normal(0, 0.02, (*shape, width))
    config = {"hidden_size": width, "num_hidden_layers": depth, "num_attention_heads": 2, "patch_size": 32}
    write(Path(folder, "config.json"), json.dumps({"model_type": "dinov2", **config}).encode())
    write(Path(folder, "model.safetensors"), safetensors.numpy.save({k: v.astype("f4") for k, v in tensors.items()}))
    return folder


def run_python(code, *arguments):
    """The output of a program that must succeed."""
    finished = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, timeout=120)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def idx_bytes(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.astype(np.uint8).tobytes()


def files_of(model):
    return {file.name: file.read_bytes() for file in model.path.glob("*.brick")}


def everything_in(model):
    return {
        file.relative_to(model.path).as_posix(): file.read_bytes() for file in model.path.rglob("*") if file.is_file()
    }


def state(model):
    return {
        name: data
        for name, data in everything_in(model).items()
        if name.startswith(".brickwork/albums") or name[0] != "."
    }


def traces(model, *needles):
    return [
        name for name, data in everything_in(model).items() if any(n in data or n in name.encode() for n in needles)
    ]


def holders(model, photo):
    return [row.label for row in model.examples(photo)]


def refusal_of(call, *arguments, **options):
    with pytest.raises(BrickworkError) as refusal:
        call(*arguments, **options)
    return refusal.value.code


def counts(model):
    """The number of examples of each label, after opening and checking every brick."""
    listing = model.describe(deep=True)
    assert not listing.problems
    return {entry.label: entry.examples for entry in listing.entries}


def distances(model, images, **options):
    answers = model.predict(list(images), top=10_000, **options)
    return [{each.label: each.distance for each in answer.top} for answer in answers]


@contextlib.contextmanager
def serving(*arguments, own_token=False):
    """A real server on a free loopback port. Yields the address that it prints."""
    arguments += () if own_token or "--token" in arguments else ("--no-token",)
    command = [*BRICKWORK, "serve", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


def chromium():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    return found or lacking("Chromium is not on the PATH")
