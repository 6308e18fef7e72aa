"""Hosting sessions in memory, with every change written to the store before it is answered."""

import asyncio
import time
from dataclasses import dataclass, field

from ...client import ServiceError
from ...core import InputError
from .. import logs
from ..batching import Batcher
from ..catalog import Catalog
from ..store import Lease, Store, StoreDownError, Write
from .apply import apply
from .operations import Operation
from .planning import BatchPlanner, StageCalls
from .record import Session

MAX_WRITES = 64
"""In one call of the store."""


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
    """The sessions that are loaded in one process.

    Another service on the same store may have changed or ended one of them, so even an answer that
    changes nothing is confirmed by the store first. While the store is down, sessions go on from
    memory, no answer says `stored`, and none is evicted.
    """

    def __init__(
        self, catalog: Catalog, store: Store, planner: BatchPlanner, idle_seconds: float
    ) -> None:
        self._catalog, self._store, self._planner = catalog, store, planner
        self._idle_seconds = idle_seconds
        self._writes = Batcher(store.save_all, max_size=MAX_WRITES)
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

        Returns None if the session is not, or no longer, this host's. Raises as `apply.apply` does.
        """
        if (loaded := self._loaded.get(session_id)) is None:
            return None
        async with loaded.lock:
            if not self._holds(loaded):
                return None
            try:
                outcome = await apply(loaded.session, operation, self._catalog, self._planner)
            except (InputError, ServiceError):
                if self._store_is_down or await self._save(loaded) or self._holds(loaded):
                    raise
                return None  # the refusal was of a state that is out of date
            session, calls, planned = outcome.session, outcome.calls, outcome.planned
            if session is not loaded.session:
                loaded.session, loaded.stored, loaded.used = session, False, time.monotonic()
                loaded.revision += 1
            stored = not self._store_is_down and await self._save(loaded)
            if not self._holds(loaded):
                return None
            milliseconds = {name: round(1000 * call.seconds, 2) for name, call in calls.items()}
            chunk = session.chunk(stored=stored, milliseconds=milliseconds)
            return Reply(chunk.encode(dtype), calls, planned, planned and session.has_fallen_back)

    async def release(self, session_id: str) -> None:
        """Store a session and unload it. If the store is down, it stays loaded."""
        if (loaded := self._loaded.get(session_id)) is None:
            return
        async with loaded.lock:
            loaded.revision += 1  # so that its expiry counts from now
            if self._holds(loaded) and await self._save(loaded):
                self.forget(session_id)

    def forget(self, session_id: str) -> None:
        """Drop a session that has been deleted from the store."""
        self._loaded.pop(session_id, None)

    async def evict_idle(self) -> None:
        """Release idle sessions, and store what could not be stored before."""
        if self._store_is_down:
            if probe := next(iter(self._loaded.values()), None):
                probe.revision += 1  # a store that is full still answers, so only a write will tell
                if not await self._save(probe) and self._holds(probe):
                    return
            self._store_is_down = False
            for loaded in self._loaded.values():
                loaded.stored = False  # it may have come back empty
        free = [loaded for loaded in self._loaded.values() if not loaded.lock.locked()]
        since = time.monotonic() - self._idle_seconds
        await asyncio.gather(
            *(self.release(loaded.lease.session_id) for loaded in free if loaded.used < since),
            *(self._save(loaded) for loaded in free if loaded.used >= since and not loaded.stored),
        )

    def _holds(self, loaded: _LoadedSession) -> bool:
        return self._loaded.get(loaded.lease.session_id) is loaded

    async def _save(self, loaded: _LoadedSession) -> bool:
        """Whether the store now has its state. One that has ended or has a new owner is dropped."""
        write = Write(loaded.lease, loaded.revision, loaded.session.to_bytes())
        try:
            owned = await self._writes.submit(write)
        except StoreDownError:
            self._store_is_down = True
            return False
        if owned:
            loaded.stored |= write.revision == loaded.revision
        elif self._holds(loaded):
            logs.warning("session_taken_over", session=loaded.lease.session_id)
            self.forget(loaded.lease.session_id)
        return owned and self._holds(loaded)
