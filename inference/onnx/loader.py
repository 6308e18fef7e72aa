"""Loading a bundle's networks into ONNX Runtime, through the cache of prepared graphs."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path

from ...motion import features, layout, statistics
from ...styles import style
from .. import architecture, cpus
from ..architecture import Architecture, StageName
from ..bundle import Bundle, Weights
from ..options import Precision, RuntimeOptions
from . import builder, graph_cache, layers, matmul, networks, providers
from .builder import Graph, PreparedGraph
from .providers import Network

GraphBuilder = Callable[[Graph, Architecture, statistics.Statistics], None]


class NetworkLoader:
    """Loads one stage's networks from the cache, or else from weights that it reads once."""

    def __init__(self, bundle: Bundle, stage: StageName, options: RuntimeOptions) -> None:
        if options.device == "cuda":
            providers.require_cuda()
        # A cached graph must not hide that the bundle is damaged.
        bundle.checked_path(f"{stage}.safetensors")
        self._statistics = bundle.statistics
        self._bundle, self._options = bundle, options
        self._stage: StageName = stage
        parameters = bundle.architecture.parameter_count(stage)
        on_cpu = options.device == "cpu"
        self.threads = cpus.stage_threads(parameters, options.threads) if on_cpu else 1

    def network(self, build: GraphBuilder, precision: Precision | None = None) -> Network:
        """Load the graph that `build` defines, by default at the options' precision."""
        bundle, device = self._bundle, self._options.device
        kernel = matmul.choose_matmul(device, precision or self._options.precision)

        def prepare() -> PreparedGraph:
            g = Graph(self._weights, kernel)
            build(g, bundle.architecture, self._statistics)
            return builder.pack(g)

        # The kernel's name or repr covers all that depends on the CPU, such as the block size.
        kernel_name = getattr(kernel, "__name__", kernel)
        key = (bundle.identity, build.__name__, kernel_name, providers.VERSION, _code_hash())
        prepared = graph_cache.cached(repr(key), prepare)
        network = Network(prepared, device, self.threads)
        graph_cache.release_pages(prepared)
        return network

    @cached_property
    def _weights(self) -> Weights:
        return self._bundle.weights(self._stage)


@cache
def _code_hash() -> str:
    """Hash the modules that decide what is in a graph, wherever their files are."""
    modules = (architecture, layers, builder, networks, matmul, features, layout, statistics, style)
    code = b"".join(Path(inspect.getfile(module)).read_bytes() for module in modules)
    return hashlib.sha256(code + sys.byteorder.encode()).hexdigest()
