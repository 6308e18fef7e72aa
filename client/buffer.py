"""A stream client's logic, without I/O: what to play, and what to ask for when.

The server keeps no clock. The client asks for each plan a little ahead of its own playhead, with
one request in flight at a time; a newer command replaces an unsent older one.

If the frames run out, the client plays a stop of its own. The server knows nothing of that, so its
plans are set aside until one continues the frames that the client has sent it.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..motion.avatar import STANDARD_AVATAR, AvatarPose
from ..motion.features import FPS
from ..motion.geometry import qpos_curves
from ..motion.reference import PlannedFrames
from ..planner import Command, Plan, Playhead, Push
from ..styles import KEY_FRAMES
from .emergency_stop import plan_stop
from .protocol.messages import PushMessage, Request, ResetMessage, SteerMessage
from .protocol.wire import Chunk

MIN_LEAD, MAX_LEAD = 2, 15  # frames
SEAM_HALFLIFE = 0.08  # s, for the jump to a plan that came late to fade
SEAM_SPEED = 1.2  # m/s: the fastest that the root is moved by that


@dataclass(frozen=True)
class Frame:
    """One tick of a stream."""

    number: int
    """It stands still while the robot rests."""
    qpos: np.ndarray
    """[36]."""
    contacts: np.ndarray
    """[4] bool: left ankle, left toe, right ankle, right toe."""
    emergency_stop: bool = False
    """Whether the client made this stop itself, because no plan came from the server."""
    fallback: bool = False
    """Whether the server planned this on the motion graph, because the networks did not answer."""
    _plans: tuple[Plan, ...] = field(default=(), repr=False)

    @cached_property
    def planned(self) -> PlannedFrames:
        """This frame and those after it, as far as they are planned."""
        qpos, contacts = self.qpos[None], self.contacts[None]
        for plan in self._plans:  # each replaces the frames from its start on
            kept, passed = max(plan.start - self.number, 0), max(self.number - plan.start, 0)
            qpos = np.concatenate([qpos[:kept], plan.qpos[passed:]])
            contacts = np.concatenate([contacts[:kept], plan.contacts[passed:]])
        qpos = qpos_curves.continuous(np.vstack([self.qpos, qpos]))[1:]
        fading = 0.5 ** (np.arange(len(qpos)) / (FPS * SEAM_HALFLIFE))
        qpos += np.outer(fading, self.qpos - qpos[0])
        return PlannedFrames(qpos_curves.normalized(qpos), contacts)

    @cached_property
    def humanoid(self) -> AvatarPose:
        """The pose as the rotations of VRM's humanoid bones, for an adult."""
        return STANDARD_AVATAR.pose(self.qpos)


class StreamBuffer:
    """The plans that a stream has received, and its next request. Times are seconds on any one
    steady clock."""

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
        self._chunks = [chunk]
        """The one that is playing, and those that follow."""
        self._stop: Plan | None = None
        self._played = chunk.playhead.plan.qpos[chunk.playhead.cursor]
        self._seam = np.zeros(len(self._played))
        self._wants_reset = self._pushed_last = False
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
        return self._last.start + len(self._last) - 1 - self.playhead

    @property
    def is_at_rest(self) -> bool:
        """Whether the robot stands, and has no more frames to play."""
        return self.buffered == 0 and not self._runs_out

    @property
    def _last(self) -> Plan:
        return self._stop or self._chunks[-1].playhead.plan

    @property
    def _runs_out(self) -> bool:
        """Whether the last plan ends in mid-motion."""
        return self._stop is None and self.chunk.replan_at is not None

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
        if self.buffered == 0 and self._runs_out:
            self._begin_stop()
        plan = self._playing()
        qpos = self._played = self._due(plan) + self._seam
        qpos[3:7] /= np.linalg.norm(qpos[3:7])
        flags = (True, False) if self._stop else (False, self._chunks[0].fallback)
        plans = (self._stop,) if self._stop else tuple(c.playhead.plan for c in self._chunks)
        contacts = plan.contacts[self.playhead - plan.start]
        frame = Frame(self.playhead, qpos.copy(), contacts, *flags, plans)
        step = self._seam * (1 - 0.5 ** (1 / (FPS * SEAM_HALFLIFE)))
        step[:3] /= max(math.hypot(*step[:3]) * FPS / SEAM_SPEED, 1)
        self._seam -= step
        self.playhead += self.buffered > 0
        return frame

    def _begin_stop(self) -> None:
        last = self._playing()
        context = last.qpos[np.maximum(np.arange(-KEY_FRAMES, 0), -len(last))]
        self._stop = plan_stop(context, self.playhead + 1 - KEY_FRAMES)
        self.underruns += 1

    def wants_to_send(self, now: float) -> bool:
        """Whether `request` has a message now."""
        if self.in_flight is not None or now < self._not_before:
            return False
        return self._wants_reset or self._push is not None or self._wants_plan

    @property
    def _wants_plan(self) -> bool:
        if self.command is None or self._stop:
            return self.command is not None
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
        if self._push is not None and not (self._wants_reset or steers or self._stop):
            self._pushed_last = True
            frame, push, self._push = self.playhead + self.lead, self._push, None
            self.in_flight = PushMessage(ack=ack, sequence=sequence, frame=frame, push=push)
        elif self._wants_reset:
            self.in_flight, self._wants_reset = ResetMessage(ack=ack, sequence=sequence), False
        else:
            self.in_flight = self._steer_message(self.command or Command(), self.lead, ack)
        return self.in_flight

    def closing_message(self, ack: int) -> Request | None:
        """The last message: how far the session was played, if that is past its last request."""
        command = Command() if self._stop else self.chunk.playhead.plan.command
        if self.in_flight or command is None or self.playhead <= self.chunk.playhead.frame:
            return None
        self.in_flight = self._steer_message(command, 0, ack)
        return self.in_flight

    def _steer_message(self, command: Command, lead: int, ack: int) -> SteerMessage:
        frame, context = self.playhead + lead, None
        if self._stop:
            ahead = Playhead(self._stop, self.playhead - self._stop.start).advanced(lead)
            frame, context = ahead.frame, ahead.context().tolist()
        underruns = min(self.underruns - self._reported_underruns, 100)
        self._reported_underruns = self.underruns
        return SteerMessage(
            ack=ack,
            sequence=self.chunk.sequence + 1,
            frame=frame,
            command=command,
            underruns=underruns,
            context=context,
        )

    def receive(self, chunk: Chunk, now: float) -> None:
        """Take a chunk, which replaces all frames from its start on."""
        answered = None
        if self.in_flight is not None and chunk.sequence >= self.in_flight.sequence:
            waited, answered = min(now - self._sent_at, MAX_LEAD / FPS), self.in_flight
            self.latency, self.in_flight = max(waited, 0.7 * self.latency + 0.3 * waited), None
        continues, self.chunk = chunk.take == self.chunk.take, chunk
        plan = chunk.playhead.plan
        old, ahead = self._due(self._playing()), plan.start - self.playhead
        if self._stop and continues and not self._resumes(answered, plan):
            if isinstance(answered, PushMessage) and not self._wants_reset:
                self.push(answered.push)
            return
        reachable = -len(plan) < ahead <= self.buffered + 1
        if self._stop:  # what is left of it is played like any plan
            self._chunks, self._stop = [Chunk(Playhead(self._stop))], None
        if continues and reachable:
            self._chunks = [*(c for c in self._chunks if c.playhead.plan.start < plan.start), chunk]
        else:
            self._chunks, self.playhead = [chunk], chunk.playhead.frame
        if not continues:
            self._seam[:] = 0
        elif ahead < 0 or not reachable:  # it came late: frames that it replaces were played
            self._seam += old - self._due(plan)

    def _resumes(self, answered: Request | None, plan: Plan) -> bool:
        """Whether `plan` continues the stop, and from a frame that is not long past."""
        is_from_stop = isinstance(answered, SteerMessage) and answered.context is not None
        return is_from_stop and plan.start >= self.playhead - MIN_LEAD

    def refused(self, now: float, retry_after: float | None) -> None:
        """The request in flight failed. It is made anew after `retry_after`, or else given up."""
        if retry_after is not None:
            self._not_before = now + retry_after
            self._wants_reset |= isinstance(self.in_flight, ResetMessage)
            if isinstance(self.in_flight, PushMessage) and not self._wants_reset:
                self.push(self.in_flight.push)
        elif isinstance(self.in_flight, SteerMessage) and self.command == self.in_flight.command:
            running = self.chunk.playhead.plan.command
            self.command = None if running == self.command else running
            self._push = None if self._stop and self.command is None else self._push
        self.in_flight = None

    def _playing(self) -> Plan:
        while len(self._chunks) > 1 and self._chunks[1].playhead.plan.start <= self.playhead:
            del self._chunks[0]
        return self._stop or self._chunks[0].playhead.plan

    def _due(self, plan: Plan) -> np.ndarray:
        """A plan's frame at the playhead. The seam only fits a quaternion that keeps its sign."""
        qpos = plan.qpos[self.playhead - plan.start].astype(float)
        if qpos[3:7] @ self._played[3:7] < 0:
            qpos[3:7] *= -1
        return qpos
