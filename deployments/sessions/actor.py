"""The session actor: a `SessionHost` in a Ray process of its own."""

import contextlib
import functools
import gc
import os

from ...client import ServiceError
from ...core import InputError
from ...inference import STAGES
from ...planner import AgentState, Command
from .. import logs
from ..background import repeat
from ..calls import returns_refusals
from ..catalog import Catalog
from ..settings import Settings
from ..store import open_store
from . import pipeline
from .host import Reply, SessionHost
from .operations import Operation
from .planning import BatchPlanner

EVICT_SECONDS = 0.5


class SessionActor:
    """Hosts one session, or several once the pool is at its cap. The methods are the host's."""

    def __init__(self, settings: Settings, catalog: Catalog, stages: pipeline.StageHandles) -> None:
        logs.configure("ray.serve")
        self._catalog = catalog
        infer = functools.partial(pipeline.infer, stages)
        max_batch = min(settings.stage(name).max_batch for name in STAGES)
        self._planner = BatchPlanner(catalog.engines.values(), infer, max_batch)
        idle_seconds = settings.sessions.idle_seconds
        self._host = SessionHost(catalog, open_store(settings), self._planner, idle_seconds)

    async def warm_up(self) -> int:
        """Make a plan, so that no user waits for connections. Returns the process id."""
        self._evicting = repeat(self._host.evict_idle, EVICT_SECONDS)
        for engine in self._catalog.engines.values():
            with contextlib.suppress(ServiceError):  # a stage may still be loading
                await self._planner.plan(engine, AgentState.initial(engine.standing), Command())
        gc.freeze()  # spares later collections the many objects that imports made
        return os.getpid()

    @returns_refusals
    async def load(self, session_id: str) -> None:
        await self._host.load(session_id)

    @returns_refusals
    async def apply(self, session_id: str, operation: Operation, dtype: type) -> Reply | None:
        try:
            return await self._host.apply(session_id, operation, dtype)
        except (InputError, ServiceError):
            raise
        except Exception as error:
            logs.failure("request_failed", error, session=session_id, kind=type(operation).__name__)
            raise ServiceError(
                "internal", "The request failed; the session is unchanged."
            ) from None

    async def release(self, session_id: str) -> None:
        await self._host.release(session_id)

    async def forget(self, session_id: str) -> None:
        self._host.forget(session_id)

    async def list_sessions(self) -> dict[str, bool]:
        return self._host.list_sessions()
