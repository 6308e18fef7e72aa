"""How long a client keeps trying."""

import random
import time

from .protocol.errors import ServiceError


class Backoff:
    """Exponential backoff with jitter, for attempts that may take `seconds` in all."""

    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        self._backoff = 0.1

    def wait_after(self, error: ServiceError) -> float:
        """Seconds until the next attempt. Raises `error` if there is to be none."""
        if error.retry_after is None:
            raise error
        wait = error.retry_after
        if error.code != "too_fast":  # spread out the clients that lost the same server
            wait = max(wait, self._backoff) * random.uniform(1, 1.3)
            self._backoff = min(2 * self._backoff, 1.0)
        if time.monotonic() + wait > self._deadline:
            raise error
        return wait


def unreachable(url: object, cause: BaseException) -> ServiceError:
    """The error for a server that cannot be reached, which is worth retrying."""
    reason = str(cause) or type(cause).__name__
    message = f"Cannot reach {url} ({reason}). Is `motionserve serve` running there?"
    return ServiceError("unavailable", message, retry_after=0)
