"""The directory: which actor hosts which session.

It is called when a session starts, wakes or ends, never for a plan, so sessions that are awake go
on while it is down. As the one part that all ingress replicas share, it also adds up their metrics
and relays their rooms.
"""

import asyncio
import time
import uuid

from ...client import ServiceError
from .. import logs
from ..actors import Actors
from ..background import repeat
from ..calls import returns_refusals
from ..catalog import Catalog
from ..metrics import Metrics, MetricsDelta, SessionStatus
from ..rooms.relay import Relay
from ..rooms.visitors import RoomUpdate
from ..settings import Settings
from ..store import StoreDownError, open_store
from .admission import Admission
from .capacity import Capacity
from .host import Reply
from .pipeline import StageHandles
from .pool import ActorPool, Placement
from .record import Session

RECONCILE_SECONDS = 1.0
MAX_LISTED = 1000


class SessionDirectory:
    """Creates, places and ends sessions. It owns the pool of session actors."""

    def __init__(
        self, settings: Settings, catalog: Catalog, stages: StageHandles, actors: Actors
    ) -> None:
        self._store = open_store(settings)
        self._capacity = Capacity(settings.sessions.busy_plan_seconds)
        self._pool = ActorPool(settings, catalog, stages, actors, self._capacity)
        self._admission = Admission(settings, self._store, self._pool, self._capacity)
        self._metrics, self._relay = Metrics(), Relay(uuid.uuid4().hex)
        self._placing: dict[str, asyncio.Task[Placement | ServiceError]] = {}
        self._stored_sessions, self._store_is_up = 0, True
        self._tasks = [repeat(t, RECONCILE_SECONDS) for t in (self._pool.reconcile, self._count)]
        self._pool.grow()
        logs.info("directory_ready", store=self._store.kind)

    @returns_refusals
    async def create(self, session_id: str, client: str, record: bytes) -> None:
        """Store a new session. It stays asleep until its first request."""
        try:
            await self._admission.admit_to_store(session_id, client)
            await self._store.create(session_id, client, record)
        except ServiceError:
            self._admission.forget(session_id)
            raise
        logs.info("session_created", session=session_id)

    @returns_refusals
    async def find(self, session_id: str, dtype: type, missed: bool) -> Placement | Reply:
        """The actor of a session that is awake, or else its stored chunk.

        `missed` says that the actor which was named before did not have it.
        """
        if missed and (actor := self._pool.actor_of(session_id)) is not None:
            await self._pool.refresh(actor)
        if (actor := self._pool.actor_of(session_id)) is not None:
            return Placement(actor.name, actor.handle)
        return Reply(Session.from_bytes(await self._store.load(session_id)).chunk().encode(dtype))

    async def place(self, session_id: str, was_active: bool) -> Placement | ServiceError:
        """The session's actor, after waking the session on one if need be, or a refusal."""
        if session_id not in self._placing:
            task = asyncio.ensure_future(self._place(session_id, was_active))
            self._placing[session_id] = task
            task.add_done_callback(lambda _: self._placing.pop(session_id))
        return await asyncio.shield(self._placing[session_id])

    @returns_refusals
    async def end(self, session_id: str) -> None:
        """Delete a session from the store and from its actor."""
        await self._store.delete(session_id)
        if session_id in self._placing:
            await asyncio.shield(self._placing[session_id])
        await self._pool.forget(session_id)
        self._admission.forget(session_id)
        logs.info("session_ended", session=session_id)

    @returns_refusals
    async def listing(self) -> list[tuple[str, float]]:
        """Ids and seconds until expiry, the most recently used first."""
        return await self._store.listing(MAX_LISTED)

    async def status(self) -> SessionStatus:
        await self._count()
        return SessionStatus(
            self._store.kind,
            self._store_is_up,
            self._stored_sessions,
            self._pool.active,
            sum(actor.unstored for actor in self._pool.actors),
            len(self._pool.actors),
        )

    async def report(self, delta: MetricsDelta) -> None:
        self._metrics.add(delta)
        self._capacity.record(delta.plan_seconds, time.monotonic(), delta.refusals["full"])
        for seconds, calls in zip(delta.plan_seconds, delta.stage_calls, strict=True):
            if calls:
                self._capacity.record_quickest(seconds)

    async def relay(self, replica: str, update: RoomUpdate) -> RoomUpdate:
        return self._relay.exchange(replica, update)

    async def metrics(self) -> bytes:
        return self._metrics.render(await self.status())

    @returns_refusals
    async def _place(self, session_id: str, was_active: bool) -> Placement:
        await self._pool.adopted
        if self._pool.actor_of(session_id) is None:
            await self._admission.admit_to_actor(session_id, was_active=was_active)
        return await self._pool.load(session_id)

    async def _count(self) -> None:
        try:
            self._stored_sessions = await self._store.count()
        except StoreDownError as error:
            if self._store_is_up:
                logs.warning("store_down", cause=error.args[0])
            self._store_is_up = False
        else:
            if not self._store_is_up:
                logs.info("store_up")
            self._store_is_up = True
