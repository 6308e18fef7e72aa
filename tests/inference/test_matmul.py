"""Each kind of product against NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx.reference import ReferenceEvaluator

from motionserve.inference.onnx import matmul
from motionserve.inference.onnx.builder import Graph, gemm, pack
from motionserve.inference.onnx.providers import Network


def layer(inputs, outputs, rows, seed=0):
    random = np.random.default_rng(seed)
    shapes = (rows, inputs), (outputs, inputs), (outputs,)
    x, matrix, bias = (random.normal(size=shape).astype(np.float32) for shape in shapes)
    return x, matrix / np.float32(inputs**0.5), bias


def graph_of(product, matrix, bias):
    g = Graph({})
    g.output("y", product(g, g.input("x", np.float32, "rows", matrix.shape[1]), matrix, bias))
    return g


def multiplier(product, matrix, bias):
    network = Network(pack(graph_of(product, matrix, bias)))
    return lambda x: network({"x": x})["y"]


@settings(max_examples=20)
@given(
    st.sampled_from([(512, 512), (1536, 144), (272, 1040), (520, 512), (512, 413), (24, 8)]),
    st.integers(1, 70),
)
def test_this_machines_float32_product_is_exact(shape, rows):
    x, matrix, bias = layer(*shape, rows)
    result = multiplier(matmul.choose_matmul("cpu", "float32"), matrix, bias)(x)
    np.testing.assert_allclose(result, x.astype(float) @ matrix.T + bias, atol=2e-5)


def test_at_most_one_layout_passes_the_trial():
    assert not all(matmul._is_exact(matmul.BlockedMatmul(block)) for block in (8, 16))
    assert matmul._is_exact(gemm)
    assert matmul._is_exact(matmul.Int8Matmul(63))
    assert not matmul._is_exact(lambda g, rows, *_: g.NoSuchOperator(rows))


@pytest.mark.parametrize("product", [matmul.choose_matmul("cpu", "int8"), matmul.Int8Matmul(63)])
def test_int8_keeps_small_rows_and_outputs_as_exact_as_large_ones(product):
    x, matrix, bias = layer(256, 96, 12)
    x *= np.geomspace(1e-3, 1e3, 12, dtype=np.float32)[:, None]
    matrix *= np.geomspace(1e-2, 1e2, 96, dtype=np.float32)[:, None]
    error = multiplier(product, matrix, 0 * bias)(x) - x @ matrix.T
    relative = error / np.outer(x.std(axis=1), np.linalg.norm(matrix, axis=1))
    assert 1e-4 < np.abs(relative).max() < 0.08


@pytest.mark.parametrize("neighbour", [0.0, 1e30, np.inf, np.nan])
def test_an_int8_row_does_not_depend_on_its_neighbours(neighbour):
    x, matrix, bias = layer(128, 64, 9)
    multiply = multiplier(matmul.choose_matmul("cpu", "int8"), matrix, bias)
    alone = multiply(x[:4])
    x[4:] = neighbour
    np.testing.assert_array_equal(multiply(x)[:4], alone)


def test_int8_takes_rows_and_outputs_of_zeros():
    x, matrix, bias = layer(128, 64, 3)
    x[1], matrix[5] = 0, 0
    result = multiplier(matmul.choose_matmul("cpu", "int8"), matrix, bias)(x)
    np.testing.assert_array_equal(result[1], bias)
    np.testing.assert_array_equal(result[:, 5], bias[5])


def test_float16_rounds_to_half_precision():
    # ONNX's own evaluator really computes in float16, which ONNX Runtime's CPU provider may not.
    x, matrix, bias = layer(256, 64, 5)
    model = graph_of(matmul.Float16Matmul(), matrix, bias).model()
    (result,) = ReferenceEvaluator(model).run(None, {"x": x})
    assert result.dtype == np.float32
    assert 1e-4 < np.abs(result - (x @ matrix.T + bias)).max() < 1e-2
