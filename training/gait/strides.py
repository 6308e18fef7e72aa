"""Cutting captured takes into strides, and describing each one by the numbers of a gait.

A stride runs from one landing of the left foot to the next; the mirrored takes supply the right
foot's. Ground points are complex, as in `footsteps`.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from ...motion import g1, metrics
from ...motion.features import FPS
from ...motion.geometry import rotations
from ...motion.layout import Layout
from .sole import ankle_offset

KNOTS = np.linspace(0, 1, 13)
"""Where a foot's curves are sampled, through its swing."""
HARMONICS = np.arange(1, 5)
BODY = Layout(surge=(), sway=(), height=(), yaw=(), lean=(), roll=(), waist=(3,), arms=(2, 7))
"""What moves with the steps: the pelvis about its smooth path, and the hinges above it."""

STEP = Layout(
    cadence=(),  # strides a second
    duty=(),  # the share of a stride for which a foot is down
    ahead=(),  # m from the pelvis to the ankle in the middle of its stance
    outward=(),
    toe_out=(),  # rad
    pitch=KNOTS.shape,  # rad, toe down
    progress=KNOTS.shape,  # from 0 to 1, from one footprint to the next
    bow=KNOTS.shape,  # m outward of the line between them
    twist=KNOTS.shape,  # rad of toe out, likewise
    lift=KNOTS.shape,  # m under the lower of heel and toe
)
"""The rhythm of a gait, and what its left foot does."""
BODY_CYCLE = Layout(mean=(BODY.width,), waves=(2, len(HARMONICS), BODY.width))
"""`BODY` through a stride: its mean, and the cosine and sine parts of each harmonic."""

_SWING_SPEED = 0.3  # m/s, above which a foot counts as swinging
_SAMPLES = 32
_PHASES = np.arange(_SAMPLES) / _SAMPLES
_ANGLES = 2 * np.pi * np.outer(HARMONICS, _PHASES)
_WAVES = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)]) * 2 / _SAMPLES


def extract_strides(takes: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find the N steady strides in clips of qpos [F, 36].

    Returns their velocity [N] (m/s, complex, in the walker's axes), `STEP` and `BODY_CYCLE`.
    """
    found = [stride for qpos in takes for stride in _strides(qpos)]
    fields = [("velocity", complex), ("step", float, STEP.width), ("body", float, BODY_CYCLE.width)]
    table = np.array(found, fields)
    return table["velocity"], table["step"], table["body"]


def pelvis_angles(qpos: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Decompose the pelvis's rotation in qpos [..., 36] into heading, forward lean and rightward
    roll (rad).
    """
    matrix = rotations.xyzw_to_matrix(qpos[..., g1.ROOT_XYZW])
    up = matrix[..., 1, :]
    lean, roll = -np.arcsin(np.clip(up[..., 2], -1, 1)), np.arctan2(up[..., 0], up[..., 1])
    return rotations.matrix_to_heading(matrix), lean, roll


def foot_pitch(world: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The feet's pitch [F, 2], toe down, and their heading, from rotations [F, 34, 3, 3]."""
    across, _, along = np.moveaxis(world[:, g1.FOOT_POINTS[::2]], -1, 0)
    yaw = np.unwrap(np.arctan2(-across[..., 2], across[..., 0]), axis=0)
    pitch = np.arctan2(-along[..., 1], along[..., 0] * np.sin(yaw) + along[..., 2] * np.cos(yaw))
    return pitch, yaw


def _strides(qpos: np.ndarray) -> Iterator[tuple[complex, np.ndarray, np.ndarray]]:
    positions, world = g1.forward_kinematics(qpos)
    ankles = positions[:, g1.FOOT_POINTS[::2]]
    pitch, yaw = foot_pitch(world)
    forward, up = ankle_offset(pitch)
    flat, lift = (
        ankles[..., 2] + 1j * ankles[..., 0] - forward * np.exp(1j * yaw),
        ankles[..., 1] - up,
    )
    left, right = (_swings(flat[:, side]) for side in (0, 1))

    heading, lean, roll = pelvis_angles(qpos)
    heading, pelvis = np.unwrap(heading), qpos[:, 0] + 1j * qpos[:, 1]
    travel, frames = metrics.travel(qpos, FPS), np.arange(len(qpos))

    def at(times: np.ndarray | float, curve: np.ndarray) -> np.ndarray:
        return np.asarray(np.interp(times, frames, curve))

    for (_, start), (leaves, end) in pairwise(left):
        length = end - start
        others = [(lands - start) / length for _, lands in right if start < lands < end]
        turn = float(at(end, heading) - at(start, heading))
        change = np.linalg.norm(travel[round(end)] - travel[round(start)])
        regular = 0.4 < length / FPS < 2.2 and len(others) == 1 and 0.3 < others[0] < 0.7
        if not regular or abs(turn) > 0.5 or change > 0.15 + 0.2 * np.hypot(*travel[round(end)]):
            continue

        # The smooth path is a straight line, about which the pelvis's mean place and yaw are nil.
        times, way = start + length * _PHASES, at(end, pelvis) - at(start, pelvis)
        twist, deviation = at(times, heading) - turn * _PHASES, at(times, pelvis) - way * _PHASES
        facing = np.exp(1j * (twist.mean() + turn / 2))
        offset = (deviation - deviation.mean()) / facing
        body = [offset.real, offset.imag, at(times, qpos[:, 2]), twist - twist.mean()]
        body += [at(times, curve) for curve in (lean, roll, *qpos[:, -17:].T)]
        body_cycle = BODY_CYCLE.pack(mean=np.mean(body, -1), waves=_WAVES @ np.transpose(body))

        duty, middle = (leaves - start) / length, (start + leaves) / 2
        swing = leaves + (end - leaves) * KNOTS
        place = (at(middle, flat[:, 0]) - deviation.mean() - way * duty / 2) / facing
        passed = at(swing, flat[:, 0]) - at(leaves, flat[:, 0])
        progress = (passed / passed[-1]).real
        step = STEP.pack(
            cadence=FPS / length,
            duty=duty,
            ahead=place.real,
            outward=place.imag,
            toe_out=rotations.wrap_angle(yaw[round(middle), 0] - twist.mean() - turn * duty / 2),
            pitch=at(swing, pitch[:, 0]),
            progress=progress,
            bow=((passed - progress * passed[-1]) / facing).imag,
            twist=_detrend(at(swing, yaw[:, 0])),
            lift=_detrend(at(swing, lift[:, 0])),
        )
        yield complex(way / facing * FPS / length), step, body_cycle


def _detrend(curve: np.ndarray) -> np.ndarray:
    return curve - curve[0] - KNOTS * (curve[-1] - curve[0])


def _swings(flat: np.ndarray) -> list[tuple[np.float64, np.float64]]:
    """Return each swing's lift-off and touch-down times, in fractional frames."""
    excess = np.abs(np.diff(flat)) * FPS - _SWING_SPEED
    edges = np.flatnonzero(np.diff(excess > 0))
    times = edges + 0.5 + excess[edges] / (excess[edges] - excess[edges + 1])
    times = [-np.inf, *times] if excess[0] > 0 else list(times)
    return [
        (leaves, lands)
        for leaves, lands in zip(times[::2], times[1::2], strict=False)
        if leaves < 0 or abs(flat[round(lands)] - flat[round(leaves)]) > 0.08
    ]
