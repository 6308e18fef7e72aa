"""The engines there are. One listed here is offered by `plan`, `serve` and the clients."""

from typing import TYPE_CHECKING, Literal

from .engine import Engine
from .graph.engine import GraphEngine
from .neural.engine import NeuralEngine

ENGINES: dict[str, type[Engine]] = {engine.name: engine for engine in (NeuralEngine, GraphEngine)}

if TYPE_CHECKING:
    EngineName = str
else:
    EngineName = Literal[*ENGINES]  # flags, settings and messages are validated against it
