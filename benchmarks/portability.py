"""Will a model give the same answers on another machine? Each row is the share of test predictions that equal those
of Brickwork in float32.

The `ONNX export` rows run the exported file, on all of MNIST's test set and every third grocery test photo.
"""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.measuring import precision, table
from brickwork import Model, Prediction
from brickwork.base import workers
from brickwork.encoders import loading
from brickwork.encoders.encoder import stacked
from brickwork.encoders.networks import runtimes
from brickwork.sources.decoding import images


def agreement(native: list[Prediction], labels: list[str], unknown: list[bool]) -> list[str]:
    same = [
        (answer.label == label, answer.unknown == flag)
        for answer, label, flag in zip(native, labels, unknown, strict=True)
    ]
    return [f"{share:.2%}" for share in np.mean(same, axis=0)]


def bfloat16_agreement(folder: Path, name: str) -> Iterator[list[str]]:
    train, test = (data.load(folder, name, split) for split in ("train", "test"))
    encoder = loading.load_named(train.encoder.identity.name, loading.Wanted(device="cpu", precision="bfloat16"))
    rounded = replace(train, vectors=stacked(encoder.encode(data.examples(folder, name, "train"))))
    for title, chosen in data.subsets(name, train):
        exact, rough = (test.predictions(each[chosen].assembly()) for each in (train, rounded))
        yield [f"bfloat16: {title}", *agreement(exact, [a.label for a in rough], [a.unknown for a in rough])]


def onnx_agreement(folder: Path, name: str) -> list[str]:
    choose = data.every_third if name in data.PHOTOS else list
    train, test = data.load(folder, name, "train"), data.load(folder, name, "test", None, choose)
    encoder, labels, unknown = test.encoder, [], []
    with tempfile.TemporaryDirectory() as scratch:
        Model(train.save_model(Path(scratch, "model"))).export(file := Path(scratch, "model.onnx"))
        runtime = runtimes.onnx_session(file.read_bytes())
    names = np.array(json.loads(runtime.get_modelmeta().custom_metadata_map["labels"]))
    for batch in workers.chunks(choose(data.examples(folder, name, "test")), 256 if encoder.grey else 4):
        pixels = [
            images.decode(e.picture(), encoder.side, encoder.identity.fit, encoder.grey, encoder.in_srgb) for e in batch
        ]
        distances, flags = runtime.run(["distances", "unknown"], {"images": np.stack(pixels)})
        labels += names[distances.argmin(1)].tolist()
        unknown += flags.tolist()
    return [f"ONNX export: {data.TITLES[name]}", *agreement(test.predictions(train.assembly()), labels, unknown)]


def run(folder: Path) -> Iterator[str]:
    rows = [row for name in data.PHOTOS if precision() == "bfloat16" for row in bfloat16_agreement(folder, name)]
    rows += [onnx_agreement(folder, name) for name in ("mnist", "grocery")]
    yield table(["", "Same label", "Same `unknown`"], rows)
    if precision() == "bfloat16":
        yield "The `bfloat16` rows learn the bricks in that precision, and then predict in float32."
    else:
        yield "This processor has no bfloat16, so that precision is unmeasured."
