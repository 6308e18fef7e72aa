"""A replica of one stage. It loads only that stage's weights."""

import asyncio
from typing import Any

from ...inference import Arrays, ModelError, StageName, open_model
from ...inference.stages import STAGE_TYPES
from .. import logs
from ..settings import Settings
from .batching import Batcher, Result

STALLED_SECONDS = 3.0
"""A replica whose batch has run for this long is not ready."""
STUCK_SECONDS = 30.0
"""After this long, Ray Serve is told to replace it."""


class StageWorker:
    """Runs one stage. Raises `ModelError` if the model on this node does not have `identity`."""

    def __init__(self, name: StageName, settings: Settings, identity: str) -> None:
        self._name = name
        bundle, options = open_model(settings.model), settings.runtime(name)
        if bundle.identity != identity:
            raise ModelError(f"{bundle.folder} is not the model that the service was started with.")
        stage, own = STAGE_TYPES[name](bundle, options), settings.stage(name)
        self._batcher = Batcher(stage, max_batch=own.max_batch, wait_seconds=own.batch_wait_seconds)
        self._description = options.model_dump() | {
            "provider": stage.provider,
            "threads": stage.threads,
        }
        logs.info("stage_ready", stage=name, **self._description)

    async def __call__(self, request: Arrays, plans: int = 1) -> Result:
        """The stage's outputs for a request that holds `plans` plans."""
        return await self._batcher.submit(request, plans)

    async def describe(self) -> dict[str, Any]:
        """How the stage runs. Like a request, it is not answered while the stage is stalled."""
        while self._batcher.busy_seconds > STALLED_SECONDS:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        return self._description

    async def check_health(self) -> None:
        if self._batcher.busy_seconds > STUCK_SECONDS:
            raise RuntimeError(f"The {self._name} stage has been on one batch for too long.")
