"""Who is there: arrivals and departures by a scenario, and everybody's 30 Hz tick."""

import asyncio
import functools
import random
from collections import Counter
from collections.abc import Sequence

from ...motion.features import FPS
from .scenario import Scenario
from .sessions import SILENT_SECONDS
from .users import User, World, commands


class Crowd:
    """A seed fixes every arrival, command and departure, however the server behaves."""

    def __init__(self, world: World, scenario: Scenario, styles: Sequence[str], seed: int) -> None:
        self._world, self._scenario, self._styles, self._seed = world, scenario, styles, seed
        self._seats: list[tuple[User, bool]] = []
        """Each user, and whether they will drop their socket when they leave."""
        self._sitters: Counter[int] = Counter()
        self._idle: list[User] = []
        for at, users in scenario.steps():
            world.clock.at(at, functools.partial(self._resize, users))
        for number in range(scenario.idle):
            at = scenario.stages[0].ramp_seconds * number / scenario.idle
            world.clock.at(at, lambda at: self._idle.append(User(world, 0, at)))
        world.clock.every(1 / FPS, self._tick)
        world.clock.every(1.0, self._look_around)

    def stop_measuring(self) -> None:
        for user, _ in self._seats:
            user.meter.close(self._world.clock.now())

    async def disperse(self) -> None:
        for user in [*(user for user, _ in self._seats), *self._idle]:
            user.leave(end_session=False)  # they are ended a few at a time
        if self._world.tasks:
            await asyncio.wait(self._world.tasks, timeout=SILENT_SECONDS)

    def _resize(self, users: int, at: float) -> None:
        if users > len(self._seats):
            self._seats.append(self._newcomer(len(self._seats), at))
        else:
            self._leave(*self._seats.pop(), at)

    def _newcomer(self, seat: int, at: float) -> tuple[User, bool]:
        self._sitters[seat] += 1
        rng = random.Random(f"{self._seed}/{seat}/{self._sitters[seat]}")
        stay, drops = rng.uniform(0.25, 1.75), rng.random() < self._scenario.drop_share
        user = User(self._world, rng.getrandbits(32), at, commands(rng, self._styles))

        def replace(at: float) -> None:
            if seat < len(self._seats) and self._seats[seat][0] is user:
                self._leave(user, drops, at)
                self._seats[seat] = self._newcomer(seat, at)

        if self._scenario.stay_seconds is not None:
            self._world.clock.at(at + stay * self._scenario.stay_seconds, replace)
        return user, drops

    def _leave(self, user: User, drops: bool, at: float) -> None:
        self._world.record.add("dropped" if drops else "left", at)
        user.leave(drop=drops)

    def _tick(self, at: float) -> None:
        now = self._world.clock.now()
        self._world.record.add("lag", at, max(now - at, 0))
        for user, _ in self._seats:
            user.tick(at, now)

    def _look_around(self, at: float) -> None:
        for user in self._idle:
            user.tick(at, at)  # only to learn of a failure
        self._world.record.add("idle", at, sum(user.stream is not None for user in self._idle))
        for task in [task for task in self._world.tasks if task.done()]:
            self._world.tasks.remove(task)
            if not task.cancelled():
                task.result()  # a fault of the generator's must not pass for a quiet user
