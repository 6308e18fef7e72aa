"""The one clock of a run. Times are seconds since the run began."""

import asyncio
import heapq
import itertools
import time
from collections.abc import Callable

Action = Callable[[float], None]
"""It is told when it was meant to happen."""


class Clock:
    """Actions happen in order. None is skipped or moved when the process falls behind."""

    def __init__(self) -> None:
        self._agenda: list[tuple[float, int, Action]] = []
        self._order = itertools.count()
        self.restart()

    def restart(self) -> None:
        self._origin = time.monotonic()

    def now(self) -> float:
        return time.monotonic() - self._origin

    def at(self, when: float, action: Action) -> None:
        """Call this before `run`, or from an action: a sleeping clock does not look again."""
        heapq.heappush(self._agenda, (when, next(self._order), action))

    def every(self, seconds: float, action: Action) -> None:
        beats = itertools.count(1)

        def beat(when: float) -> None:
            action(when)
            self.at(next(beats) * seconds, beat)

        self.at(0.0, beat)

    async def run(self, seconds: float, *, overtime: float) -> None:
        """A process that is behind at the end gets `overtime` seconds to catch up."""
        while self._agenda and self._agenda[0][0] < seconds and self.now() < seconds + overtime:
            when, _, action = heapq.heappop(self._agenda)
            await asyncio.sleep(when - self.now())  # when behind, this still lets sockets work
            action(when)
        await asyncio.sleep(seconds - self.now())
