"""Limiting how often something may happen, with room for a burst."""

import time

BURST_SECONDS = 2.0
"""A client that has been quiet may spend this many seconds' allowance at once."""


class RateLimit:
    """A token bucket for each key, kept as the time at which it will be full again."""

    def __init__(self, per_second: float) -> None:
        self._per_second = per_second
        self._full_at: dict[str, float] = {}

    def spend(self, key: str, cost: float = 1.0) -> float:
        """0 if `cost` was spent; otherwise nothing was, and this is how many seconds to wait."""
        now = time.monotonic()
        full_at = max(self._full_at.get(key, now), now) + cost / self._per_second
        if (wait := full_at - now - BURST_SECONDS) > 0:
            return wait
        self._full_at[key] = full_at
        return 0.0

    def forget_full_buckets(self) -> None:
        now = time.monotonic()
        self._full_at = {key: at for key, at in self._full_at.items() if at > now}
