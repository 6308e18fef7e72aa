"""A replica of one stage. It loads only that stage's weights."""

import asyncio
import math
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ...inference import Arrays, ModelError, StageName, join, open_model, split
from ...inference.cpus import MAX_THREADS, available_cpus
from ...inference.stages import STAGE_TYPES
from .. import logs
from ..batching import Batcher
from ..settings import Settings

STALLED_SECONDS = 3.0
"""A replica whose batch has run for this long is not ready."""
STUCK_SECONDS = 30.0
"""After this long, Ray Serve is told to replace it."""

_INLINE_SECONDS = 0.003
"""A stage that can answer this soon runs on the event loop: a thread would cost as much again."""


class _Request(NamedTuple):
    arrays: Arrays
    plans: int


class StageWorker:
    """Runs one stage on whatever requests are waiting, one batch at a time.

    Raises `ModelError` if the model on this node does not have `identity`.
    """

    def __init__(self, name: StageName, settings: Settings, identity: str) -> None:
        self._name = name
        bundle, options = open_model(settings.model), settings.runtime(name)
        if bundle.identity != identity:
            raise ModelError(f"{bundle.folder} is not the model that the service was started with.")
        if options.threads is None:
            # It shares the CPUs with the other stages and the actors, and a thread that has to wait
            # for one keeps the others spinning.
            share = min(max(available_cpus() // 2, 1), MAX_THREADS)
            options = options.model_copy(update={"threads": share})
        self._stage, own = STAGE_TYPES[name](bundle, options), settings.stage(name)
        self._batcher = Batcher(self._run, max_size=own.max_batch, linger=own.batch_wait_seconds)
        self._thread = ThreadPoolExecutor(1, "stage")
        self._busy_since = self._quickest = math.inf
        self._description = options.model_dump() | {
            "provider": self._stage.provider,
            "threads": self._stage.threads,
        }
        logs.info("stage_ready", stage=name, **self._description)

    async def __call__(self, request: Arrays, plans: int = 1) -> tuple[Arrays, int]:
        """The stage's outputs for a request of `plans` plans, and the size of their batch."""
        return await self._batcher.submit(_Request(request, plans), plans)

    async def describe(self) -> dict[str, Any]:
        """How the stage runs. Like a request, it is not answered while the stage is stalled."""
        while time.monotonic() - self._busy_since > STALLED_SECONDS:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        return self._description

    async def check_health(self) -> None:
        if time.monotonic() - self._busy_since > STUCK_SECONDS:
            raise RuntimeError(f"The {self._name} stage has been on one batch for too long.")

    async def _run(self, requests: list[_Request]) -> list[tuple[Arrays, int]]:
        if self._quickest < _INLINE_SECONDS:
            return self._infer(requests)
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._infer, requests)

    def _infer(self, requests: list[_Request]) -> list[tuple[Arrays, int]]:
        batch = join([each.arrays for each in requests]) if requests[1:] else requests[0].arrays
        for name, array in batch.items():
            if array.dtype.kind == "f" and not np.isfinite(array).all():
                raise ValueError(f"{name} holds NaN or infinity")
        self._busy_since = time.monotonic()
        try:
            answer = self._stage(batch)
            self._quickest = min(self._quickest, time.monotonic() - self._busy_since)
        finally:
            self._busy_since = math.inf
        plans = sum(each.plans for each in requests)
        if len(requests) == 1:
            return [(answer, plans)]
        parts = iter(split(answer, (batch | answer)["tokens"]))
        return [(join(list(islice(parts, each.plans))), plans) for each in requests]
