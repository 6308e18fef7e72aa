"""Fitting a client's character to the G1, so that the client can pose it from qpos."""

import numpy as np

from ...client.protocol import FittedRig, Rig
from ...core import InputError
from ...motion import Clip, Skeleton, g1
from ...motion.geometry import rotations
from ...motion.skeleton import JointLabels
from .files import NOT_HUMANOID

_SIZE = 1.7  # m; a rig comes in any unit, and is fitted at a person's size
_MAX_COORDINATE = 1e9
_STANDING = {"hip_pitch": -0.1, "knee": 0.3, "ankle_pitch": -0.2, "elbow": 1.0}  # rad


def fit_rig(rig: Rig) -> FittedRig:
    """Find the rig's body parts, and retarget a standing G1 onto it.

    Raises `InputError` for lists that do not fit together, or a rig that is not a humanoid.
    """
    from ...motion.retarget import NotHumanoidError, retarget_with_report, travel_scale

    figure, unit = _figure(rig)
    qpos = _standing_qpos()
    robot = Clip.from_qpos(qpos[None])
    try:
        fitted = retarget_with_report(robot, figure)
    except NotHumanoidError:  # its advice is for the command line
        raise InputError(NOT_HUMANOID) from None
    positions, world = fitted.clip.forward_kinematics_xyzw()
    return FittedRig(
        qpos=qpos.tolist(),
        scale=travel_scale(robot, figure) / unit,
        parts=fitted.target.joints,
        spine=fitted.target.spine(),
        positions=(positions[0] / unit).tolist(),
        rotations_xyzw=world[0].tolist(),
    )


def _figure(rig: Rig) -> tuple[Clip, float]:
    """One frame of the rig at rest, and the metres in one of its units."""
    count, positions = len(rig.names), np.array(rig.positions)
    if not count or len(rig.parents) != count or len(positions) != count:
        raise InputError("A rig needs a name, a parent and a position for each joint.")
    if not all(0 <= j < count for j in (*rig.parents[1:], *rig.skinned, *rig.bones.values())):
        raise InputError(f"A rig has one root, and this one's joints count from 0 to {count - 1}.")
    if not np.abs(positions).max() < _MAX_COORDINATE or np.ptp(positions, axis=0).max() < 1e-9:
        raise InputError("A rig's joints must be in finite places, and not all in one.")
    unit = _SIZE / float(np.ptp(positions, axis=0).max())
    positions = unit * positions
    names = [f"{n} {j}" if n in rig.names[:j] or not n else n for j, n in enumerate(rig.names)]
    labels = JointLabels(
        {bone: names[joint] for bone, joint in rig.bones.items()},
        frozenset(names[joint] for joint in rig.skinned),
    )
    offsets = positions - positions[[0, *rig.parents[1:]]]
    skeleton = Skeleton("the character", tuple(names), np.array(rig.parents), offsets, labels)
    return Clip(skeleton, positions[:1], np.tile(rotations.IDENTITY_XYZW, (1, count, 1))), unit


def _standing_qpos() -> np.ndarray:
    """[36] with flat feet on the floor, and knees and elbows a little bent."""
    hinges = [_STANDING.get(name.partition("_")[2], 0.0) for name in g1.HINGE_NAMES]
    qpos = np.array([0, 0, 0, 1, 0, 0, 0, *hinges], float)
    qpos[2] = -Clip.from_qpos(qpos[None]).positions()[..., 1].min()
    return qpos
