"""From a bundle's weights to networks that are ready to run."""

import hashlib
import math
import sys
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from ..motion import features, layout, statistics
from ..styles import style
from . import architecture, blocks, cpus, graph, graph_cache, networks, products, providers
from .architecture import Architecture, StageName
from .bundle import Bundle, ModelError, Weights
from .graph import Graph, Prepared
from .products import Precision
from .providers import Device, Network

Builder = Callable[[Graph, Architecture, statistics.Statistics], None]


class RuntimeOptions(BaseModel):
    """How a stage runs."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    device: Device = "cpu"
    precision: Precision = "float32"
    threads: Annotated[int, Field(ge=1, le=256)] | None = None
    """The most threads to use. A stage takes fewer if it is small or is granted fewer CPUs."""

    @model_validator(mode="after")
    def _precision_suits_device(self) -> Self:
        if (self.device, self.precision) == ("cpu", "float16"):
            raise ModelError("float16 is for the device cuda. On a CPU, choose float32 or int8.")
        if (self.device, self.precision) == ("cuda", "int8"):
            raise ModelError("int8 is for the device cpu. On CUDA, choose float32 or float16.")
        return self


class Loader:
    """Loads one stage's networks from the cache, or else from weights that it reads once."""

    def __init__(self, bundle: Bundle, stage: StageName, options: RuntimeOptions) -> None:
        if options.device == "cuda":
            providers.require_cuda()
        # A cached graph must not hide that the bundle is damaged.
        bundle.checked_path(f"{stage}.safetensors")
        self._statistics = bundle.statistics
        self._bundle, self._options = bundle, options
        self._stage: StageName = stage
        parameters = sum(map(math.prod, bundle.architecture.shapes(stage).values()))
        on_cpu = options.device == "cpu"
        self.threads = cpus.stage_threads(parameters, options.threads) if on_cpu else 1

    def network(self, build: Builder, precision: Precision | None = None) -> Network:
        bundle, device = self._bundle, self._options.device
        product = products.choose_product(device, precision or self._options.precision)

        def prepare() -> Prepared:
            g = Graph(self._weights, product)
            build(g, bundle.architecture, self._statistics)
            return graph.pack(g)

        # The product's repr says all that the CPU's features decide, such as the layout's block.
        key = (bundle.identity, build.__name__, product, providers.VERSION, _code_hash())
        prepared = graph_cache.cached(repr(key), prepare)
        network = Network(prepared, device, self.threads)
        graph_cache.release_pages(prepared)
        return network

    @cached_property
    def _weights(self) -> Weights:
        return self._bundle.weights(self._stage)


@cache
def _code_hash() -> str:
    """Of the modules that decide what is in a graph."""
    modules = (architecture, blocks, graph, networks, products, features, layout, statistics, style)
    code = b"".join(Path(module.__file__ or "").read_bytes() for module in modules)
    return hashlib.sha256(code + sys.byteorder.encode()).hexdigest()
