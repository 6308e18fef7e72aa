"""What every session store does.

A session has one owner at a time. Claiming it raises its *epoch*, and a write under an older epoch
is refused, so an actor that was given up for dead cannot overwrite its successor's work.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from ...client.errors import ServiceError
from ..settings import Settings


class StoreDownError(ServiceError):
    def __init__(self, cause: str) -> None:
        message = "The session store does not answer. Try again in a moment."
        super().__init__("unavailable", message, retry_after=1)
        self.args = (cause,)  # for the operator's log, not for clients


@dataclass(frozen=True)
class Lease:
    """The right to write one session."""

    session_id: str
    epoch: int
    client: str
    """Whose limit the session counts toward; empty if nobody's."""


class Store(ABC):
    """Every method raises `StoreDownError` when the store cannot be reached in time."""

    kind: str

    def __init__(self, settings: Settings) -> None:
        self.max_sessions = settings.sessions.max_stored
        self.max_per_client = settings.limits.sessions_per_client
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
    async def claim(self, session_id: str) -> tuple[Lease, bytes]:
        """Become the session's owner."""

    @abstractmethod
    async def save(self, lease: Lease, revision: int, record: bytes) -> bool:
        """Write the record and put off its expiry. False if the lease has been superseded.

        A write that was delayed behind a later `revision` is ignored. A session that the store has
        lost is written anew.
        """

    @abstractmethod
    async def delete(self, session_id: str) -> None: ...

    @abstractmethod
    async def count(self) -> int:
        """How many sessions there are, once the expired ones have been removed."""

    @abstractmethod
    async def listing(self, limit: int) -> list[tuple[str, float]]:
        """Ids and seconds until expiry, the most recently used first."""

    @abstractmethod
    async def aclose(self) -> None: ...

    def too_many_for_client(self) -> ServiceError:
        message = f"A client may have {self.max_per_client} sessions. End one, or let it expire."
        return ServiceError("too_many_sessions", message)


def no_session() -> ServiceError:
    return ServiceError("no_session", "This session was ended or has expired. Start a new one.")


def server_full() -> ServiceError:
    return ServiceError("full", "The server is full. Try again in a few seconds.", retry_after=3)
