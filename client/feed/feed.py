"""Playing an agent in real time for a receiver that needs to know the motion ahead.

A plan reaches as little as a quarter of a second ahead, and a tracking controller may need a whole
one. So the agent runs ahead of the clock. When the command changes, it is set back to the first
frame that the receiver cannot have played yet, and what it plans from there replaces the rest.

One thread plans and another sends, so a planner that hangs cannot keep a stop from being sent.
"""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Sequence
from typing import Protocol, Self

import numpy as np

from ...core import InputError
from ...motion import Clip
from ...motion.features import FPS
from ...motion.reference import PlannedFrames, Trajectory
from ...planner import REPLAN_FRAMES, Agent, Command, Step, checked_command, play_script
from ...styles import KEY_FRAMES
from ..client import RemoteAgent
from ..emergency_stop import local_planner, plan_stop
from .timeline import Timeline

_RESERVE = 24  # frames that are planned beyond those sent
_MIN_LEAD, _MAX_LEAD = 1, 30  # frames allowed for making a plan
_MAX_SKIP = 4  # states; after a longer stall, the clock waits as the receiver has
_CHANGE_SECONDS = 0.15  # between two changes of command
_LINGER = 15  # frames of standing that are sent at the end
_STOP = Step(2.5, Command())  # longer than any plan


class Output(Protocol):
    """A receiver of states."""

    @property
    def rate(self) -> float:
        """States a second."""
        ...

    @property
    def ahead(self) -> int:
        """How many states each message has, from the present one on."""
        ...

    @property
    def committed(self) -> int:
        """How many of them may have been played by the next message, and so never change."""
        ...

    def send(self, index: int, states: Trajectory) -> None:
        """Send states, the first of which has this number. It must not block."""
        ...


class Feed:
    """Sends a standing G1 agent's motion to `output`, for the length of a `with` block.

    However the block ends, the robot first comes to a stop. It also stops if plans fail to come,
    and sets off again when they do. `report` is told of that, and of a command that the agent
    refuses, which stops the robot too. Nothing else may use the agent meanwhile.
    """

    def __init__(
        self, agent: Agent | RemoteAgent, output: Output, report: Callable[[str], None] = print
    ) -> None:
        if not agent.playhead.plan.layout.is_g1:
            raise InputError("A feed sends the G1's motion, and this agent has another skeleton.")
        self._agent, self._output, self._report = agent, output, report
        self._timeline = Timeline(agent.playhead.context()[0])
        self._changed = threading.Condition()
        self._command = Command()
        self._script: Sequence[Step] = ()
        self._asked, self._planned = 1, 0
        """Counts of the changes of course, and of those that the timeline has."""
        self._stops = 0
        self._playing, self._free, self._needed = 0.0, 3, 0
        """Frame numbers: the present, the first that may change, and the end of those sent."""
        self._closing = False
        self._failure: Exception | None = None

    def __enter__(self) -> Self:
        local_planner()
        self._ended = threading.Event()
        for work in (self._keep_sending, self._keep_planning):
            threading.Thread(target=self._recording_failure, args=[work], daemon=True).start()
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        while not self._ended.is_set():
            with contextlib.suppress(KeyboardInterrupt):  # not even Ctrl-C cuts the stop short
                with self._changed:
                    self._closing = True
                    self._changed.notify_all()
                self._ended.wait()
        if kind is None and self._failure:
            raise self._failure

    def steer(self, command: Command) -> None:
        """Follow this command until the next. Raises the error that ended planning, if one has."""
        if checked_command(command) != self._command or self._script or command.has_end:
            self._ask(command, ())
        self.wait(0)

    def play(self, steps: Sequence[Step]) -> None:
        """Play a script and then stop. It is planned whole first; if that fails, the feed ends."""
        self._ask(Command(), steps)

    def wait(self, seconds: float | None = None) -> None:
        """Wait so long, or else until the robot has done what it was asked and stands.

        Raises the error that ended planning or sending, if one has.
        """

        def is_done() -> bool:
            is_planned = seconds is None and self._planned == self._asked
            return is_planned and self._timeline.is_at_rest(self._playing)

        with self._changed:
            self._changed.wait_for(lambda: self._failure or is_done(), seconds)
        if self._failure:
            raise self._failure

    def _ask(self, command: Command, script: Sequence[Step]) -> None:
        with self._changed:
            self._command, self._script, self._asked = command, script, self._asked + 1
            self._changed.notify_all()

    def _recording_failure(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            with self._changed:
                if not self._closing or work == self._keep_sending:
                    self._failure, self._closing = error, True
                self._changed.notify_all()
        finally:
            if work == self._keep_sending:
                self._ended.set()

    def _keep_sending(self) -> None:
        output, timeline = self._output, self._timeline
        index, due, has_stopped = 0, time.monotonic(), False
        while not (has_stopped and timeline.is_at_rest(self._playing - _LINGER)):
            at = (index + np.arange(output.ahead)) * FPS / output.rate
            with self._changed:
                self._playing, self._needed = at[0], int(at[-1]) + 3
                self._free = int((index + output.committed - 1) * FPS / output.rate) + 3
                runs_out = timeline.end < self._needed + KEY_FRAMES and not timeline.ends_at_rest
                if not has_stopped and (self._closing or runs_out):
                    has_stopped = self._closing
                    self._stop()
                states = timeline.sample(at)
                self._changed.notify_all()
            output.send(index, states)
            time.sleep(max(due + 1 / output.rate - time.monotonic(), 0))
            late = max(int((time.monotonic() - due) * output.rate), 1)
            index, due = index + min(late, _MAX_SKIP), due + late / output.rate

    def _stop(self) -> None:
        """Stop as soon as can be, with a model of our own. Plans under way no longer fit."""
        self._stops, self._asked = self._stops + 1, self._asked + 1
        if not self._timeline.is_at_rest(self._free):
            plan = plan_stop(self._context(self._free), 0)
            rows = np.r_[: len(plan), -1]
            self._replace(self._free, PlannedFrames(plan.qpos[rows], plan.contacts[rows]))
        if not self._closing:
            with contextlib.suppress(OSError):  # a closed terminal must not end the sending
                self._report("No plan came in time, so the robot stops until one does.")

    def _keep_planning(self) -> None:
        timeline, lead, change_at = self._timeline, _MIN_LEAD, 0.0

        def is_change() -> bool:
            return self._planned != self._asked and time.monotonic() >= change_at

        def runs_low() -> bool:
            return self._planned == self._asked and timeline.end < self._needed + _RESERVE

        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closing or is_change() or runs_low())
                if self._closing:
                    return
                command, script, asked = self._command, self._script, self._asked
                stops, began, changes = self._stops, self._free, asked != self._planned
                start = timeline.end
                if changes:
                    start = min(self._free + lead, start - KEY_FRAMES)
                if timeline.ends_at_rest:
                    start = max(start, self._free)
                context = self._context(start) if changes else None
                frames = max(self._needed + _RESERVE - start, REPLAN_FRAMES)
            if changes:
                change_at = time.monotonic() + _CHANGE_SECONDS
            if (clip := self._plan(context, command, script, frames)) is None:
                continue
            with self._changed:
                if changes:
                    lead = min(
                        max(math.ceil(1.5 * (self._free - began)), lead - 1, _MIN_LEAD), _MAX_LEAD
                    )
                if timeline.is_at_rest(start):  # any later frame has the same context
                    start = max(start, self._free)
                if stops == self._stops and start >= self._free and not self._closing:
                    self._replace(start, PlannedFrames(clip.qpos(), np.asarray(clip.contacts)))
                    self._planned = asked
                    self._script = () if asked == self._asked else self._script
                else:  # too late; the agent has gone on without the timeline
                    self._asked = max(self._asked, self._planned + 1)

    def _plan(
        self, context: np.ndarray | None, command: Command, script: Sequence[Step], frames: int
    ) -> Clip | None:
        """The agent's next frames, or None if it refused the command."""
        if context is not None:
            self._agent.set_context(context)
        if script:
            return play_script(self._agent, [*script, _STOP])
        try:
            return self._agent.play(command, frames)
        except InputError as error:
            if command == Command():
                raise
            self._report(f"{error} The robot stops.")
            self._ask(Command() if self._command == command else self._command, self._script)
            return None

    def _context(self, start: int) -> np.ndarray:
        return self._timeline.frames(start, start + KEY_FRAMES).qpos

    def _replace(self, start: int, frames: PlannedFrames) -> None:
        self._timeline.replace(start, frames, keep_from=int(self._playing) - 1)
