"""The directory: which actor hosts which session, and whether there is room for another.

It is asked when a session starts, wakes or ends, never for a plan. Where there are several ingress
replicas, it also tells each of the others' visitors.
"""

import asyncio
import contextlib
import math
import statistics
import time
import uuid
from collections import deque
from dataclasses import dataclass
from typing import Any

from ...client.errors import ServiceError
from .. import logs
from ..actors import Actors
from ..background import repeat
from ..calls import LOST, unavailable, unwrap
from ..catalog import Catalog
from ..metrics import Metrics, Tally
from ..room import News, Relay
from ..settings import Settings
from ..store import StoreDownError, open_store
from ..store.base import server_full
from .host import Reply
from .pipeline import StageHandles
from .pool import SILENT_SECONDS, ActorPool
from .session import Session

TEND_SECONDS = 1.0
MAX_LISTED = 1000
_LOAD_WINDOW_SECONDS, _LOAD_MIN_PLANS = 3.0, 15


@dataclass(frozen=True)
class Status:
    store: str
    store_is_up: bool
    stored_sessions: int
    active_sessions: int
    unstored_sessions: int
    actors: int


class SessionDirectory:
    """Refusals are returned, not raised."""

    def __init__(
        self, settings: Settings, catalog: Catalog, stages: StageHandles, actors: Actors
    ) -> None:
        self._limits = settings.sessions
        self._store = open_store(settings)
        self._pool = ActorPool(settings, catalog, stages, actors)
        self._metrics, self._relay = Metrics(), Relay(uuid.uuid4().hex)
        self._placing: dict[str, asyncio.Task[Any]] = {}
        self._recent_plans: deque[tuple[float, float]] = deque(maxlen=256)
        self._stored_sessions, self._store_is_up = 0, True
        self._chores = [repeat(self._pool.tend, TEND_SECONDS), repeat(self._count, TEND_SECONDS)]
        self._pool.grow()
        logs.info("directory_ready", store=self._store.kind)

    async def create(self, session_id: str, client: str, record: bytes) -> ServiceError | None:
        """Store a new session. It stays asleep until its first request."""
        try:
            if self._is_full():
                raise server_full()
            await self._store.create(session_id, client, record)
        except ServiceError as refusal:
            return refusal
        logs.info("session_created", session=session_id)

    async def find(self, session_id: str, dtype: type) -> Any:
        """The actor of a session that is awake, or else its chunk as a `Reply`."""
        if (member := self._pool.home_of(session_id)) is not None:
            return member.handle
        try:
            session = Session.from_bytes(await self._store.load(session_id))
        except ServiceError as refusal:
            return refusal
        return Reply(session.chunk().encode(dtype))

    async def place(self, session_id: str) -> Any:
        """The session's actor, after waking it on one if need be."""
        if session_id not in self._placing:
            task = self._placing[session_id] = asyncio.create_task(self._place(session_id))
            task.add_done_callback(lambda _: self._placing.pop(session_id))
        return await asyncio.shield(self._placing[session_id])

    async def end(self, session_id: str) -> ServiceError | None:
        try:
            await self._store.delete(session_id)
        except ServiceError as refusal:
            return refusal
        if session_id in self._placing:
            await asyncio.shield(self._placing[session_id])
        if (member := self._pool.home_of(session_id)) is not None:
            del member.sessions[session_id]
            with contextlib.suppress(*LOST):
                await asyncio.wait_for(member.handle.forget.remote(session_id), SILENT_SECONDS)
        logs.info("session_ended", session=session_id)

    async def listing(self) -> list[tuple[str, float]] | ServiceError:
        try:
            return await self._store.listing(MAX_LISTED)
        except ServiceError as refusal:
            return refusal

    async def status(self) -> Status:
        await self._count()
        return Status(
            self._store.kind,
            self._store_is_up,
            self._stored_sessions,
            self._pool.active,
            sum(member.unstored for member in self._pool.members),
            len(self._pool.members),
        )

    async def report(self, tally: Tally) -> None:
        self._metrics.add(tally)
        now = time.monotonic()
        self._recent_plans.extend((now, seconds) for seconds in tally.plan_seconds)

    async def relay(self, replica: str, news: News) -> News:
        return self._relay.exchange(replica, news)

    async def metrics(self) -> bytes:
        return self._metrics.render(await self.status())

    async def _place(self, session_id: str) -> Any:
        home = self._pool.home_of(session_id)
        if home is None and self._is_full():
            return server_full()
        while (member := home or self._pool.least_loaded()) is not None:
            member.sessions[session_id] = math.inf  # so that no census under way removes it
            self._pool.grow()
            try:
                unwrap(
                    await asyncio.wait_for(member.handle.adopt.remote(session_id), SILENT_SECONDS)
                )
            except ServiceError as refusal:
                member.sessions.pop(session_id, None)
                return refusal
            except LOST as error:
                self._pool.discard(member, type(error).__name__)
                home = None
            else:
                member.sessions[session_id] = time.monotonic()
                return member.handle
        self._pool.grow()
        return unavailable("No session actor is ready.")

    def _is_full(self) -> bool:
        since = time.monotonic() - _LOAD_WINDOW_SECONDS
        recent = [seconds for at, seconds in self._recent_plans if at > since]
        return self._pool.active >= self._limits.max_active or (
            len(recent) >= _LOAD_MIN_PLANS
            and statistics.median(recent) > self._limits.busy_plan_seconds
        )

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
