"""The parts that a file states: by its bone map, or by names that follow a well-known scheme."""

import numpy as np

from .. import g1
from .anatomy import ARM, LEG, SIDES
from .shape import Shape

_VRM_BONES = {
    "hip": "UpperLeg",
    "knee": "LowerLeg",
    "ankle": "Foot",
    "toe": "Toes",
    "collar": "Shoulder",
    "shoulder": "UpperArm",
    "elbow": "LowerArm",
    "wrist": "Hand",
}
_G1_JOINTS = {
    "hip": "hip_roll_skel",
    "knee": "knee_skel",
    "ankle": "ankle_roll_skel",
    "toe": "toe_base",
    "shoulder": "shoulder_roll_skel",
    "elbow": "elbow_skel",
    "wrist": "wrist_yaw_skel",
}
_MAX_BONE_RATIO = 4.0  # between a limb's two bones
_MAX_SIDE_RATIO = 1.3  # between a left bone and the right one


def stated_parts(shape: Shape) -> dict[str, int]:
    """The joints by part that the skeleton's bone map or names give. It may be empty."""
    skeleton, joints = shape.skeleton, {}
    for limb in (LEG, ARM):
        joints |= _named_pair(shape, limb)
    bones = skeleton.labels.bones
    names = {"head": bones.get("head")}
    names |= {
        f"{s}_{part}": bones.get(s + bone) for s in SIDES for part, bone in _VRM_BONES.items()
    }
    if set(g1.SKELETON.joint_names) <= set(skeleton.joint_names):
        names = {f"{s}_{part}": f"{s}_{name}" for s in SIDES for part, name in _G1_JOINTS.items()}
    return joints | {p: skeleton.index(n) for p, n in names.items() if n in skeleton.joint_names}


def _named_pair(shape: Shape, limb: tuple[str, ...]) -> dict[str, int]:
    """Both limbs if their names, hierarchy and bones all agree, and else nothing."""
    named = np.array([shape.names.suggest(part) for part in limb])
    left, right = (_named_limb(shape, named & (shape.names.side == n), limb) for n in (1, -1))
    if not (left and right):
        return {}
    pair = np.array([left, right])
    bones = shape.distance(pair[:, :2], pair[:, 1:])
    if not bones.max() < _MAX_BONE_RATIO * bones.min():
        return {}
    if (bones.max(axis=0) > _MAX_SIDE_RATIO * bones.min(axis=0)).any():
        return {}
    return dict(zip((f"{s}_{part}" for s in SIDES for part in limb), left + right, strict=True))


def _named_limb(shape: Shape, named: np.ndarray, limb: tuple[str, ...]) -> list[int]:
    """The best chain of joints that are `named` [3, J] as its start, middle and end.

    The start is the nearest above the middle, so `LeftShoulder` is an upper arm only where no
    `LeftArm` follows it. Of a bone in segments, such as `thigh` and `thigh.001`, it is the first.
    """
    kind, chains = shape.names.kind, []

    def in_line(above: int, below: int) -> bool:
        return bool(shape.depth[below] - shape.depth[above] < 1.01 * shape.distance(above, below))

    for middle in np.flatnonzero(named[1]).tolist():
        above = shape.skeleton.path_to(middle)[:-1]
        starts = [joint for joint in above if named[0, joint]]
        ends = named[2] & shape.below[middle]
        if limb == LEG and not ends.any():  # rigs made for IK hang the feet on the root
            ends = named[2] & ~shape.below[:, middle]
        if starts and ends.any() and kind[middle] not in kind[above]:
            segments = (j for j in starts if kind[j] == kind[starts[-1]] and in_line(j, middle))
            chains.append([next(segments, starts[-1]), middle, int(ends.argmax())])

    def rank(chain: list[int]) -> tuple[int, int, float]:
        """A control rig repeats each limb, and the copy that counts moves the skin."""
        bones = shape.distance(np.array(chain[:2]), np.array(chain[1:]))
        evenness = bones.min() / (bones.max() + 1e-12)
        return shape.skinned[chain].sum(), shape.names.deforming[chain].sum(), evenness

    return max(chains, key=rank, default=[])
