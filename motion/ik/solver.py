"""Solving goals for one pose or a whole clip."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ...core import InputError
from .. import g1
from ..clip import Clip
from ..geometry import rotations
from ..physics import clear_qpos, is_clear
from .clearing import cleared_poses, is_solid
from .goals import Goal, goal_tracks
from .problem import Problem, Settings, clip_of, poses_of
from .rig import Rig

_RIGID = 0.01  # m by which a guess's joint may leave its offset
_CLEARING_ROUNDS = 6
_SUNK = 0.3  # m; goals that put a joint this far below y = 0 do not mean it as the floor


@dataclass(frozen=True, eq=False)
class Solution:
    """The solved poses, with the remaining errors."""

    clip: Clip
    errors: np.ndarray
    """[F, G] metres or radians by which each goal is missed; NaN where its target was NaN."""


def solve(
    rig: Rig,
    goals: Sequence[Goal],
    *,
    guess: Clip | None = None,
    warm: bool = True,
    pull: ArrayLike = 0.01,
    steadiness: ArrayLike = 0.0,
    settings: Settings | None = None,
    clear: bool = True,
) -> Solution:
    """The poses, inside the rig's limits, that come nearest to the goals, frame after frame.

    `guess` has one frame or one for each; without it, it is the rig's rest pose. Joints that are
    fixed or carry no goal keep the guess's rotation. Each frame starts from the answer before it,
    or if not `warm` from its own guess.

    `pull` draws each joint toward the guess and `steadiness` toward the frame before. They are
    weights like a goal's, one number or one a joint [J], times the rig's stiffness. Joint 0's hold
    for the root's position too, except that a root with no guess is not pulled.

    With `clear`, the G1 is also kept out of its own body, and above y = 0 unless its root is held
    or its goals lie far below that. A goal that is in the way is missed, and a limb with no goal
    may move aside. A rig that changes the G1's hinges is not cleared.

    The search is local: where the body may face any way, give the root's rotation in the guess.
    Raises `InputError` for faulty goals, or a guess of another skeleton or with moving bones.
    """
    problem = Problem(rig, goals, settings or Settings())
    start = guess or rig.rest()
    guesses = _checked_poses(rig, start)
    targets, weights = goal_tracks(goals, len(guesses))
    lost = np.isnan(targets).any(-1)
    targets[lost], weights[lost] = rotations.IDENTITY_XYZW, 0.0
    springs = joint_springs(rig, pull, steadiness)
    if guess is None:
        springs[0, [0, -1]] = 0.0
    poses, errors = problem.solve(targets, weights, guesses, springs, None, warm=warm)
    if clear and is_solid(rig):
        is_sunk = clip_of(g1.SKELETON, poses).positions()[..., 1].min() < -_SUNK
        floor = None if is_sunk or rig.skeleton.joint_names[0] in rig.limits else 0.0
        clearing = partial(_cleared_if_deep, fps=start.fps, floor=floor)
        springs[1] = 0
        # Solving again from a cleared pose meets the goals with the joints that are left free.
        for _ in range(_CLEARING_ROUNDS):
            if (cleared := cleared_poses(poses, clearing)) is poses:
                break
            poses, errors = problem.solve(targets, weights, cleared, springs, None, warm=False)
        else:
            poses = cleared_poses(poses, clearing)
            errors = problem.errors(targets, poses)
    errors[lost] = np.nan
    poses[:, :-1] = rotations.continuous(poses[:, :-1])
    clip = replace(clip_of(rig.skeleton, poses, start.fps), bone_ends=start.bone_ends)
    return Solution(clip, errors)


def joint_springs(rig: Rig, pull: ArrayLike, steadiness: ArrayLike) -> np.ndarray:
    """The weights [2, J + 1] toward the guess and the frame before, for `Problem.solve`."""
    names = rig.skeleton.joint_names
    springs = np.empty((2, len(names) + 1))
    for row, (name, given) in enumerate({"pull": pull, "steadiness": steadiness}.items()):
        values = np.asarray(given, np.float64)
        if values.shape not in ((), (len(names),)) or not np.all((values >= 0) & (values < np.inf)):
            raise InputError(f"{name} must be 0 or more: one number, or {len(names)}, one a joint.")
        springs[row, :-1] = values * [rig.stiffness.get(joint, 1.0) for joint in names]
    springs[:, -1] = springs[:, 0]
    return springs


def _cleared_if_deep(qpos: np.ndarray, *, fps: float, floor: float | None) -> np.ndarray:
    """A light touch is left alone, as it is not worth missing a goal for."""
    return qpos if is_clear(qpos, floor=floor) else clear_qpos(qpos, fps=fps, floor=floor)


def _checked_poses(rig: Rig, clip: Clip) -> np.ndarray:
    if clip.skeleton.joint_names != rig.skeleton.joint_names:
        raise InputError(f"The guess is of {clip.skeleton}, but the rig is of {rig.skeleton}.")
    if not clip.local_rotation_xyzw.any(-1).all():
        raise InputError("The guess holds a zero quaternion.")
    if clip.local_translation is not None:
        deviations = np.abs(clip.local_translation - rig.skeleton.offsets)[:, 1:].max(
            (0, 2), initial=0
        )
        if deviations.max(initial=0) > _RIGID:
            raise InputError(
                f"The guess moves {rig.skeleton.joint_names[1 + deviations.argmax()]!r:.80} "
                f"{deviations.max():.2f} m from its offset, and the solver's bones are rigid. "
                "Put that motion on the root, and leave out local_translation."
            )
    poses = poses_of(clip)
    poses[:, :-1] = rotations.normalize(poses[:, :-1])
    return poses
