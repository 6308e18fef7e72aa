"""Whether there is room for one more session. Sessions that nobody uses give way."""

import asyncio
import statistics
import time
from collections import deque

from ..settings import Settings
from ..store import Store
from ..store.base import server_full, too_many_sessions
from .pool import ActorPool

UNUSED_SECONDS = 2.0
"""A session counts as in use for this long after a request. A walk makes two a second."""

_LOAD_WINDOW_SECONDS, _LOAD_MIN_PLANS = 3.0, 15


class Admission:
    """Applies the limits on sessions, of the server and of each client."""

    def __init__(self, settings: Settings, store: Store, pool: ActorPool) -> None:
        self._settings, self._store, self._pool = settings, store, pool
        self._recent_plans: deque[tuple[float, float]] = deque(maxlen=256)

    def record_plans(self, seconds: list[float]) -> None:
        self._recent_plans.extend((time.monotonic(), each) for each in seconds)

    async def admit_to_store(self, client: str) -> None:
        """Make room for a new session: a client at its share loses its longest-unused one.

        Raises `full` if the server is.
        """
        self._check_load()
        stored = await self._idle_seconds(client) if client else {}
        if len(stored) >= self._settings.stored_per_client:
            oldest = max(stored, key=stored.__getitem__)
            if stored[oldest] > self._settings.sessions.idle_seconds:
                await self._store.delete(oldest)

    async def admit_to_actor(self, session_id: str) -> None:
        """Make room to wake a session: a client at its limit has an unused one put to sleep.

        The caller must place the session before it awaits anything else. Raises `full`, or
        `too_many_sessions` if the client's other sessions stay in use.
        """
        client, limit = await self._store.client_of(session_id), self._settings.limits
        deadline = time.monotonic() + 1.5 * UNUSED_SECONDS
        while client and len(awake := await self._awake(client)) >= limit.sessions_per_client:
            if time.monotonic() > deadline:
                raise too_many_sessions(f"use {limit.sessions_per_client} sessions at once")
            oldest = max(awake, key=awake.__getitem__)
            if awake[oldest] > UNUSED_SECONDS:
                await self._pool.release(oldest)
            else:
                await asyncio.sleep(UNUSED_SECONDS / 8)
        self._check_load()

    async def _idle_seconds(self, client: str) -> dict[str, float]:
        """For each of the client's sessions, the time since it was last written."""
        listing = await self._store.listing(self._settings.sessions.max_stored, client)
        return {name: self._settings.sessions.expire_seconds - left for name, left in listing}

    async def _awake(self, client: str) -> dict[str, float]:
        """Like `_idle_seconds`, for the sessions on an actor. Being placed counts as use."""
        return {
            name: min(idle, time.monotonic() - actor.sessions[name])
            for name, idle in (await self._idle_seconds(client)).items()
            if (actor := self._pool.actor_of(name))
        }

    def _check_load(self) -> None:
        limits, since = self._settings.sessions, time.monotonic() - _LOAD_WINDOW_SECONDS
        recent = [seconds for at, seconds in self._recent_plans if at > since]
        if self._pool.active >= limits.max_active or (
            len(recent) >= _LOAD_MIN_PLANS and statistics.median(recent) > limits.busy_plan_seconds
        ):
            raise server_full()
