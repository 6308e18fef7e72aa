"""One user's waiting, measured from when each plan was due and not from when it was asked for.

A client has one request in flight, so behind a stalled server it asks for nothing more. Timing
only its requests would show a stall of five seconds as one slow plan. The meter goes on counting
the plans that the user needed meanwhile.
"""

import math
from typing import NamedTuple

from ...client.buffer import StreamBuffer
from ...client.messages import Steer
from ...client.wire import Chunk
from ...motion.features import FPS
from ...planner import Command
from ...planner.plan import REPLAN_FRAMES
from .record import Record

LATE_FRAMES = 8
"""The shortest plan has this many frames left when the next one is due."""
LATE_SECONDS = LATE_FRAMES / FPS
CADENCE_SECONDS = REPLAN_FRAMES / FPS


class _Due(NamedTuple):
    at: float
    is_command: bool = False


class Meter:
    """It does no I/O. `at` is when a thing was meant to happen, and `now` is when it did."""

    def __init__(self, record: Record) -> None:
        self.command: Command | None = None
        """The user's last."""
        self._record = record
        self._buffer: StreamBuffer | None = None
        self._request: Steer | None = None
        self._unasked: list[_Due] = []
        self._asked: list[_Due] = []
        self._unplayed: list[tuple[float, float]] = []
        """Commands whose plan has come: when each was given, and the plan's first frame."""
        self._last_due = self._last_tick = 0.0

    def watch(self, buffer: StreamBuffer | None) -> None:
        """Follow another session's buffer, or none. What the user waits for is still due."""
        self._buffer, self._request = buffer, None
        self._unplayed = [(at, math.inf) for at, _ in self._unplayed]

    def commanded(self, command: Command, at: float) -> None:
        self.command = command
        self._fall_due(_Due(at, is_command=True))

    def ticked(self, played: int | None, at: float, now: float) -> None:
        """Call it after each tick of the buffer, with the frame's number, or None without one."""
        self._last_tick = at
        while self._unplayed and played is not None and played >= self._unplayed[0][1]:
            given, _ = self._unplayed.pop(0)
            self._record.add("motion", given, now - given)
        if not (self._asked or self._unasked) and self._buffer is not None:
            if self._buffer.wants_to_send(math.inf):
                self._fall_due(_Due(at))
        elif self.command and not self.command.is_idle and at >= self._last_due + CADENCE_SECONDS:
            self._fall_due(_Due(self._last_due + CADENCE_SECONDS))

    def requested(self, request: Steer) -> None:
        if request.command != self.command:  # the client fell back on an older one
            return
        if not (self._asked or self._unasked):  # the last plan came when the next was due already
            self._fall_due(_Due(self._last_tick))
        self._request = request
        self._asked += self._unasked
        self._unasked = []

    def received(self, chunk: Chunk, now: float) -> None:
        """Call it once the buffer has the chunk."""
        if self._request is None or self._buffer is None or chunk.sequence < self._request.sequence:
            return
        plan, self._request = chunk.playhead.plan, None
        self._record.add("answer", now)
        if plan.command == self.command and not self._buffer.wants_to_send(math.inf):
            self._asked += self._unasked  # this plan serves them too
            self._unasked = []
        self._unplayed = [(at, min(start, plan.start)) for at, start in self._unplayed]
        for due in self._asked:
            self._record.add("plan", due.at, now - due.at)
            if due.is_command:
                self._unplayed.append((due.at, plan.start))
        self._asked = []

    def close(self, now: float) -> None:
        """What is late by now counts with its wait so far. What is not may yet have been in time,
        and is left out."""
        waiting = [*self._asked, *self._unasked]
        commands = [at for at, _ in self._unplayed] + [due.at for due in waiting if due.is_command]
        for due in waiting:
            if now - due.at > LATE_SECONDS:
                self._record.add("plan", due.at, now - due.at)
                self._record.add("never", due.at)
        for given in commands:
            if now - given > LATE_SECONDS:
                self._record.add("motion", given, now - given)
        self._asked, self._unasked, self._unplayed = [], [], []
        self.command = None
        self.watch(None)

    def _fall_due(self, due: _Due) -> None:
        self._unasked.append(due)
        self._last_due = due.at
