"""What every session store does.

A session has one owner at a time. Claiming it increments its *epoch*, and a write under an older
epoch is refused, which fences off an actor that was given up for dead.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...client import ServiceError
from ..settings import Settings


class StoreDownError(ServiceError):
    """The store is out of reach or takes no writes. `args[0]` is the cause, not for clients."""

    def __init__(self, cause: str) -> None:
        message = "The session store does not answer, or is full. Try again in a moment."
        super().__init__("unavailable", message, retry_after=1)
        self.args = (cause,)


@dataclass(frozen=True)
class Lease:
    """The right to write one session."""

    session_id: str
    epoch: int
    client: str
    """Whose limit the session counts toward; empty if nobody's."""


class Write(NamedTuple):
    """One state of a session. `revision` counts its changes under this lease."""

    lease: Lease
    revision: int
    record: bytes


class Store(ABC):
    """Every method raises `StoreDownError` when the store cannot be reached in time, and those that
    read one session raise `no_session` if it has ended or expired."""

    kind: str

    def __init__(self, settings: Settings) -> None:
        self.max_sessions = settings.sessions.max_stored
        self.max_per_client = settings.stored_per_client
        self.expire_seconds = settings.sessions.expire_seconds
        self.tombstone_seconds = settings.sessions.idle_seconds + 30
        """How long an ended session still refuses writes: longer than any actor could hold it."""

    @abstractmethod
    async def create(self, session_id: str, client: str, record: bytes) -> None:
        """Store a new session, unless the store or the client is at its limit. Safe to repeat."""

    @abstractmethod
    async def load(self, session_id: str) -> bytes:
        """The session's record, without disturbing its owner."""

    @abstractmethod
    async def client_of(self, session_id: str) -> str:
        """The client that created the session."""

    @abstractmethod
    async def claim(self, session_id: str) -> tuple[Lease, bytes]:
        """Become the session's owner."""

    @abstractmethod
    async def save_all(self, writes: Sequence[Write]) -> list[bool]:
        """Write the records and put off their expiry, in one round trip or transaction. For each,
        False if its lease has been superseded or the session has ended.

        Where the store has that revision or a later one, only the lease is checked. A session that
        the store has lost is written anew.
        """

    async def save(self, lease: Lease, revision: int, record: bytes) -> bool:
        """`save_all` for one session."""
        return (await self.save_all([Write(lease, revision, record)]))[0]

    @abstractmethod
    async def delete(self, session_id: str) -> None:
        """End the session, if there is one."""

    @abstractmethod
    async def count(self) -> int:
        """How many sessions there are, once the expired ones have been removed.

        It is the check of the store's health, so it also fails if the store is full or read-only.
        """

    @abstractmethod
    async def listing(self, limit: int, client: str = "") -> list[tuple[str, float]]:
        """Ids and seconds until expiry, the most recently used first; with `client`, only its."""

    @abstractmethod
    async def aclose(self) -> None: ...


def no_session() -> ServiceError:
    return ServiceError("no_session", "This session was ended or has expired. Start a new one.")


def too_many_sessions(limit: str) -> ServiceError:
    message = f"A client may {limit}. End one, or try again when one is unused."
    return ServiceError("too_many_sessions", message, retry_after=3)


def server_full() -> ServiceError:
    return ServiceError("full", "The server is full. Try again in a few seconds.", retry_after=3)
