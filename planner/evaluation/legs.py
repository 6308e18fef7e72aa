"""Measuring how well an agent follows commands, over seeded random legs of five seconds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core import InputError
from ...motion import Clip, g1, metrics
from ...motion.edit import concatenate
from ...motion.features import FPS
from ...motion.geometry import heading_to_xz, rotations
from ...styles import IDLE
from ..agent import Agent
from ..command import Command, checked_seed
from ..planner import Planner

LEG_FRAMES = 5 * FPS
STEADY_FRAMES = 2 * FPS
"""A leg is judged by this many frames at its end."""
MAX_LEGS = 1000

_FORWARD = (0.0, 0.4, 1.2)
_GAITS = (_FORWARD, (np.pi / 2, 0.3, 0.5), _FORWARD, (np.pi, 0.3, 0.5), (-np.pi / 2, 0.3, 0.5))
"""The angle from the facing to the way of travel, and the range of speeds."""


@dataclass(frozen=True)
class Evaluation:
    """Errors of speed, direction and facing, and drift, are those of the worst leg."""

    legs: int
    speed_error: float
    """As a share of the commanded speed."""
    direction_error_degrees: float
    facing_error_degrees: float
    slide_mean: float
    """m/s, over all frames: the ground speed of the stillest ankle or toe."""
    slide_p95: float
    deepest_toe: float
    """Metres below the floor."""
    stop_drift: float
    """Metres that any joint moves in the last two seconds of a stop."""
    stop_speed: float
    """m/s of the fastest joint just before a stop stands still: 0 unless it is cut short."""
    beyond_limits: float
    """The share of frames in which any hinge is outside its range."""
    acceleration_p99: float
    """m/s², over all joints and frames."""


def random_legs(count: int, seed: int = 0, style: str = "walk") -> list[Command]:
    """Sample forward, sideways and backward commands with any facing. Every sixth is a stop.

    Raises `InputError` unless `count` is from 1 to `MAX_LEGS`.
    """
    if not 1 <= count <= MAX_LEGS:
        raise InputError(f"An evaluation has 1 to {MAX_LEGS} legs, not {count}.")
    rng = np.random.default_rng(checked_seed(seed))
    commands: list[Command] = []
    while len(commands) < count:
        for gait in rng.permutation(len(_GAITS)):
            bearing, slowest, fastest = _GAITS[gait]
            facing, speed = rng.uniform(-np.pi, np.pi), rng.uniform(slowest, fastest)
            move, face = heading_to_xz(facing + bearing), heading_to_xz(facing)
            commands.append(Command(style, move, face, speed))
        commands.append(Command(IDLE, face=heading_to_xz(rng.uniform(-np.pi, np.pi))))
    return commands[:count]


def play_legs(agent: Agent, commands: Sequence[Command]) -> Clip:
    """Play each command for five seconds, and return the motion as one clip."""
    return concatenate([agent.play(command, LEG_FRAMES) for command in commands])


def measure(clip: Clip, commands: Sequence[Command]) -> Evaluation:
    """Measure a G1 clip that has five seconds for each command.

    Raises `InputError` for another length, or a moving command without `move` and `speed`.
    """
    if len(clip) != LEG_FRAMES * len(commands):
        raise InputError(
            f"{len(commands)} legs take {LEG_FRAMES * len(commands)} frames, not {len(clip)}."
        )
    if not all(c.is_idle or (c.speed and any(c.move)) for c in commands):
        raise InputError("Each leg needs a `move` and a `speed`, unless it is idle.")
    qpos, positions = clip.qpos(), clip.positions()
    legs = positions.reshape(len(commands), LEG_FRAMES, -1, 3)
    steady = legs[:, -STEADY_FRAMES:]
    idle = np.array([command.is_idle for command in commands])

    # The slope of a fitted line, which the sway of the pelvis does not tilt as it would two ends.
    time = (np.arange(STEADY_FRAMES) - (STEADY_FRAMES - 1) / 2) / FPS
    velocity = (time @ steady[:, :, 0, ::2] / (time @ time))[~idle]
    moves = np.array([np.divide(c.move, max(np.hypot(*c.move), 1)) for c in commands])
    wanted = (moves * [[c.speed or 0] for c in commands])[~idle]
    headings = g1.heading(qpos).reshape(len(commands), -1)[:, -STEADY_FRAMES:]
    facing = np.stack([np.sin(headings), np.cos(headings)], axis=-1).mean(axis=1)

    steps = np.linalg.norm(np.diff(legs[idle], axis=1), axis=-1).max(axis=-1, initial=0)
    last_steps = [leg[leg > 1e-9][-1:].sum() for leg in steps]
    slide = metrics.slide(positions, FPS)
    return Evaluation(
        legs=len(commands),
        speed_error=_worst(np.hypot(*velocity.T) / np.hypot(*wanted.T) - 1),
        direction_error_degrees=_worst(_degrees_between(velocity, wanted)),
        facing_error_degrees=_worst(
            _degrees_between(facing, np.array([c.facing for c in commands]))
        ),
        slide_mean=float(slide.mean()),
        slide_p95=float(np.percentile(slide, 95)),
        deepest_toe=_worst(metrics.penetration(positions[:, g1.FOOT_POINTS[1::2]])),
        stop_drift=_worst(np.linalg.norm(steady - steady[:, :1], axis=-1)[idle]),
        stop_speed=FPS * _worst(np.array(last_steps)),
        beyond_limits=float(metrics.limit_excess(qpos).any(axis=-1).mean()),
        acceleration_p99=float(np.percentile(metrics.acceleration(positions, FPS), 99)),
    )


def evaluate(planner: Planner, *, legs: int = 24, style: str = "walk") -> Evaluation:
    """Measure `planner` over random legs, with foot locking off so that the networks are judged."""
    commands = random_legs(legs, style=style)
    return measure(play_legs(planner.agent(foot_lock=False), commands), commands)


def _degrees_between(a_xz: np.ndarray, b_xz: np.ndarray) -> np.ndarray:
    return np.degrees(rotations.wrap_angle(np.arctan2(*a_xz.T) - np.arctan2(*b_xz.T)))


def _worst(errors: np.ndarray) -> float:
    return float(np.abs(errors).max(initial=0))
