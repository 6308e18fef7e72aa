"""Sending an actor's requests through the stages together.

A call through Ray Serve costs more CPU than the starter model's networks. So requests that arrive
while another is on its way share the next trip, and the busier an actor is, the less a plan costs.
"""

import asyncio
from dataclasses import dataclass

from ...client.errors import ServiceError
from ...inference.architecture import StageName
from ...inference.packing import Arrays
from ...inference.request import join, split
from .host import Infer, StageCall

SEATS = 8
LONGEST_WAIT = 0.015
"""Seconds for which a request waits for the trip before it. A lone request never waits."""


@dataclass(frozen=True)
class _Rider:
    calls: dict[StageName, StageCall]
    request: Arrays
    answer: asyncio.Future[Arrays]


class Carpool:
    """It is an `Infer` itself. A request that fails, fails alone."""

    def __init__(self, infer: Infer) -> None:
        self._infer = infer
        self._waiting: list[_Rider] = []
        self._trips: set[asyncio.Task[None]] = set()
        self._timer: asyncio.TimerHandle | None = None

    async def __call__(self, calls: dict[StageName, StageCall], request: Arrays) -> Arrays:
        loop = asyncio.get_running_loop()
        self._waiting.append(rider := _Rider(calls, request, loop.create_future()))
        if not self._trips or len(self._waiting) == SEATS:
            self._depart()
        elif self._timer is None:
            self._timer = loop.call_later(LONGEST_WAIT, self._depart)
        return await rider.answer

    def _depart(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        riders = [rider for rider in self._waiting if not rider.answer.done()]
        self._waiting, self._timer = [], None
        if not riders:
            return
        trip = asyncio.create_task(self._carry(riders))
        self._trips.add(trip)
        trip.add_done_callback(self._arrived)
        for rider in riders:  # a trip that nobody waits for any more is given up
            rider.answer.add_done_callback(
                lambda _: all(each.answer.cancelled() for each in riders) and trip.cancel()
            )

    def _arrived(self, trip: asyncio.Task[None]) -> None:
        self._trips.remove(trip)
        self._depart()

    async def _carry(self, riders: list[_Rider]) -> None:
        calls: dict[StageName, StageCall] = {}
        try:
            arrays = await self._infer(calls, join([rider.request for rider in riders]))
            answers = split({name: arrays[name] for name in ("tokens", "motion")}, arrays["tokens"])
        except Exception as error:
            if len(riders) > 1 and not isinstance(error, ServiceError):
                await asyncio.gather(*(self._carry([rider]) for rider in riders))
            for rider in riders:
                if not rider.answer.done():
                    rider.answer.set_exception(error)
            return
        for rider, answer in zip(riders, answers, strict=True):
            if not rider.answer.done():
                rider.calls.update(calls)
                rider.answer.set_result(answer)
