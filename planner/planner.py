"""Planning in this process."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import ValidationError

from ..inference import Bundle, open_model
from ..inference.options import Device, Precision, RuntimeOptions
from ..inference.request import infer
from ..motion import Clip, InputError
from ..motion.errors import first_problem
from ..motion.files import StrPath
from ..styles import IDLE, Style, StyleLibrary, user_styles
from . import planning, playback, sparse
from .asking import answered
from .command import Command
from .directing import action_of
from .inbetweening import Inbetween, inbetweening
from .keyframes import Keyframe
from .plan import Plan, Playhead, Push
from .sparse import Gap
from .state import AgentState, Sampling, checked_context

if TYPE_CHECKING:
    from ..inference.stages import Stage

MAX_BATCH = 32
"""`plan_many` works through this many agents at a time; more would only leave the CPU's caches."""


class Planner:
    """A model that is ready to plan for any number of agents."""

    def __init__(self, bundle: Bundle, stages: Sequence["Stage"], styles: StyleLibrary) -> None:
        self.bundle = bundle
        self.stages = stages
        self.styles = styles

    @classmethod
    def load(
        cls,
        model: StrPath | Bundle = "starter",
        *,
        precision: Precision = "float32",
        device: Device = "cpu",
        threads: int | None = None,
        styles: StrPath | None = None,
    ) -> Self:
        """Load a model by name or from a bundle's folder.

        Its styles are joined by those in the folder `styles`, by default the user's own.
        """
        # Clients and session actors use this package too, and never run a network.
        from ..inference.stages import STAGE_TYPES

        try:
            options = RuntimeOptions(device=device, precision=precision, threads=threads)
        except ValidationError as error:
            raise InputError(f"{first_problem(error)}.") from None
        bundle = open_model(model)
        library = StyleLibrary([*bundle.styles, *user_styles(styles)])
        return cls(bundle, [stage(bundle, options) for stage in STAGE_TYPES.values()], library)

    def with_styles(self, styles: Iterable[Style]) -> Self:
        """The same networks with these styles alone. Of two with one name, the later counts."""
        return type(self)(self.bundle, self.stages, StyleLibrary(styles))

    def agent(
        self, seed: int = 0, *, sampling: Sampling = "argmax", foot_lock: bool = True
    ) -> "Agent":
        """A robot that stands at the origin, facing +Z."""
        idle = self.styles[IDLE]
        state = AgentState.standing(idle, seed=seed, sampling=sampling, foot_lock=foot_lock)
        return Agent(self, state)

    def plan_many(self, agents: Sequence["Agent"], commands: Sequence[Command]) -> list[Plan]:
        """What `plan` gives for each agent, in batches. If one command is refused, none is used."""
        if len(agents) != len(commands):
            raise InputError(f"{len(agents)} agents need as many commands, not {len(commands)}.")
        if len(set(agents)) != len(agents):
            raise InputError("An agent can be planned for only once in a call.")
        states: list[AgentState] = []
        for start in range(0, len(agents), MAX_BATCH):
            batch = slice(start, start + MAX_BATCH)
            question = planning.ask([a.state for a in agents[batch]], commands[batch], self.styles)
            states += planning.conclude(question, infer(self.stages, question.request))
        for agent, state in zip(agents, states, strict=True):
            agent.state = state
        return [state.playhead.plan for state in states]

    def inbetween(
        self,
        keyframes: Sequence[Keyframe] | list[dict[str, Any]],
        *,
        style: str = "walk",
        seed: int = 0,
        foot_lock: bool = True,
    ) -> Inbetween:
        """Motion that hits every key. Without one at frame 0, it starts standing at the origin.
        `style` is how it walks where keys are far apart.

        The keys may also be as JSON has them: ours, or Kimodo's constraints.
        """
        from .key_file import through

        typed = isinstance(keyframes, Sequence) and all(isinstance(k, Keyframe) for k in keyframes)
        making: Any = inbetweening if typed else through
        asking = making(keyframes, self.styles, style=style, seed=seed, foot_lock=foot_lock)
        return answered(asking, lambda request: infer(self.stages, request))

    def fill(self, gaps: Sequence[Gap]) -> list[Clip]:
        """The networks' own answers to sparse requests, in one batch. They end near the keys."""
        stretches = sparse.conclude(gaps, infer(self.stages, sparse.ask(gaps))) if gaps else []
        return [Clip.from_qpos(qpos, contacts=contacts) for qpos, contacts in stretches]


class Agent:
    """One robot. `state` is all that it remembers."""

    def __init__(self, planner: Planner, state: AgentState) -> None:
        self.planner = planner
        self.state = state

    @property
    def playhead(self) -> Playhead:
        return self.state.playhead

    @property
    def plans(self) -> int:
        """How many it has made since the last reset."""
        return self.state.plans

    def plan(self, command: Command) -> Plan:
        """Plan on from the frame that is due next, which the plan's frame 0 replaces."""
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
        """
        return playback.play(self, command, frames, replan_on_change=replan_on_change)

    def act(self, clip: Clip) -> Clip:
        """Play a G1 clip from where the robot is, with a transition in and one out to standing."""
        planner, style = self.planner, action_of(clip)
        actor = Agent(planner.with_styles([*planner.styles.values(), style]), self.state)
        played = actor.play(Command(action=style.name))
        self.state = actor.state
        return played

    def push(self, by: tuple[float, float] = (0.0, 0.0), turn: float = 0.0) -> None:
        """Move the robot `by` (x, z) and `turn` it, from the frame that is due next. Its stride
        goes on."""
        self.state = self.state.displaced(Push(by, turn))

    def set_context(self, context: Clip | np.ndarray) -> None:
        """Go on from four frames of G1 motion at 30 FPS: a clip, or qpos [4, 36]."""
        self.state = self.state.with_context(checked_context(context))

    def reset(self) -> None:
        """Stand at the origin again, with the random state of a new agent."""
        self.state = self.state.reset(self.planner.styles[IDLE])
