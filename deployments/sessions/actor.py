"""The session actor: a `SessionHost` in a Ray process of its own."""

import asyncio
import contextlib
import functools
import gc
import math
import os
import time
from pathlib import Path
from typing import NamedTuple

from ...client import ServiceError
from ...core import InputError
from ...inference import STAGES
from ...motion import physics
from ...planner import AgentState, Command
from .. import logs
from ..actors import Actors
from ..background import repeat
from ..calls import returns_refusals
from ..catalog import Catalog
from ..settings import Settings
from ..store import open_store
from ..unix_calls import listen
from . import pipeline
from .host import Reply, SessionHost
from .operations import Operation
from .planning import BatchPlanner

EVICT_SECONDS = 0.5
ORPHAN_SECONDS = 30.0
"""An actor that nobody has called for this long ends itself. Its directory calls every second."""
GRACE_SECONDS = 0.005
"""How long the first answer of a batch waits for the others."""
_WARM_UP_PLANS = 3


class Request(NamedTuple):
    """The arguments of `SessionHost.apply`."""

    session_id: str
    operation: Operation
    dtype: type


class Unfinished:
    """The answer to a request that is still being worked on. Send it again for its outcome."""


Answer = Reply | ServiceError | Unfinished | None


class SessionActor:
    """Hosts one session, or several once the pool is at its cap. Most methods are the host's."""

    def __init__(
        self,
        socket: Path | None,
        settings: Settings,
        catalog: Catalog,
        stages: pipeline.StageHandles,
        actors: Actors,
    ) -> None:
        logs.configure("ray.serve")
        self._catalog, self._default_engine, self._actors = catalog, settings.engine, actors
        self._has_rooms = settings.rooms
        infer = functools.partial(pipeline.infer, stages)
        max_batch = min(settings.stage(name).max_batch for name in STAGES)
        self._planner = BatchPlanner(catalog.engines.values(), infer, max_batch, catalog.room)
        idle_seconds = settings.sessions.idle_seconds
        self._host = SessionHost(catalog, open_store(settings), self._planner, idle_seconds)
        self._unfinished: dict[str, asyncio.Task[Answer]] = {}
        self._called_at = time.monotonic()
        self._maintaining = repeat(self._maintain, EVICT_SECONDS)
        self._listening = socket and asyncio.create_task(listen(self, socket))

    async def warm_up(self) -> tuple[int, float]:
        """Plan in every style, so that no user waits for a connection or a cache.

        Returns the process id, and the seconds of the default engine's quickest plan.
        """
        self._called_at = quickest = math.inf
        physics.warm_up()
        if self._has_rooms:
            self._planner.warm_up_avoidance()
        try:
            for name, engine in self._catalog.engines.items():
                agent = AgentState.initial(engine.standing)
                with contextlib.suppress(ServiceError):  # a stage may still be loading
                    commands = [Command(style, move=(0, 1)) for style in engine.styles]
                    plans = (self._planner.plan(engine, agent, each) for each in commands)
                    await asyncio.gather(*plans, return_exceptions=True)
                    for _ in range(_WARM_UP_PLANS):
                        started = time.monotonic()
                        await self._planner.plan(engine, agent, Command())
                        if name == self._default_engine:
                            quickest = min(quickest, time.monotonic() - started)
        finally:
            self._called_at = time.monotonic()
        gc.freeze()  # spares later collections the many objects that imports made
        return os.getpid(), quickest

    @returns_refusals
    async def load(self, session_id: str) -> None:
        await self._host.load(session_id)

    async def apply(self, requests: list[Request]) -> list[Answer]:
        """Work on all requests at once, and answer when the first are done, or refused."""
        self._called_at = time.monotonic()
        tasks = [
            self._unfinished.pop(request.operation.nonce, None)
            or asyncio.ensure_future(self._apply(request))
            for request in requests
        ]
        _, running = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        if running:
            _, running = await asyncio.wait(running, timeout=GRACE_SECONDS)
        for request, task in zip(requests, tasks, strict=True):
            if task in running:
                self._unfinished[nonce := request.operation.nonce] = task
                task.get_loop().call_later(ORPHAN_SECONDS, self._unfinished.pop, nonce, None)
        return [Unfinished() if task in running else task.result() for task in tasks]

    async def release(self, session_ids: list[str]) -> None:
        await asyncio.gather(*map(self._host.release, session_ids))

    async def forget(self, session_id: str) -> None:
        self._host.forget(session_id)

    async def list_sessions(self) -> dict[str, bool]:
        self._called_at = time.monotonic()
        return self._host.list_sessions()

    @returns_refusals
    async def _apply(self, request: Request) -> Answer:
        try:
            return await self._host.apply(*request)
        except (InputError, ServiceError):
            raise
        except Exception as error:
            kind = type(request.operation).__name__
            logs.failure("request_failed", error, session=request.session_id, kind=kind)
            return ServiceError("internal", "The request failed; the session is unchanged.")

    async def _maintain(self) -> None:
        await self._host.evict_idle()
        if time.monotonic() - self._called_at > ORPHAN_SECONDS:
            logs.info("actor_stopped", reason="orphaned")
            self._actors.exit()
