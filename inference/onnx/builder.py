"""A small builder that lets an ONNX graph be written as ordinary function calls."""

import mmap
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..bundle import Weights

if TYPE_CHECKING:
    from onnx import ModelProto

WEIGHTS_FILE = "weights"
"""What a prepared model calls the buffer that holds its large constants."""

_INLINE_BYTES = 1024  # shape inference reads small constants, so they stay in the model
_ALIGNMENT = 64
_OPSET, _IR_VERSION = 20, 9

Value = str
"""The name of a tensor in a graph."""
Matmul = Callable[["Graph", Value, np.ndarray, np.ndarray], Value]
"""Adds the nodes for `rows` [R, I] @ `matrix`.T [I, O] + `bias` [O] to a graph."""


class Node(NamedTuple):
    """One ONNX operator with one output."""

    operator: str
    inputs: list[Value]
    name: Value
    """Also the name of its output."""
    domain: str
    attributes: dict[str, Any]


def gemm(g: "Graph", rows: Value, matrix: np.ndarray, bias: np.ndarray) -> Value:
    """The default `Matmul`: ONNX's Gemm in float32."""
    return g.Gemm(rows, matrix, bias, transB=1)


class Graph:
    """`graph.Relu(x)` adds a node and returns its output. Arrays and numbers become constants."""

    def __init__(self, weights: Weights, matmul: Matmul = gemm) -> None:
        self.weights = weights
        self.matmul = matmul
        self.nodes: list[Node] = []
        self.inputs: dict[Value, tuple[np.dtype, tuple[int | str, ...]]] = {}
        self.outputs: list[Value] = []
        self.constants: dict[Value, np.ndarray] = {}

    def input(self, name: str, dtype: DTypeLike, *shape: int | str) -> Value:
        """Declare an input. A string in `shape` names a dynamic axis."""
        self.inputs[name] = np.dtype(dtype), shape
        return name

    def output(self, name: str, value: Value) -> None:
        """Declare the float32 `value` as the output `name`."""
        self.outputs.append(self.Identity(value, name=name))

    def constant(self, value: Any, dtype: DTypeLike | None = None) -> Value:
        """Add a constant, by default as float32 or int64."""
        array = np.asarray(value)
        name = f"constant_{len(self.constants)}"
        dtype = dtype or (np.float32 if array.dtype.kind == "f" else np.int64)
        self.constants[name] = array.astype(dtype, copy=False)
        return name

    def __getattr__(self, operator: str) -> Callable[..., Value]:
        if not operator[0].isupper():
            raise AttributeError(operator)

        def add_node(
            *operands: Any, name: str | None = None, domain: str = "", **attributes: Any
        ) -> Value:
            inputs = [x if isinstance(x, Value) else self.constant(x) for x in operands]
            output = name or f"{operator}_{len(self.nodes)}"
            self.nodes.append(Node(operator, inputs, output, domain, attributes))
            return output

        return add_node

    def affine(
        self, rows: Value, matrix: np.ndarray, bias: np.ndarray, name: str, *, inner: bool
    ) -> Value:
        """Add `rows` [R, I] @ `matrix`.T + `bias`. Every multiplication by weights goes through
        here.

        `inner` layers hold nearly all weights and use the graph's `matmul`. Input and output layers
        are always plain float32.
        """
        matmul = self.matmul if inner else gemm
        return self.Identity(matmul(self, rows, matrix, bias), name=name)

    def model(self, offsets: dict[Value, int] | None = None) -> "ModelProto":
        """Convert to ONNX. Constants that have `offsets` are referred to in `WEIGHTS_FILE`."""
        # Imported late: it is slow, and a start from the cache does without it.
        from onnx import TensorProto, helper, numpy_helper
        from onnx.external_data_helper import set_external_data

        def initializer(name: Value, array: np.ndarray) -> TensorProto:
            if not offsets or name not in offsets:
                return numpy_helper.from_array(array, name)
            data_type = helper.np_dtype_to_tensor_dtype(array.dtype)
            tensor = TensorProto(name=name, dims=array.shape, data_type=data_type, raw_data=b"")
            set_external_data(tensor, WEIGHTS_FILE, offsets[name], array.nbytes)
            tensor.ClearField("raw_data")
            return tensor

        nodes = [
            helper.make_node(operator, inputs, [name], name, domain=domain, **attributes)
            for operator, inputs, name, domain, attributes in self.nodes
        ]
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)
            for name, (dtype, shape) in self.inputs.items()
        ]
        outputs = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in self.outputs
        ]
        constants = [initializer(name, array) for name, array in self.constants.items()]
        graph = helper.make_graph(nodes, "motionserve", inputs, outputs, constants)
        domains = sorted({node.domain for node in self.nodes} | {""})
        opsets = [helper.make_opsetid(domain, 1 if domain else _OPSET) for domain in domains]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)


@dataclass(frozen=True)
class PreparedGraph:
    """A graph as ONNX Runtime loads it: a serialised model, and its weights in mapped memory."""

    model: bytes
    weights: memoryview


def pack(g: Graph) -> PreparedGraph:
    """Serialise `g`, moving its large constants into one buffer. `g` is left without them."""
    offsets, size = {}, 0
    # Small ones lie together, so that reading them does not bring back the pages of packed ones.
    for name, array in sorted(g.constants.items(), key=lambda item: item[1].nbytes):
        if array.nbytes > _INLINE_BYTES:
            offsets[name] = size
            size += array.nbytes + -array.nbytes % _ALIGNMENT
    model, memory = g.model(offsets).SerializeToString(), mmap.mmap(-1, max(size, 1))
    for name, offset in offsets.items():
        array = g.constants.pop(name)
        np.ndarray(array.shape, array.dtype, memory, offset)[...] = array
    return PreparedGraph(model, memoryview(memory)[:size])
