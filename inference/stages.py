"""The three stages. Each is a function of arrays, batch first, with no state."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from ..styles import DURATIONS
from . import packing, sampling
from .architecture import CODE_HEADS, CODES, MIN_TOKENS, StageName
from .bundle import Bundle
from .onnx import networks
from .onnx.loader import NetworkLoader
from .onnx.providers import Network
from .options import RuntimeOptions
from .packing import Arrays

_DURATION_NOT_GIVEN = len(DURATIONS) + 1


class Stage(ABC):
    """One step of the pipeline. It is stateless, and may be called from several threads.

    Loading raises `ModelError` for a damaged bundle or a device that is not available.
    """

    name: ClassVar[StageName]
    provider: str
    """The ONNX Runtime execution provider in use."""
    threads: int
    """The CPU threads in use."""

    def __init__(self, bundle: Bundle, options: RuntimeOptions) -> None:
        loader = NetworkLoader(bundle, self.name, options)
        self._network = self._load(loader)
        self.provider, self.threads = self._network.provider, loader.threads

    @abstractmethod
    def _load(self, loader: NetworkLoader) -> Network: ...

    @abstractmethod
    def __call__(self, arrays: Arrays) -> Arrays:
        """Return the arrays that this stage adds to a request and the earlier stages' results."""


class RootStage(Stage):
    """Predicts each plan's length, `tokens` [B], and its `root_path` [T, 4, 5]."""

    name = "root"

    def _load(self, loader: NetworkLoader) -> Network:
        # Always exact: it is small, and a changed duration changes the whole plan.
        self._duration = loader.network(networks.duration_network, "float32")
        return loader.network(networks.path_network)

    def __call__(self, arrays: Arrays) -> Arrays:
        fixed = arrays["fixed_tokens"]
        hint = np.where(fixed > 0, fixed - MIN_TOKENS, _DURATION_NOT_GIVEN)
        no_tokens = packing.indices((0,) * len(fixed), networks.ROOT_PREFIX)
        first = self._duration(arrays | no_tokens | {"hint": hint})

        logits = first["duration_logits"]
        allowed = np.where(arrays["allowed_tokens"], logits[:, : len(DURATIONS)], -np.inf)
        tokens = np.where(fixed > 0, fixed, MIN_TOKENS + allowed.argmax(-1))
        indices = packing.indices(tuple(tokens.tolist()), networks.ROOT_PREFIX)
        path = self._network(arrays | first | indices)
        return {"duration_logits": logits, "tokens": tokens} | path


class PoseStage(Stage):
    """Predicts the `codes` [T, 8] that describe the body along the root's path."""

    name = "pose"

    def _load(self, loader: NetworkLoader) -> Network:
        return loader.network(networks.pose_network)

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
    """Decodes the codes into `motion` [T, 4, 413].

    A model that was converted from NVIDIA's release adds `filter_root` [B], as its root jitters.
    """

    name = "vq"

    def __init__(self, bundle: Bundle, options: RuntimeOptions) -> None:
        super().__init__(bundle, options)
        self._is_released = bundle.manifest.origin is not None

    def _load(self, loader: NetworkLoader) -> Network:
        return loader.network(networks.vq_network)

    def __call__(self, arrays: Arrays) -> Arrays:
        tokens = arrays["tokens"]
        motion = self._network(arrays | packing.indices(tuple(tokens.tolist()), 0))
        return motion | {"filter_root": np.ones(len(tokens), bool)} if self._is_released else motion


STAGE_TYPES: dict[StageName, type[Stage]] = {
    stage.name: stage for stage in (RootStage, PoseStage, VqStage)
}
