"""The three stages. Each is a function of arrays, batch first, with no state."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from ..styles.style import DURATIONS
from . import networks, packing, sampling
from .architecture import CODE_HEADS, CODES, MIN_TOKENS, StageName
from .bundle import Bundle
from .options import RuntimeOptions
from .packing import Arrays
from .runtime import Loader

_DURATION_NOT_GIVEN = len(DURATIONS) + 1


class Stage(ABC):
    name: ClassVar[StageName]
    provider: str
    """The ONNX Runtime execution provider in use."""
    threads: int
    """The CPU threads in use."""

    @abstractmethod
    def __init__(self, bundle: Bundle, options: RuntimeOptions) -> None: ...

    @abstractmethod
    def __call__(self, arrays: Arrays) -> Arrays: ...


class RootStage(Stage):
    """How long the plan is, and where the pelvis goes."""

    name = "root"

    def __init__(self, bundle: Bundle, options: RuntimeOptions) -> None:
        loader = Loader(bundle, self.name, options)
        # Always exact: it is small, and a changed duration changes the whole plan.
        self._duration = loader.network(networks.duration_network, "float32")
        self._path = loader.network(networks.path_network)
        self.provider, self.threads = self._path.provider, loader.threads

    def __call__(self, arrays: Arrays) -> Arrays:
        fixed = arrays["fixed_tokens"]
        hint = np.where(fixed > 0, fixed - MIN_TOKENS, _DURATION_NOT_GIVEN)
        no_tokens = packing.indices((0,) * len(fixed), networks.ROOT_PREFIX)
        first = self._duration(arrays | no_tokens | {"hint": hint})

        logits = first["duration_logits"]
        allowed = np.where(arrays["allowed_tokens"], logits[:, : len(DURATIONS)], -np.inf)
        tokens = np.where(fixed > 0, fixed, MIN_TOKENS + allowed.argmax(-1))
        indices = packing.indices(tuple(tokens.tolist()), networks.ROOT_PREFIX)
        return {"duration_logits": logits, "tokens": tokens} | self._path(arrays | first | indices)


class PoseStage(Stage):
    """The codes that describe the body along that path."""

    name = "pose"

    def __init__(self, bundle: Bundle, options: RuntimeOptions) -> None:
        loader = Loader(bundle, self.name, options)
        self._network = loader.network(networks.pose_network)
        self.provider, self.threads = self._network.provider, loader.threads

    def __call__(self, arrays: Arrays) -> Arrays:
        tokens = arrays["tokens"]
        logits = self._network(arrays | packing.indices(tuple(tokens.tolist()), 0))["code_logits"]
        scores = logits
        if arrays["temperature"].any():
            plan, slot = (index[:, None] for index in packing.positions(tokens))
            draws = slot * CODE_HEADS * CODES + np.arange(CODE_HEADS * CODES)
            noise = sampling.gumbel(sampling.uniform(arrays["noise_seed"][plan], draws))
            scores = logits + (arrays["temperature"][plan] * noise).reshape(logits.shape)
        return {"code_logits": logits, "codes": scores.argmax(-1)}


class VqStage(Stage):
    """The motion that the codes stand for."""

    name = "vq"

    def __init__(self, bundle: Bundle, options: RuntimeOptions) -> None:
        loader = Loader(bundle, self.name, options)
        self._network = loader.network(networks.vq_network)
        self.provider, self.threads = self._network.provider, loader.threads

    def __call__(self, arrays: Arrays) -> Arrays:
        return self._network(arrays | packing.indices(tuple(arrays["tokens"].tolist()), 0))


STAGE_TYPES: dict[StageName, type[Stage]] = {
    stage.name: stage for stage in (RootStage, PoseStage, VqStage)
}
