"""Clearance: small, smooth corrections that keep the G1 out of its own body and out of the floor.

An arm gives way to the body by itself. Legs give way to each other by setting a foot down
elsewhere, and never by sliding one that is planted. The floor bends a limb or lifts the root.
No hinge is taken beyond its range, and motion that is clear comes back bit for bit.

It needs no MuJoCo. numba is imported by the first call.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...core import InputError
from .. import dynamics, g1
from ..clip import Clip, check_fps
from ..edit import centred_qpos, resampled
from .collision import is_clear
from .reach import link_frames, reach

_PLAN_FPS = 30.0
_MAX_FPS = 1000.0  # above it, corrections are as smooth from frame to frame as at this rate
_HOLD_SECONDS = 0.2  # on either side of a held frame, over which corrections fade out
_JOIN_FREEDOM = (0.13, 0.25, 0.45, 0.68, 0.87, 0.97)  # of a plan's first frames; frame 0 needs some
_LIVE_HALFLIFE = 0.1  # s
_OUT_OF_REACH = 10.0  # m


@dataclass(frozen=True)
class _Effort:
    tolerance: float
    """Metres of overlap that are left alone."""
    passes: int
    relaxed_passes: int = 0


_CLIP = _Effort(0.002, passes=60, relaxed_passes=15)
_PLAN = _Effort(0.004, passes=20)
_LIVE = _Effort(0.0002, passes=20)


def clear_clip(clip: Clip, *, hold: Sequence[int] = ()) -> Clip:
    """`clear_qpos` for a G1 clip. One that is clear is itself returned."""
    qpos = clip.qpos()
    cleared = clear_qpos(qpos, clip.contacts, fps=clip.fps, hold=hold)
    if np.array_equal(cleared, qpos):
        return clip
    return Clip.from_qpos(cleared, fps=clip.fps, contacts=clip.contacts)


def resampled_clear(clip: Clip, fps: float) -> Clip:
    """`edit.resampled`, after which a G1 clip that was clear still is.

    A fast limb that is clear in two frames can cut through the body, or the floor, between them.
    """
    result = resampled(clip, fps)
    if fps <= clip.fps or not clip.skeleton.matches(g1.SKELETON):
        return result
    qpos = centred_qpos(result)
    if is_clear(qpos) or not is_clear(centred_qpos(clip)):
        return result
    cleared = clear_qpos(qpos, result.contacts, fps=fps)
    return Clip.from_qpos(cleared, fps=fps, contacts=result.contacts)


def clear_qpos(
    qpos: ArrayLike,
    contacts: ArrayLike | None = None,
    *,
    fps: float,
    hold: Sequence[int] = (),
    floor: float | None = 0.0,
) -> np.ndarray:
    """A whole motion [F, 36], or one pose as [1, 36], with its links apart and above the floor.

    `contacts` [F, 4] tell which feet are planted; by default, those that are low and slow. The
    frames in `hold`, such as keyframes, stay exactly as they are, so clear those poses first.
    `floor` is a height in metres, or None where there is none.

    Raises `InputError` for arrays of the wrong shape or with NaN, and for frames out of range.
    """
    g1.checked_qpos(qpos)
    rows, fps = np.array(qpos, np.float64, order="C"), _checked_fps(fps)
    frames, given = np.arange(len(rows)), rows[:, 2].copy()
    rows[:, 2] = _above(floor, given)
    if outside := [frame for frame in hold if frame not in range(len(rows))]:
        raise InputError(f"hold takes frames from 0 to {len(rows) - 1}, not {outside[0]!r:.80}.")
    held = np.r_[-np.inf, np.sort(hold), np.inf]
    after = np.searchsorted(held, frames)
    distance = np.minimum(held[after] - frames, frames - held[after - 1])
    freedom = np.sin(np.pi / 2 * np.minimum(distance / (_HOLD_SECONDS * fps), 1))
    contacts = estimate_contacts(rows, fps) if contacts is None else contacts
    cleared = _solve(rows, contacts, freedom, fps, _CLIP)[0]
    cleared[:, 2] = given + (cleared[:, 2] - rows[:, 2])
    return cleared


def clear_plan(qpos: np.ndarray, contacts: np.ndarray) -> np.ndarray:
    """One plan's qpos [F, 36] at 30 FPS, cleared in real time, given its `contacts` [F, 4].

    The first frames follow a context that is clear already, so corrections ease in over them. No
    state is kept: the result depends on this plan alone. Raises `InputError` for wrong shapes.
    """
    rows = np.array(qpos, np.float64, order="C")
    freedom = np.ones(len(rows))
    freedom[: len(_JOIN_FREEDOM)] = _JOIN_FREEDOM[: len(rows)]
    return _solve(rows, contacts, freedom, _PLAN_FPS, _PLAN)[0]


class LiveClearance:
    """Clears a stream pose by pose, without delay.

    It cannot see a contact coming, so a limb stops at the surface and slides along it. The
    correction fades once the way is free. `floor` is as in `clear_qpos`.
    """

    def __init__(self, fps: float, *, floor: float | None = 0.0) -> None:
        self._fps, self._floor = _checked_fps(fps), floor
        self._previous: np.ndarray | None = None
        self._correction: np.ndarray | float = 0.0

    def step(self, qpos: ArrayLike, contacts: ArrayLike | None = None) -> np.ndarray:
        """The next pose [36], cleared. `contacts` [4] are as in `clear_qpos`, and so are errors."""
        from .compiled.posing import WIDTH
        from .compiled.solver import CLOCKS

        pose, is_first = np.array(qpos, np.float64), self._previous is None
        given = g1.checked_qpos(pose[None])[0, 2]
        pose[2] = _above(self._floor, given)
        rows = np.array([pose if is_first else self._previous, pose])
        both = estimate_contacts(rows, self._fps) if contacts is None else np.array([contacts] * 2)
        start = np.empty((WIDTH, 2))
        start[:, 0] = self._correction
        start[:, 1] = start[:, 0] * 0.5 ** (1 / (_LIVE_HALFLIFE * self._fps))
        start[np.abs(start) < 1e-6] = 0
        freedom = np.array([float(is_first), 1.0])
        cleared, planted = _solve(rows, both, freedom, self._fps, _LIVE, start)
        stood_still = np.r_[False, planted[0]][CLOCKS]
        self._previous, self._correction = pose, np.where(stood_still, start[:, 0], start[:, 1])
        cleared[1, 2] = given + (cleared[1, 2] - pose[2])
        return cleared[1]


def warm_up() -> None:
    """Import numba and load or compile the solvers, so that no plan has to wait for them."""
    pose = np.eye(1, g1.QPOS_WIDTH, 3)
    clear_plan(pose, np.zeros((1, 4), bool))
    reach(pose, np.array([1]), np.zeros((1, 3)), link_frames(pose)[:, 1:2], lever=0.0)


def estimate_contacts(qpos: np.ndarray, fps: float) -> np.ndarray:
    """Which ankles and toes [F, 4] of a motion [F, 36] are low and slow."""
    feet = Clip.from_qpos(qpos).positions()[:, g1.FOOT_POINTS]
    return dynamics.foot_contacts(feet, dynamics.velocity(feet, fps, axis=0))


def _above(floor: float | None, heights: np.ndarray) -> np.ndarray | float:
    """The pelvis's heights above the floor. Without one, it is out of every link's reach."""
    return _OUT_OF_REACH if floor is None else heights - floor


def _checked_fps(fps: float) -> float:
    check_fps(fps)
    return min(float(fps), _MAX_FPS)


def _solve(
    qpos: np.ndarray,
    contacts: ArrayLike,
    freedom: np.ndarray,
    fps: float,
    effort: _Effort,
    corrections: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The cleared qpos [F, 36], and which feet [F, 2] were taken as planted."""
    from .compiled import posing, solver

    flags = np.asarray(contacts, bool)
    if qpos.shape != (len(qpos), g1.QPOS_WIDTH) or flags.shape != (len(qpos), 4):
        raise InputError(
            f"qpos and contacts must have shapes [frames, {g1.QPOS_WIDTH}] and [frames, 4], "
            f"not {list(qpos.shape)} and {list(flags.shape)}."
        )
    planted, cleared = np.ascontiguousarray(flags[:, ::2] | flags[:, 1::2]), np.empty(qpos.shape)
    if corrections is None:
        corrections = np.zeros((posing.WIDTH, len(qpos)))
    limits = effort.tolerance, effort.passes, effort.relaxed_passes
    solver.clear(qpos, planted, freedom, fps, *limits, corrections, cleared)
    return cleared, planted
