"""The share of test predictions that equal those of Brickwork in float32. For bfloat16, the bricks are
learned in it and the queries are float32. A processor with bfloat16 uses the default runtime. One without
uses PyTorch, which then multiplies the rounded numbers in float32 and rounds the result, as the hardware does.
So a run that ends with float32, below, leaves OpenVINO's own bfloat16 unmeasured.
"""

import contextlib
import json
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks import data
from benchmarks.measuring import table
from brickwork import Model, Prediction, compute, lessons
from brickwork.sources import images
from brickwork.encoders import loading, pretrained


class EmulatedProducts(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        products = (torch.ops.aten.linear.default, torch.ops.aten.addmm.default, torch.ops.aten.bmm.default)
        if operation in products and arguments[0].dtype == torch.bfloat16:
            return operation(*(each.float() for each in arguments), **keywords or {}).bfloat16()
        return operation(*arguments, **keywords or {})


def agreement(native: list[Prediction], labels: list[str], unknown: list[bool]) -> list[str]:
    same = [
        (answer.label == label, answer.unknown == flag)
        for answer, label, flag in zip(native, labels, unknown, strict=True)
    ]
    return [f"{share:.2%}" for share in np.mean(same, axis=0)]


def bfloat16_agreement(folder: Path, name: str) -> Iterator[list[str]]:
    train, test = (data.load(folder, name, split) for split in ("train", "test"))
    native = compute.choose_precision(compute.CPU) == torch.bfloat16
    # Without the hardware, OpenVINO would compute in float32 and agree with itself.
    with contextlib.nullcontext() if native else mock.patch.object(pretrained, "_openvino_suits", return_value=False):
        encoder = loading.load_named(train.encoder.identity.name, None, compute.CPU, torch.bfloat16)

    def encode(batch: list) -> torch.Tensor:
        with contextlib.nullcontext() if native else EmulatedProducts():
            return encoder.encode_batch(batch).vectors

    batches = encoder.batches(data.examples(folder, name, "train"))
    rounded = replace(train, vectors=torch.cat(list(compute.map_ahead(encode, batches))))
    for title, chosen in data.subsets(name, train):
        exact, rough = (test.predictions(each[chosen].assembly()) for each in (train, rounded))
        yield [f"bfloat16: {title}", *agreement(exact, [a.label for a in rough], [a.unknown for a in rough])]


def onnx_agreement(folder: Path, name: str) -> list[str]:
    import onnxruntime

    train, test = (data.load(folder, name, split) for split in ("train", "test"))
    encoder, labels, unknown = test.encoder, [], []
    with tempfile.TemporaryDirectory() as scratch:
        Model(train.save_model(Path(scratch, "model"))).export(file := Path(scratch, "model.onnx"))
        runtime = onnxruntime.InferenceSession(file)
    names = np.array(json.loads(runtime.get_modelmeta().custom_metadata_map["labels"]))
    for batch in lessons.chunks(data.examples(folder, name, "test"), 256 if encoder.grey else 4):
        pixels = [images.decode(e.picture(), encoder.side, encoder.identity.fit, encoder.grey)[0] for e in batch]
        distances, flags = runtime.run(["distances", "unknown"], {"images": np.stack(pixels)})
        labels += names[distances.argmin(1)].tolist()
        unknown += flags.tolist()
    return [f"ONNX export: {data.TITLES[name]}", *agreement(test.predictions(train.assembly()), labels, unknown)]


def run(folder: Path) -> Iterator[str]:
    rows = [row for name in data.PHOTOS for row in bfloat16_agreement(folder, name)]
    rows += [onnx_agreement(folder, name) for name in ("mnist", "grocery")]
    yield table(["", "Same label", "Same `unknown`"], rows)
