"""Measures of motion quality, per frame or per clip, over any leading axes before the frames.

`positions` are world positions [..., F, J, 3] with the floor at y = 0. `qpos` is the G1's, [..., F,
36].
"""

from dataclasses import dataclass

import numpy as np

from . import dynamics, g1
from .geometry import rotations
from .skeleton import joint_records

HINGE_TOP_SPEEDS = np.array(
    [joint["top_speed"] for joint in joint_records("g1skel34").values() if "axis" in joint]
)
"""[29] rad/s."""

SKATE_HEIGHT = 0.05  # m
SKATE_SPEED = 0.2  # m/s


def slide(positions: np.ndarray, fps: float, feet: np.ndarray = g1.FOOT_POINTS) -> np.ndarray:
    """[..., F] m/s: the ground speed of the stillest of `feet`, both ankles and both toes."""
    velocities = dynamics.velocity(positions[..., feet, :][..., ::2], fps, axis=-3)
    return np.linalg.norm(velocities, axis=-1).min(axis=-1)


def penetration(positions: np.ndarray) -> np.ndarray:
    """[..., F] metres: how far the lowest joint is below the floor, or 0."""
    return np.maximum(-positions[..., 1].min(axis=-1), 0.0)


def jerk(positions: np.ndarray, fps: float) -> np.ndarray:
    """[..., F, J] m/s³: the size of each joint's third difference; 0 under four frames.

    Frame f's value spans frames f - 1 to f + 2. The ends repeat their neighbours.
    """
    frames = positions.shape[-3]
    if frames < 4:
        return np.zeros(positions.shape[:-1])
    sizes = np.linalg.norm(np.diff(positions, n=3, axis=-3), axis=-1) * fps**3
    return sizes.take(np.clip(np.arange(frames) - 1, 0, frames - 4), axis=-2)


def acceleration(positions: np.ndarray, fps: float) -> np.ndarray:
    """[..., F - 2, J] m/s²: the size of each joint's second difference."""
    return np.linalg.norm(np.diff(positions, n=2, axis=-3), axis=-1) * fps**2


def travel(qpos: np.ndarray, fps: float) -> np.ndarray:
    """[F, 2] m/s: the pelvis's velocity to its left and forward, from `qpos` [F ≥ 2, 36].

    It is averaged over about a second, which removes the sway of the steps.
    """
    frames, half = np.arange(len(qpos)), round(fps / 2)
    first, last = np.maximum(frames - half, 0), np.minimum(frames + half, len(qpos) - 1)
    steps = dynamics.velocity(qpos[:, g1.ROOT_GROUND], fps, axis=0)
    sums = np.cumsum(rotations.turn_ground(steps, -g1.heading(qpos)), axis=0)
    return (sums[last] - sums[first]) / (last - first)[:, None]


def joint_error(qpos: np.ndarray, other: np.ndarray) -> np.ndarray:
    """[...] metres: the mean distance between the joints of two poses [..., 36]."""
    apart = g1.forward_kinematics(qpos)[0] - g1.forward_kinematics(other)[0]
    return np.linalg.norm(apart, axis=-1).mean(axis=-1)


def limit_excess(qpos: np.ndarray) -> np.ndarray:
    """[..., F, 29] radians: how far each hinge is beyond its range, or 0."""
    angles = qpos[..., 7:]
    return np.abs(angles - np.clip(angles, *g1.HINGE_LIMITS.T))


def speed_excess(qpos: np.ndarray, fps: float) -> np.ndarray:
    """[..., F, 29] rad/s: how much faster than its motor's top speed each hinge turns, or 0."""
    speeds = np.abs(dynamics.velocity(qpos[..., 7:], fps, axis=-2, angles=True))
    return np.maximum(speeds - HINGE_TOP_SPEEDS, 0.0)


@dataclass(frozen=True, eq=False)
class FootSkate:
    """Kimodo's foot skate metrics, each [...]. A mean over no frames is 0."""

    low_toe_speed: np.ndarray
    """The mean speed in m/s of toes that are below `SKATE_HEIGHT`."""
    skating_share: np.ndarray
    """Of the steps between frames in which a toe stays that low, those above `SKATE_SPEED`."""
    contact_speed: np.ndarray
    """The mean speed of the foot points that are labelled as in contact."""
    top_contact_speed: np.ndarray
    contact_agreement: np.ndarray
    """The share of the labels that `dynamics.foot_contacts` gives too."""


def foot_skate(
    positions: np.ndarray, contacts: np.ndarray, fps: float, feet: np.ndarray = g1.FOOT_POINTS
) -> FootSkate:
    """Measure the skating of `feet`, given their contact labels `contacts` [..., F, 4]."""

    def mean(values: np.ndarray, where: np.ndarray) -> np.ndarray:
        return (values * where).sum((-2, -1)) / np.maximum(where.sum((-2, -1)), 1)

    points = positions[..., feet, :]
    starts, velocities = points[..., :-1, :, :], np.diff(points, axis=-3) * fps
    speeds, labels = np.linalg.norm(velocities, axis=-1), contacts[..., :-1, :] > 0.5
    toes, low = speeds[..., 1::2], points[..., 1::2, 1] < SKATE_HEIGHT
    agreed = dynamics.foot_contacts(starts, velocities) == labels
    return FootSkate(
        low_toe_speed=mean(toes, low[..., :-1, :]),
        skating_share=mean(toes > SKATE_SPEED, low[..., :-1, :] & low[..., 1:, :]),
        contact_speed=mean(speeds, labels),
        top_contact_speed=(speeds * labels).max((-2, -1), initial=0),
        contact_agreement=mean(agreed, np.ones_like(agreed)),
    )
