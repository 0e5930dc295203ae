"""`export`: a whole model, from pixels to answers, as one ONNX file, traced from the code that predicts."""

import json

import numpy as np
import onnx
from PIL import Image

from brickwork.answering.predictor import Predictor
from brickwork.base.errors import BrickworkError
from brickwork.base.tracing import Graph
from brickwork.bricks import confidence
from brickwork.bricks.assembly import Question
from brickwork.encoders import runtimes
from brickwork.encoders.encoder import Encoder
from brickwork.sources import images

MOST_BYTES = 2**31 - 2**24  # Protocol buffers end at 2 GiB, and the graph needs a little of that.


def to_onnx(predictor: Predictor, question: Question) -> bytes:
    encoder, assembly = predictor.encoder, predictor.assembly
    # Tensors in half precision will double. This refuses a huge model before its mortar is built.
    _check_size(
        sum(4 * tensor.size for brick in assembly.bricks for tensor in brick.tensors.values() if tensor.ndim > 1)
    )
    graph, probes = Graph(), _probes(encoder)
    outputs = _answers(predictor, question, graph.input("images", probes.shape[1:], np.uint8))
    _check_size(sum(constant.nbytes for constant in graph.constants.values()))
    model = graph.to_onnx(outputs)
    resize = {
        "width": encoder.side,
        "height": encoder.side,
        "mode": "L" if encoder.grey else "RGB",
        "fit": encoder.identity.fit,
        "resample": "bicubic",
        "background": images.BACKGROUND,
    }
    about = {"labels": json.dumps(assembly.labels), "resize": json.dumps(resize), "encoder": encoder.identity.name}
    onnx.helper.set_model_props(model, about | {"version": predictor.version})
    data = model.SerializeToString()
    del model
    _verify(data, probes, predictor, question)
    return data


def _answers(predictor: Predictor, question: Question, pixels: np.ndarray) -> dict[str, np.ndarray]:
    assembly, vectors = predictor.assembly, predictor.encoder.network(pixels)
    own = assembly.scorer(with_mortar=False)(vectors)
    distances = assembly.scorer()(vectors) if question.mortar and assembly.kind.has_mortar else own
    reach = np.array([assembly.kind.reach(brick) for brick in assembly.bricks], np.float32)
    remoteness = np.take_along_axis(own / reach, distances.argmin(1, keepdims=True), axis=1)[:, 0]
    return {
        "distances": distances,
        "probabilities": assembly.probabilities(distances, question.mortar),
        "unknown": remoteness * confidence.contest(distances) > question.tolerance,
    }


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise BrickworkError(
            f"The export would take at least {size / 1e9:.1f} GB, and one ONNX file holds 2 GB. "
            "Export with --no-mortar, which halves it, or assemble a model of fewer labels."
        )


def _probes(encoder: Encoder) -> np.ndarray:
    """Random pictures, from coarse to fine."""
    noise = (np.random.RandomState(0).randint(0, 256, (detail, detail, 3), np.uint8) for detail in (3, 5, 8, 14, 28))
    return np.array([images.decode(Image.fromarray(each), encoder.side, "stretch", encoder.grey)[0] for each in noise])


def _verify(data: bytes, probes: np.ndarray, predictor: Predictor, question: Question) -> None:
    distances, probabilities, unknown = runtimes.onnx_session(data).run(None, {"images": probes})
    assembly, vectors = predictor.assembly, predictor.encoder.network(probes)
    expected = assembly.distances(vectors, question.mortar)
    if not (
        np.allclose(distances, expected, rtol=5e-3)
        and np.allclose(probabilities, assembly.probabilities(expected, question.mortar), atol=0.02)
        and unknown.tolist() == [answer.unknown for answer in assembly.predict(vectors, [""] * len(vectors), question)]
    ):
        raise BrickworkError(
            "ONNX Runtime's answers differ from the model's, so no file was written. Upgrade onnxruntime."
        )
