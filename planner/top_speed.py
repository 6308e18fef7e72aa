"""How fast an engine can really go. Asked for more, it goes at that speed."""

import math
from typing import NamedTuple

import numpy as np

from ..motion import g1
from ..motion.features import FPS
from ..styles import MAX_SPEED
from .command import Command
from .engine import Engine, Steps
from .plan import REPLAN_FRAMES
from .state import AgentState

_MOVES = ((0, 1), (0, -1), (1, 0))
_SPEEDS = (MAX_SPEED / 3, MAX_SPEED)  # far beyond its data, a model may be slower than within
_PLANS, _TIMED_PLANS = 10, 4


class TopSpeed(NamedTuple):
    """Steady speeds in m/s, by the way of travel as the robot sees it."""

    forward: float
    backward: float
    sideways: float

    def toward(self, radians: float) -> float:
        """About the top speed at an angle to the way it faces: on an ellipse through the three."""
        along, across = math.cos(radians), math.sin(radians)
        ahead = self.forward if along >= 0 else self.backward
        return 1 / math.hypot(along / max(ahead, 0.01), across / max(self.sideways, 0.01))


def measure_top_speed(engine: Engine, style: str | None = None) -> Steps[TopSpeed]:
    """Steer a style flat out in each direction, and time the last 2 s of 5.

    Each gait has its own top speed. All postures share that of the fastest, which is the default.
    """
    styles = engine.styles
    is_gait = style is not None and styles[style].kind == "gait"
    if not (style and is_gait):
        style = max(styles.values(), key=lambda each: (each.kind == "posture", each.speed)).name
    commands = [Command(style, move, (0, 1), speed) for move in _MOVES for speed in _SPEEDS]
    states, places = [AgentState.initial(engine.standing, foot_lock=is_gait)] * len(commands), []
    for _ in range(_PLANS):
        states = [s.advanced(REPLAN_FRAMES) for s in (yield from engine.plan(states, commands))]
        places.append([state.playhead.context()[0, g1.ROOT_GROUND] for state in states])
    ways = np.subtract(places[-1], places[-1 - _TIMED_PLANS]).reshape(len(_MOVES), -1, 2)
    speeds = np.einsum("msi,mi->ms", ways, _MOVES) * FPS / (_TIMED_PLANS * REPLAN_FRAMES)
    return TopSpeed(*speeds.max(axis=1).clip(0).round(2).tolist())
