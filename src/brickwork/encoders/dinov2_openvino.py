"""DINOv2's blocks as an OpenVINO graph, which an x86 processor runs faster than PyTorch's operations."""

import ctypes
import os
import sys
import threading
import weakref
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from brickwork.encoders.dinov2 import Dinov2, Linear

# Importing OpenVINO sends a usage report, unless it cannot find the package that sends them.
_telemetry = sys.modules.pop("openvino_telemetry", None)
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
try:
    import openvino
    from openvino import opset13 as ops
finally:
    del sys.modules["openvino_telemetry"]
    if _telemetry:
        sys.modules["openvino_telemetry"] = _telemetry

_IMPORTING_PROCESS = os.getpid()
_every_network: "weakref.WeakSet[CompiledDinov2]" = weakref.WeakSet()


class CompiledDinov2(nn.Module):
    """Stands in for a float32 `Dinov2`. Each calling thread is served by one thread of OpenVINO's."""

    def __init__(self, network: Dinov2, dtype: torch.dtype) -> None:
        super().__init__()
        self.network, self.dtype, self.streams = network, dtype, torch.get_num_threads()
        self._idle: list[openvino.InferRequest] = []
        self._taking = threading.Lock()
        _every_network.add(self)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        # A forked process lacks OpenVINO's threads, and would wait for them for ever.
        if torch.compiler.is_exporting() or os.getpid() != _IMPORTING_PROCESS:
            return self.network(pixels)
        with self._taking:
            if not self._idle:  # On first use, and in a Dask worker that has more threads than PyTorch knows of.
                self._idle += self._compile()
            request = self._idle.pop()
        tokens = self.network.tokens(pixels).numpy()
        outputs = np.empty((2, *tokens.shape), np.float32)
        for index, photo in enumerate(tokens):
            request.start_async(photo[None], share_inputs=True)  # `infer` lets two callers land on one stream.
            request.wait()
            outputs[0, index], outputs[1, index] = (output.data for output in request.output_tensors)
        self._idle.append(request)
        return torch.from_numpy(outputs[0]), torch.from_numpy(outputs[1])

    def _compile(self) -> list[openvino.InferRequest]:
        settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if self.dtype == torch.bfloat16 else "f32",
            "NUM_STREAMS": self.streams,
            "INFERENCE_NUM_THREADS": self.streams,
            "ENABLE_CPU_PINNING": False,  # Other processes would pin themselves to the same cores.
        }
        compiled = openvino.Core().compile_model(_graph(self.network), "CPU", settings)
        return [compiled.create_infer_request() for _ in range(self.streams)]


def _never_free() -> None:
    """Freeing a request waits for its threads, so a forked process would hang as it exits."""
    for network in _every_network:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(network))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_never_free)


def _graph(network: Dinov2) -> openvino.Model:
    tokens = ops.parameter([1, 1 + network.grid**2, network.class_token.shape[-1]], np.float32)
    middle = _blocks(tokens, network.lower)
    last = _blocks(middle, network.upper)
    return openvino.Model([_norm(middle, network.norm), _norm(last, network.norm)], [tokens])


def _blocks(tokens: openvino.Node, blocks: Iterable[Any]) -> openvino.Node:
    for block in blocks:
        attended = _attend(_linear(_norm(tokens, block.norm1), block.qkv), block.heads)
        tokens = tokens + _linear(attended, block.mix)
        widened = ops.gelu(_linear(_norm(tokens, block.norm2), block.widen), "erf")
        tokens = tokens + _linear(widened, block.narrow)
    return tokens


def _attend(projections: openvino.Node, heads: int) -> openvino.Node:
    parts = ops.split(projections, 2, 3).outputs()
    query, key, value = (ops.transpose(ops.reshape(part, [0, 0, heads, -1], True), [0, 2, 1, 3]) for part in parts)
    attended = ops.matmul(ops.softmax(ops.matmul(query, key, False, True), 3), value, False, False)
    return ops.reshape(ops.transpose(attended, [0, 2, 1, 3]), [0, 0, -1], True)


def _linear(rows: openvino.Node, layer: Linear) -> openvino.Node:
    return ops.matmul(rows, _constant(layer.weight), False, True) + _constant(layer.bias)


def _norm(rows: openvino.Node, layer: nn.LayerNorm) -> openvino.Node:
    return ops.mvn(rows, [-1], True, layer.eps, "inside_sqrt") * _constant(layer.weight) + _constant(layer.bias)


def _constant(tensor: Tensor) -> openvino.Node:
    return ops.constant(tensor.detach().numpy(), shared_memory=True)
