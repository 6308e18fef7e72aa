"""Batching concurrent requests, at every step from the ingress to the stages and the store.

A call between processes costs more CPU than a plan of the starter model. Requests that arrive
while one call is in flight share the next, so the busier the service is, the less a plan costs.
"""

import asyncio
import math
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from ..client import ServiceError

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Pending(NamedTuple):
    item: Any
    size: int
    result: asyncio.Future[Any]


class Batcher(Generic[Item, Result]):
    """Calls `run`, which returns a result for each item, with all the items that are waiting.

    A lone item never waits. While a batch runs, the next gathers, but for no longer than
    `max_wait` seconds, so a stalled batch holds up no other. With `linger`, a batch that is not
    full first waits that many seconds for more items.

    If `run` raises `ServiceError`, the whole batch gets it. After any other error each half is run
    again, until the item that causes it has failed alone.
    """

    def __init__(
        self,
        run: Callable[[list[Item]], Awaitable[Sequence[Result]]],
        *,
        max_size: float = math.inf,
        max_wait: float | None = None,
        linger: float = 0.0,
    ) -> None:
        self._run, self._max_size, self._max_wait, self._linger = run, max_size, max_wait, linger
        self._waiting: deque[_Pending] = deque()
        self._in_flight: set[asyncio.Task[None]] = set()
        self._dispatcher: asyncio.Task[None] | None = None

    def submit(self, item: Item, size: int = 1) -> asyncio.Future[Result]:
        """The item's result. A batch is cancelled once all of its results are."""
        result = asyncio.get_running_loop().create_future()
        self._waiting.append(_Pending(item, size, result))
        if self._dispatcher is None or self._dispatcher.done():
            self._dispatcher = asyncio.create_task(self._dispatch())
        return result

    async def _dispatch(self) -> None:
        while self._waiting:
            if self._linger and sum(each.size for each in self._waiting) < self._max_size:
                await asyncio.sleep(self._linger)
            if batch := self._take():
                await asyncio.wait([self._start(batch)], timeout=self._max_wait)

    def _take(self) -> list[_Pending]:
        batch, room = [], self._max_size
        while self._waiting and (not batch or self._waiting[0].size <= room):
            if not (pending := self._waiting.popleft()).result.cancelled():
                batch.append(pending)
                room -= pending.size
        return batch

    def _start(self, batch: list[_Pending]) -> asyncio.Task[None]:
        task = asyncio.create_task(self._answer(batch))
        self._in_flight.add(task)
        task.add_done_callback(self._in_flight.remove)

        def cancel_if_abandoned(_: object) -> None:
            if all(each.result.cancelled() for each in batch):
                task.cancel()

        for pending in batch:
            pending.result.add_done_callback(cancel_if_abandoned)
        return task

    async def _answer(self, batch: list[_Pending]) -> None:
        try:
            results = await self._run([pending.item for pending in batch])
        except Exception as error:
            if (half := len(batch) // 2) and not isinstance(error, ServiceError):
                await asyncio.gather(self._answer(batch[:half]), self._answer(batch[half:]))
            for pending in batch:
                if not pending.result.done():
                    pending.result.set_exception(error)
        else:
            for pending, result in zip(batch, results, strict=True):
                if not pending.result.done():
                    pending.result.set_result(result)
