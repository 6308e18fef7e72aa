"""The planner actor: a `SessionHost` in a Ray process of its own."""

import contextlib
import functools
import gc
import logging
import os

from ...client.errors import ServiceError
from ...motion import InputError
from ...planner import AgentState, Command
from ...planner.graph.sessions import plan_on_graph
from ...styles import IDLE
from .. import logs
from ..background import repeat
from ..catalog import Catalog
from ..settings import Settings
from ..store import open_store
from . import pipeline
from .carpool import Carpool
from .engines import plan_on_networks
from .host import Reply, SessionHost
from .session import Operation

TIDY_SECONDS = 0.5


class SessionActor:
    """It hosts one session, or several once the pool is at its cap. Refusals are returned."""

    def __init__(self, settings: Settings, catalog: Catalog, stages: pipeline.StageHandles) -> None:
        logs.adopt("ray.serve", logging.WARNING)
        self._catalog = catalog
        self._infer = Carpool(functools.partial(pipeline.infer, stages))
        idle_seconds = settings.sessions.idle_seconds
        self._host = SessionHost(catalog, open_store(settings), self._infer, idle_seconds)

    async def warm_up(self) -> int:
        """Plan for nobody, so that no user waits for connections. Returns the process id."""
        self._tidying = repeat(self._host.tidy, TIDY_SECONDS)
        catalog = self._catalog
        agent = AgentState.standing(catalog.styles[IDLE])
        plan_on_graph(catalog.graph, agent, Command(move=(0, 1)))
        with contextlib.suppress(ServiceError):  # a stage that is still loading is no fault here
            await plan_on_networks(agent, Command(), catalog, functools.partial(self._infer, {}))
        gc.freeze()  # spares later collections the many objects that imports made
        return os.getpid()

    async def adopt(self, session_id: str) -> ServiceError | None:
        try:
            await self._host.adopt(session_id)
        except ServiceError as refusal:
            return refusal

    async def apply(
        self, session_id: str, operation: Operation, dtype: type
    ) -> Reply | ServiceError | None:
        try:
            return await self._host.apply(session_id, operation, dtype)
        except ServiceError as refusal:
            return refusal
        except InputError as error:
            return ServiceError("bad_request", str(error))
        except Exception as error:
            logs.failure("request_failed", error, session=session_id, kind=operation.kind)
            return ServiceError("internal", "The request failed; the session is unchanged.")

    async def release(self, session_id: str) -> None:
        await self._host.release(session_id)

    async def forget(self, session_id: str) -> None:
        self._host.forget(session_id)

    async def census(self) -> dict[str, bool]:
        return self._host.census()
