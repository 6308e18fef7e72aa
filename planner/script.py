"""Scripts: JSON lists of steps, each a command and how many seconds it lasts."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core import FormatError, InputError, StrPath, read_json
from ..inference import SEEDS
from ..motion import Clip
from ..motion.edit import concatenate, select_frames
from ..motion.features import FPS
from ..motion.formats import PlanAnnotations
from .command import Command, is_number, whole_floats_as_ints
from .plan import Plan, Playhead
from .playback import MAX_FRAMES, MAX_SECONDS, Playable, checked_end, play

MAX_BYTES = 2**20


@dataclass(frozen=True)
class Step:
    """A command and how long it lasts. A bad field raises `InputError`."""

    seconds: float | None
    """None plays a `go_to`, a `path` or an `action` until the robot stands."""
    command: Command
    single_plan: bool = False
    """Plan at the step's start and not again, as a recording of a stream may have to say."""

    def __post_init__(self) -> None:
        if not isinstance(self.single_plan, bool):
            raise InputError(f"single_plan is true or false, not {self.single_plan!r:.80}.")
        if self.seconds is None and not self.single_plan:
            checked_end(self.command)
        elif self.single_plan and is_number(self.seconds) and self.seconds == 0:
            return
        elif not (
            is_number(self.seconds) and 0 < (self.seconds or 0) <= MAX_SECONDS and self.frames
        ):
            raise InputError(
                f"seconds must be from one frame (1/{FPS}) to {MAX_SECONDS}, "
                f"not {self.seconds!r:.80}."
            )

    @property
    def frames(self) -> int | None:
        return None if self.seconds is None else round(FPS * self.seconds)


def read_script(path: StrPath) -> list[Step]:
    """The steps in a JSON file. Raises `FormatError`, which names the step at fault."""
    try:
        return parse_script(read_json(path, MAX_BYTES))
    except InputError as error:
        raise FormatError(f"{path}: {error}") from error


def parse_script(entries: Any) -> list[Step]:
    """The steps in a JSON value. Raises `InputError`, which names the step at fault."""
    if not isinstance(entries, list) or not entries:
        raise InputError('A script is a list of steps such as [{"seconds": 2, "move": [0, 1]}].')
    steps = []
    for number, entry in enumerate(entries, start=1):
        try:
            steps.append(parse_step(entry))
        except InputError as error:
            raise InputError(f"Step {number}: {error}") from error
    if (frames := sum(step.frames or 0 for step in steps)) > MAX_FRAMES:
        raise InputError(f"A script lasts at most {MAX_SECONDS} s; this one {frames / FPS:.0f} s.")
    return steps


def parse_step(entry: Any) -> Step:
    """The step in a JSON value. Raises `InputError` for a bad one."""
    if not isinstance(entry, dict) or not entry.keys() & {"seconds", "go_to", "path", "action"}:
        raise InputError('It must be an object with "seconds".')
    fields = {name: whole_floats_as_ints(value) for name, value in entry.items()}
    seconds, single_plan = fields.pop("seconds", None), fields.pop("single_plan", False)
    return Step(seconds, Command.from_json(fields), single_plan)


def restarted(command: Command, before: Command | None) -> Command:
    """`command`, with another seed if its action would otherwise count as that of `before`."""
    if command.action is None or not command.has_action_of(before):
        return command
    return replace(command, seed=((command.seed or 0) + 1) % SEEDS)


def play_script(agent: Playable, steps: Iterable[Step], *, replan_on_change: bool = True) -> Clip:
    """The steps played one after another, on an agent in this process or a served one.

    Raises `InputError` as `Agent.play` does, and if the steps last no time or over an hour.
    """
    return concatenate(play_steps(agent, steps, replan_on_change=replan_on_change))


def play_steps(
    agent: Playable, steps: Iterable[Step], *, replan_on_change: bool = True
) -> list[Clip]:
    """`play_script`, with a clip for each step that has frames."""
    clips, before, left, steps = [], None, MAX_FRAMES, list(steps)
    for number, step in enumerate(steps, 1):
        command, frames = (
            step.command if step.single_plan else restarted(step.command, before),
            step.frames,
        )
        if step.single_plan or (frames and command.path and command == before):
            agent.plan(command)  # a repeated path would else count as done already
        before = None if step.single_plan else command
        if not step.single_plan:
            options = {"replan_on_change": replan_on_change, "chained": number < len(steps)}
            clip = play(agent, command, frames, max_frames=left, **options)
        elif frames:
            clip = select_frames(agent.playhead.plan.clip, agent.playhead.upcoming(frames))
            agent.advance(frames)
        else:
            continue
        clips.append(clip)
        left = max(left - len(clip), 0)
    if not clips:
        raise InputError("The script's steps last no time at all.")
    return clips


class PlanRecorder:
    """Wraps an agent, and records when each of its plans was made and what it aimed at."""

    def __init__(self, agent: Playable) -> None:
        self._agent, self._frames = agent, 0
        self._records: list[tuple[float, str, np.ndarray]] = []
        self.sources: Counter[str] = Counter()
        """How many plans there were of each `Plan.source`."""
        self.plans: list[tuple[int, Plan]] = []
        """Each plan, with the frame at which it began."""

    @property
    def playhead(self) -> Playhead:
        return self._agent.playhead

    @property
    def notes(self) -> PlanAnnotations | None:
        """The records as a GLB stores them; None before the first plan."""
        if not self._records:
            return None
        seconds, styles, targets = zip(*self._records, strict=True)
        return PlanAnnotations(np.array(seconds), list(styles), np.array(targets))

    def plan(self, command: Command) -> Plan:
        plan, name = self._agent.plan(command), command.action or command.style
        self._records.append((self._frames / FPS, name, plan.target_qpos))
        self.sources[plan.source] += 1
        self.plans.append((self._frames, plan))
        return plan

    def advance(self, frames: int) -> None:
        self._agent.advance(frames)
        self._frames += frames
