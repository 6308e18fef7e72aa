"""Scripts: JSON lists of steps, each a command and how many seconds it lasts."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..motion import Clip, FormatError, InputError
from ..motion.features import FPS
from ..motion.files import StrPath
from .command import Command, is_number
from .playback import MAX_FRAMES, Steerable, joined, stretches

MAX_BYTES = 2**20
MAX_SECONDS = MAX_FRAMES // FPS


@dataclass(frozen=True)
class Step:
    seconds: float
    command: Command

    def __post_init__(self) -> None:
        if not (is_number(self.seconds) and 0 < self.seconds <= MAX_SECONDS and self.frames):
            raise InputError(
                f"seconds must be from one frame (1/{FPS}) to {MAX_SECONDS}, "
                f"not {self.seconds!r:.80}."
            )

    @property
    def frames(self) -> int:
        return round(FPS * self.seconds)


def read_script(path: StrPath) -> list[Step]:
    with Path(path).open("rb") as file:
        text = file.read(MAX_BYTES + 1)
    try:
        if len(text) > MAX_BYTES:
            raise InputError(f"A script is at most {MAX_BYTES >> 20} MiB.")
        return parse_script(json.loads(text, object_pairs_hook=_without_repeats))
    except InputError as error:
        raise FormatError(f"{path}: {error}") from error
    except (RecursionError, ValueError) as error:
        raise FormatError(f"{path} is not JSON: {error}.") from error


def parse_script(entries: Any) -> list[Step]:
    if not isinstance(entries, list) or not entries:
        raise InputError('A script is a list of steps such as [{"seconds": 2, "move": [0, 1]}].')
    steps = []
    for number, entry in enumerate(entries, start=1):
        if not isinstance(entry, dict) or "seconds" not in entry:
            raise InputError(f'Step {number} must be an object with "seconds".')
        fields = dict(entry)
        try:
            steps.append(Step(fields.pop("seconds"), Command.from_json(fields)))
        except InputError as error:
            raise InputError(f"Step {number}: {error}") from error
    if (frames := sum(step.frames for step in steps)) > MAX_FRAMES:
        raise InputError(f"A script lasts at most {MAX_SECONDS} s; this one {frames / FPS:.0f} s.")
    return steps


def play_script(agent: Steerable, steps: Iterable[Step], *, replan_on_change: bool = True) -> Clip:
    return joined(
        stretch
        for step in steps
        for stretch in stretches(agent, step.command, step.frames, replan_on_change)
    )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise InputError(f"A step gives {name!r:.80} twice.")
        fields[name] = value
    return fields
