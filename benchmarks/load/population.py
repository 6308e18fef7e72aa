"""The users of a load test: their arrivals and departures, and their 30 Hz tick."""

import asyncio
import functools
import math
import random
from collections import Counter
from collections.abc import Sequence

from ...motion.features import FPS
from .scenario import Scenario
from .sessions import REPLY_SECONDS
from .users import RunContext, User, random_commands


class Population:
    """Schedules a scenario's users.

    The seed fixes every arrival, command and departure, however the server behaves.
    """

    def __init__(
        self, context: RunContext, scenario: Scenario, styles: Sequence[str], seed: int
    ) -> None:
        self._context, self._scenario, self._styles, self._seed = context, scenario, styles, seed
        self._slots: list[tuple[User, bool]] = []
        """Each user, and whether they will drop their socket when they leave."""
        self._arrivals: Counter[int] = Counter()
        self._idle: list[User] = []
        for at, users in scenario.steps():
            context.scheduler.at(at, functools.partial(self._resize, users))
        for number in range(scenario.idle):
            at = scenario.stages[0].ramp_seconds * number / scenario.idle
            context.scheduler.at(at, lambda at: self._idle.append(User(context, 0, at)))
        context.scheduler.every(1 / FPS, self._tick)
        context.scheduler.every(1.0, self._poll)

    def stop_measuring(self) -> None:
        """Log the plans that users are still waiting for."""
        for user, _ in self._slots:
            user.meter.close(self._context.scheduler.now())

    async def disconnect_all(self) -> None:
        """Close every stream. `SessionTracker.end_all` deletes the sessions."""
        for user in [*(user for user, _ in self._slots), *self._idle]:
            user.leave(end_session=False)
        if self._context.tasks:
            await asyncio.wait(self._context.tasks, timeout=REPLY_SECONDS)

    def _resize(self, users: int, at: float) -> None:
        if users > len(self._slots):
            self._slots.append(self._new_user(len(self._slots), at))
        else:
            self._leave(*self._slots.pop(), at)

    def _new_user(self, slot: int, at: float) -> tuple[User, bool]:
        self._arrivals[slot] += 1
        rng = random.Random(f"{self._seed}/{slot}/{self._arrivals[slot]}")
        stay, drops = rng.uniform(0.25, 1.75), rng.random() < self._scenario.drop_share
        user = User(self._context, rng.getrandbits(32), at, random_commands(rng, self._styles))

        def replace(at: float) -> None:
            if slot < len(self._slots) and self._slots[slot][0] is user:
                self._leave(user, drops, at)
                self._slots[slot] = self._new_user(slot, at)

        if self._scenario.stay_seconds is not None:
            self._context.scheduler.at(at + stay * self._scenario.stay_seconds, replace)
        return user, drops

    def _leave(self, user: User, drops: bool, at: float) -> None:
        self._context.events.add("dropped" if drops else "left", at)
        user.leave(drop=drops)

    def _tick(self, at: float) -> None:
        now = self._context.scheduler.now()
        self._context.events.add("lag", at, max(now - at, 0))
        for user, _ in self._slots:
            user.tick(at, now)

    def _poll(self, at: float) -> None:
        for user in self._idle:
            user.tick(at, at)  # only to learn of a failure
        events = self._context.events
        events.add("idle", at, sum(user.stream is not None for user in self._idle))
        events.add(
            "admitted", at, sum(user.meter.admitted_at < math.inf for user, _ in self._slots)
        )
        events.add("room_plans", at, events.room_plans)
        events.room_plans = 0
        for task in [task for task in self._context.tasks if task.done()]:
            self._context.tasks.remove(task)
            if not task.cancelled():
                task.result()  # a fault of the generator's must not pass for a quiet user
