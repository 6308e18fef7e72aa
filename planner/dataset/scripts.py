"""Drawing random scripts, and playing many of them at once."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...motion import Clip, g1
from ...motion.features import FPS
from ...motion.geometry import heading_to_xz
from ...styles import MAX_SPEED
from ..agent import Agent, LocalPlanner
from ..command import Command
from ..playback import Segment, play_until_due
from .settings import DatasetSettings

_PACE = (0.6, 1.2)
_ARRIVAL_SECONDS = 1.5  # for setting off and settling, beyond the way at full speed
_LEAST_STEP_FRAMES = 15


class RandomScript:
    """A script that is drawn a step at a time, so that turns and goals fit where the robot is."""

    def __init__(
        self,
        settings: DatasetSettings,
        weights: Mapping[str, float],
        planner: LocalPlanner,
        seed: Sequence[int],
    ) -> None:
        self._settings, self._weights, self._styles = settings, weights, planner.engine.styles
        self._random = np.random.default_rng(seed)
        self.seed = int(self._random.integers(2**31))
        """The agent's."""
        self.steps: list[dict[str, Any]] = []
        """Those drawn so far, as a script's JSON has them."""
        self.kinds: list[str] = []
        self._style = self._choice(weights)
        self._frames_left = round(settings.seconds * FPS)

    def next_step(self, qpos: np.ndarray) -> tuple[Command, int] | None:
        """The next command and its frames, for a robot at `qpos` [36]; None after the last."""
        if not self._frames_left:
            return None
        kinds = dict(self._settings.steps)
        if self.kinds[-1:] in ([], ["stop"], ["go_to"]):  # it stands already
            del kinds["stop"]
        if self.steps and self._random.random() < self._settings.style_change:
            self._style = self._choice(self._weights)
        self.kinds.append(self._choice(kinds))
        fields, seconds = self._draw(self.kinds[-1], qpos)
        frames = round(seconds * FPS)
        if frames > self._frames_left - _LEAST_STEP_FRAMES:
            frames = self._frames_left
        self._frames_left -= frames
        self.steps.append({"seconds": round(frames / FPS, 3)} | fields)
        return Command.from_json(fields), frames

    def _draw(self, kind: str, qpos: np.ndarray) -> tuple[dict[str, Any], float]:
        settings, uniform = self._settings, self._random.uniform
        heading, seconds = float(g1.heading(qpos)), uniform(*settings.step_seconds)
        if kind == "stop":
            return {"style": "idle"}, seconds
        side = self._random.choice([-1, 1])
        if kind in ("side_step", "backward"):
            way = heading + (math.pi if kind == "backward" else side * math.pi / 2)
            speed = uniform(*settings.side_speed)
            ways = {"move": _direction(way), "face": _direction(heading)}
            return {"style": self._style, **ways, "speed": round(speed, 2)}, seconds
        pace = self._styles[self._style].speed
        speed = uniform(*settings.speed) if settings.speed else pace * uniform(*_PACE)
        fields: dict[str, Any] = {"style": self._style, "speed": round(min(speed, MAX_SPEED), 2)}
        if kind != "straight":
            heading += side * math.radians(uniform(*settings.turn_degrees))
        if kind != "go_to":
            return fields | {"move": _direction(heading)}, seconds
        distance = uniform(*settings.goal_distance)
        place = qpos[g1.ROOT_GROUND] + distance * np.array(_direction(heading))
        facing = math.remainder(heading + uniform(-1, 1) * math.pi / 2, math.tau)
        goal = [*place.round(2).tolist(), round(facing, 2)]
        return fields | {"go_to": goal}, distance / speed + _ARRIVAL_SECONDS

    def _choice(self, weights: Mapping[str, float]) -> str:
        shares = np.array([*weights.values()], float)
        return [*weights][self._random.choice(len(shares), p=shares / shares.sum())]


def _direction(heading: float) -> list[float]:
    return [round(part, 3) for part in heading_to_xz(heading)]


class _Playback:
    def __init__(self, agent: Agent, script: RandomScript) -> None:
        self.agent, self.script, self.command, self.frames = agent, script, Command(), 0
        self.segments: list[Segment] = []

    def goes_on(self) -> bool:
        """Begin the next step if this one is over. False after the last."""
        if not self.frames and (step := self.script.next_step(self.agent.playhead.context()[0])):
            self.command, self.frames = step
        return self.frames > 0


def play_together(planner: LocalPlanner, scripts: Sequence[RandomScript]) -> list[Clip]:
    """What `play_script` gives for each script, with the plans that are due made in batches."""
    playbacks = [_Playback(planner.agent(script.seed), script) for script in scripts]
    while active := [each for each in playbacks if each.goes_on()]:
        due = [each for each in active if each.agent.playhead.is_due(each.command)]
        planner.plan_many([each.agent for each in due], [each.command for each in due])
        for each in active:
            each.segments.append(play_until_due(each.agent, each.command, each.frames))
            each.frames -= len(each.segments[-1][0])
    layout = planner.engine.standing.layout
    return [
        layout.to_clip(*map(np.concatenate, zip(*each.segments, strict=True))) for each in playbacks
    ]
