"""Motion as a robot stack reads it: qpos and qvel at the stack's own rate, within the limits."""

import cmath
import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import NamedTuple

import numpy as np

from ..core import InputError
from . import dynamics, g1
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


class PlannedFrames(NamedTuple):
    """Successive frames at 30 FPS."""

    qpos: np.ndarray
    """[F, 36]."""
    contacts: np.ndarray
    """[F, 4] bool: left ankle, left toe, right ankle, right toe."""


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Successive states, with arrays that are those of `RobotState` after a first axis."""

    qpos: np.ndarray
    qvel: np.ndarray
    contacts: np.ndarray

    def __len__(self) -> int:
        return len(self.qpos)


def sample_trajectory(frames: PlannedFrames, at: np.ndarray) -> Trajectory:
    """The states at fractional frame numbers `at` [N] of two or more frames. Hinges are clamped to
    their ranges, and their speeds to their motors'."""
    qpos, slopes = qpos_curves.sampled(frames.qpos, at)
    qvel, wanted = qpos_curves.qvel(qpos, FPS * slopes), qpos[:, 7:].copy()
    qpos[:, 7:] = wanted.clip(*g1.HINGE_LIMITS.T)
    qvel[:, 6:] = (qpos[:, 7:] == wanted) * qvel[:, 6:].clip(-HINGE_TOP_SPEEDS, HINGE_TOP_SPEEDS)
    return Trajectory(qpos, qvel, frames.contacts[np.rint(at).astype(int)])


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
    contacts: np.ndarray
    """[4] bool: left ankle, left toe, right ankle, right toe."""
    _plan: tuple[PlannedFrames, float, float] = field(repr=False)
    """The frames around and after it, its place among them, and the step to the next state."""
    emergency_stop: bool = False
    """Whether a stream's client made this stop itself, because no plan came from the server."""
    fallback: bool = False
    """Whether the server planned this on the motion graph, because the networks did not answer."""

    @cached_property
    def future(self) -> Trajectory:
        """The states after this one, at its rate, as far as they are planned. A later plan may
        change them; a robot that stands has few."""
        frames, place, step = self._plan
        count = int((len(frames.qpos) - 1 - place) / step + 1e-9)
        return sample_trajectory(frames, place + step * np.arange(1, count + 1))


def robot_states(frames: Iterable[np.ndarray | PlannedFrames], rate: float) -> Iterator[RobotState]:
    """`rate` states a second from qpos [36] at 30 FPS, such as a clip's or a stream's.

    An item may also be a frame with its contacts and those planned after it, which give the states
    their `future`. Otherwise contacts are estimated, and the future is at most two frames long.

    It takes a frame only when it needs it, two ahead of the state that it gives. A jump of the root
    over the ground, as a push makes, is taken in gradually. Raises `InputError` for a bad rate at
    once, and for a bad frame when it gets there.
    """
    if not (isinstance(rate, Real) and 1 <= float(rate) <= MAX_RATE):
        raise InputError(f"rate must be from 1 to {MAX_RATE:,} a second, not {rate!r:.80}.")
    return _states(_without_jumps(_planned(frames)), rate)


def _planned(frames: Iterable[np.ndarray | PlannedFrames]) -> Iterator[PlannedFrames]:
    before = None
    for frame in frames:
        if isinstance(frame, PlannedFrames):
            yield PlannedFrames(g1.checked_qpos(frame.qpos), frame.contacts)
            continue
        qpos = g1.checked_qpos([frame])
        feet = g1.forward_kinematics(qpos)[0][:, g1.FOOT_POINTS]
        moved, before = feet - (feet if before is None else before), feet
        yield PlannedFrames(qpos, dynamics.foot_contacts(feet, moved * FPS))


def _without_jumps(plans: Iterable[PlannedFrames]) -> Iterator[PlannedFrames]:
    """The frames, with the root held back at each jump and then catching up."""
    offset, velocity, yaw = np.zeros(3), np.zeros(3), 0.0
    before, expected, last_step = None, None, np.zeros(3)
    for plan in plans:
        frame = plan.qpos[0]
        if before is not None:
            moved, turn = complex(*frame[:2] - before[:2]), g1.heading_error(frame, before)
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
        ground = frame[g1.ROOT_GROUND] + offset[1::-1]
        yield plan._replace(qpos=g1.turned(plan.qpos, ground, offset[2]))


def _states(plans: Iterator[PlannedFrames], rate: float) -> Iterator[RobotState]:
    window: deque[PlannedFrames] = deque(maxlen=4)
    taken, count, hinges = 0, 0, None
    while True:
        time = count * FPS / rate
        while taken < math.floor(time) + 3 and (plan := next(plans, None)) is not None:
            window.append(plan)
            taken += 1
        if time > taken - 1 + 1e-9:
            return
        # The frames that were played, and after the newest what was planned with it.
        *played, newest = [*window] * (2 if len(window) == 1 else 1)
        parts = [*((each.qpos[:1], each.contacts[:1]) for each in played), newest]
        frames = PlannedFrames(*map(np.concatenate, zip(*parts, strict=True)))
        place, known = time - taken + len(window), len(played) + 1
        now = sample_trajectory(PlannedFrames(*(a[:known] for a in frames)), np.array([place]))
        qpos, qvel = now.qpos[0], now.qvel[0]
        if hinges is not None:
            wanted, reach = qpos[7:].copy(), HINGE_TOP_SPEEDS / rate
            qpos[7:] = wanted.clip(hinges - reach, hinges + reach)
            held = ((qpos[7:] - hinges) * rate).clip(-HINGE_TOP_SPEEDS, HINGE_TOP_SPEEDS)
            qvel[6:] = np.where(qpos[7:] == wanted, qvel[6:], held)
        hinges, count = qpos[7:].copy(), count + 1
        yield RobotState(time / FPS, qpos, qvel, now.contacts[0], (frames, place, FPS / rate))
