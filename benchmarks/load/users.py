"""Simulated users, on the real client and its buffer."""

import asyncio
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...client import AsyncStream, ServiceError
from ...client.messages import Request, Steer
from ...client.wire import Chunk
from ...motion import MotionServeError
from ...planner import Command
from .clock import Clock
from .meter import Meter
from .record import Record
from .sessions import Sessions

FIRST_COMMAND_SECONDS = 1.0, 1.5
"""After arriving, whether or not the server has let the user in by then."""
HOLD_SECONDS = 0.7, 3.0
STOP_SHARE, STYLE_SHARE = 0.15, 0.25
RETRY_SECONDS = 1.0


def commands(rng: random.Random, styles: Sequence[str]) -> Iterator[tuple[float, Command]]:
    """A person at the keys: each command, after the seconds since the one before."""
    heading, style = rng.uniform(-math.pi, math.pi), rng.choice(styles)
    wait = rng.uniform(*FIRST_COMMAND_SECONDS)
    while True:
        yield wait, Command(style, (round(math.sin(heading), 3), round(math.cos(heading), 3)))
        choice, others = rng.random(), [other for other in styles if other != style]
        if choice < STOP_SHARE:
            yield rng.uniform(*HOLD_SECONDS), Command()
        if choice > 1 - STYLE_SHARE and others:
            style = rng.choice(others)
        else:
            heading += rng.choice((-1, 1)) * rng.uniform(math.pi / 8, math.pi / 2)
        wait = rng.uniform(*HOLD_SECONDS)


@dataclass(frozen=True)
class World:
    """What all users of a run share."""

    clock: Clock
    record: Record
    sessions: Sessions
    tasks: set[asyncio.Task[None]]


class User:
    """Until they leave, they hold a stream, and start a new session if the client gives one up.

    One without a `script` is an idle connection.
    """

    def __init__(
        self,
        world: World,
        seed: int,
        at: float,
        script: Iterator[tuple[float, Command]] | None = None,
    ) -> None:
        self.stream: AsyncStream | None = None
        self._world, self._script = world, script
        self.meter = Meter(world.record)
        self._failed = asyncio.Event()
        self._underruns = self._reconnects = 0
        self._gone = self._abandons = False
        self._task = asyncio.create_task(self._stay(seed, at))
        world.tasks.add(self._task)
        self._await_command(at)

    def tick(self, at: float, now: float) -> None:
        played, record = None, self._world.record
        if (stream := self.stream) is not None:
            try:
                played = stream.tick().number
            except MotionServeError as error:
                self._fail(error)
            if stream.buffer.underruns > self._underruns:
                record.add("underrun", at)
            for _ in range(stream.reconnects - self._reconnects):
                record.add("reconnect", at)
            self._underruns, self._reconnects = stream.buffer.underruns, stream.reconnects
        self.meter.ticked(played, at, now)

    def leave(self, *, drop: bool = False, end_session: bool = True) -> None:
        """With `drop`, the server is told nothing."""
        self._gone, self._abandons = True, drop or not end_session
        self.meter.close(self._world.clock.now())
        if drop and self.stream is not None:
            self.stream.cut()
        self._task.cancel()

    def _await_command(self, last: float) -> None:
        if self._script is not None:
            wait, command = next(self._script)
            self._world.clock.at(last + wait, lambda at: self._give(command, at))

    def _give(self, command: Command, at: float) -> None:
        if not self._gone:
            self.meter.commanded(command, at)
            if self.stream is not None:
                self.stream.steer(command)
            self._await_command(at)

    async def _stay(self, seed: int, arrived: float) -> None:
        while not self._gone:
            try:
                await self._visit(seed, arrived)
            except MotionServeError as error:
                self._fail(error)
            await asyncio.sleep(RETRY_SECONDS)
            arrived = self._world.clock.now()

    async def _visit(self, seed: int, arrived: float) -> None:
        world = self._world
        agent = await world.sessions.start(seed)
        stream = agent.stream()
        stream.observe = self._observe
        try:
            async with stream:
                if self._gone:  # a library lost the cancellation
                    return
                world.record.add("join", arrived, world.clock.now() - arrived)
                self.stream, self._underruns, self._reconnects = stream, 0, 0
                self.meter.watch(stream.buffer)
                if self.meter.command is not None:
                    stream.steer(self.meter.command)
                self._failed.clear()
                await self._failed.wait()
        finally:
            self.stream = None
            if not self._abandons:
                world.sessions.end_soon(agent.credentials)

    def _fail(self, error: MotionServeError) -> None:
        code = error.code if isinstance(error, ServiceError) else "bad_answer"
        self._world.record.failures[code] += 1
        self.stream = None
        self.meter.watch(None)
        self._failed.set()

    def _observe(self, event: Request | Chunk | ServiceError) -> None:
        if isinstance(event, Steer):
            self.meter.requested(event)
        elif isinstance(event, Chunk):
            self.meter.received(event, self._world.clock.now())
        elif isinstance(event, ServiceError):
            self._world.record.refused(event.code, self._world.clock.now())
