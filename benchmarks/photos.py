"""With `--encoder fast`, from JPEG files of the grocery test set, in a warm process;
the median of five interleaved rounds of 96
photos. Brickwork runs `Model.learn`, so it also hashes the files and writes the bricks. The others only
make vectors. The plain recipe is the `transformers` image processor and model, in float32 and batches of
32. ONNX Runtime and OpenVINO get our own graph and decoder, with one stream for each core. The limit is
the machine's best matrix-product rate in any round, over the model's 12.2 billion operations for one
photo. On x86, Brickwork itself runs the model's blocks in OpenVINO, so that row shows what the rest of
learning costs.

Each table sets the precision of Brickwork, OpenVINO and the limit. Our lead over the plain recipe depends much on
the processor: it is largest with bfloat16, and on an AMD with AVX-512, which the plain recipe leaves idle.
"""

import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median
from unittest import mock

import numpy as np
from PIL import Image

from benchmarks import data
from benchmarks.measuring import precision, product_rate, seconds, table
from brickwork import Model
from brickwork.base import workers
from brickwork.base.tracing import Graph
from brickwork.encoders import checkpoints, runtimes
from brickwork.encoders.encoder import Encoder
from brickwork.sources import Example
from brickwork.sources.decoding import images

Runner = Callable[[Sequence[Example]], object]
_TOKENS, _WIDTH, _BLOCKS = 257, 384, 12
_OPERATIONS = 2 * _TOKENS * _WIDTH * (_BLOCKS * (12 * _WIDTH + 2 * _TOKENS) + 3 * 14 * 14)


def plain_recipe() -> Runner:
    from transformers import AutoImageProcessor, AutoModel

    folder = checkpoints.find_named("facebook/dinov2-small")
    processor, model = AutoImageProcessor.from_pretrained(folder), AutoModel.from_pretrained(folder).eval()
    return lambda photos: [
        model(**processor([Image.open(photo.name).convert("RGB") for photo in batch], return_tensors="pt"))
        for batch in workers.chunks(photos, 32)
    ]


def streamed(infer: Callable[[np.ndarray], np.ndarray]) -> Runner:
    def encode(batch: Sequence[Example]) -> np.ndarray:
        return infer(np.stack([images.decode(photo.picture(), 224, "stretch", False) for photo in batch]))

    return lambda photos: np.concatenate(list(workers.map_ahead(encode, workers.chunks(photos, 1))))


def other_runtimes(encoder: Encoder, scratch: Path, dtype: str) -> Iterator[tuple[str, Runner]]:
    import onnx
    from onnxruntime.quantization import quant_pre_process, quantize_dynamic

    graph, quantised = scratch / "encoder.onnx", scratch / "int8.onnx"
    trace = Graph()
    onnx.save(trace.to_onnx({"vectors": encoder.network(trace.input("pixels", (224, 224, 3), np.uint8))}), graph)
    # Only products with constant weights are quantised, and ours become constant once they have been transposed.
    quant_pre_process(graph, folded := scratch / "folded.onnx", skip_symbolic_shape=True)
    quantize_dynamic(folded, quantised, per_channel=True, reduce_range=True)
    for name, file in (("ONNX Runtime", graph), ("ONNX Runtime, int8", quantised)):
        runtime = runtimes.onnx_session(file.read_bytes(), threads=1)
        yield name, streamed(lambda pixels, r=runtime: r.run(None, {r.get_inputs()[0].name: pixels})[0])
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


def int8_cost(runner: Runner, folder: Path) -> Iterator[str]:
    def in_int8(name: str, split: str) -> data.Split:
        return replace(data.load(folder, name, split, "fast"), vectors=runner(data.examples(folder, name, split)))

    rows = []
    for name in data.PHOTOS:
        test, rough_test = data.load(folder, name, "test", "fast"), in_int8(name, "test")
        train, rough_train = data.load(folder, name, "train", "fast"), in_int8(name, "train")
        for title, chosen in data.subsets(name, train):
            exact, rough = train[chosen].assembly(), rough_train[chosen].assembly()
            same = (np.mean(each == test.nearest(exact)) for each in (rough_test.nearest(exact), test.nearest(rough)))
            change = rough_test.accuracy(rough) - test.accuracy(exact)
            rows.append([title, f"{change:+.1f}", *(f"{share:.1%}" for share in same)])
    yield (
        "Stored bricks must keep working, so a change of precision must keep 99% of predictions. This is "
        "what ONNX Runtime's int8 keeps, and why Brickwork does not use it:"
    )
    yield table(["", "Change in accuracy, all in int8", "Kept with int8 queries", "Kept with int8 bricks"], rows)


def race(runners: dict[str, Runner], photos: Sequence[Example], dtype: str) -> str:
    rounds, product_rates = [], []
    with mock.patch.dict(os.environ, BRICKWORK_PRECISION=dtype):
        for runner in runners.values():
            runner(photos[:8])
        for _ in range(5):
            rounds.append({name: len(photos) / seconds(runner, photos) for name, runner in runners.items()})
            product_rates.append(product_rate(dtype))
    rates = {name: median(each[name] for each in rounds) for name in runners}
    rates["The limit"] = max(product_rates) / _OPERATIONS
    rows = ([name, f"{rate:.1f}", f"{rates['Brickwork'] / rate:.2f}×"] for name, rate in rates.items())
    return table([f"In {dtype}", "Photos per second", "Brickwork's ratio"], rows)


def run(folder: Path) -> Iterator[str]:
    photos, encoder = (
        data.examples(folder, "grocery", "test")[:96],
        data.load(folder, "grocery", "test", "fast").encoder,
    )
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)

        def learn(photos: Sequence[Example]) -> None:
            shutil.rmtree(scratch / "model", ignore_errors=True)
            Model(scratch / "model", encoder="fast", device="cpu").learn(
                [(photo.name, photo.label) for photo in photos]
            )

        for dtype in dict.fromkeys([precision(), "float32"]):
            runners = {"Brickwork": learn, "Plain recipe": plain_recipe()}
            runners |= other_runtimes(encoder, scratch, dtype)
            yield race(runners, photos, dtype)
        yield from int8_cost(runners["ONNX Runtime, int8"], folder)
