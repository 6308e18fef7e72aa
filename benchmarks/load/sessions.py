"""The sessions of a run. They share one HTTP client, and all of them are ended afterwards."""

import asyncio
import contextlib
import copy
from collections.abc import Coroutine
from typing import Any

import httpx

from ...client import AsyncAgent, AsyncClient, Credentials, ServiceError, rest
from ...client.retry import Patience
from .clock import Clock
from .record import Record

END_SECONDS = 60.0
"""For ending every session that is left."""
SILENT_SECONDS = 5.0
"""A server that takes longer than this to end one is not asked about the others."""
_AT_ONCE = 4


class Sessions:
    def __init__(self, client: AsyncClient, clock: Clock, record: Record) -> None:
        self.open: dict[str, Credentials] = {}
        """Abandoned ones too."""
        self._client, self._clock, self._record = client, clock, record
        self._once = copy.copy(client)
        self._once.patience = 0
        self._errands: set[asyncio.Task[Any]] = set()
        client.http.event_hooks["response"].append(self._count_refusal)

    async def start(self, seed: int) -> AsyncAgent:
        patience = Patience(self._client.patience)
        while True:
            try:
                # A user who leaves stops trying, but an attempt that is under way must finish, or
                # nobody would know that session's token.
                credentials = await asyncio.shield(self._errand(self._create(seed)))
            except ServiceError as error:
                await asyncio.sleep(patience.wait_after(error))
            else:
                return await self._client.resume(credentials)

    def end_soon(self, credentials: Credentials) -> None:
        self._errand(self._end(credentials))

    async def end_all(self) -> None:
        """What cannot be ended in time stays in `open`."""
        if self._errands:
            await asyncio.wait(self._errands, timeout=SILENT_SECONDS)
        await cancel(list(self._errands))
        left = reversed(list(self.open.values()))  # the oldest are the likeliest to have expired

        async def work() -> None:
            with contextlib.suppress(ServiceError, TimeoutError):
                async with asyncio.timeout(END_SECONDS):
                    for credentials in left:
                        await asyncio.wait_for(self._end(credentials), SILENT_SECONDS)

        await asyncio.gather(*(work() for _ in range(_AT_ONCE)))

    async def _create(self, seed: int) -> Credentials:
        # The graph would hide the very lateness that is to be measured.
        call = rest.create_call(seed, "argmax", foot_lock=True, fallback=False)
        response = await self._once.send(call)
        credentials = Credentials(**response.json())
        self.open[credentials.id] = credentials
        return credentials

    async def _end(self, credentials: Credentials) -> None:
        await self._client.send(rest.session_call(credentials, "DELETE"))
        self.open.pop(credentials.id, None)

    def _errand(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._errands.add(task)
        task.add_done_callback(self._errands.discard)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return task

    async def _count_refusal(self, response: httpx.Response) -> None:
        """The client repeats a refused call by itself, so its callers never hear of most."""
        if response.is_success or "/v1/sessions" not in response.url.path:
            return
        await response.aread()
        try:
            rest.checked(response)
        except ServiceError as error:
            self._record.refused(error.code, self._clock.now())


async def cancel(tasks: list[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.wait(tasks, timeout=SILENT_SECONDS)
