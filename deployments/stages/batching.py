"""Running a stage on whatever requests are already waiting."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...inference import Arrays, join, split

_INLINE_SECONDS = 0.003
"""A stage that can answer this soon runs on the event loop: a thread would cost as much again."""


@dataclass(frozen=True)
class Result:
    arrays: Arrays
    batch_size: int


class _Request(NamedTuple):
    arrays: Arrays
    plans: int


class Batcher:
    """Runs one batch at a time in a thread, so that the next one gathers meanwhile."""

    def __init__(
        self, stage: Callable[[Arrays], Arrays], *, max_batch: int, wait_seconds: float = 0.0
    ) -> None:
        self._stage, self._max_batch, self._wait_seconds = stage, max_batch, wait_seconds
        self._waiting: deque[tuple[_Request, asyncio.Future[Result]]] = deque()
        self._thread = ThreadPoolExecutor(1, "stage")
        self._worker: asyncio.Task[None] | None = None
        self._busy_since: float | None = None
        self._quickest = math.inf

    @property
    def busy_seconds(self) -> float:
        """How long the current batch has been running."""
        since = self._busy_since
        return 0.0 if since is None else time.monotonic() - since

    async def submit(self, request: Arrays, plans: int = 1) -> Result:
        """The stage's answer to a request for so many plans. A request that fails, fails alone."""
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((_Request(request, plans), future))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await future

    async def _work(self) -> None:
        loop = asyncio.get_running_loop()
        while self._waiting:
            if self._wait_seconds and len(self._waiting) < self._max_batch:
                await asyncio.sleep(self._wait_seconds)
            taken, room = [], self._max_batch
            while self._waiting and (not taken or self._waiting[0][0].plans <= room):
                taken.append(self._waiting.popleft())
                room -= taken[-1][0].plans
            batch = [(request, future) for request, future in taken if not future.cancelled()]
            if not batch:
                continue
            requests = [request for request, _ in batch]
            self._busy_since = started = time.monotonic()
            if self._quickest < _INLINE_SECONDS:
                outcomes = self._run(requests)
            else:
                outcomes = await loop.run_in_executor(self._thread, self._run, requests)
            if isinstance(outcomes[0], Result):
                self._quickest = min(self._quickest, time.monotonic() - started)
            self._busy_since = None
            for (_, future), outcome in zip(batch, outcomes, strict=True):
                if future.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    future.set_exception(outcome)
                else:
                    future.set_result(outcome)

    def _run(self, requests: list[_Request]) -> list[Result | Exception]:
        try:
            if len(requests) == 1:
                return [Result(self._stage(_finite(requests[0].arrays)), requests[0].plans)]
            batch = _finite(join([request.arrays for request in requests]))
            answer = self._stage(batch)
            parts = split(answer, (batch | answer)["tokens"])
            each = iter(parts)
            return [Result(join(list(islice(each, r.plans))), len(parts)) for r in requests]
        except Exception as error:
            if len(requests) == 1:
                return [error]
            return [outcome for request in requests for outcome in self._run([request])]


def _finite(arrays: Arrays) -> Arrays:
    # In int8 a batch shares its scales, so one NaN would spoil every plan in it.
    for name, array in arrays.items():
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise ValueError(f"{name} holds NaN or infinity")
    return arrays
