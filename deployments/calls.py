"""Calling parts of the service that may be dead, restarting or stalled."""

import asyncio
import functools
import time
from collections.abc import Awaitable, Callable
from typing import ParamSpec, TypeVar

from pydantic import ValidationError
from ray.exceptions import RayError, RayTaskError
from ray.serve.exceptions import RayServeException

from ..client import ServiceError
from ..client.protocol import bad_request
from ..core import MotionServeError
from .unix_calls import UnreachableError

P = ParamSpec("P")
T = TypeVar("T")

TRANSIENT_ERRORS = (RayError, RayServeException, TimeoutError, UnreachableError)
"""What a call raises when the other end is gone. Ray does not retry it."""


async def call_with_retry(
    part: str, call: Callable[[], Awaitable[T]], *, attempt_seconds: float, deadline: float
) -> T:
    """Repeat `call` until `part` answers.

    Raises `unavailable` once `time.monotonic()` passes `deadline`, and an exception of the part's
    own code at once.
    """
    while True:
        try:
            async with asyncio.timeout(min(attempt_seconds, deadline - time.monotonic())):
                return await call()
        except TRANSIENT_ERRORS as error:
            if isinstance(error, RayTaskError) and not isinstance(error.cause, TRANSIENT_ERRORS):
                raise
            if time.monotonic() >= deadline:
                raise unavailable(f"The {part} does not answer.") from None
        await asyncio.sleep(0.1)


def unavailable(cause: str) -> ServiceError:
    return ServiceError("unavailable", f"{cause} Try again in a moment.", retry_after=1)


def returns_refusals(method: Callable[P, Awaitable[T]]) -> Callable[P, Awaitable[T | ServiceError]]:
    """Make a remote method return the caller's mistakes, as Ray logs every exception as a fault."""

    @functools.wraps(method)
    async def wrapper(*arguments: P.args, **keywords: P.kwargs) -> T | ServiceError:
        try:
            return await method(*arguments, **keywords)
        except ServiceError as refusal:
            return refusal
        except (MotionServeError, ValidationError) as error:
            return bad_request(error)

    return wrapper


def unwrap(answer: T | ServiceError) -> T:
    """The answer of a method that `returns_refusals`. A refusal is raised."""
    if isinstance(answer, ServiceError):
        raise answer
    return answer
