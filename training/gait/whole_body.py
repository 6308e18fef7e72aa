"""From footsteps to the whole G1: pelvis, legs by inverse kinematics, waist and arm swing."""

import numpy as np

from ...motion import g1
from ...motion.geometry import rotations, smoothstep
from ...motion.layout import Layout
from .footsteps import SIDES, Track
from .parameters import Gait
from .sole import ankle_offset
from .strides import BODY, pelvis_angles

LEG_HINGES = 12
POSTURE = Layout(height=(), lean=(), waist=(3,), arms=(2, 7))
"""What a style asks of a walker: the pelvis's height and pitch, and the hinges above it."""

# The left leg; the right is its mirror image. The hip's roll and yaw axes cross at a point that
# swings round its pitch axis, and from there down the leg lies in one plane.
_HIP, _ROLL, _YAW, _KNEE, _SHIN, _ANKLE = g1.SKELETON.offsets[1:7].tolist()
_MOUNT = float(2 * np.arcsin(g1.HINGE_MOUNTS_XYZW[1, 0]))
_THIGH_DOWN, _THIGH_BACK = -(_YAW[1] + _KNEE[1]), -_KNEE[2]
_THIGH = float(np.hypot(_THIGH_DOWN, _THIGH_BACK))
_THIGH_PITCH = float(np.arctan2(_THIGH_BACK, _THIGH_DOWN))

_HIP_ROLLS = [8, 14]  # columns of qpos
_PUSH_LEAN, _PUSH_DIP = 0.035, 0.01  # rad and m, for each m/s² of a pivot's acceleration
_LONGEST_LEG = 0.632  # m from hip to ankle: the knee never locks
_LOWEST, _HIGHEST = (g1.HINGE_LIMITS + np.array([0.05, -0.05])).T


def posture_of(qpos: np.ndarray) -> np.ndarray:
    """Extract the `POSTURE` [..., 19] of qpos [..., 36]."""
    lean = pelvis_angles(qpos)[1][..., None]
    return np.concatenate([qpos[..., 2:3], lean, qpos[..., 7 + LEG_HINGES :]], -1)


def to_qpos(track: Track, gait: Gait) -> np.ndarray:
    """Compute the qpos [..., 36] that follows a track [...], within the joint limits."""
    qpos = _pose(track, gait, 0.0)
    # Where a leg crosses further under the body than its hip allows, the pelvis rolls to help.
    crossing = np.maximum(-SIDES * qpos[..., _HIP_ROLLS] - 0.3, 0.0)
    relief = (crossing * smoothstep(crossing, -0.2, 0.2)) @ -SIDES
    if (strained := relief != 0).any():
        qpos[strained] = _pose(track[strained], gait, relief[strained])
    return clip_to_limits(qpos)


def clip_to_limits(qpos: np.ndarray) -> np.ndarray:
    """Clip qpos [..., 36] to 0.05 rad inside the joint limits, for the networks' error."""
    return np.concatenate([qpos[..., :7], np.clip(qpos[..., 7:], _LOWEST, _HIGHEST)], -1)


def _pose(track: Track, gait: Gait, pelvis_roll: np.ndarray | float) -> np.ndarray:
    posture, facing = POSTURE.unpack(track.posture), np.exp(1j * track.heading)
    body = BODY.unpack(gait.body((track.velocity / facing).real, track.phasors))
    ground = track.pelvis + facing * (body["surge"] + 1j * body["sway"])
    heading = track.heading + body["yaw"]

    # From here on, ground points are in the pelvis's own axes.
    ankles = (track.ankles - ground[..., None]) * np.exp(-1j * heading)[..., None]
    yaw = track.foot_headings - heading[..., None]
    push = track.push / facing
    lean = posture["lean"] + body["lean"] + _PUSH_LEAN * push.real
    roll = body["roll"] + pelvis_roll - _PUSH_LEAN * push.imag
    tilt = rotations.multiply_xyzw(_axis_rotation(0, lean), _axis_rotation(2, roll))
    axes, feet = rotations.xyzw_to_matrix(tilt), (ankles, yaw, track.pitch, track.lift)
    height = posture["height"] + body["height"] - _PUSH_DIP * np.abs(push)
    height = _reachable_height(height, axes, _ankle(*feet))
    legs = _solve_legs(axes, height, *feet)

    waist = posture["waist"] + body["waist"]
    waist[..., 1] -= pelvis_roll
    raised = np.hypot(posture["arms"][..., :1], posture["arms"][..., 1:2])
    arms = posture["arms"] + body["arms"] * (1 - 0.85 * smoothstep(raised, 0.4, 1.1))

    qpos = np.empty((*height.shape, g1.QPOS_WIDTH))
    qpos[..., g1.ROOT_POSITION] = np.stack([ground.imag, height, ground.real], -1)
    qpos[..., g1.ROOT_XYZW] = rotations.multiply_xyzw(_axis_rotation(1, heading), tilt)
    hinges = [part.reshape(*height.shape, -1) for part in (legs, waist, arms)]
    qpos[..., 7:] = np.concatenate(hinges, -1)
    return qpos


def _axis_rotation(axis: int, radians: np.ndarray) -> np.ndarray:
    xyzw = np.zeros((*radians.shape, 4))
    xyzw[..., axis], xyzw[..., 3] = np.sin(radians / 2), np.cos(radians / 2)
    return xyzw


def _ankle(flat: np.ndarray, yaw: np.ndarray, pitch: np.ndarray, lift: np.ndarray) -> np.ndarray:
    """[3, ..., 2] the ankles of feet that rock from `flat` onto the toe (`pitch` > 0) or heel."""
    forward, up = ankle_offset(pitch)
    x, z = np.imag(flat) + forward * np.sin(yaw), np.real(flat) + forward * np.cos(yaw)
    return np.stack([x, up + lift, z])


def _reachable_height(wanted: np.ndarray, tilt: np.ndarray, ankles: np.ndarray) -> np.ndarray:
    """Lower the pelvis smoothly from `wanted` where a leg would be too short."""
    hips = np.array([SIDES * (_HIP[0] + _ROLL[0]), [_HIP[1]] * 2, [0, 0]])
    hip_x, hip_y, hip_z = np.moveaxis(
        (tilt.reshape(-1, 3) @ hips).reshape(*wanted.shape, 3, 2), -2, 0
    )
    spread = np.hypot(ankles[0] - hip_x, ankles[2] - hip_z)
    tallest = ankles[1] - _ANKLE[1] - hip_y + np.sqrt(np.maximum(_LONGEST_LEG**2 - spread**2, 0.04))
    for limit in np.moveaxis(tallest, -1, 0):
        overlap = np.maximum(0.015 - np.abs(wanted - limit), 0.0)
        wanted = np.minimum(wanted, limit) - overlap**2 / 0.06
    return wanted


def _solve_legs(
    tilt: np.ndarray,
    height: np.ndarray,
    flat: np.ndarray,
    yaw: np.ndarray,
    pitch: np.ndarray,
    lift: np.ndarray,
) -> np.ndarray:
    """The hinges [..., 2, 6] of both legs. A foot rocks where its ankle would bend too far.

    Vectors are [3, ..., 2], in the pelvis's frame and mirrored to the left side.
    """
    yaw, pitch, lift, height = (a.astype(np.float32) for a in (yaw, pitch, lift, height[..., None]))
    flat = flat.astype(np.complex64)
    axes = np.moveaxis(tilt, (-2, -1), (0, 1))[..., None].repeat(2, -1).astype(np.float32)
    axes[:, 0] *= SIDES

    def in_pelvis(x: np.ndarray, y: np.ndarray | float, z: np.ndarray) -> np.ndarray:
        return axes[0] * x + axes[1] * y + axes[2] * z

    sin_yaw, cos_yaw = np.sin(yaw), np.cos(yaw)
    across = in_pelvis(cos_yaw, 0.0, -sin_yaw) * SIDES.astype(np.float32)
    hip_pitch = np.full_like(yaw, -0.3)
    hinges = []
    for _ in range(4):  # each round moves the hip's crossing point, and gains about a digit
        x, y, z = _ankle(flat, yaw, pitch, lift)
        along = in_pelvis(sin_yaw * np.cos(pitch), -np.sin(pitch), cos_yaw * np.cos(pitch))
        reach = in_pelvis(x, y - height, z)
        reach[0] -= _HIP[0] + _ROLL[0] + _KNEE[0] + _SHIN[0]
        reach[1] -= _HIP[1] + _ROLL[1] * np.cos(hip_pitch) - _YAW[2] * np.sin(hip_pitch + _MOUNT)
        reach[2] -= _ROLL[1] * np.sin(hip_pitch) + _YAW[2] * np.cos(hip_pitch + _MOUNT)
        knee_axis = np.cross(along, reach, axis=0)
        knee_axis /= np.sqrt((knee_axis**2).sum(0))
        instep = np.cross(along, knee_axis, axis=0)

        # In the leg's plane, pitches are measured from straight down the foot's own frame.
        down, back = _ANKLE[1] - (reach * instep).sum(0), -(reach * along).sum(0)
        length, shin = np.sqrt(down**2 + back**2), -_SHIN[1]
        at_hip = np.arccos(
            np.clip((_THIGH**2 + length**2 - shin**2) / (2 * _THIGH * length), -1, 1)
        )
        at_ankle = np.arcsin(np.sin(at_hip) * _THIGH / shin)
        slant = np.arctan2(back, down)
        thigh = slant - at_hip - _THIGH_PITCH
        up = instep * np.cos(thigh) + along * np.sin(thigh)
        forward_x = along[0] * np.cos(thigh) - instep[0] * np.sin(thigh)
        hip_pitch = np.arctan2(up[2], up[1]) - _MOUNT
        hinges = [
            hip_pitch,
            -np.arcsin(np.clip(up[0], -1, 1)),
            np.arctan2(forward_x, knee_axis[0]),
            at_hip + at_ankle + _THIGH_PITCH + _MOUNT,
            -slant - at_ankle,
            np.arctan2((across * instep).sum(0), (across * knee_axis).sum(0)),
        ]
        pitch = pitch + np.clip(hinges[4], float(_LOWEST[4]), float(_HIGHEST[4])) - hinges[4]
    mirror = np.where(g1.HINGE_AXES[:6, 0] == 1, 1.0, SIDES[:, None])
    return np.stack(hinges, -1) * mirror
