"""A small builder that lets an ONNX graph be written as ordinary function calls."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

from .bundle import Weights

OPSET = 20
IR_VERSION = 9

Value = str
"""The name of a tensor in a graph."""


class Graph:
    """`graph.Relu(x)` adds a node and returns its output. Arrays and numbers become constants."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.inputs: dict[Value, onnx.ValueInfoProto] = {}
        self.outputs: list[Value] = []
        self.constants: dict[Value, np.ndarray] = {}

    def input(self, name: str, dtype: DTypeLike, *shape: int | str) -> Value:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.inputs[name] = helper.make_tensor_value_info(name, element, shape)
        return name

    def output(self, name: str, value: Value) -> None:
        """Return the float32 `value` under `name`."""
        self.outputs.append(self.Identity(value, name=name))

    def constant(self, value: Any) -> Value:
        array = np.asarray(value)
        name = f"constant_{len(self.constants)}"
        dtype = np.float32 if array.dtype.kind == "f" else np.int64
        self.constants[name] = array.astype(dtype, copy=False)
        return name

    def __getattr__(self, operator: str) -> Callable[..., Value]:
        if not operator[0].isupper():
            raise AttributeError(operator)

        def add_node(*operands: Any, name: str | None = None, **attributes: Any) -> Value:
            inputs = [x if isinstance(x, Value) else self.constant(x) for x in operands]
            output = name or f"{operator}_{len(self.nodes)}"
            self.nodes.append(helper.make_node(operator, inputs, [output], output, **attributes))
            return output

        return add_node

    def affine(self, rows: Value, matrix: np.ndarray, bias: np.ndarray, name: str) -> Value:
        """`rows` [R, I] times the transpose of `matrix` [O, I], plus `bias`. Every product with
        weights goes through here."""
        return self.Gemm(rows, matrix, bias, transB=1, name=name)

    def model(self) -> onnx.ModelProto:
        outputs = [
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
            for name in self.outputs
        ]
        constants = [numpy_helper.from_array(array, name) for name, array in self.constants.items()]
        graph = helper.make_graph(
            self.nodes, "motionserve", list(self.inputs.values()), outputs, constants
        )
        opset = helper.make_opsetid("", OPSET)
        return helper.make_model(graph, opset_imports=[opset], ir_version=IR_VERSION)
