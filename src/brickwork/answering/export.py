"""`export`: a whole model, from pixels to answers, as one ONNX file, traced from the code that predicts."""

import json
import statistics

import numpy as np
import onnx
from PIL import Image

from brickwork.answering.predictor import Predictor
from brickwork.base import labels
from brickwork.base.errors import BrickworkError, log
from brickwork.base.tracing import Graph
from brickwork.bricks.assembly import Question
from brickwork.encoders import runtimes
from brickwork.sources import images

MOST_BYTES = 2**31 - 2**24  # Protocol buffers end at 2 GiB, and the graph needs a little of that.


def to_onnx(predictor: Predictor, question: Question) -> bytes:
    encoder, assembly = predictor.encoder, predictor.assembly
    # Tensors in half precision will double. This refuses a huge model before its mortar is built.
    _check_size(
        sum(4 * tensor.size for brick in assembly.bricks for tensor in brick.tensors.values() if tensor.ndim > 1)
    )
    graph, probes = Graph(), _probes(predictor)
    outputs = _answers(predictor, question, graph.input("images", probes.shape[1:], np.uint8))
    _check_size(sum(constant.nbytes for constant in graph.constants.values()))
    model = graph.to_onnx(outputs)
    resize = {
        "width": probes.shape[2],
        "height": probes.shape[1],
        "mode": "L" if encoder.grey else "RGB",
        "fit": "stretch" if predictor.inspects else encoder.identity.fit,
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
    own = assembly.measure(vectors, with_mortar=False)
    distances = assembly.measure(vectors) if question.mortar and assembly.kind.has_mortar else own
    reach = np.array([assembly.kind.reach(brick) for brick in assembly.bricks], np.float32)
    winners = distances.argmin(1, keepdims=True)
    own = np.take_along_axis(own / reach, winners, axis=1)[:, 0]
    unknown = (remoteness := assembly.remoteness(own, vectors, distances, question.mortar)) > question.tolerance
    answers = {
        "distances": distances,
        "probabilities": assembly.probabilities(distances, question.mortar),
        "unknown": unknown,
    }
    return answers | (
        _flaws(predictor, vectors, winners, remoteness * unknown.astype(np.float32)) if predictor.inspects else {}
    )


def _flaws(predictor: Predictor, grids: np.ndarray, winners: np.ndarray, least: np.ndarray) -> dict[str, np.ndarray]:
    """A graph has no branches, so every part is scored, and the winner's figures are then picked."""
    inspector, scores, maps = predictor.inspector, [], []
    for label in predictor.labels:
        score, _, heat = inspector.flaws(label)(grids)
        scores.append(score[:, None] / inspector.line(label))
        maps.append(heat[:, None] / inspector.line(label))
    score = np.maximum(np.take_along_axis(np.concatenate(scores, axis=1), winners, axis=1)[:, 0], least)
    everywhere = winners[:, :, None, None] + np.zeros(grids.shape[1:3], np.int64)
    return {
        "score": score,
        "flawed": score > 1,
        "map": np.take_along_axis(np.concatenate(maps, axis=1), everywhere, axis=1)[:, 0],
    }


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise BrickworkError(
            f"The export would take at least {size / 1e9:.1f} GB, and one ONNX file holds 2 GB. "
            "Export with --no-mortar, which halves it, or assemble a model of fewer labels."
        )


def _probes(predictor: Predictor) -> np.ndarray:
    """Random pictures, from coarse to fine."""
    side, mode = predictor.encoder.side, "L" if predictor.encoder.grey else "RGB"
    (rows, columns), details = (_grid(predictor), (5,)) if predictor.inspects else ((1, 1), (3, 5, 8, 14, 28))
    noise = (Image.fromarray(np.random.RandomState(0).randint(0, 256, (n, n, 3), np.uint8)) for n in details)
    return np.array(
        [np.atleast_3d(np.asarray(each.convert(mode).resize((columns * side, rows * side)))) for each in noise]
    )


def _grid(predictor: Predictor) -> tuple[int, int]:
    """A file takes pictures of one size."""
    grids = {label: predictor.inspector.flaws(label).grid for label in predictor.labels}
    rows, columns = statistics.mode(grids.values())
    if others := [label for label, (r, c) in grids.items() if not 0.8 < r * columns / (c * rows) < 1.25]:
        log.warning(
            f"An export takes pictures of one shape, and those of {labels.listing(others)} have another, so their "
            "scores would be too high. Assemble those into a model of their own, and export that."
        )
    return rows, columns


def _heat(predictor: Predictor, label: str, grids: np.ndarray) -> np.ndarray:
    return predictor.inspector.flaws(label)(grids)[2] / predictor.inspector.line(label)


def _verify(data: bytes, probes: np.ndarray, predictor: Predictor, question: Question) -> None:
    distances, probabilities, unknown, *flaws = runtimes.onnx_session(data).run(None, {"images": probes})
    assembly, vectors = predictor.assembly, predictor.encoder.network(probes)
    expected, answers = (
        assembly.distances(vectors, question.mortar),
        assembly.predict(vectors, [""] * len(vectors), question),
    )
    if not (
        np.allclose(distances, expected, rtol=5e-3)
        and np.allclose(probabilities, assembly.probabilities(expected, question.mortar), atol=0.02)
        and unknown.tolist() == [answer.unknown for answer in answers]
        and (not flaws or np.allclose(flaws[2], _heat(predictor, answers[0].label, vectors), rtol=0.02))
    ):
        raise BrickworkError(
            "ONNX Runtime's answers differ from the model's, so no file was written. Upgrade onnxruntime."
        )
