"""The least time in which this machine could do a plan's products with weights.

A batch must read each weight once and multiply it by each of its rows. If the two overlap
perfectly, it takes the longer of them. Both rates are measured, in turns with the plans.
"""

import re
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from ..inference import Bundle, networks
from ..inference.architecture import REQUEST_FRAMES, StageName
from ..inference.graph import Graph, Value, pack
from ..inference.options import Precision
from ..inference.products import choose_product
from ..inference.providers import Network
from ..inference.runtime import Builder
from ..styles.style import KEY_FRAMES

_NETWORKS: list[tuple[StageName, Builder]] = [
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
class Work:
    """What one plan asks of the machine."""

    weight_bytes: int
    operations: dict[Precision, int]
    """Multiplications and additions, in each precision."""

    def seconds(self, batch: int, reading: float, rates: dict[Precision, float]) -> float:
        """A batch's floor, from the seconds to read the weights and the operations a second."""
        return max(reading, batch * sum(n / rates[kind] for kind, n in self.operations.items()))


class _Layers(Graph):
    """Notes each product's name, weights and whether it is an inner one."""

    layers: list[tuple[str, int, bool]]

    def affine(
        self, rows: Value, matrix: np.ndarray, bias: np.ndarray, name: str, *, inner: bool
    ) -> Value:
        self.layers.append((name, matrix.size, inner))
        return name


def plan_work(bundle: Bundle, tokens: int, precision: Precision) -> Work:
    size, operations = 0, dict.fromkeys(("float32", precision), 0)
    for stage, build in _NETWORKS:
        shapes = bundle.architecture.shapes(stage)
        g = _Layers({name: np.broadcast_to(np.float32(0), shape) for name, shape in shapes.items()})
        g.layers = []
        build(g, bundle.architecture, bundle.statistics)
        for name, weights, inner in g.layers:
            kind = precision if inner and build is not networks.duration_network else "float32"
            fixed, each = next(rows for pattern, rows in _ROWS.items() if re.search(pattern, name))
            operations[kind] += 2 * weights * (fixed + each * tokens)
            size += weights * np.dtype(kind).itemsize if fixed or each else 0
    return Work(size, operations)  # pyright: ignore[reportArgumentType]


class Reading:
    """Reads as many bytes as the weights have, so from the same level of cache or memory."""

    def __init__(self, size: int, threads: int, pool: Executor) -> None:
        self._parts = np.array_split(np.ones(size // 4, np.float32), threads)
        self._map = pool.map if threads > 1 else map

    def __call__(self) -> None:
        list(self._map(np.max, self._parts))


class Multiplying:
    """A product that is large enough to run at ONNX Runtime's peak."""

    ROWS, WIDTH = 384, 2048
    OPERATIONS = 2 * ROWS * WIDTH**2

    def __init__(self, precision: Precision, threads: int) -> None:
        matrix = np.random.default_rng(0).random((self.WIDTH, self.WIDTH), np.float32)
        g = Graph({})
        rows = g.input("x", np.float32, "rows", self.WIDTH)
        g.output("y", choose_product("cpu", precision)(g, rows, matrix, matrix[0]))
        self._network, self._rows = Network(pack(g), threads=threads), matrix[: self.ROWS].copy()

    def __call__(self) -> None:
        self._network({"x": self._rows})
