"""The default encoder, on grocery JPEGs in a warm process: medians of 16 rounds of 48 photos, taken in turns.
Brickwork runs `Model.predict` on the 5-shot model. ONNX Runtime and OpenVINO only make vectors, from our own graph
and decoder, with a stream for each core. The limit is the machine's best matrix-product rate, over the 35 billion
operations for one photo.
"""

import os
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median, quantiles
from unittest import mock

import numpy as np

from benchmarks import data
from benchmarks.measuring import precision, product_rate, seconds, table
from brickwork import Model
from brickwork.base import workers
from brickwork.base.tracing import Graph
from brickwork.encoders import loading
from brickwork.encoders.encoder import Encoder, stacked
from brickwork.encoders.networks import runtimes
from brickwork.sources import Example
from brickwork.sources.decoding import images

Runner = Callable[[Sequence[Example]], object]
_ROUNDS = 16
_TOKENS, _WIDTH, _BLOCKS = 196, 768, 12
_OPERATIONS = 2 * _TOKENS * _WIDTH * (_BLOCKS * (12 * _WIDTH + 2 * _TOKENS) + 3 * 16 * 16 + 2 * _WIDTH)


def streamed(infer: Callable[[np.ndarray], np.ndarray]) -> Runner:
    def encode(batch: Sequence[Example]) -> np.ndarray:
        return infer(np.stack([images.decode(photo.picture(), 224, "stretch", False) for photo in batch]))

    return lambda photos: np.concatenate(list(workers.map_ahead(encode, workers.chunks(photos, 1))))


def other_runtimes(encoder: Encoder, scratch: Path, dtype: str) -> Iterator[tuple[str, Runner]]:
    import onnx

    graph, trace = scratch / "encoder.onnx", Graph()
    onnx.save(trace.to_onnx({"vectors": encoder.network(trace.input("pixels", (224, 224, 3), np.uint8))}), graph)
    if dtype == "float32":
        runtime = runtimes.onnx_session(graph.read_bytes(), threads=1)
        yield "ONNX Runtime", streamed(lambda pixels: runtime.run(None, {"pixels": pixels})[0])
    settings = {
        "PERFORMANCE_HINT": "THROUGHPUT",
        "NUM_STREAMS": workers.count(),
        "INFERENCE_PRECISION_HINT": "bf16" if dtype == "bfloat16" else "f32",
    }
    core = runtimes.import_openvino().Core()
    (network := core.read_model(graph)).reshape([1, 224, 224, 3])
    compiled, local = core.compile_model(network, "CPU", settings), threading.local()

    def infer(pixels: np.ndarray) -> np.ndarray:
        if not hasattr(local, "request"):
            local.request = compiled.create_infer_request()
        local.request.start_async([pixels])
        local.request.wait()
        return local.request.get_output_tensor().data.copy()

    yield "OpenVINO", streamed(infer)


def int8_cost(folder: Path) -> Iterator[str]:
    def both(name: str, split: str, choose: Callable[[list], list]) -> tuple[data.Split, data.Split]:
        exact = data.load(folder, name, split, None, choose)
        encoder = loading.load_named(exact.encoder.identity.name, loading.Wanted(device="cpu", precision="int8"))
        return exact, replace(exact, vectors=stacked(encoder.encode(choose(data.examples(folder, name, split)))))

    rows = []
    for name in data.PHOTOS:
        test, rough_test = both(name, "test", data.every_third if name == "grocery" else list)
        _, rough_few = both(name, "train", data.first_of_each(5))
        train = data.load(folder, name, "train")
        for title, chosen in data.subsets(name, train):
            exact = train[chosen].assembly()
            assemblies = {title: exact} | (
                {f"{title}, learned in int8": rough_few.assembly()} if "5-shot" in title else {}
            )
            for row, assembly in assemblies.items():
                same = np.mean(rough_test.nearest(assembly) == test.nearest(exact))
                rows.append([row, f"{rough_test.accuracy(assembly) - test.accuracy(exact):+.1f}", f"{same:.1%}"])
    yield (
        "`BRICKWORK_PRECISION=int8` rounds each output's weights, and each 64 values of a token, on a scale of "
        "their own. A default must keep 99% of the answers in every row. These are of queries in int8, on "
        "EuroSAT's test set and every third grocery test photo:"
    )
    yield table(["", "Change in accuracy", "Same label as in float32"], rows)


def race(runners: dict[str, Runner], photos: Sequence[Example], dtype: str) -> str:
    for runner in runners.values():
        runner(photos[:10])
    rounds, product_rates, order = [], [], deque(runners)
    for _ in range(_ROUNDS):
        rounds.append({name: len(photos) / seconds(runners[name], photos) for name in order})
        order.rotate()
        product_rates.append(product_rate(dtype))
        time.sleep(1)  # Those products leave threads spinning, which would slow whichever runner came next.
    rounds = [rates | {"The limit": max(product_rates) / _OPERATIONS} for rates in rounds]
    rows = []
    for name in [*runners, "The limit"]:
        low, middle, high = quantiles([rates["Brickwork"] / rates[name] for rates in rounds], n=4)
        rate = median(rates[name] for rates in rounds)
        rows.append([name, f"{rate:.1f}", f"{middle:.2f}×", f"{low:.2f} to {high:.2f}"])
    return table([f"In {dtype}", "Photos per second", "Brickwork's ratio", "Middle half of the rounds"], rows)


def ours(folder: Path, dtype: str) -> Runner:
    model = Model(folder, device="cpu")
    with mock.patch.dict(os.environ, BRICKWORK_PRECISION=dtype):
        model.predictor().prepare()
    return lambda photos: model.predict([photo.name for photo in photos])


def run(folder: Path) -> Iterator[str]:
    photos = data.examples(folder, "grocery", "test")[:48]
    few = data.load(folder, "grocery", "train", None, data.first_of_each(5))
    with tempfile.TemporaryDirectory() as name:
        shop = few.save_model(Path(name, "shop"))
        for dtype in dict.fromkeys([precision(), "float32"]):
            runners = {"Brickwork": ours(shop, dtype), **dict(other_runtimes(few.encoder, Path(name), dtype))}
            if dtype == "float32":
                runners["Brickwork, in int8"] = ours(shop, "int8")
            yield race(runners, photos, dtype)
    yield from int8_cost(folder)
