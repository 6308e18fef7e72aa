"""Running one network on ONNX Runtime."""

import os
from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import; on by default, on Linux too

import onnxruntime

from ..motion.statistics import Statistics
from .architecture import Architecture, StageName
from .bundle import Bundle
from .graph import Graph
from .packing import Arrays

Builder = Callable[[Graph, Architecture, Statistics], None]
Device = Literal["cpu", "cuda"]
Precision = Literal["float32", "int8", "float16"]


class RuntimeOptions(BaseModel):
    """How a stage runs."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    device: Device = "cpu"
    precision: Precision = "float32"
    threads: Annotated[int, Field(ge=1, le=256)] | None = None
    """By default, chosen from the model's size and the CPUs that the process is granted."""


class Network:
    """A graph that is ready to run. It takes the arrays that it needs from those it is given."""

    def __init__(
        self, bundle: Bundle, stage: StageName, build: Builder, options: RuntimeOptions
    ) -> None:
        graph = Graph(bundle.weights(stage))
        build(graph, bundle.architecture, bundle.statistics)
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = options.threads or 1
        self._session = onnxruntime.InferenceSession(
            graph.model().SerializeToString(), settings, providers=["CPUExecutionProvider"]
        )
        self._inputs = [value.name for value in self._session.get_inputs()]
        self._outputs = [value.name for value in self._session.get_outputs()]
        self.provider: str = self._session.get_providers()[0]

    def __call__(self, arrays: Arrays) -> Arrays:
        results = self._session.run(None, {name: arrays[name] for name in self._inputs})
        return dict(zip(self._outputs, results, strict=True))  # pyright: ignore[reportReturnType]
