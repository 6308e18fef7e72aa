"""Calling parts of the service that may be dead, restarting or stalled."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from ray.exceptions import RayError, RayTaskError
from ray.serve.exceptions import RayServeException

from ..client.errors import ServiceError

T = TypeVar("T")

LOST = (RayError, RayServeException, TimeoutError)
"""What a call raises when the other end is gone. Ray does not retry it."""


async def persevere(
    part: str, call: Callable[[], Awaitable[T]], *, attempt_seconds: float, deadline: float
) -> T:
    """Repeat `call` until `part` answers or `time.monotonic()` passes `deadline`.

    An exception of the part's own code is raised at once.
    """
    while True:
        try:
            async with asyncio.timeout(min(attempt_seconds, deadline - time.monotonic())):
                return await call()
        except LOST as error:
            if isinstance(error, RayTaskError) and not isinstance(error.cause, LOST):
                raise
            if time.monotonic() >= deadline:
                raise unavailable(f"The {part} does not answer.") from None
        await asyncio.sleep(0.1)


def unavailable(cause: str) -> ServiceError:
    return ServiceError("unavailable", f"{cause} Try again in a moment.", retry_after=1)


def unwrap(answer: T | ServiceError) -> T:
    """Refusals travel as return values, because Ray logs every exception as a fault."""
    if isinstance(answer, ServiceError):
        raise answer
    return answer
