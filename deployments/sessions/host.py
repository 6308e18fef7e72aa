"""Hosting sessions in memory, with every change written to the store before it is answered."""

import asyncio
import functools
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from ...inference.architecture import StageName
from ...inference.packing import Arrays
from .. import logs
from ..catalog import Catalog
from ..store import Lease, Store, StoreDownError
from .session import Operation, Session, apply


@dataclass(frozen=True)
class StageCall:
    seconds: float
    """From asking to the answer, waiting included."""
    batch_size: int


Infer = Callable[[dict[StageName, StageCall], Arrays], Awaitable[Arrays]]


@dataclass(frozen=True)
class Reply:
    chunk: bytes
    calls: dict[StageName, StageCall] = field(default_factory=dict)
    """Empty unless the networks made a plan."""
    planned: bool = False
    fell_back: bool = False


@dataclass
class _Guest:
    lease: Lease
    session: Session
    revision: int = 0
    stored: bool = True
    used: float = field(default_factory=time.monotonic)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class SessionHost:
    """While the store is down its sessions go on from memory, and none of them is let go."""

    def __init__(self, catalog: Catalog, store: Store, infer: Infer, idle_seconds: float) -> None:
        self._catalog, self._store, self._infer = catalog, store, infer
        self._idle_seconds = idle_seconds
        self._guests: dict[str, _Guest] = {}
        self._store_is_down = False

    def census(self) -> dict[str, bool]:
        """The sessions here, and whether each is stored."""
        return {session_id: guest.stored for session_id, guest in self._guests.items()}

    async def adopt(self, session_id: str) -> None:
        """Wake a session from the store, unless it is here already."""
        if session_id not in self._guests:
            lease, record = await self._store.claim(session_id)
            self._guests[session_id] = _Guest(lease, Session.from_bytes(record))

    async def apply(self, session_id: str, operation: Operation, dtype: type) -> Reply | None:
        """The answer, with a chunk of `dtype`; None if the session is not here (any more)."""
        if (guest := self._guests.get(session_id)) is None:
            return None
        async with guest.lock:
            if self._guests.get(session_id) is not guest:
                return None
            calls: dict[StageName, StageCall] = {}
            infer = functools.partial(self._infer, calls)
            session = await apply(guest.session, operation, self._catalog, infer)
            is_new = session.agent.playhead.plan is not guest.session.agent.playhead.plan
            planned = is_new and operation.command is not None
            if fell_back := planned and session.has_fallen_back:
                calls.clear()
            if session is not guest.session:
                guest.session, guest.stored, guest.used = session, False, time.monotonic()
                guest.revision += 1
            if not (guest.stored or self._store_is_down):
                await self._save(guest)
                if session_id not in self._guests:
                    return None
            milliseconds = {name: round(1000 * call.seconds, 2) for name, call in calls.items()}
            chunk = session.chunk(stored=guest.stored, milliseconds=milliseconds)
            return Reply(chunk.encode(dtype), calls, planned, fell_back)

    async def release(self, session_id: str) -> None:
        """Put a session to sleep in the store, if the store will take it."""
        if (guest := self._guests.get(session_id)) is None:
            return
        async with guest.lock:
            # Written even if it was before, in case the store has lost its data since.
            if self._guests.get(session_id) is guest and await self._save(guest):
                del self._guests[session_id]

    def forget(self, session_id: str) -> None:
        """Drop a session that has been deleted from the store."""
        self._guests.pop(session_id, None)

    async def tidy(self) -> None:
        """Catch up on what the store missed, and release idle sessions."""
        if self._store_is_down:
            try:
                await self._store.count()
            except StoreDownError:
                return
            self._store_is_down = False
            for guest in self._guests.values():
                guest.stored = False  # it may have come back empty
        for session_id, guest in list(self._guests.items()):
            if self._store_is_down:
                return
            if guest.lock.locked() or self._guests.get(session_id) is not guest:
                continue
            if time.monotonic() - guest.used > self._idle_seconds:
                await self.release(session_id)
            elif not guest.stored:
                async with guest.lock:
                    await self._save(guest)

    async def _save(self, guest: _Guest) -> bool:
        """Whether it was written. A session that has a new owner is dropped."""
        session_id = guest.lease.session_id
        try:
            owned = await self._store.save(guest.lease, guest.revision, guest.session.to_bytes())
        except StoreDownError:
            self._store_is_down = True
            return False
        if owned:
            guest.stored = True
        elif self._guests.get(session_id) is guest:
            logs.warning("session_taken_over", session=session_id)
            del self._guests[session_id]
        return owned and self._guests.get(session_id) is guest
