"""Simulated users, on the real client and its buffer."""

import asyncio
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...client import AsyncAgent, AsyncStream, ServiceError
from ...client.protocol import Chunk, Request, SteerMessage
from ...core import MotionServeError
from ...planner import Command
from .events import EventLog
from .latency import LatencyMeter
from .scenario import Transport
from .scheduler import Scheduler
from .sessions import SessionTracker
from .transports import LobbyStream, RestStream, UnrenderedBuffer

FIRST_COMMAND_SECONDS = 1.0, 1.5
"""The range of the wait after arriving, whether or not the user has a session by then."""
HOLD_SECONDS = 0.7, 3.0
STOP_SHARE, STYLE_SHARE = 0.15, 0.25
RETRY_SECONDS = 1.0


def random_commands(rng: random.Random, styles: Sequence[str]) -> Iterator[tuple[float, Command]]:
    """Yield endless turns, style changes and stops, each with the seconds to wait before it."""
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
class RunContext:
    """What all users of a run share."""

    scheduler: Scheduler
    events: EventLog
    sessions: SessionTracker
    tasks: set[asyncio.Task[None]]
    transport: Transport


class User:
    """A simulated user, who holds a stream and starts a new session if that one fails.

    Without a `script` of commands, it is an idle connection.
    """

    def __init__(
        self,
        context: RunContext,
        seed: int,
        at: float,
        script: Iterator[tuple[float, Command]] | None = None,
    ) -> None:
        self.stream: AsyncStream | RestStream | None = None
        self._context, self._script = context, script
        self.meter = LatencyMeter(context.events)
        self._failed = asyncio.Event()
        self._underruns = self._reconnects = 0
        self._asked_at = at
        self._has_left = self._abandons = False
        self._task = asyncio.create_task(self._run(seed, at))
        context.tasks.add(self._task)
        self._schedule_command(at)

    def tick(self, at: float, now: float) -> None:
        """Play one frame, which was scheduled for `at`, and log underruns and reconnects."""
        played, events = None, self._context.events
        if (stream := self.stream) is not None:
            try:
                played = stream.tick().number
            except MotionServeError as error:
                self._fail(error)
            if stream.buffer.underruns > self._underruns:
                events.add("underrun", at)
            for _ in range(stream.reconnects - self._reconnects):
                events.add("reconnect", at)
            self._underruns, self._reconnects = stream.buffer.underruns, stream.reconnects
        self.meter.on_tick(played, at, now)

    def leave(self, *, drop: bool = False, end_session: bool = True) -> None:
        """Disconnect. With `drop`, the socket is cut and the session is abandoned."""
        self._has_left, self._abandons = True, drop or not end_session
        self.meter.close(self._context.scheduler.now())
        if drop and self.stream is not None:
            self.stream.cut()
        self._task.cancel()

    def _schedule_command(self, last: float) -> None:
        if self._script is not None:
            wait, command = next(self._script)
            self._context.scheduler.at(last + wait, lambda at: self._send_command(command, at))

    def _send_command(self, command: Command, at: float) -> None:
        if not self._has_left:
            self.meter.on_command(command, at)
            if self.stream is not None:
                self.stream.steer(command)
            self._schedule_command(at)

    async def _run(self, seed: int, arrived: float) -> None:
        while not self._has_left:
            try:
                await self._run_session(seed, arrived)
            except MotionServeError as error:
                self._fail(error)
            await asyncio.sleep(RETRY_SECONDS)
            arrived = self._context.scheduler.now()

    async def _run_session(self, seed: int, arrived: float) -> None:
        context = self._context
        agent = await context.sessions.start(seed)
        stream = self._connect(agent)
        stream.buffer, stream.observe = UnrenderedBuffer(agent.chunk), self._observe
        try:
            async with stream:
                if self._has_left:  # a library lost the cancellation
                    return
                context.events.add("join", arrived, context.scheduler.now() - arrived)
                self.stream, self._underruns, self._reconnects = stream, 0, 0
                self.meter.watch(stream.buffer)
                self.meter.on_join(context.scheduler.now())
                if self.meter.command is not None:
                    stream.steer(self.meter.command)
                self._failed.clear()
                await self._failed.wait()
        finally:
            self.stream = None
            if not self._abandons:
                context.sessions.end_soon(agent.credentials)

    def _connect(self, agent: AsyncAgent) -> AsyncStream | RestStream:
        def count_room_plan() -> None:
            self._context.events.room_plans += 1

        if self._script is None or self._context.transport == "stream":
            return agent.stream()
        if self._context.transport == "lobby":
            return LobbyStream(agent, count_room_plan)
        return RestStream(agent)

    def _fail(self, error: MotionServeError) -> None:
        code = error.code if isinstance(error, ServiceError) else "bad_answer"
        self._context.events.failures[code] += 1
        self.stream = None
        self.meter.watch(None)
        self._failed.set()

    def _observe(self, event: Request | Chunk | ServiceError) -> None:
        now = self._context.scheduler.now()
        if isinstance(event, SteerMessage):
            self._asked_at = now
            self.meter.on_request(event)
        elif isinstance(event, Chunk):
            self.meter.on_chunk(event, now)
        elif isinstance(event, ServiceError):
            self._context.events.refused(event.code, now, now - self._asked_at)
            if event.code == "full":
                self.meter.on_full()
