"""A rig for a humanoid that has no preset."""

import warnings
from dataclasses import replace

import numpy as np

from ...core import AssumptionWarning, InputError
from ..clip import Clip
from ..edit import with_upright_rest, world_xyzw
from ..geometry import rotations
from ..humanoid import SIDES, calibration_frames, find_humanoid, with_ends
from ..ik import Fixed, FloorGoal, Limit, Rig, Settings, SwingTwist, find_rig, preset_rig, solve
from .posture_rig import SEGMENTS, PostureRig

_FIRST_JOINTS = {
    "upper_arm": "shoulder",
    "forearm": "elbow",
    "hand": "wrist",
    "thigh": "hip",
    "shin": "knee",
    "foot": "ankle",
}
_MAX_VIOLATION = np.radians(40)
_COLLAR = (-np.radians(65), np.radians(65))
"""Wider than SOMA's, since skeletons differ on where a collarbone starts and how it rests."""


def humanoid_rig(clip: Clip) -> Rig:
    """The skeleton's preset, or else SOMA's limits on the parts that `find_humanoid` finds.

    The rest pose must be upright, as `with_upright_rest` makes it. Limits that the clip is mostly
    far outside are dropped with an `AssumptionWarning`. Raises `NotHumanoidError` for other
    figures.
    """
    return find_rig(clip.skeleton) or _without_violated_limits(
        _with_human_limits(*_unlimited_rig(clip)), clip
    )


def rigged(clip: Clip) -> tuple[Clip, Rig]:
    """A capture with an upright rest pose, and its `humanoid_rig`.

    A leading calibration pose is left out with an `AssumptionWarning`.
    """
    if skipped := calibration_frames(with_ends(clip), find_humanoid(clip)):
        message = f"{clip.skeleton.name}: a calibration pose is left out, up to frame {skipped}"
        warnings.warn(message, AssumptionWarning, stacklevel=2)
    clip = with_upright_rest(clip[skipped:])
    return clip, humanoid_rig(clip)


def _without_violated_limits(rig: Rig, clip: Clip) -> Rig:
    """Drop the limits that the clip is mostly far outside: there the rest pose has misled."""
    some = replace(clip[:: len(clip) // 32 + 1], local_translation=None)
    only_clamp = Settings(iterations=0)
    clamped = solve(
        rig, [FloorGoal(0)], guess=some, warm=False, settings=only_clamp, clear=False
    ).clip
    excess = rotations.angle_between(some.local_rotation_xyzw, clamped.local_rotation_xyzw)
    wrong = {
        rig.skeleton.joint_names[j] for j in np.flatnonzero(np.median(excess, 0) > _MAX_VIOLATION)
    }
    if wrong:
        names = f"{', '.join(sorted(wrong)):.200}"
        message = f"no joint limits hold for {names}, which the clip turns far beyond a human's"
        warnings.warn(message, AssumptionWarning, stacklevel=3)
    return replace(rig, limits={name: it for name, it in rig.limits.items() if name not in wrong})


def _unlimited_rig(clip: Clip) -> tuple[PostureRig, dict[str, int]]:
    """The body without limits, and the collarbones that it has."""
    found = find_humanoid(clip)
    names = found.names()
    parts = {"pelvis": names["pelvis"], "chest": names["chest"], "head": names["chest"]}
    if names.get("head") in clip.skeleton.joint_names:
        parts["head"] = names["head"]
    for side in SIDES:
        for part, joint in _FIRST_JOINTS.items():
            parts[f"{side}_{part}"] = name = names[f"{side}_{joint}"]
            if name not in clip.skeleton.joint_names:
                raise InputError(f"{clip.skeleton} has no {side} {joint} joint for a tracker.")
    collars = {side: found[f"{side}_collar"] for side in SIDES if f"{side}_collar" in names}
    return PostureRig(Rig(clip.skeleton, parts=parts)), collars


def _with_human_limits(body: PostureRig, collars: dict[str, int]) -> Rig:
    """Twist bones, helpers and all else that is no part of the body are fixed."""
    skeleton, names, model = body.skeleton, body.skeleton.joint_names, preset_rig("somaskel30")
    pelvis, chest, head = body.joints[:3]
    like = dict.fromkeys(body.chain(head), "Neck1") | dict.fromkeys(body.chain(chest), "Spine2")
    like = {joint: name for joint, name in like.items() if joint not in body.chain(pelvis)}
    like |= {joint: f"{side.title()}Shoulder" for side, joint in collars.items()}
    like |= {body.joints[n]: model.parts[SEGMENTS[n]] for n in range(3, len(SEGMENTS))}

    # In the T-pose, SOMA's joints have the world's axes.
    t_pose = world_xyzw(skeleton, body.rest.local_rotation_xyzw)[0]
    of_parts = dict(zip(body.joints, rotations.matrix_to_xyzw(body.t_frames), strict=True))
    limits: dict[str, Limit] = {}
    for joint, parent in list(enumerate(skeleton.parents))[1:]:
        t_pose[joint] = of_parts.get(joint, t_pose[parent])
        limit = model.limits[like[joint]] if joint in like else Fixed()
        if isinstance(limit, SwingTwist):
            back, above = rotations.invert_xyzw(t_pose[[joint, parent]])
            axis, bend_axis = rotations.rotate(back, np.array([limit.axis, limit.bend_axis], float))
            mount = rotations.multiply_xyzw(above, t_pose[joint])
            limit = replace(limit, axis=axis, bend_axis=bend_axis, mount_xyzw=mount)
            if joint in collars.values():
                limit = replace(limit, bend=_COLLAR, spread=_COLLAR)
        limits[names[joint]] = limit

    limbs = {"trunk": 0, "left_leg": 4, "right_leg": 5, "left_arm": 2, "right_arm": 3}
    groups = {
        group: [names[joint] for joint in np.flatnonzero(body.limbs == limb)]
        for group, limb in limbs.items()
    }
    stiffness = {names[joint]: model.stiffness.get(name, 1.0) for joint, name in like.items()}
    return Rig(skeleton, limits, groups, stiffness, body.rig.parts)
