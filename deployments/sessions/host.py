"""Hosting sessions in memory, with every change written to the store before it is answered."""

import asyncio
import time
from dataclasses import dataclass, field

from .. import logs
from ..catalog import Catalog
from ..store import Lease, Store, StoreDownError
from .apply import apply
from .operations import Operation
from .planning import BatchPlanner, StageCalls
from .record import Session


@dataclass(frozen=True)
class Reply:
    """An encoded chunk, and what the metrics need to know of how it was made."""

    chunk: bytes
    calls: StageCalls = field(default_factory=dict)
    """Empty unless the networks made a plan."""
    planned: bool = False
    fell_back: bool = False


@dataclass
class _LoadedSession:
    lease: Lease
    session: Session
    revision: int = 0
    stored: bool = True
    used: float = field(default_factory=time.monotonic)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class SessionHost:
    """The sessions that are loaded in one process. While the store is down they go on from
    memory, and none is evicted."""

    def __init__(
        self, catalog: Catalog, store: Store, planner: BatchPlanner, idle_seconds: float
    ) -> None:
        self._catalog, self._store, self._planner = catalog, store, planner
        self._idle_seconds = idle_seconds
        self._loaded: dict[str, _LoadedSession] = {}
        self._store_is_down = False

    def list_sessions(self) -> dict[str, bool]:
        """The sessions here, and whether each is stored."""
        return {session_id: loaded.stored for session_id, loaded in self._loaded.items()}

    async def load(self, session_id: str) -> None:
        """Load a session from the store, unless it is loaded, or raise `ServiceError`."""
        if session_id not in self._loaded:
            lease, record = await self._store.claim(session_id)
            self._loaded[session_id] = _LoadedSession(lease, Session.from_bytes(record))

    async def apply(self, session_id: str, operation: Operation, dtype: type) -> Reply | None:
        """Apply `operation` and store the result. The reply's poses are of `dtype`.

        Returns None if the session is not loaded here. Raises as `apply.apply` does.
        """
        if (loaded := self._loaded.get(session_id)) is None:
            return None
        async with loaded.lock:
            if self._loaded.get(session_id) is not loaded:
                return None
            outcome = await apply(loaded.session, operation, self._catalog, self._planner)
            session, calls, planned = outcome.session, outcome.calls, outcome.planned
            if session is not loaded.session:
                loaded.session, loaded.stored, loaded.used = session, False, time.monotonic()
                loaded.revision += 1
            if not (loaded.stored or self._store_is_down):
                await self._save(loaded)
                if session_id not in self._loaded:
                    return None
            milliseconds = {name: round(1000 * call.seconds, 2) for name, call in calls.items()}
            chunk = session.chunk(stored=loaded.stored, milliseconds=milliseconds)
            return Reply(chunk.encode(dtype), calls, planned, planned and session.has_fallen_back)

    async def release(self, session_id: str) -> None:
        """Store a session and unload it. If the store is down, it stays loaded."""
        if (loaded := self._loaded.get(session_id)) is None:
            return
        async with loaded.lock:
            loaded.revision += 1  # so that its expiry counts from now
            if self._loaded.get(session_id) is loaded and await self._save(loaded):
                del self._loaded[session_id]

    def forget(self, session_id: str) -> None:
        """Drop a session that has been deleted from the store."""
        self._loaded.pop(session_id, None)

    async def evict_idle(self) -> None:
        """Release idle sessions, and store what could not be stored before."""
        if self._store_is_down:
            try:
                await self._store.count()
            except StoreDownError:
                return
            self._store_is_down = False
            for loaded in self._loaded.values():
                loaded.stored = False  # it may have come back empty
        for session_id, loaded in list(self._loaded.items()):
            if self._store_is_down:
                return
            if loaded.lock.locked() or self._loaded.get(session_id) is not loaded:
                continue
            if time.monotonic() - loaded.used > self._idle_seconds:
                await self.release(session_id)
            elif not loaded.stored:
                async with loaded.lock:
                    await self._save(loaded)

    async def _save(self, loaded: _LoadedSession) -> bool:
        """Whether it was written. A session that has a new owner is dropped."""
        session_id = loaded.lease.session_id
        try:
            owned = await self._store.save(loaded.lease, loaded.revision, loaded.session.to_bytes())
        except StoreDownError:
            self._store_is_down = True
            return False
        if owned:
            loaded.stored = True
        elif self._loaded.get(session_id) is loaded:
            logs.warning("session_taken_over", session=session_id)
            del self._loaded[session_id]
        return owned and self._loaded.get(session_id) is loaded
