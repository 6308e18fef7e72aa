"""Motion as a robot stack reads it: qpos and qvel at the stack's own rate, within the limits."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Real

import numpy as np

from . import g1, qpos_curves
from .errors import InputError
from .features import FPS
from .metrics import HINGE_TOP_SPEEDS

MAX_RATE = 10_000  # Hz


@dataclass(frozen=True)
class RobotState:
    time: float
    """Seconds from the first frame."""
    qpos: np.ndarray
    """[36] as in MuJoCo. No hinge is beyond its range, or got here faster than its motor can."""
    qvel: np.ndarray
    """[35] as in MuJoCo: the root's velocity in the world and its angular velocity in its own
    axes, then the hinges' speeds."""


def robot_states(frames: Iterable[np.ndarray], rate: float) -> Iterator[RobotState]:
    """`rate` states a second from qpos [36] at 30 FPS, such as a clip's or a stream's.

    It takes a frame only when it needs it, two ahead of the state that it gives.
    """
    if not (isinstance(rate, Real) and 1 <= float(rate) <= MAX_RATE):
        raise InputError(f"rate must be from 1 to {MAX_RATE:,} a second, not {rate!r:.80}.")
    return _states(iter(frames), rate)


def _states(frames: Iterator[np.ndarray], rate: float) -> Iterator[RobotState]:
    window: deque[np.ndarray] = deque(maxlen=4)
    taken, count, hinges = 0, 0, None
    while True:
        time = count * FPS / rate
        while taken < math.floor(time) + 3 and (frame := next(frames, None)) is not None:
            window.append(g1.checked_qpos([frame])[0])
            taken += 1
        if time > taken - 1 + 1e-9:
            return
        rows = np.array([*window] * (2 if len(window) == 1 else 1))
        poses, slopes = qpos_curves.sampled(rows, np.array([time - taken + len(window)]))
        qpos, qvel = poses[0], qpos_curves.qvel(poses[0], FPS * slopes[0])

        wanted = qpos[7:].copy()
        qpos[7:] = wanted.clip(*g1.HINGE_LIMITS.T)
        if hinges is not None:
            qpos[7:] = qpos[7:].clip(
                hinges - HINGE_TOP_SPEEDS / rate, hinges + HINGE_TOP_SPEEDS / rate
            )
        held = 0.0 if hinges is None else (qpos[7:] - hinges) * rate
        qvel[6:] = np.where(qpos[7:] == wanted, qvel[6:], held).clip(
            -HINGE_TOP_SPEEDS, HINGE_TOP_SPEEDS
        )
        hinges, count = qpos[7:].copy(), count + 1
        yield RobotState(time / FPS, qpos, qvel)
