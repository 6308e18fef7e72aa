"""A graph in ONNX's own form. No other module imports `onnx`."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from .graph import WEIGHTS_FILE, Graph, Value

OPSET = 20
IR_VERSION = 9


def to_onnx(g: Graph, offsets: dict[Value, int]) -> onnx.ModelProto:
    nodes = [
        helper.make_node(operator, inputs, [name], name, domain=domain, **attributes)
        for operator, inputs, name, domain, attributes in g.nodes
    ]
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)
        for name, (dtype, shape) in g.inputs.items()
    ]
    outputs = [
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in g.outputs
    ]
    constants = [
        _reference(name, array, offsets[name])
        if name in offsets
        else numpy_helper.from_array(array, name)
        for name, array in g.constants.items()
    ]
    graph = helper.make_graph(nodes, "motionserve", inputs, outputs, constants)
    domains = sorted({node.domain for node in g.nodes} | {""})
    opsets = [helper.make_opsetid(domain, 1 if domain else OPSET) for domain in domains]
    return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)


def _reference(name: str, array: np.ndarray, offset: int) -> onnx.TensorProto:
    place = {"location": WEIGHTS_FILE, "offset": offset, "length": array.nbytes}
    return onnx.TensorProto(
        name=name,
        dims=array.shape,
        data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
        data_location=onnx.TensorProto.EXTERNAL,
        external_data=[onnx.StringStringEntryProto(key=k, value=str(v)) for k, v in place.items()],
    )
