"""Runs NumPy code on a stand-in array, and records it as an ONNX graph.

So each encoder and each kind of brick is written once, and the runtimes and `export` get their graphs from it.
The first axis is the batch. A stand-in carries an empty batch, on which NumPy works out each shape and type.
"""

import functools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

if TYPE_CHECKING:
    import onnx

Function = TypeVar("Function", bound=Callable[..., Any])

OPSET, _IR_VERSION = 18, 8
_UFUNCS = {
    **{"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "power": "Pow", "matmul": "MatMul"},
    **{"absolute": "Abs", "sqrt": "Sqrt", "exp": "Exp", "log": "Log", "erf": "Erf", "tanh": "Tanh"},
    **{"maximum": "Max", "minimum": "Min", "greater": "Greater", "less": "Less"},
}
_FUNCTIONS = (np.concatenate, np.sort, np.split, np.take, np.take_along_axis)


class Graph:
    def __init__(self) -> None:
        self.nodes: list[tuple[str, list[str], list[str], dict[str, Any]]] = []
        self.constants: dict[str, np.ndarray] = {}
        self._inputs: list[Traced] = []
        self._any_length = False
        self._named: dict[object, str] = {}  # Weights that are used twice are stored once.

    def input(self, name: str, shape: Sequence[int | None], dtype: type) -> Any:
        """`shape` is that of one item of the batch. Its first length may be None, if the code only passes it on."""
        self._any_length |= shape[0] is None
        self._inputs.append(Traced(self, name, np.empty((0, *(length or 1 for length in shape)), dtype)))
        return self._inputs[-1]

    def add(self, operator: str, inputs: Sequence[Any], sample: np.ndarray, **attributes: Any) -> "Traced":
        names = [self._name_of(value) for value in inputs]
        name = f"{operator}_{len(self.nodes)}"
        outputs = [name, f"{name}_indices"] if operator == "TopK" else [name]
        self.nodes.append((operator, names, outputs, attributes))
        return Traced(self, name, sample)

    def splice(self, model: "onnx.ModelProto", given: "Traced", samples: Sequence[np.ndarray]) -> list["Traced"]:
        """Feeds `given` to another exporter's graph. Its notes, which hold this machine's paths, are left behind."""
        from onnx import compose, helper, numpy_helper

        graph = compose.add_prefix(model, "spliced/", inplace=True).graph
        self.constants |= {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self.nodes.append(("Identity", [given.name], [graph.input[0].name], {}))
        for node in graph.node:
            attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
            self.nodes.append((node.op_type, list(node.input), list(node.output), attributes))
        return [Traced(self, output.name, sample) for output, sample in zip(graph.output, samples, strict=True)]

    def to_onnx(
        self, outputs: Mapping[str, Any], left_out: Collection[str] = (), rows: str = "batch"
    ) -> "onnx.ModelProto":
        """The constants `left_out` become inputs, for a runtime that can take them without a copy.

        `rows` names the first axis of the outputs.
        """
        from onnx import helper, numpy_helper

        def declared(name: str, value: Traced, rows: str = "batch") -> "onnx.ValueInfoProto":
            lengths = ["length", *value.shape[2:]] if self._any_length else value.shape[1:]
            return helper.make_tensor_value_info(name, _onnx_type(value.dtype), [rows, *lengths])

        def declared_constant(name: str) -> "onnx.ValueInfoProto":
            return helper.make_tensor_value_info(
                name, _onnx_type(self.constants[name].dtype), self.constants[name].shape
            )

        renamings = [("Identity", [value.name], [name], dict[str, Any]()) for name, value in outputs.items()]
        graph = helper.make_graph(
            [helper.make_node(*node[:3], **node[3]) for node in (*self.nodes, *renamings)],
            "brickwork",
            [*(declared(value.name, value) for value in self._inputs), *map(declared_constant, left_out)],
            [declared(name, value, rows) for name, value in outputs.items()],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=_IR_VERSION)
        for name, array in self.constants.items():  # One at a time, since each of the steps above makes a copy.
            if name not in left_out:
                model.graph.initializer.append(numpy_helper.from_array(array, name))
        return model

    def _name_of(self, value: Any) -> str:
        if isinstance(value, Traced):
            return value.name
        if np.ndim(value) == 2 and np.isfortran(value):  # Runtimes want weights as stored, and copying them is slow.
            return self.add("Transpose", [value.T], value).name
        array = np.asarray(value)
        key = array.ctypes.data, array.shape, array.strides, array.dtype
        if key not in self._named:
            self._named[key] = f"constant_{len(self.constants)}"
            self.constants[self._named[key]] = array
        return self._named[key]


class Traced(NDArrayOperatorsMixin):
    """Has the part of NumPy's interface that we use, and raises on the rest. `x += y` changes no other value."""

    def __init__(self, graph: Graph, name: str, sample: np.ndarray) -> None:
        self.graph, self.name, self.sample = graph, name, sample
        self.shape, self.dtype, self.ndim = sample.shape, sample.dtype, sample.ndim

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, **options: Any) -> "Traced":
        if method != "__call__" or options or ufunc.__name__ not in _UFUNCS:
            raise NotImplementedError(f"{ufunc.__name__}.{method} cannot be traced with the options {options}")
        if out is not None and out[0] is not inputs[0]:  # `x += y` is the one use that the caller takes the result of.
            raise NotImplementedError(f"{ufunc.__name__} cannot be traced into another array")
        operands = [value if isinstance(value, Traced) else np.asarray(value, self.dtype) for value in inputs]
        return self.graph.add(_UFUNCS[ufunc.__name__], operands, ufunc(*map(_sample, operands)))

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        takes = 1 if function in (np.concatenate, np.sort) else 2
        if function not in _FUNCTIONS or len(arguments) != takes or set(options) != {"axis"}:
            raise NotImplementedError(f"{function.__name__} cannot be traced, or needs `axis=` and no other option")
        if function is np.concatenate:
            return self.graph.add("Concat", arguments[0], function([*map(_sample, arguments[0])], **options), **options)
        sample = function(*map(_sample, arguments), **options)
        if function is np.split:
            if not isinstance(arguments[1], int):
                raise NotImplementedError("only a split into equal parts can be traced")
            names = [f"Split_{len(self.graph.nodes)}_{index}" for index in range(len(sample))]
            self.graph.nodes.append(("Split", [self.name], names, {"num_outputs": len(names), **options}))
            return [Traced(self.graph, name, part) for name, part in zip(names, sample, strict=True)]
        if function is np.sort:
            length = [self.shape[options["axis"]]]
            return self.graph.add("TopK", [self, length], sample, largest=0, **options)
        return self.graph.add("Gather" if function is np.take else "GatherElements", arguments, sample, **options)

    def __getitem__(self, index: tuple[slice | int | None, ...]) -> "Traced":
        parts = [part for part in (index if isinstance(index, tuple) else [index]) if part is not None]
        starts, ends, axes = [], [], []
        for axis, (part, length) in enumerate(zip(parts, self.shape, strict=False)):
            if isinstance(part, slice) and part == slice(None):
                continue
            if axis == 0 or not isinstance(part, slice | int) or getattr(part, "step", None) not in (None, 1):
                raise NotImplementedError(f"the index {part!r} on axis {axis} cannot be traced")
            start, end = part.indices(length)[:2] if isinstance(part, slice) else (part % length, part % length + 1)
            starts.append(start)
            ends.append(end)
            axes.append(axis)
        sample = self.sample[index]
        cut = self.graph.add("Slice", [self, starts, ends, axes], sample) if axes else self
        return self.graph.add("Reshape", [cut, [-1, *sample.shape[1:]]], sample)

    def reshape(self, *shape: int) -> "Traced":
        # To ONNX, 0 means "as it was", which holds for any number of tokens.
        keeps_two = shape[1:2] == self.shape[1:2] and math.prod(shape[1:]) == math.prod(self.shape[1:])
        asked = (0, 0, *shape[2:]) if keeps_two and len(shape) > 1 else shape
        return self.graph.add("Reshape", [self, asked], self.sample.reshape(shape))

    def transpose(self, *axes: int) -> "Traced":
        return self.graph.add("Transpose", [self], self.sample.transpose(axes), perm=axes)

    def astype(self, dtype: type) -> "Traced":
        return self.graph.add("Cast", [self], self.sample.astype(dtype), to=_onnx_type(np.dtype(dtype)))

    def argmin(self, axis: int, keepdims: bool = False) -> "Traced":
        sample = self.sample.argmin(axis, keepdims=keepdims)
        return self.graph.add("ArgMin", [self], sample, axis=axis, keepdims=keepdims)

    def _reduce(self, operator: str, axis: int | tuple[int, ...], keepdims: bool = False) -> "Traced":
        sample = self.sample.sum(axis, keepdims=keepdims)
        return self.graph.add(operator, [self, np.atleast_1d(axis)], sample, keepdims=keepdims)

    sum = functools.partialmethod(_reduce, "ReduceSum")
    mean = functools.partialmethod(_reduce, "ReduceMean")
    min = functools.partialmethod(_reduce, "ReduceMin")
    max = functools.partialmethod(_reduce, "ReduceMax")


def traced_as(recording: Callable[..., Any]) -> Callable[[Function], Function]:
    """Gives a function another body for graphs, where a runtime has its own operator or NumPy a short cut."""

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def either(array: Any, *others: Any) -> Any:
            return (recording if isinstance(array, Traced) else function)(array, *others)

        return cast(Function, either)

    return decorate


@traced_as(lambda values: values.graph.add("Softmax", [values], values.sample, axis=-1))
def softmax(values: np.ndarray) -> np.ndarray:
    powers = values - values.max(-1, keepdims=True)
    np.exp(powers, out=powers)
    return np.divide(powers, powers.sum(-1, keepdims=True), out=powers)


@traced_as(lambda vectors: (vectors * vectors).sum(-1))
def squared_length(vectors: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", vectors, vectors)


def rows_of(table: np.ndarray, positions: Any) -> np.ndarray:
    """`table[positions]`. NumPy's own `take` would not see that the positions are traced."""
    if isinstance(positions, Traced):
        return cast(np.ndarray, positions.graph.add("Gather", [table, positions], table[positions.sample], axis=0))
    return table[positions]


def _sample(value: Any) -> Any:
    return value.sample if isinstance(value, Traced) else value


def _onnx_type(dtype: np.dtype) -> int:
    from onnx import helper

    return helper.np_dtype_to_tensor_dtype(dtype)
