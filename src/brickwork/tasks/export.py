"""`export`: a whole model, from pixels to answers, as one ONNX file, traced from the code that predicts."""

import json

import numpy as np
import onnx
from PIL import Image

from brickwork.base import BrickworkError
from brickwork.base.tracing import Graph
from brickwork.bricks.assembly import Question
from brickwork.bricks.detector.detectors import Detectors
from brickwork.bricks.detector.finder import places_in
from brickwork.encoders import devices
from brickwork.encoders.encoder import Encoder
from brickwork.encoders.identity import FITS
from brickwork.encoders.networks import runtimes
from brickwork.encoders.search import SearchEncoder
from brickwork.sources.decoding import pixels
from brickwork.tasks.finding import exporting as finding
from brickwork.tasks.finding.search import usual_min_score
from brickwork.tasks.frozen import FrozenModel
from brickwork.tasks.inspecting import exporting

MOST_BYTES = 2**31 - 2**24  # Protocol buffers end at 2 GiB, and the graph needs a little of that.
_PROBE_DETAILS = (3, 8, 28)


def to_onnx(model: FrozenModel, question: Question) -> bytes:
    encoder, assembly = model.encoder, model.assembly
    # Tensors in half precision will double. This refuses a huge model before its mortar is built.
    _check_size(
        sum(4 * tensor.size for brick in assembly.bricks for tensor in brick.tensors.values() if tensor.ndim > 1)
    )
    graph = Graph()
    probes = _probes(exporting.export_size(model) if model.task == "inspecting" else (encoder.side,) * 2, encoder)
    outputs = _answers(model, question, graph.input("images", probes.shape[1:], np.uint8))
    _check_size(sum(constant.nbytes for constant in graph.constants.values()))
    fit = encoder.identity.fit if encoder.identity.fit in FITS else "stretch"
    data = _serialised(graph.to_onnx(outputs), model, encoder, assembly.labels, probes, fit)
    _verify(data, probes, model, question)
    return data


def to_onnx_that_finds(model: FrozenModel) -> bytes:
    encoder, detectors = (
        SearchEncoder(devices.CPU, "float32").load(),
        Detectors(model.assembly.all_bricks, model.assembly.memory),
    )
    sizes = np.concatenate([places_in(brick).sizes for brick in model.assembly.bricks])
    size = finding.size_for(detectors, encoder.side, float(np.median(sizes[:, 0] / sizes[:, 1])))
    probes = _probes(size, encoder)[-1:]
    graph = Graph()
    outputs = finding.found_in(
        graph.input("images", probes.shape[1:], np.uint8), encoder, detectors, usual_min_score(model)
    )
    _check_size(sum(constant.nbytes for constant in graph.constants.values()))
    data = _serialised(graph.to_onnx(outputs, rows="objects"), model, encoder, detectors.labels, probes, "stretch")
    runtimes.onnx_session(data).run(None, {"images": probes})
    return data


def _serialised(
    proto: onnx.ModelProto, model: FrozenModel, encoder: Encoder, labels: list[str], probes: np.ndarray, fit: str
) -> bytes:
    resize = {
        "width": probes.shape[2],
        "height": probes.shape[1],
        "mode": "L" if encoder.grey else "RGB",
        "fit": fit,
        "srgb": encoder.in_srgb,
        "resample": "bicubic",
        "background": pixels.BACKGROUND,
    }
    about = {"labels": json.dumps(labels), "resize": json.dumps(resize), "encoder": encoder.identity.name}
    onnx.helper.set_model_props(proto, about | {"version": model.version})
    return proto.SerializeToString()


def _answers(model: FrozenModel, question: Question, pixels: np.ndarray) -> dict[str, np.ndarray]:
    assembly, vectors = model.assembly, model.encoder.network(pixels)
    own = assembly.measure(vectors, with_mortar=False)
    distances = assembly.measure(vectors) if question.mortar and assembly.kind.has_mortar else own
    reach = np.array([assembly.kind.reach(brick) for brick in assembly.bricks], np.float32)
    winners = distances.argmin(1, keepdims=True)
    own = np.take_along_axis(own / reach, winners, axis=1)[:, 0]
    remoteness = assembly.remoteness(own, vectors, distances, question.mortar)
    unknown = remoteness > question.tolerance
    answers = {
        "distances": distances,
        "probabilities": assembly.probabilities(distances, question.mortar),
        "unknown": unknown,
    }
    if model.task == "inspecting":
        answers |= exporting.further_outputs(model, pixels, vectors, winners, remoteness * unknown.astype(np.float32))
    return answers


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise BrickworkError(
            "export_too_large",
            f"The export would take at least {size / 1e9:.1f} GB, and one ONNX file holds 2 GB. "
            "Export with --no-mortar, which halves it, or assemble a model of fewer labels.",
            size=size,
        )


def _probes(size: tuple[int, int], encoder: Encoder) -> np.ndarray:
    """Random pictures, from coarse to fine."""
    probes = []
    for detail in _PROBE_DETAILS:
        noise = Image.fromarray(np.random.RandomState(0).randint(0, 256, (detail, detail, 3), np.uint8))
        picture = noise.convert("L" if encoder.grey else "RGB").resize(size)
        probes.append(np.atleast_3d(np.asarray(picture)))
    return np.array(probes)


def _verify(data: bytes, probes: np.ndarray, model: FrozenModel, question: Question) -> None:
    session = runtimes.onnx_session(data)
    names = [output.name for output in session.get_outputs()]
    found = dict(zip(names, session.run(None, {"images": probes}), strict=True))

    assembly = model.assembly
    vectors = model.encoder.network(probes)
    distances = assembly.distances(vectors, question.mortar)
    answers = assembly.predict(vectors, [""] * len(vectors), question)
    unknown = np.array([answer.unknown for answer in answers])
    remoteness = np.array([answer.remoteness for answer in answers], np.float32)
    further = {}
    if model.task == "inspecting":
        winners = distances.argmin(1, keepdims=True)
        further = exporting.further_outputs(model, probes, vectors, winners, remoteness * unknown)
    if not (
        np.allclose(found["distances"], distances, rtol=5e-3)
        and np.allclose(found["probabilities"], assembly.probabilities(distances, question.mortar), atol=0.02)
        and np.array_equal(found["unknown"], unknown)
        and all(np.allclose(found[name], further[name], rtol=0.02, atol=1e-3) for name in further)
    ):
        raise BrickworkError(
            "export_failed",
            "ONNX Runtime's answers differ from the model's, so no file was written. Upgrade onnxruntime.",
        )
