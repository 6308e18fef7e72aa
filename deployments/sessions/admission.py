"""Whether there is room for one more session. Sessions that nobody uses give way."""

import asyncio
import math
import time

from ...client import ServiceError
from ..settings import Settings
from ..store import Store
from ..store.base import server_full, too_many_sessions
from .capacity import WINDOW_SECONDS, Capacity
from .pool import ActorPool

UNUSED_SECONDS = 2.0
"""A session counts as in use for this long after a request. A walk makes two a second."""
MAX_WAITING = 4
"""New sessions that may wait for their turn, so that a program which starts them one after another
is slowed down and not refused. In a crowd, nobody waits."""
_ROOMY = 30  # newcomers a second. With less room than this, quick retries would only add load.


class Admission:
    """Applies the limits on sessions: the measured `capacity`, the settings', and each client's."""

    def __init__(
        self, settings: Settings, store: Store, pool: ActorPool, capacity: Capacity
    ) -> None:
        self._settings, self._store, self._pool, self._capacity = settings, store, pool, capacity
        self._created: dict[str, float] = {}
        self._woken: dict[str, float] = {}
        self._waiting, self._refused_at = 0, -math.inf

    def forget(self, session_id: str) -> None:
        """A session that has ended no longer counts as a newcomer."""
        self._created.pop(session_id, None)
        self._woken.pop(session_id, None)

    async def admit_to_store(self, session_id: str, client: str) -> None:
        """Make room for a new session: a client at its share loses its longest-unused one.

        Raises `full` if the server is.
        """
        self._check_max_active()
        await self._wait_for_turn()
        self._count_newcomer(session_id, self._created)
        stored = await self._idle_seconds(client) if client else {}
        if len(stored) >= self._settings.stored_per_client:
            oldest = max(stored, key=stored.__getitem__)
            if stored[oldest] > self._settings.sessions.idle_seconds:
                await self._store.delete(oldest)

    async def admit_to_actor(self, session_id: str, *, was_active: bool) -> None:
        """Make room to wake a session: a client at its limit has an unused one put to sleep.

        One that `was_active` has only lost its actor, and is no newcomer. The caller must place the
        session before it awaits anything else. Raises `full`, or `too_many_sessions` if the
        client's other sessions stay in use.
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
        self._check_max_active()
        if not was_active:
            self._count_newcomer(session_id, self._woken)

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

    def _check_max_active(self) -> None:
        if (most := self._settings.sessions.max_active) and self._pool.active >= most:
            raise server_full()

    async def _wait_for_turn(self) -> None:
        started = time.monotonic()
        self._waiting += 1
        try:
            while (  # noqa: ASYNC110
                0 < self._allowance(self._created) <= len(self._created)
                and self._waiting <= MAX_WAITING
                and started - self._refused_at > WINDOW_SECONDS
                and time.monotonic() - started < WINDOW_SECONDS
            ):
                await asyncio.sleep(WINDOW_SECONDS / 20)
        finally:
            self._waiting -= 1

    def _count_newcomer(self, session_id: str, newcomers: dict[str, float]) -> None:
        if (allowance := self._allowance(newcomers)) > len(newcomers):
            newcomers[session_id] = time.monotonic()
            return
        self._refused_at = time.monotonic()
        if allowance < _ROOMY:
            raise server_full()
        raise ServiceError("full", "Too many users are arriving at once. Try again in a moment.", 1)

    def _allowance(self, newcomers: dict[str, float]) -> int:
        """How many `newcomers` there may be. Those who are no longer new are removed from them."""
        now = time.monotonic()
        for name in [name for name, at in newcomers.items() if at <= now - WINDOW_SECONDS]:
            del newcomers[name]
        return self._capacity.allowance(self._pool.active, now)
