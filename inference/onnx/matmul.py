"""Matrix multiplication kernels for each precision. A plan spends nearly all its time here."""

import zlib
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..options import Device, Precision
from . import graph_cache
from .builder import Graph, Matmul, Value, gemm, pack
from .providers import VERSION, Network

_MIN_BLOCKED_WEIGHTS = 2**17  # weights; a smaller matrix does not repay changing the rows' layout
_FLOAT32, _FLOAT16 = 1, 10  # ONNX's numbers for these types


def choose_matmul(device: Device, precision: Precision) -> Matmul:
    """Choose the fastest `Matmul` of that precision on this machine."""
    if precision == "float16":
        return Float16Matmul()
    if precision == "int8":
        return _best_int8()
    return _best_float32() if device == "cpu" else gemm


@dataclass(frozen=True)
class BlockedMatmul:
    """Float32, as a 1 × 1 convolution over a row of pixels in ONNX Runtime's NCHWc layout.

    With a dozen rows, Gemm waits for a panel of weights and then computes on it. This kernel takes
    short steps along four streams, so the CPU fetches the next weights while it computes. It also
    reads them straight from the cache's file, where Gemm packs a private copy.
    """

    block: int
    """Channels in a vector register: 16 with AVX-512, 8 with AVX2."""

    def __call__(self, g: Graph, rows: Value, matrix: np.ndarray, bias: np.ndarray) -> Value:
        outputs, inputs = matrix.shape
        if outputs % self.block or inputs % self.block or matrix.size < _MIN_BLOCKED_WEIGHTS:
            return gemm(g, rows, matrix, bias)
        tiles = matrix.reshape(-1, self.block, inputs // self.block, self.block)
        kernel = tiles.transpose(0, 2, 3, 1).reshape(outputs, inputs, 1, 1)
        domain = "com.microsoft.nchwc"
        pixels = g.ReorderInput(g.Reshape(rows, [1, 1, -1, inputs]), channels_last=1, domain=domain)
        pixels = g.Conv(pixels, kernel, bias, domain=domain)
        pixels = g.ReorderOutput(pixels, channels=outputs, channels_last=1, domain=domain)
        return g.Reshape(pixels, [-1, outputs])


@dataclass(frozen=True)
class Int8Matmul:
    """Int8 weights with a scale for each output, and activations with a scale for each row.

    ONNX Runtime's own dynamic quantisation has one scale for all rows, so a plan would depend on
    the others in its batch.
    """

    limit: int
    """The largest weight: 127, or 63 where sums of two products must fit 16 bits."""

    def __call__(self, g: Graph, rows: Value, matrix: np.ndarray, bias: np.ndarray) -> Value:
        steps = np.maximum(np.abs(matrix).max(axis=1), 1e-20) / self.limit
        weights = g.constant(np.rint(matrix.T / steps), np.int8)
        largest = g.ReduceMax(g.Abs(rows), [1])  # a row of zeros takes any levels, times zero
        zero = g.constant(128, np.uint8)
        levels = g.QuantizeLinear(g.Div(rows, largest), 1 / 127, zero)
        product = g.MatMulIntegerToFloat(
            levels, weights, largest, steps / 127, zero, domain="com.microsoft"
        )
        return g.Add(product, bias)


@dataclass(frozen=True)
class Float16Matmul:
    """Only the product is in float16: norms, softmax and the residual sums stay in float32."""

    def __call__(self, g: Graph, rows: Value, matrix: np.ndarray, bias: np.ndarray) -> Value:
        halves = g.constant(matrix, np.float16), g.constant(bias, np.float16)
        product = g.Gemm(g.Cast(rows, to=_FLOAT16), *halves, transB=1)
        return g.Cast(product, to=_FLOAT32)


# ONNX Runtime picks its kernels by CPU and does not say which, so these try them out.


@cache
def _best_float32() -> Matmul:
    return next(filter(_is_exact, (BlockedMatmul(16), BlockedMatmul(8))), gemm)


@cache
def _best_int8() -> Matmul:
    return Int8Matmul(127 if _is_exact(Int8Matmul(127)) else 63)  # x86 without VNNI saturates


def _is_exact(matmul: Matmul) -> bool:
    """Check that a kernel runs and is right on factors of ±1, which saturate int8."""
    random = np.random.default_rng(0)
    rows, matrix = (np.sign(random.standard_normal((count, 512), np.float32)) for count in (7, 512))

    def build() -> Graph:
        g = Graph({})
        g.output("y", matmul(g, g.input("x", np.float32, "rows", 512), matrix, matrix[0]))
        return g

    # The trial's graph is cached, and its outcome is not: machines may share a cache.
    g = build()
    key = g.nodes, [zlib.crc32(array.tobytes()) for array in g.constants.values()], VERSION
    trial = graph_cache.cached(repr(key), lambda: pack(build()), "trials")
    try:
        result = Network(trial)({"x": rows})["y"]
    except Exception:  # this build has no such kernel; its errors have no common base
        return False
    return np.allclose(result, np.einsum("ri,oi->ro", rows, matrix) + matrix[0], atol=1e-2)
