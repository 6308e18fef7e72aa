"""Running any engine in this process."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..core import InputError
from ..inference import Arrays, infer
from ..motion import Clip
from ..motion.physics import warm_up
from . import playback
from .actions import action_of
from .command import Command, checked_command
from .engine import Engine, Result, Steps, run_steps
from .plan import Plan, Playhead, Push
from .state import AgentState, Sampling
from .top_speed import TopSpeed, measure_top_speed

if TYPE_CHECKING:
    from ..inference.stages import Stage

MAX_BATCH = 32
"""`plan_many` works through this many agents at a time; more would only leave the CPU's caches."""


class LocalPlanner:
    """An engine, and the network stages that answer its requests, if it makes any."""

    def __init__(self, engine: Engine, stages: Sequence["Stage"] = ()) -> None:
        self.engine, self.stages = engine, stages

    def agent(
        self, seed: int = 0, *, sampling: Sampling = "argmax", foot_lock: bool = True
    ) -> "Agent":
        """A robot that stands at the origin, facing +Z. Raises `InputError` for a bad option."""
        standing = self.engine.standing
        state = AgentState.initial(standing, seed=seed, sampling=sampling, foot_lock=foot_lock)
        if foot_lock and standing.layout.is_g1:
            warm_up()  # so that the first plan does not wait for the clearance solver to load
        return Agent(self, state)

    def plan_many(self, agents: Sequence["Agent"], commands: Sequence[Command]) -> list[Plan]:
        """What `plan` gives for each agent, in batches.

        If one command is refused with `InputError`, no agent changes.
        """
        if len(agents) != len(commands):
            raise InputError(f"{len(agents)} agents need as many commands, not {len(commands)}.")
        if len(set(agents)) != len(agents):
            raise InputError("An agent can be planned for only once in a call.")
        states, commands = [agent.state for agent in agents], [*map(checked_command, commands)]
        for start in range(0, len(agents), MAX_BATCH):
            batch = slice(start, start + MAX_BATCH)
            states[batch] = self.run(self.engine.plan(states[batch], commands[batch]))
        for agent, state in zip(agents, states, strict=True):
            agent.state = state
        return [state.playhead.plan for state in states]

    @cached_property
    def top_speed(self) -> TopSpeed:
        """The fastest that it goes in each direction, measured when first asked for."""
        return self.run(measure_top_speed(self.engine))

    def top_speed_in(self, style: str) -> TopSpeed:
        """`top_speed` in one style: a gait has its own."""
        if self.engine.styles[style].kind != "gait":
            return self.top_speed
        return self.run(measure_top_speed(self.engine, style))

    def run(self, steps: Steps[Result]) -> Result:
        """The result of `steps`, with this planner's stages answering its requests."""
        return run_steps(steps, self._infer)

    def _infer(self, request: Arrays) -> Arrays:
        return infer(self.stages, request)


class Agent:
    """One robot, on any engine. `state` is all that it remembers."""

    def __init__(self, planner: LocalPlanner, state: AgentState) -> None:
        self.planner, self.state = planner, state

    @property
    def playhead(self) -> Playhead:
        """The current plan, and the frame of it that is due next."""
        return self.state.playhead

    @property
    def plans(self) -> int:
        """How many plans it has made since the last reset."""
        return self.state.plans

    def plan(self, command: Command) -> Plan:
        """Plan on from the frame that is due next, which the plan's frame 0 replaces.

        Raises `InputError` for a command that the engine cannot follow, such as an unknown style.
        """
        return self.planner.plan_many([self], [command])[0]

    def advance(self, frames: int) -> None:
        """Count `frames` of the current plan as played."""
        self.state = self.state.advanced(frames)

    def play(
        self, command: Command, frames: int | None = None, *, replan_on_change: bool = True
    ) -> Clip:
        """The next `frames` of motion under `command`, planning every 16 frames unless at rest.
        Without `frames`, a `go_to`, a `path` or an `action` is played until the robot stands.

        Without `replan_on_change`, a new command waits for the cadence, as in MotionBricks' demo.
        Raises `InputError`, and stays as it was, if the goal is over an hour away or not reached.
        """
        trial = Agent(self.planner, self.state)
        clip = playback.play(trial, command, frames, replan_on_change=replan_on_change)
        self.state = trial.state
        return clip

    def act(self, clip: Clip) -> Clip:
        """Play a G1 clip from where the robot is, with a transition in and one out to standing.

        Raises `InputError` if the clip is too long, or the engine plays no actions.
        """
        action = action_of(clip)
        engine = self.planner.engine.with_clips([action])
        actor = Agent(LocalPlanner(engine, self.planner.stages), self.state)
        played = actor.play(Command(action=action.name, hold=False))
        self.state = actor.state
        return played

    def push(self, by: tuple[float, float] = (0.0, 0.0), turn: float = 0.0) -> None:
        """Move the robot `by` (x, z) metres and `turn` it by radians, from the frame that is due
        next. Its stride goes on."""
        self.state = self.state.pushed(Push(by, turn))

    def set_context(self, context: Clip | np.ndarray) -> None:
        """Go on from four frames at 30 FPS: a clip of the agent's skeleton, or G1 qpos [4, 36].

        Raises `InputError` for anything else.
        """
        self.state = self.state.with_context(self.playhead.plan.layout.checked_context(context))

    def reset(self) -> None:
        """Stand at the origin again, with the random state of a new agent."""
        self.state = self.state.reset(self.planner.engine.standing)
