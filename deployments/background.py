"""Work that goes on beside requests."""

import asyncio
from collections.abc import Awaitable, Callable

from . import logs


def repeat(chore: Callable[[], Awaitable[None]], seconds: float) -> asyncio.Task[None]:
    """Do `chore` again and again, `seconds` apart. A failure is logged and does not end that."""

    async def forever() -> None:
        while True:
            await asyncio.sleep(seconds)
            try:
                await chore()
            except Exception as error:
                logs.failure("chore_failed", error, chore=chore.__qualname__)

    return asyncio.create_task(forever())
