"""Motion as a robot stack reads it: qpos and qvel at the stack's own rate, within the limits."""

import cmath
import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Real

import numpy as np

from ..core import InputError
from . import g1
from .features import FPS
from .geometry import qpos_curves
from .metrics import HINGE_TOP_SPEEDS

MAX_RATE = 10_000  # Hz

# Arrays of the root's x and y in MuJoCo's axes, and its yaw.
_JUMP = np.array([0.02, 0.02, 0.15])
"""A step that differs from the last by more than this is a push. Steering stays below it."""
_CATCH_UP_SPEED = np.array([0.4, 0.4, 1.0]) / FPS
_CATCH_UP_ACCELERATION = np.array([1.0, 1.0, 3.0]) / FPS**2
_CATCH_UP_FRAMES = 8  # the time constant at the end


@dataclass(frozen=True)
class RobotState:
    """The reference at one instant."""

    time: float
    """Seconds from the first frame."""
    qpos: np.ndarray
    """[36] as in MuJoCo. No hinge is beyond its range, or got here faster than its motor can."""
    qvel: np.ndarray
    """[35] as in MuJoCo: the root's velocity in the world and its angular velocity in its own
    axes, then the hinges' speeds."""
    emergency_stop: bool = False
    """Whether a stream's client made this stop itself, because no plan came from the server."""
    fallback: bool = False
    """Whether the server planned this on the motion graph, because the networks did not answer."""


def robot_states(frames: Iterable[np.ndarray], rate: float) -> Iterator[RobotState]:
    """`rate` states a second from qpos [36] at 30 FPS, such as a clip's or a stream's.

    It takes a frame only when it needs it, two ahead of the state that it gives. A jump of the root
    over the ground, as a push makes, is taken in gradually. Raises `InputError` for a bad rate at
    once, and for a bad frame when it gets there.
    """
    if not (isinstance(rate, Real) and 1 <= float(rate) <= MAX_RATE):
        raise InputError(f"rate must be from 1 to {MAX_RATE:,} a second, not {rate!r:.80}.")
    return _states(_without_jumps(g1.checked_qpos([frame])[0] for frame in frames), rate)


def _without_jumps(frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The frames, with the root held back at each jump and then catching up."""
    offset, velocity, yaw = np.zeros(3), np.zeros(3), 0.0
    before, expected, last_step = None, None, np.zeros(3)
    for frame in frames:
        if before is not None:
            moved, turn = _ground_step(before, frame)
            own = moved * cmath.exp(-1j * yaw)  # in axes that turn with the robot
            step = np.array([own.real, own.imag, turn])
            # A step like the one before it is a new velocity, even if that one was a jump.
            if expected is None or any(
                (abs(step - e) < _JUMP).all() for e in (expected, last_step)
            ):
                expected = step
            walked = complex(*expected[:2]) * cmath.exp(1j * (yaw + offset[2])) - moved
            offset += walked.real, walked.imag, expected[2] - turn
            offset[2] = math.remainder(offset[2], math.tau)
            wanted = (-offset / _CATCH_UP_FRAMES).clip(-_CATCH_UP_SPEED, _CATCH_UP_SPEED)
            velocity += (wanted - velocity).clip(-_CATCH_UP_ACCELERATION, _CATCH_UP_ACCELERATION)
            offset, yaw, last_step = offset + velocity, yaw + turn, step
        before = frame
        yield g1.turned(frame[None], frame[g1.ROOT_GROUND] + offset[1::-1], offset[2])[0]


def _ground_step(before: np.ndarray, after: np.ndarray) -> tuple[complex, float]:
    """The root's move as x + iy, and its turn about the vertical, however it is tilted."""
    w, x, y, z = before[3:7]
    twist = complex(after[3:7] @ (w, x, y, z), after[3:7] @ (-z, -y, x, w))
    return complex(*after[:2] - before[:2]), cmath.phase(twist**2)


def _states(frames: Iterator[np.ndarray], rate: float) -> Iterator[RobotState]:
    window: deque[np.ndarray] = deque(maxlen=4)
    taken, count, hinges = 0, 0, None
    while True:
        time = count * FPS / rate
        while taken < math.floor(time) + 3 and (frame := next(frames, None)) is not None:
            window.append(frame)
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
