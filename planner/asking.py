"""Work that takes many requests to the networks, without I/O.

It is a generator that yields each request and is sent the answer, so the same code runs in this
process and in the service.
"""

from collections.abc import Awaitable, Callable, Generator
from typing import TypeVar

from ..inference.packing import Arrays

Result = TypeVar("Result")
Asking = Generator[Arrays, Arrays, Result]


def answered(asking: Asking[Result], networks: Callable[[Arrays], Arrays]) -> Result:
    try:
        request = next(asking)
        while True:
            request = asking.send(networks(request))
    except StopIteration as done:
        return done.value


async def answered_async(
    asking: Asking[Result], networks: Callable[[Arrays], Awaitable[Arrays]]
) -> Result:
    try:
        request = next(asking)
        while True:
            request = asking.send(await networks(request))
    except StopIteration as done:
        return done.value
