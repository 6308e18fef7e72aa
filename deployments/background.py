"""Periodic background tasks."""

import asyncio
from collections.abc import Awaitable, Callable

from . import logs


def repeat(task: Callable[[], Awaitable[None]], seconds: float) -> asyncio.Task[None]:
    """Run `task` for ever, with `seconds` between runs. A run that fails is logged."""

    async def forever() -> None:
        while True:
            await asyncio.sleep(seconds)
            try:
                await task()
            except Exception as error:
                logs.failure("task_failed", error, task=task.__qualname__)

    return asyncio.create_task(forever())
