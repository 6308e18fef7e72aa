"""The sessions of a run. They share one HTTP client, and all of them are ended afterwards."""

import asyncio
import contextlib
import copy
from collections.abc import Coroutine
from typing import Any

import httpx

from ...client import AsyncAgent, AsyncClient, Credentials, ServiceError, rest
from ...client.retry import Backoff
from .events import EventLog
from .scheduler import Scheduler

END_SECONDS = 60.0
"""The time allowed for ending all remaining sessions."""
REPLY_SECONDS = 5.0
"""If ending one session takes longer, the others are left to expire."""
_PARALLEL_DELETES = 4
_PLAN_CALLS = ("/advance", "/context", "/plan")


class SessionTracker:
    """Starts sessions and keeps their tokens, so that none outlives the run."""

    def __init__(self, client: AsyncClient, scheduler: Scheduler, events: EventLog) -> None:
        self.open: dict[str, Credentials] = {}
        """The sessions that have not been ended, abandoned ones included."""
        self._client, self._scheduler, self._events = client, scheduler, events
        self._tasks: set[asyncio.Task[Any]] = set()
        client.http.event_hooks["response"].append(self._count_refusal)

    async def start(self, seed: int) -> AsyncAgent:
        """Start a session, retrying as the client does. Raises `ServiceError` if it gives up."""
        patience = Backoff(self._client.patience)
        while True:
            try:
                # A user who leaves stops trying, but an attempt that is under way must finish, or
                # nobody would know that session's token.
                credentials = await asyncio.shield(self._spawn(self._create(seed)))
            except ServiceError as error:
                await asyncio.sleep(patience.wait_after(error))
            else:
                return await self._client.resume(credentials)

    def end_soon(self, credentials: Credentials) -> None:
        """End a session in the background."""
        self._spawn(self._end(credentials))

    async def end_all(self) -> None:
        """End every session. Those that cannot be ended in time stay in `open`."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=REPLY_SECONDS)
        await cancel(list(self._tasks))
        left = reversed(list(self.open.values()))  # the oldest are the likeliest to have expired

        async def work() -> None:
            with contextlib.suppress(ServiceError, TimeoutError):
                async with asyncio.timeout(END_SECONDS):
                    for credentials in left:
                        await asyncio.wait_for(self._end(credentials), REPLY_SECONDS)

        await asyncio.gather(*(work() for _ in range(_PARALLEL_DELETES)))

    async def _create(self, seed: int) -> Credentials:
        # The graph would hide the very lateness that is to be measured.
        call = rest.create_call(seed, "argmax", foot_lock=True, fallback=False)
        response = await without_retries(self._client).send(call)
        credentials = Credentials(**response.json())
        self.open[credentials.id] = credentials
        return credentials

    async def _end(self, credentials: Credentials) -> None:
        await self._client.send(rest.session_call(credentials, "DELETE"))
        self.open.pop(credentials.id, None)

    def _spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return task

    async def _count_refusal(self, response: httpx.Response) -> None:
        """Count refusals in an HTTP hook, since the client's retries hide most of them."""
        path = response.url.path  # a user logs the refusals of their own plans
        if response.is_success or "/v1/sessions" not in path or path.endswith(_PLAN_CALLS):
            return
        await response.aread()
        try:
            rest.checked(response)
        except ServiceError as error:
            self._events.refused(
                error.code, self._scheduler.now(), response.elapsed.total_seconds()
            )


def without_retries(client: AsyncClient) -> AsyncClient:
    """A client on the same connections that raises every refusal at once."""
    impatient = copy.copy(client)
    impatient.patience = 0
    return impatient


async def cancel(tasks: list[asyncio.Task[Any]]) -> None:
    """Cancel `tasks`, and wait up to `REPLY_SECONDS` for them to finish."""
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.wait(tasks, timeout=REPLY_SECONDS)
