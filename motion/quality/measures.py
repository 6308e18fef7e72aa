"""Each measure of a clip in every frame, with the joint or link that causes it."""

from collections.abc import Callable

import numpy as np

from .. import dynamics, g1, metrics
from ..clip import Clip
from ..edit import centred_qpos
from ..humanoid import body_joints, find_anatomy
from ..physics import LINK_NAMES, link_heights, self_overlap
from ..skeleton import Skeleton
from . import footing

G1_STANDING = 0.78  # m, the height of its pelvis

_BLOCK_JOINTS = 2**17  # posed at a time
_OVERLAP = 3  # frames that a third difference reaches
_ADULT = 1.75  # m tall
_PELVIS_SHARE = 0.54  # of a figure's height
_FLESH = 0.15  # of the standing height: how high a joint can be in a limb that lies on the floor
_ROBOT_DOWN = 0.03  # m
_IS_ANKLE = np.array(["ankle" in name for name in LINK_NAMES])

Series = dict[str, np.ndarray]
"""Each measure's values [F] under its name, and the names [F] of their causes under "NAME by"."""


def measure_robot(clip: Clip, floor: float) -> Series:
    """The measures of a G1 clip, as a solid body with motors."""
    links, joints = np.array(LINK_NAMES, object), np.array(clip.skeleton.joint_names, object)

    def by_frame(part: Clip) -> Series:
        qpos, (positions, world) = centred_qpos(part), part.forward_kinematics()
        qpos[:, 2] -= floor
        positions[..., 1] -= floor
        heights, overlap = link_heights(qpos), self_overlap(qpos)
        soles, speeds = footing.sole_motion(positions, world, part.fps)
        sole_height = soles.min(axis=(1, 2))
        reach = sole_height.clip(0) + footing.TOUCH
        slips = speeds.min(axis=2, where=soles < reach[:, None, None], initial=np.inf)
        slips[heights[:, ~_IS_ANKLE].min(axis=1) < reach] = 0  # it crawls, kneels or rolls
        hinges = joints[g1.HINGE_JOINTS]
        return {
            "self_collision": overlap.depth,
            "self_collision by": links[overlap.links[:, 0]] + " and " + links[overlap.links[:, 1]],
            **_greatest("joint_limits", metrics.limit_excess(qpos), hinges),
            **_greatest("joint_speed", metrics.speed_excess(qpos, part.fps), hinges),
            **_greatest("jerk", metrics.jerk(positions, part.fps), joints),
            **_least("lowest", heights, links),
            **_least("slip", slips, joints[g1.FOOT_POINTS[::2]]),
            "sole_height": sole_height,
            "foot_height": positions[:, g1.FOOT_POINTS, 1].min(axis=1),
            "pelvis": positions[:, 0],
        }

    return _over_time(clip, by_frame, joints[0], G1_STANDING, _ROBOT_DOWN)


def pelvis_height(skeleton: Skeleton) -> float:
    """How high a figure's pelvis is when it stands, in metres, judged by its legs."""
    anatomy = find_anatomy(skeleton)
    return _PELVIS_SHARE * (anatomy.height() if anatomy else _ADULT)


def measure_figure(clip: Clip, feet: np.ndarray, floor: float) -> Series:
    """The measures of a figure that is only joints, given those of its `feet`."""
    skeleton, anatomy = clip.skeleton, find_anatomy(clip.skeleton)
    joints, body = np.array(skeleton.joint_names, object), body_joints(skeleton)
    standing = pelvis_height(skeleton)
    pelvis, flesh = anatomy.hips if anatomy else body[0], _FLESH * standing
    # Helpers that stay on the floor, such as a rig's IK targets, are no part of the body.
    body = np.intersect1d(body, np.flatnonzero(skeleton.descendants[pelvis]))
    others = np.setdiff1d(body, np.flatnonzero(skeleton.descendants[feet].any(axis=0)))

    def by_frame(part: Clip) -> Series:
        positions = part.forward_kinematics_xyzw()[0] - (0, floor, 0)
        heights = positions[..., 1]
        moves = dynamics.velocity(positions[:, feet, ::2], part.fps, axis=0)
        slips = np.linalg.norm(moves, axis=-1)
        slips[heights[:, others].min(axis=1, initial=np.inf) < flesh] = 0  # as for the G1
        return {
            **_greatest("jerk", metrics.jerk(positions, part.fps), joints),
            **_least("lowest", heights[:, body], joints[body]),
            **_least("slip", slips, joints[feet]),
            "sole_height": heights[:, feet].min(axis=1),
            "foot_height": heights[:, feet].min(axis=1),
            "pelvis": positions[:, pelvis],
        }

    return _over_time(clip, by_frame, joints[pelvis], standing, flesh)


def _over_time(
    clip: Clip, by_frame: Callable[[Clip], Series], pelvis: str, standing: float, down: float
) -> Series:
    """Run `by_frame` over blocks of the clip, and add the measures that span many frames."""
    size, parts = max(_BLOCK_JOINTS // len(clip.skeleton), 1), []
    for start in range(0, len(clip), size):
        first = max(start - _OVERLAP, 0)
        block = by_frame(clip[first : start + size + _OVERLAP])
        parts.append({name: rows[start - first :][:size].copy() for name, rows in block.items()})
    series = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    lowest, path, fps = series["lowest"], series["pelvis"], clip.fps
    return series | {
        "penetration": np.maximum(-lowest, 0),
        "penetration by": series["lowest by"],
        "floating": footing.floating(lowest, path, fps, standing=standing),
        "floating by": series["lowest by"],
        "slide": footing.slide(series["sole_height"], series["slip"], fps, within=down),
        "slide by": series["slip by"],
        "root_speed": np.linalg.norm(dynamics.velocity(path, fps, axis=0), axis=-1),
        "root_speed by": np.full(len(clip), pelvis, object),
    }


def _greatest(name: str, values: np.ndarray, names: np.ndarray) -> Series:
    return {name: values.max(axis=1), f"{name} by": names[values.argmax(axis=1)]}


def _least(name: str, values: np.ndarray, names: np.ndarray) -> Series:
    return {name: values.min(axis=1), f"{name} by": names[values.argmin(axis=1)]}
