"""One agent's way through its steps, while a scene is played."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core import InputError
from ...motion.features import FPS
from ...styles import KEY_FRAMES
from ..command import Command
from ..engine import Engine, Steps
from ..keyframes import InbetweenOptions, inbetween
from ..plan import REPLAN_FRAMES, Plan, Playhead, Push
from ..playback import frames_to_finish, patience
from ..script import Step, restarted
from ..state import AgentState
from .planning import library_of
from .scene import KeysStep, SceneAgent, UseStep
from .steering import Steering

_NEW_VELOCITY = 0.12  # m/s; a smaller change of its steering waits for the next plan
_SECONDS_IN_LINE = 3.0  # that each other agent may hold it up


class Motion(NamedTuple):
    """What one agent has played."""

    qpos: np.ndarray
    contacts: np.ndarray
    action_plans: list[tuple[int, Plan]]
    """The plans that begin, continue or end an action, each with its first frame."""


class Actor:
    """An agent's state, step and motion so far. It plans in a world `size` times smaller than the
    scene's, in which it is a G1."""

    def __init__(
        self, number: int, agent: SceneAgent, engine: Engine, size: float, seed: int, others: int
    ) -> None:
        (x, z, heading), self.size = agent.start, size
        seed = (seed + number) % 2**64 if agent.seed is None else agent.seed
        self.state = AgentState.initial(engine.standing, seed=seed).pushed(
            Push((x / size, z / size), heading)
        )
        self.command: Command | None = Command()
        """None while it plays keyframes."""
        self.place = self._agent_place = f"agents[{number}]"
        """Of its current step, in the scene's file."""
        self.clock = 0
        """How many frames it has played."""
        self.step_end: int | None = 0
        self.is_done = False
        self._steps = deque(enumerate(agent.script))
        self._stay: int | None = None
        """The frames that a step lasts beyond its command. None if it lasts a fixed time."""
        self._deadline, self._spare = None, round(FPS * _SECONDS_IN_LINE * others)
        self._steered: complex | None = None
        """The velocity that its plan was made for, unless that is for its own command."""
        self._must_plan = False
        self._action_plans: list[tuple[int, Plan]] = []
        self._played: list[tuple[np.ndarray, np.ndarray]] = []

    @property
    def next_event(self) -> float:
        """The frame at which its step ends or its next plan is due."""
        playhead, due = self.state.playhead, np.inf
        if self.command and self._expires(self.command):
            due = self.clock + max(playhead.plan.replan_cursor - playhead.cursor, 1)
        return min(due, np.inf if self.step_end is None else self.step_end)

    @property
    def is_settled(self) -> bool:
        """Whether it has done its steps, and is not on its way back to its last mark."""
        playhead = self.state.playhead
        stands = playhead.plan.lasts is None and playhead.cursor == len(playhead.plan) - 1
        return self.is_done and (stands or not (self.command and self.command.waypoints))

    def motion(self) -> Motion:
        """What it has played."""
        qpos, contacts = map(np.concatenate, zip(*self._played, strict=True))
        return Motion(qpos, contacts, self._action_plans)

    def play_until(self, frame: int) -> None:
        """Play the current plan up to that frame of the scene."""
        if frame > self.clock:
            plan, rows = self.state.playhead.plan, self.state.playhead.upcoming(frame - self.clock)
            self._played.append((plan.qpos[rows], plan.contacts[rows]))
            self.state, self.clock = self.state.advanced(len(rows)), frame

    def begin_next_step(self, engine: Engine) -> Steps[None]:
        """Take up the next step. After the last, it stands, or stays on its mark or seat."""
        before, self._stay, self._deadline, self.step_end = self.command, None, None, None
        if not self._steps:
            self.is_done = True
            if not (before and (self.state.playhead.rests(before) or before.at)):
                self.command = Command()
            return
        index, step = self._steps.popleft()
        self.place, self._must_plan = f"{self._agent_place}.script[{index}]", True
        if isinstance(step, KeysStep):
            yield from self._play_keys(step, engine)
            return
        self.command = restarted(step.command.scaled(1 / self.size), before)
        if self.command.path and self.command.has_path_of(before):  # it is walked again
            playhead = self.state.playhead
            anew = replace(playhead, plan=replace(playhead.plan, progress=0.0))
            self.state = (
                replace(self.state, playhead=anew) if playhead.plan.lasts is None else self.state
            )
        if isinstance(step, Step) and step.frames:
            self.step_end = self.clock + step.frames
        else:
            self._stay = round(FPS * step.seconds) if isinstance(step, UseStep) else 0

    def needs_plan(self, steering: Steering, *, early: int) -> bool:
        """Whether to plan now. A plan that is due within `early` frames counts as due."""
        playhead = self.state.playhead
        if self.command is None:
            return False
        if self._must_plan or (steering.command is None) != (self._steered is None):
            return True
        if self._steered is not None and abs(steering.velocity - self._steered) > _NEW_VELOCITY:
            return True
        early *= playhead.plan.lasts == REPLAN_FRAMES and playhead.plan.action is None
        is_due = playhead.cursor + early >= playhead.plan.replan_cursor
        is_new = self._steered is None and playhead.plan.command != self.command
        return is_new or (is_due and self._expires(self.command))

    def accept(self, state: AgentState, steering: Steering) -> None:
        """Go on with a new plan. Raises `InputError` if the step's goal is not being reached."""
        if state.playhead.plan.action or self.state.playhead.plan.action:
            self._action_plans.append((self.clock, state.playhead.plan))
        self.state, self._must_plan = state, False
        self._steered = None if steering.command is None else steering.velocity
        if self._stay is None or self.command is None:
            return
        plan = state.playhead.plan
        left = frames_to_finish(plan, self.command, chained=bool(self._steps) and not self._stay)
        if self._stay and self.command.loop and plan.action and plan.action.body == "whole":
            left = plan.action.start - plan.start
        self.step_end = None if left is None else self.clock + left + self._stay
        if self._stay and left is not None:
            self._stay = None
        self._deadline = self._deadline or self.clock + patience(plan, self.command) + self._spare
        if left is None and self.clock > self._deadline:
            raise InputError(
                f"It has not got there after {self.clock / FPS:.0f} s. Does another agent stand or "
                "sit on its mark, or in the only way to it?"
            )

    def _expires(self, command: Command) -> bool:
        return self._steered is not None or not self.state.playhead.rests(command)

    def _play_keys(self, step: KeysStep, engine: Engine) -> Steps[None]:
        context = self.state.playhead.context()
        options = InbetweenOptions(
            step.style, self.state.seed, world_scale=self.size, context=context
        )
        clip = (yield from inbetween(step.keys, library_of(engine), options)).clip
        qpos = clip.qpos()
        plan = Plan(qpos, np.asarray(clip.contacts), qpos[-KEY_FRAMES:])
        self.state = replace(self.state, playhead=Playhead(plan), memory=None)
        self.command, self._steered = None, None
        self.step_end = self.clock + len(qpos) - KEY_FRAMES * bool(self._steps)
