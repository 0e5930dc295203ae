"""Running a function of tokens on the processor: as it is, in NumPy, or compiled from its trace."""

import ctypes
import os
import platform
import queue
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from brickwork.base import first_line, warn, workers
from brickwork.base.tracing import Graph, Traced
from brickwork.encoders.devices import precision_unavailable

Shape: TypeAlias = Sequence[int | None]  # Of one item. None stands for any length.
Function: TypeAlias = Callable[[np.ndarray], Sequence[np.ndarray]]
Outputs: TypeAlias = dict[str, np.ndarray]

_INT8_GROUP = 64  # So many of a token's values share a scale. A few huge values would ruin a scale for all.
_LEAST_INT8_SIDE = 64
_every_openvino: "weakref.WeakSet[_OpenVino]" = weakref.WeakSet()
_openvino_process: int | None = None
_first_use = threading.Lock()


class Tuned:
    """Calls `function` until `compile` is called, and its compiled graph from then on."""

    def __init__(self, function: Function, shape: Shape, precision: str | None) -> None:
        self._function, self._shape, self._precision = function, shape, precision
        self._compiled: dict[int, Function] = {}  # By process: a forked one lacks the runtime's threads.
        self._compiling = threading.Lock()
        self._is_rounded = precision not in (None, "float32")  # On request. NumPy cannot stand in for that.

    def compile(self) -> None:
        with self._compiling:
            if os.getpid() in self._compiled:
                return
            graph = Graph()
            outputs = self._function(graph.input("tokens", self._shape, np.float32))
            named = {f"output_{index}": output for index, output in enumerate(outputs)}
            self._compiled[os.getpid()] = self._in_runtime(graph, named)

    def _in_runtime(self, graph: Graph, outputs: Outputs) -> Function:
        name = runtime_name()
        if self._is_rounded and name != "openvino":
            raise precision_unavailable(str(self._precision), "that needs OpenVINO, on an x86 processor")
        try:
            if name == "openvino":
                return _OpenVino(graph, outputs, self._shape, self._precision)
            if name == "onnxruntime":
                session = onnx_session(graph.to_onnx(outputs).SerializeToString(), threads=1)
                return lambda tokens: session.run(None, {"tokens": tokens})
        except (ImportError, OSError) as error:  # As with an old system library.
            if self._is_rounded:
                raise precision_unavailable(str(self._precision), f"{name} does not load") from error
            message = f"{name} does not load ({first_line(error)}), so NumPy does the work, slowly. Reinstall {name}."
            warn("runtime_unusable", message, runtime=name)
        return self._function

    def __call__(self, batch: np.ndarray) -> Sequence[np.ndarray]:
        if isinstance(batch, Traced) or not len(batch):
            return self._function(batch)
        if self._is_rounded:
            self.compile()
        # One at a time fits a core's cache, and gives an image the same vector in any batch.
        run = self._compiled.get(os.getpid(), self._function)
        return [np.concatenate(parts) for parts in zip(*(run(item[None]) for item in batch), strict=True)]


def onnx_session(model: bytes, threads: int = 0) -> Any:
    # ONNX Runtime sends usage reports unless this is set when it starts.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def import_openvino() -> ModuleType:
    """Importing OpenVINO sends a usage report, unless it cannot find the package that sends them."""
    telemetry = sys.modules.pop("openvino_telemetry", None)
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    try:
        import openvino
    finally:
        del sys.modules["openvino_telemetry"]
        if telemetry:
            sys.modules["openvino_telemetry"] = telemetry
    return openvino


def runtime_name() -> str:
    """Each platform has one, as setup.py installs it. OpenVINO does not outlive a fork."""
    is_x86 = platform.machine() in ("x86_64", "AMD64") and sys.platform != "darwin"
    name = "openvino" if is_x86 else "onnxruntime"
    return name if find_spec(name) and _openvino_process in (None, os.getpid()) else "numpy"


class _OpenVino:
    """Each call is served by one thread of OpenVINO's, of which there is one for each core."""

    def __init__(self, graph: Graph, outputs: Outputs, shape: Shape, precision: str | None) -> None:
        global _openvino_process
        _openvino_process = os.getpid()
        _every_openvino.add(self)
        with _first_use:
            openvino = import_openvino()
            core = openvino.Core()
            # Its tables of NumPy's types are made on first use, and two threads doing that at once deadlock.
            np.asarray(openvino.Tensor(np.zeros(1, np.float32), shared_memory=True).data)
        native = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        if precision == "bfloat16" and not native:
            raise precision_unavailable(precision, "this processor does not have it")
        settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if native and precision in (None, "bfloat16") else "f32",
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": _INT8_GROUP if precision == "int8" else 0,
            "NUM_STREAMS": workers.count(),
            "INFERENCE_NUM_THREADS": workers.count(),
            "ENABLE_CPU_PINNING": False,  # Other processes would pin themselves to the same cores.
        }
        # The weights stay where they are mapped. Passing them through ONNX would copy them several times.
        self._weights = {name: array for name, array in graph.constants.items() if array.ndim == 2}
        network = core.read_model(graph.to_onnx(outputs, left_out=self._weights).SerializeToString())
        for parameter in network.get_parameters():
            if parameter.friendly_name in self._weights:
                weights = self._weights[parameter.friendly_name]
                is_rounded = precision == "int8" and min(weights.shape) >= _LEAST_INT8_SIDE
                constant = _in_int8(weights) if is_rounded else openvino.op.Constant(weights, shared_memory=True)
                parameter.output(0).replace(constant.output(0))
                network.remove_parameter(parameter)
        network.reshape([1, *(length or -1 for length in shape)])
        compiled = core.compile_model(network, "CPU", settings)
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for _ in range(workers.threads()):
            self._idle.put(compiled.create_infer_request())

    def __call__(self, tokens: np.ndarray) -> list[np.ndarray]:
        request = self._idle.get()
        try:
            request.start_async(tokens, share_inputs=True)  # `infer` lets two callers land on one stream.
            request.wait()
            return [output.data.copy() for output in request.output_tensors]
        finally:
            self._idle.put(request)


def _in_int8(weights: np.ndarray) -> Any:
    """A node that OpenVINO multiplies in integers. Each output has its own scale."""
    operations = import_openvino().opset13
    scales = np.maximum(abs(weights).max(1, keepdims=True), 1e-12).astype(np.float32) / 127
    rounded = operations.constant((np.rint(weights / scales) + 128).astype(np.uint8))
    middles = operations.constant(np.full(scales.shape, 128, np.uint8))
    centred = operations.subtract(operations.convert(rounded, np.float32), operations.convert(middles, np.float32))
    return operations.multiply(centred, operations.constant(scales))


def _never_free() -> None:
    """Freeing a request waits for its threads, so a forked process would hang as it exits."""
    for runtime in _every_openvino:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(runtime))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_never_free)
