"""A stream client's logic, without I/O: what to play, and what to ask for when.

The server keeps no clock. The client asks for each plan a little ahead of its own playhead, with
one request in flight at a time; a newer command replaces an unsent older one.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..motion.features import FPS
from ..planner import Command, Plan
from ..planner.plan import Push
from .messages import Request, Reset, Shove, Steer
from .wire import Chunk

MIN_LEAD, MAX_LEAD = 2, 15  # frames
SEAM_HALFLIFE = 0.08  # s, for the jump to a plan that came late to fade
SEAM_SPEED = 1.2  # m/s: the fastest that the root is moved by that


@dataclass(frozen=True)
class Frame:
    number: int
    """It stands still while the robot rests or the buffer is empty."""
    qpos: np.ndarray
    """[36]."""
    contacts: np.ndarray
    """[4] bool: left ankle, left toe, right ankle, right toe."""


class StreamBuffer:
    """Times are seconds on any one steady clock."""

    def __init__(self, chunk: Chunk) -> None:
        self.chunk = chunk
        """The newest."""
        self.playhead = chunk.playhead.frame
        """The frame that the next tick plays."""
        self.command: Command | None = None
        self.in_flight: Request | None = None
        self.latency = 0.0
        """Seconds from a request to its answer: it rises at once and falls slowly."""
        self.underruns = 0
        self._plans = [chunk.playhead.plan]
        self._played = chunk.playhead.plan.qpos[chunk.playhead.cursor]
        self._seam = np.zeros(len(self._played))
        self._starved = self._wants_reset = self._pushed_last = False
        self._push: Push | None = None
        self._reported_underruns = 0
        self._sent_at = self._not_before = -math.inf

    @property
    def lead(self) -> int:
        """How many frames ahead of the playhead a plan is asked for."""
        return min(max(math.ceil(1.25 * self.latency * FPS) + 1, MIN_LEAD), MAX_LEAD)

    @property
    def buffered(self) -> int:
        """Frames after the playhead."""
        return self._plans[-1].start + len(self._plans[-1]) - 1 - self.playhead

    def steer(self, command: Command) -> None:
        self.command = command

    def reset(self) -> None:
        self._wants_reset, self.command, self._push = True, None, None

    def push(self, push: Push) -> None:
        """Pushes that are not yet sent add up."""
        before = self._push or Push()
        self._push = Push(
            (before.by[0] + push.by[0], before.by[1] + push.by[1]), before.turn + push.turn
        )

    def tick(self) -> Frame:
        """The next frame. Call it 30 times a second."""
        plan = self._playing()
        qpos = self._played = self._due(plan) + self._seam
        qpos[3:7] /= np.linalg.norm(qpos[3:7])
        frame = Frame(self.playhead, qpos.copy(), plan.contacts[self.playhead - plan.start])
        step = self._seam * (1 - 0.5 ** (1 / (FPS * SEAM_HALFLIFE)))
        step[:3] /= max(math.hypot(*step[:3]) * FPS / SEAM_SPEED, 1)
        self._seam -= step

        starved = self.buffered == 0 and self.chunk.replan_at is not None
        self.underruns += starved and not self._starved
        self._starved = starved
        self.playhead += self.buffered > 0
        return frame

    def wants_to_send(self, now: float) -> bool:
        if self.in_flight is not None or now < self._not_before:
            return False
        return self._wants_reset or self._push is not None or self._wants_plan

    @property
    def _wants_plan(self) -> bool:
        if self.command is None:
            return False
        due = self.chunk.replan_at
        changed = self.command != self.chunk.playhead.plan.command
        return changed or (due is not None and self.playhead + self.lead >= due)

    def request(self, now: float, ack: int) -> Request | None:
        """The message to send now, if there is one. It is in flight until it is answered."""
        if not self.wants_to_send(now):
            return None
        sequence, self._sent_at = self.chunk.sequence + 1, now
        # Pushes and plans take turns, or one in every frame would starve the other.
        steers, self._pushed_last = self._pushed_last and self._wants_plan, False
        if self._push is not None and not (self._wants_reset or steers):
            self._pushed_last = True
            frame, push, self._push = self.playhead + self.lead, self._push, None
            self.in_flight = Shove(ack=ack, sequence=sequence, frame=frame, push=push)
        elif self._wants_reset or self.command is None:
            self.in_flight, self._wants_reset = Reset(ack=ack, sequence=sequence), False
        else:
            self.in_flight = Steer(
                ack=ack,
                sequence=sequence,
                frame=self.playhead + self.lead,
                command=self.command,
                underruns=min(self.underruns - self._reported_underruns, 100),
            )
            self._reported_underruns = self.underruns
        return self.in_flight

    def parting(self, ack: int) -> Request | None:
        """The last message: how far the session was played, if that is past its last request."""
        command = self.chunk.playhead.plan.command
        if self.in_flight or command is None or self.playhead <= self.chunk.playhead.frame:
            return None
        sequence = self.chunk.sequence + 1
        self.in_flight = Steer(ack=ack, sequence=sequence, frame=self.playhead, command=command)
        return self.in_flight

    def receive(self, chunk: Chunk, now: float) -> None:
        if self.in_flight is not None and chunk.sequence >= self.in_flight.sequence:
            waited = min(now - self._sent_at, MAX_LEAD / FPS)
            self.latency, self.in_flight = max(waited, 0.7 * self.latency + 0.3 * waited), None
        plan = chunk.playhead.plan
        old, ahead = self._due(self._playing()), plan.start - self.playhead
        continues = chunk.take == self.chunk.take
        reachable = -len(plan) < ahead <= self.buffered + 1
        if continues and reachable:
            self._plans = [*(kept for kept in self._plans if kept.start < plan.start), plan]
        else:
            self._plans, self.playhead = [plan], chunk.playhead.frame
        if not continues:
            self._seam[:] = 0
        elif ahead < 0 or not reachable:  # it came late: frames that it replaces were played
            self._seam += old - self._due(plan)
        self.chunk = chunk

    def refused(self, now: float, retry_after: float | None) -> None:
        """The request in flight failed. It is made anew after `retry_after`, or else given up."""
        if retry_after is not None:
            self._not_before = now + retry_after
            self._wants_reset |= isinstance(self.in_flight, Reset)
            if isinstance(self.in_flight, Shove) and not self._wants_reset:
                self.push(self.in_flight.push)
        elif isinstance(self.in_flight, Steer) and self.command == self.in_flight.command:
            running = self.chunk.playhead.plan.command
            self.command = None if running == self.command else running
        self.in_flight = None

    def _playing(self) -> Plan:
        while len(self._plans) > 1 and self._plans[1].start <= self.playhead:
            del self._plans[0]
        return self._plans[0]

    def _due(self, plan: Plan) -> np.ndarray:
        """A plan's frame at the playhead. The seam only fits a quaternion that keeps its sign."""
        qpos = plan.qpos[self.playhead - plan.start].astype(float)
        if qpos[3:7] @ self._played[3:7] < 0:
            qpos[3:7] *= -1
        return qpos
