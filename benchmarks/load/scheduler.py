"""The scheduler of a load test. Times are seconds since the run began."""

import asyncio
import heapq
import itertools
import time
from collections.abc import Callable

Action = Callable[[float], None]
"""Called with the time that it was scheduled for."""


class Scheduler:
    """Runs actions in order of time, and skips none when the process falls behind."""

    def __init__(self) -> None:
        self._queue: list[tuple[float, int, Action]] = []
        self._order = itertools.count()
        self._origin = time.monotonic()

    def now(self) -> float:
        """Seconds since `run` began."""
        return time.monotonic() - self._origin

    def at(self, when: float, action: Action) -> None:
        """Schedule `action`. Call this before `run` or from an action: it does not end a sleep."""
        heapq.heappush(self._queue, (when, next(self._order), action))

    def every(self, seconds: float, action: Action) -> None:
        """Schedule `action` at time 0 and every `seconds` after that."""
        counter = itertools.count(1)

        def repeat(when: float) -> None:
            action(when)
            self.at(next(counter) * seconds, repeat)

        self.at(0.0, repeat)

    async def run(self, seconds: float, *, overtime: float) -> None:
        """Run for `seconds`, and for up to `overtime` more to finish actions that are late."""
        self._origin = time.monotonic()
        while self._queue and self._queue[0][0] < seconds and self.now() < seconds + overtime:
            when, _, action = heapq.heappop(self._queue)
            await asyncio.sleep(when - self.now())  # when behind, this still lets sockets work
            action(when)
        await asyncio.sleep(seconds - self.now())
