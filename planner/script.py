"""Scripts: JSON lists of steps, each a command and how many seconds it lasts."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ..motion import Clip, FormatError, InputError
from ..motion.features import FPS
from ..motion.files import StrPath
from ..motion.formats.json_file import read_json
from ..motion.seams import chained, taken
from .command import Command, as_whole, is_number
from .playback import MAX_FRAMES, checked_end

MAX_BYTES = 2**20
MAX_SECONDS = MAX_FRAMES // FPS


@dataclass(frozen=True)
class Step:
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
    try:
        return parse_script(read_json(path, MAX_BYTES))
    except InputError as error:
        raise FormatError(f"{path}: {error}") from error


def parse_script(entries: Any) -> list[Step]:
    if not isinstance(entries, list) or not entries:
        raise InputError('A script is a list of steps such as [{"seconds": 2, "move": [0, 1]}].')
    steps = []
    for number, entry in enumerate(entries, start=1):
        if not isinstance(entry, dict) or not entry.keys() & {"seconds", "go_to", "path", "action"}:
            raise InputError(f'Step {number} must be an object with "seconds".')
        fields = {name: as_whole(value) for name, value in entry.items()}
        try:
            seconds, single_plan = fields.pop("seconds", None), fields.pop("single_plan", False)
            steps.append(Step(seconds, Command.from_json(fields), single_plan))
        except InputError as error:
            raise InputError(f"Step {number}: {error}") from error
    if (frames := sum(step.frames or 0 for step in steps)) > MAX_FRAMES:
        raise InputError(f"A script lasts at most {MAX_SECONDS} s; this one {frames / FPS:.0f} s.")
    return steps


class Playable(Protocol):
    """An agent of either engine, in this process or served."""

    def plan(self, command: Command, /) -> Any: ...
    def advance(self, frames: int, /) -> None: ...
    def play(self, command: Command, frames: int | None, /, *, replan_on_change: bool) -> Clip: ...


def play_script(agent: Playable, steps: Iterable[Step], *, replan_on_change: bool = True) -> Clip:
    clips, before = [], None
    for step in steps:
        if step.frames and not step.single_plan and step.command == before:
            agent.plan(step.command)  # else the robot would take it to be done already
        repeatable = not step.single_plan and (step.command.action or step.command.path)
        before = step.command if repeatable else None
        if not step.single_plan:
            clips.append(agent.play(step.command, step.frames, replan_on_change=replan_on_change))
            continue
        clip = agent.plan(step.command).clip
        if frames := step.frames:
            clips.append(taken(clip, np.minimum(np.arange(frames), len(clip) - 1)))
            agent.advance(frames)
    if not clips:
        raise InputError("The script's steps last no time at all.")
    return chained(clips)
