"""One user's latency, measured from when each plan was due.

This avoids coordinated omission. A client has one request in flight, so timing only its requests
would show a stall of five seconds as one slow plan. The meter also counts the plans that the user
needed meanwhile.
"""

import math
from typing import NamedTuple

from ...client.buffer import StreamBuffer
from ...client.protocol import Chunk, SteerMessage
from ...motion.features import FPS
from ...planner import REPLAN_FRAMES, Command
from .events import EventLog

LATE_FRAMES = 8
"""The shortest plan has this many frames left when the next one is due."""
LATE_SECONDS = LATE_FRAMES / FPS
CADENCE_SECONDS = REPLAN_FRAMES / FPS


class _DuePlan(NamedTuple):
    at: float
    is_command: bool = False


class LatencyMeter:
    """Logs one user's waits, without I/O.

    `at` is when an event was scheduled and `now` is when it happened, in seconds of the run.
    """

    def __init__(self, events: EventLog) -> None:
        self.command: Command | None = None
        """The user's last command."""
        self.admitted_at = math.inf
        """Since when the user has been let in: from joining, unless their first plan is refused."""
        self._events, self._has_planned = events, False
        self._buffer: StreamBuffer | None = None
        self._request: SteerMessage | None = None
        self._unsent: list[_DuePlan] = []
        self._in_flight: list[_DuePlan] = []
        self._unplayed: list[tuple[float, float]] = []
        """Commands whose plan has come: when each was given, and the plan's first frame."""
        self._last_due = self._last_tick = 0.0

    def watch(self, buffer: StreamBuffer | None) -> None:
        """Follow another session's buffer, or none. Plans that were due stay due."""
        self._buffer, self._request = buffer, None
        self._unplayed = [(at, math.inf) for at, _ in self._unplayed]

    def on_join(self, now: float) -> None:
        """The user's session is open."""
        self.admitted_at = min(self.admitted_at, now)

    def on_full(self) -> None:
        """The server is full. That excuses it only if the user has had no plan yet."""
        if not self._has_planned:
            self.admitted_at = math.inf

    def on_command(self, command: Command, at: float) -> None:
        """The user gave a command, which makes a plan due."""
        self.command = command
        self._add_due(_DuePlan(at, is_command=True))

    def on_tick(self, played: int | None, at: float, now: float) -> None:
        """The buffer played frame number `played`; None if the user has no stream."""
        self._last_tick = at
        while self._unplayed and played is not None and played >= self._unplayed[0][1]:
            given, _ = self._unplayed.pop(0)
            self._events.add("motion", given, now - given)
        if not (self._in_flight or self._unsent) and self._buffer is not None:
            if self._buffer.wants_to_send(math.inf):
                self._add_due(_DuePlan(at))
        elif self.command and not self.command.is_idle and at >= self._last_due + CADENCE_SECONDS:
            self._add_due(_DuePlan(self._last_due + CADENCE_SECONDS))

    def on_request(self, request: SteerMessage) -> None:
        """The client sent `request`."""
        if request.command != self.command:  # the client fell back on an older one
            return
        if not (self._in_flight or self._unsent):
            self._add_due(_DuePlan(self._last_tick))  # it was due when the last plan came
        self._request = request
        self._in_flight += self._unsent
        self._unsent = []

    def on_chunk(self, chunk: Chunk, now: float) -> None:
        """The buffer received `chunk`."""
        if self._request is None or self._buffer is None or chunk.sequence < self._request.sequence:
            return
        plan, self._request = chunk.playhead.plan, None
        self._events.add("answer", now)
        self.admitted_at, self._has_planned = min(self.admitted_at, now), True
        if plan.command == self.command and not self._buffer.wants_to_send(math.inf):
            self._in_flight += self._unsent  # this plan serves them too
            self._unsent = []
        self._unplayed = [(at, min(start, plan.start)) for at, start in self._unplayed]
        for due in self._in_flight:
            self._log_wait(due, now)
            if due.is_command:
                self._unplayed.append((due.at, plan.start))
        self._in_flight = []

    def close(self, now: float) -> None:
        """Log missing plans that are already late, with their wait so far, and drop the others."""
        waiting = [*self._in_flight, *self._unsent]
        commands = [at for at, _ in self._unplayed] + [due.at for due in waiting if due.is_command]
        for due in waiting:
            if now - due.at > LATE_SECONDS:
                self._log_wait(due, now)
                self._events.add("never", due.at)
        for given in commands:
            if now - given > LATE_SECONDS:
                self._events.add("motion", given, now - given)
        self._in_flight, self._unsent, self._unplayed = [], [], []
        self.command = None
        self.watch(None)

    def _log_wait(self, due: _DuePlan, now: float) -> None:
        self._events.add("plan", due.at, now - due.at)
        if due.at >= self.admitted_at:
            self._events.add("admitted_plan", due.at, now - due.at)

    def _add_due(self, due: _DuePlan) -> None:
        self._unsent.append(due)
        self._last_due = due.at
