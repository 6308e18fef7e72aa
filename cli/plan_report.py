"""What `plan` says where the motion falls short of the commands."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ..motion import Clip
from ..motion.features import FPS
from ..planner import Command, LocalPlanner, Step
from ..planner.graph import GraphEngine

_TOLERANCE = 0.93  # of the speed asked for


def top_ground_speed(clip: Clip) -> float:
    """The root's speed over the ground in its fastest second, in m/s."""
    ground, frames = clip.root_translation[:, ::2], min(FPS, len(clip) - 1)
    ways = np.linalg.norm(ground[frames:] - ground[: len(clip) - frames], axis=-1)
    return float(ways.max()) * FPS / max(frames, 1)


def shortfalls(
    planner: LocalPlanner, steps: Sequence[Step], clips: Sequence[Clip], scale: float
) -> Iterator[str]:
    """A line for each speed above the top speed, and for a goal that a motion graph stops near.

    `clips` are the steps' motion, in a world that `scale` multiplies to the steps' own.
    """
    commands = (step.command for step in steps)
    yield from filter(
        None, {_too_fast(planner, *each, scale): 0 for each in zip(commands, clips, strict=True)}
    )
    if isinstance(planner.engine, GraphEngine) and (waypoints := steps[-1].command.waypoints):
        (place,), (facing,) = planner.engine.graph.body.track(clips[-1][-1:])
        x, z, *heading = waypoints[-1]
        miss = f"It ends {abs(scale * place - complex(z, x)):.2f} m from the goal"
        if heading:
            miss += f", and {abs(np.angle(facing * np.exp(-1j * heading[0]), deg=True)):.0f}° off"
        yield f"{miss}."


def _too_fast(planner: LocalPlanner, command: Command, clip: Clip, scale: float) -> str:
    asked = command.speed_or(scale * planner.engine.styles[command.style].speed)
    asked *= 1 if command.waypoints else math.hypot(*command.stick)
    if command.is_idle or command.blend or scale * top_ground_speed(clip) >= _TOLERANCE * asked:
        return ""
    angle = 0.0
    if any(command.move) and any(command.facing):
        angle = math.remainder(math.atan2(*command.move) - math.atan2(*command.facing), math.tau)
    if (top := scale * planner.top_speed_in(command.style).toward(angle)) >= _TOLERANCE * asked:
        return ""
    way = ("forward", "sideways", "backward")[round(abs(angle) / (math.pi / 2))]
    return f"It goes {way} at {top:.1f} m/s, its top speed, and not at {asked:.3g}."
