"""Batching an actor's concurrent inference requests into one call through the stages.

A call through Ray Serve costs more CPU than the starter model's networks. So requests that arrive
while another is in flight share the next call, and the busier an actor is, the less a plan costs.
"""

import asyncio
from dataclasses import dataclass

from ...client import ServiceError
from ...inference import Arrays, join, split
from .planning import Infer, StageCalls

MAX_BATCH = 8
MAX_WAIT = 0.015
"""Seconds for which a request waits for the call in flight. A lone request never waits."""


@dataclass(frozen=True)
class _Pending:
    request: Arrays
    result: asyncio.Future[tuple[Arrays, StageCalls]]


class RequestBatcher:
    """An `Infer` that batches requests of one plan each for another. A bad one fails alone."""

    def __init__(self, infer: Infer) -> None:
        self._infer = infer
        self._waiting: list[_Pending] = []
        self._in_flight: set[asyncio.Task[None]] = set()
        self._timer: asyncio.TimerHandle | None = None

    async def __call__(self, request: Arrays) -> tuple[Arrays, StageCalls]:
        loop = asyncio.get_running_loop()
        self._waiting.append(pending := _Pending(request, loop.create_future()))
        if not self._in_flight or len(self._waiting) == MAX_BATCH:
            self._flush()
        elif self._timer is None:
            self._timer = loop.call_later(MAX_WAIT, self._flush)
        return await pending.result

    def _flush(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        batch = [pending for pending in self._waiting if not pending.result.done()]
        self._waiting, self._timer = [], None
        if not batch:
            return
        call = asyncio.create_task(self._run(batch))
        self._in_flight.add(call)
        call.add_done_callback(self._finished)
        for pending in batch:  # a call that nobody waits for any more is cancelled
            pending.result.add_done_callback(
                lambda _: all(each.result.cancelled() for each in batch) and call.cancel()
            )

    def _finished(self, call: asyncio.Task[None]) -> None:
        self._in_flight.remove(call)
        self._flush()

    async def _run(self, batch: list[_Pending]) -> None:
        try:
            arrays, calls = await self._infer(join([pending.request for pending in batch]))
            responses = split({key: arrays[key] for key in ("tokens", "motion")}, arrays["tokens"])
        except Exception as error:
            if len(batch) > 1 and not isinstance(error, ServiceError):
                await asyncio.gather(*(self._run([pending]) for pending in batch))
            for pending in batch:
                if not pending.result.done():
                    pending.result.set_exception(error)
            return
        for pending, response in zip(batch, responses, strict=True):
            if not pending.result.done():
                pending.result.set_result((response, calls))
