"""The roofline model of a plan: the least time that its matrix products could take here.

A batch must read each weight once and multiply it by each of its rows. If the two overlap
perfectly, it takes the longer of them. Reports call that time the floor.
"""

import re
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from ..inference import REQUEST_FRAMES, Bundle, Precision, StageName
from ..inference.onnx import networks
from ..inference.onnx.builder import Graph, Value, pack
from ..inference.onnx.loader import GraphBuilder
from ..inference.onnx.matmul import choose_matmul
from ..inference.onnx.providers import Network
from ..styles import KEY_FRAMES

_NETWORKS: list[tuple[StageName, GraphBuilder]] = [
    ("root", networks.duration_network),
    ("root", networks.path_network),
    ("pose", networks.pose_network),
    ("vq", networks.vq_network),
]
_ROWS = {  # of a layer, by the first pattern in its name: for each plan, and for each token
    r"_proj_pose_token_emb": (0, 0),  # its input is constant
    r"_proj_num_token_output": (1, 0),
    r"_proj_(start|end)_input": (KEY_FRAMES, 0),
    r"target_cond|_proj_local_pose|_root_value$": (REQUEST_FRAMES, 0),
    r"_shared_transformer": (networks.ROOT_PREFIX, 0),
    r"_root_token_transformer": (networks.ROOT_PREFIX, 1),
    r"^\w+\.model\.(3\.2|4|6)$": (0, 4),
    r"^\w+\.(model\.(2\.2|3\.0)|external_cond_blocks\.2)": (0, 2),
    r"": (0, 1),
}


@dataclass(frozen=True)
class PlanCost:
    """The bytes that one plan reads, and the arithmetic that it does."""

    weight_bytes: int
    operations: dict[Precision, int]
    """Multiplications and additions, in each precision."""

    def seconds(self, batch: int, reading: float, rates: dict[Precision, float]) -> float:
        """A batch's floor, from the seconds to read the weights and `rates` in operations/s."""
        return max(reading, batch * sum(n / rates[kind] for kind, n in self.operations.items()))


class _LayerRecorder(Graph):
    """Records each product's name, number of weights, and whether it may be quantised."""

    layers: list[tuple[str, int, bool]]

    def affine(
        self, rows: Value, matrix: np.ndarray, bias: np.ndarray, name: str, *, inner: bool
    ) -> Value:
        self.layers.append((name, matrix.size, inner))
        return name


def plan_cost(bundle: Bundle, tokens: int, precision: Precision) -> PlanCost:
    """The cost of one plan of `tokens` tokens, counted from the networks' shapes."""
    size, operations = 0, dict.fromkeys(("float32", precision), 0)
    for stage, build in _NETWORKS:
        shapes = bundle.architecture.shapes(stage)
        g = _LayerRecorder(
            {name: np.broadcast_to(np.float32(0), shape) for name, shape in shapes.items()}
        )
        g.layers = []
        build(g, bundle.architecture, bundle.statistics)
        for name, weights, inner in g.layers:
            kind = precision if inner and build is not networks.duration_network else "float32"
            fixed, each = next(rows for pattern, rows in _ROWS.items() if re.search(pattern, name))
            operations[kind] += 2 * weights * (fixed + each * tokens)
            size += weights * np.dtype(kind).itemsize if fixed or each else 0
    return PlanCost(size, operations)  # pyright: ignore[reportArgumentType]


class BandwidthProbe:
    """Each call reads `size` bytes, as from the cache level that weights of that size fit."""

    def __init__(self, size: int, threads: int, pool: Executor) -> None:
        self._parts = np.array_split(np.ones(size // 4, np.float32), threads)
        self._map = pool.map if threads > 1 else map

    def __call__(self) -> None:
        list(self._map(np.max, self._parts))


class MatmulProbe:
    """Each call does a matrix product large enough to reach ONNX Runtime's peak rate."""

    ROWS, WIDTH = 384, 2048
    OPERATIONS = 2 * ROWS * WIDTH**2

    def __init__(self, precision: Precision, threads: int) -> None:
        matrix = np.random.default_rng(0).random((self.WIDTH, self.WIDTH), np.float32)
        g = Graph({})
        rows = g.input("x", np.float32, "rows", self.WIDTH)
        g.output("y", choose_matmul("cpu", precision)(g, rows, matrix, matrix[0]))
        self._network, self._rows = Network(pack(g), threads=threads), matrix[: self.ROWS].copy()

    def __call__(self) -> None:
        self._network({"x": self._rows})
