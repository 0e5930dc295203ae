"""A traced function gives NumPy's answer, or is refused."""

import numpy as np
import pytest

from brickwork.base.tracing import Graph
from brickwork.encoders.networks import runtimes

VALUES = np.arange(24, dtype=np.float32).reshape(2, 4, 3)


@pytest.mark.parametrize(
    "function", [lambda x: x[:, -1], lambda x: x[:, 1:3, None], lambda x: np.split(x, 2, axis=1)[1] * 2]
)
def test_a_trace_gives_numpys_answer(function):
    pytest.importorskip("onnxruntime")
    graph = Graph()
    model = graph.to_onnx({"y": function(graph.input("x", (4, 3), np.float32))})
    (found,) = runtimes.onnx_session(model.SerializeToString()).run(None, {"x": VALUES})
    assert np.array_equal(found, function(VALUES))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[:, ::2],
        lambda x: x[1:],
        lambda x: np.add.reduce(x),
        lambda x: np.multiply.outer(x, x),
        lambda x: np.add(x, 1, dtype=np.float64),
        lambda x: np.exp(x, out=x * 1),
        lambda x: np.split(x, [1], axis=1),
        lambda x: np.concatenate([x, x], 1),
        np.sin,
    ],
)
def test_what_cannot_be_traced_raises(function):
    with pytest.raises(NotImplementedError):
        function(Graph().input("x", (4, 3), np.float32))
