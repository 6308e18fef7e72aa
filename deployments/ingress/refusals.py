"""Refusing new sessions cheaply while the service is full."""

import heapq
import math
import time

from ...client import ServiceError

FULL_SECONDS = 0.2
"""After the directory has refused a new session, this replica does so by itself for so long."""
RETRIES_PER_SECOND = 20
MAX_RETRY_AFTER = 10.0


class FullRefusals:
    """Remembers that the service is full, and spreads out the retries of a crowd, whose refusals
    would otherwise take the CPU from those inside."""

    def __init__(self) -> None:
        self._refusal: ServiceError | None = None
        self._until = -math.inf
        self._retries_due: list[float] = []

    def check(self) -> None:
        """Raise `full` if the directory has just done so."""
        if self._refusal is not None and time.monotonic() < self._until:
            raise self._spread_out(self._refusal)

    def remember(self, refusal: ServiceError) -> ServiceError:
        """Note the directory's `full`, and return it as the client is to get it."""
        self._refusal, self._until = refusal, time.monotonic() + FULL_SECONDS
        return self._spread_out(refusal)

    def forget(self) -> None:
        """A session has ended, so there may be room."""
        self._refusal = None

    def _spread_out(self, refusal: ServiceError) -> ServiceError:
        now = time.monotonic()
        while self._retries_due and self._retries_due[0] < now:
            heapq.heappop(self._retries_due)
        turn = min(len(self._retries_due) / RETRIES_PER_SECOND, MAX_RETRY_AFTER)
        wait = max(refusal.retry_after or 0, turn)
        heapq.heappush(self._retries_due, now + wait)
        return ServiceError(refusal.code, refusal.message, wait)
