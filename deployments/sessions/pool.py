"""The warm pool of session actors."""

import asyncio
import contextlib
import math
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...client import ServiceError
from .. import logs
from ..actors import Actors
from ..calls import TRANSIENT_ERRORS, unavailable, unwrap
from ..catalog import Catalog
from ..settings import Settings
from .actor import SessionActor
from .capacity import Capacity
from .pipeline import StageHandles

START_SECONDS = 600.0
"""Long enough for an autoscaler to bring a node."""
CALL_SECONDS = 10.0
"""An actor that does not answer for this long is killed."""
MAX_MOVES = 8
"""Sessions that are moved from the fullest actor in one reconciliation."""


class Placement(NamedTuple):
    """The actor that has a session."""

    name: str
    handle: Any


@dataclass(eq=False)
class PooledActor:
    name: str
    process: Any
    """Ray's handle, by which it is killed."""
    handle: Any
    sessions: dict[str, float] = field(default_factory=dict)
    """When each was last placed here, by `time.monotonic()`; infinite while it is loading."""
    unstored: int = 0
    busy_at: float = field(default_factory=time.monotonic)


class ActorPool:
    """One actor for each active session and a few spares, up to a cap.

    The actors outlive the process that holds the pool, and go on serving. The pool that replaces it
    adopts them. It needs a running event loop.
    """

    def __init__(
        self,
        settings: Settings,
        catalog: Catalog,
        stages: StageHandles,
        actors: Actors,
        capacity: Capacity,
    ) -> None:
        self.actors = [
            PooledActor(name, process, actors.quickest_handle(name, process))
            for name, process in actors.list_detached().items()
        ]
        self.adopted = asyncio.gather(*map(self._adopt, self.actors))
        """Done once the sessions of earlier actors are known. Wait for it before placing one."""
        self._limits, self._runtime, self._capacity = settings.sessions, actors, capacity
        self._arguments = settings, catalog, stages, actors
        self._starting: asyncio.Task[None] | None = None

    @property
    def active(self) -> int:
        """How many sessions are awake."""
        return sum(len(actor.sessions) for actor in self.actors)

    def actor_of(self, session_id: str) -> PooledActor | None:
        return next((actor for actor in self.actors if session_id in actor.sessions), None)

    async def load(self, session_id: str) -> Placement:
        """The session's actor, or else the least loaded one, once it holds the session.

        Raises `ServiceError` if the session cannot be loaded or no actor is ready.
        """
        while self.actors:
            actor = self.actor_of(session_id) or min(self.actors, key=lambda a: len(a.sessions))
            actor.sessions[session_id] = math.inf  # so that a refresh under way keeps it
            self.grow()
            try:
                unwrap(await asyncio.wait_for(actor.handle.load.remote(session_id), CALL_SECONDS))
            except ServiceError:
                actor.sessions.pop(session_id, None)
                raise
            except TRANSIENT_ERRORS as error:
                self._discard(actor, type(error).__name__)
            else:
                actor.sessions[session_id] = time.monotonic()
                return Placement(actor.name, actor.handle)
        self.grow()
        raise unavailable("No session actor is ready.")

    async def release(self, session_id: str) -> None:
        """Put a session to sleep in the store, if the store takes it."""
        if (actor := self.actor_of(session_id)) is not None:
            await self._release(actor, [session_id])

    async def forget(self, session_id: str) -> None:
        """Drop a session that has been deleted from the store."""
        if (actor := self.actor_of(session_id)) is not None:
            del actor.sessions[session_id]
            with contextlib.suppress(*TRANSIENT_ERRORS):
                await asyncio.wait_for(actor.handle.forget.remote(session_id), CALL_SECONDS)

    def grow(self) -> None:
        """Start an actor if one is wanted. Starting several at once would starve the rest."""
        if len(self.actors) < self._wanted() and (self._starting is None or self._starting.done()):
            self._starting = asyncio.create_task(self._start_one())

    async def reconcile(self) -> None:
        """Learn which sessions fell asleep, replace dead actors, and even out the load."""
        await asyncio.gather(*map(self.refresh, list(self.actors)))
        self.grow()
        if not self.actors:
            return
        by_load = sorted(self.actors, key=lambda actor: (len(actor.sessions), actor.busy_at))
        emptiest, fullest = by_load[0], by_load[-1]
        unused = time.monotonic() - emptiest.busy_at > 2 * self._limits.idle_seconds
        if moves := min((len(fullest.sessions) - len(emptiest.sessions)) // 2, MAX_MOVES):
            # Each wakes on the emptiest actor with its next request.
            await self._release(fullest, list(fullest.sessions)[-moves:])
        elif len(self.actors) > self._wanted() and not emptiest.sessions and unused:
            self._discard(emptiest, "spare")

    async def refresh(self, actor: PooledActor) -> None:
        """Learn which sessions the actor has let go of. If it does not answer, it is discarded."""
        asked, held = time.monotonic(), await self._list_sessions(actor)
        actor.sessions = {
            name: placed
            for name, placed in actor.sessions.items()
            if name in held or placed > asked
        }
        actor.unstored = sum(not stored for stored in held.values())
        if actor.sessions:
            actor.busy_at = asked

    def _wanted(self) -> int:
        return min(self.active + self._limits.spare_actors, self._limits.max_actors)

    def _discard(self, actor: PooledActor, reason: str) -> None:
        if actor in self.actors:
            self.actors.remove(actor)
            self._runtime.kill(actor.process)
            log = logs.info if reason == "spare" else logs.warning
            log("actor_stopped", reason=reason, sessions=len(actor.sessions))

    async def _start_one(self) -> None:
        name, process = self._runtime.start_detached(SessionActor, *self._arguments)
        try:
            pid, plan_seconds = await asyncio.wait_for(process.warm_up.remote(), START_SECONDS)
        except TRANSIENT_ERRORS as error:
            self._runtime.kill(process)
            logs.failure("actor_did_not_start", error)
        else:
            handle = self._runtime.quickest_handle(name, process)
            self.actors.append(PooledActor(name, process, handle))
            self._capacity.record_quickest(plan_seconds)
            logs.info("actor_ready", actor_pid=pid, actors=len(self.actors))

    async def _adopt(self, actor: PooledActor) -> None:
        actor.sessions = dict.fromkeys(await self._list_sessions(actor), time.monotonic())

    async def _release(self, actor: PooledActor, session_ids: list[str]) -> None:
        with contextlib.suppress(*TRANSIENT_ERRORS):
            await asyncio.wait_for(actor.handle.release.remote(session_ids), CALL_SECONDS)
        await self.refresh(actor)

    async def _list_sessions(self, actor: PooledActor) -> dict[str, bool]:
        try:
            return await asyncio.wait_for(actor.handle.list_sessions.remote(), CALL_SECONDS)
        except TRANSIENT_ERRORS as error:
            self._discard(actor, type(error).__name__)
            return {}
