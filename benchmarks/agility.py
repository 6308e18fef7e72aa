"""How lively a model is under default settings: its fastest jog, its reversals and its turns."""

from dataclasses import dataclass

import numpy as np

from ..motion import Clip, g1
from ..motion.features import FPS
from ..planner import Command, Planner
from ..training.gait.sole import FLAT_HEIGHTS

FAST = 3.4  # m/s
_PHASES = range(0, 32, 4)  # frames of a stride after which the stick is reversed
_IN_THE_AIR = 0.01  # m under both feet


@dataclass(frozen=True)
class Agility:
    """In metres and seconds."""

    fast_speed: float
    """Of `jog`, when it is asked for `FAST`."""
    flight: float
    """The share of that jog's frames with both feet in the air."""
    walk_reversal: float
    jog_reversal: float
    """From a reversed stick, at 1 and at 2 m/s, until 90% of that speed the other way. The mean
    over the stride's phases."""
    turn_lift: float
    """Of the higher foot in a half turn on the spot, in the direction in which it is less."""


def measure_agility(planner: Planner) -> Agility:
    """Measure a model that has the built-in styles."""
    fast = planner.agent().play(Command("jog", move=(0, 1), speed=FAST), 8 * FPS)[3 * FPS :]
    turns = (planner.agent().play(Command("idle", face=(x, -1)), 2 * FPS) for x in (-0.05, 0.05))
    return Agility(
        fast_speed=float(np.diff(fast.root_translation[:, 2]).mean() * FPS),
        flight=float((_lifts(fast).min(axis=1) > _IN_THE_AIR).mean()),
        walk_reversal=float(np.mean([_reversal(planner, "walk", 1.0, n) for n in _PHASES])),
        jog_reversal=float(np.mean([_reversal(planner, "jog", 2.0, n) for n in _PHASES])),
        turn_lift=float(min(_lifts(turn).max() for turn in turns)),
    )


def _lifts(clip: Clip) -> np.ndarray:
    """The height [F, 2] of each foot's lower end above where it is when flat."""
    heights = clip.positions()[:, g1.FOOT_POINTS, 1] - FLAT_HEIGHTS
    return heights.reshape(-1, 2, 2).min(axis=-1)


def _reversal(planner: Planner, style: str, speed: float, phase: int) -> float:
    agent = planner.agent()
    agent.play(Command(style, move=(0, 1), speed=speed), 3 * FPS + phase)
    back = agent.play(Command(style, move=(0, -1), speed=speed), 4 * FPS)
    has_reversed = np.diff(back.root_translation[:, 2]) * FPS < -0.9 * speed
    return (has_reversed.argmax() + 1) / FPS if has_reversed.any() else np.inf
