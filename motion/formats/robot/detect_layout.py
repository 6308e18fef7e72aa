"""Detecting a G1 table's unit, joint order and quaternion order from its motion.

Each candidate gets a cost of about 1 for every sign of an impossible robot. One is chosen only if
it is clearly the cheapest.
"""

import re
from collections.abc import Sequence

import numpy as np

from ....core import FormatError
from ... import g1
from ...clip import Clip
from ..options import UNITS, ReadContext
from .joints import ORDER_WORDS, ORDERS, to_mujoco_order
from .links import link_poses

_SAMPLES = 200
_WIDTHS = (36, 30)
_AS_WXYZ = {"wxyz": np.r_[:36], "xyzw": np.r_[:3, 6, 3:6, 7:36]}
"""The columns of a table that make qpos, for each order of its quaternion."""
_LEFT = np.array([n for n, name in enumerate(g1.HINGE_NAMES) if name.startswith("left")])
_RIGHT = np.array([n for n, name in enumerate(g1.HINGE_NAMES) if name.startswith("right")])
_MIRROR = np.where(g1.HINGE_AXES[_LEFT, 0] == 1, 1, -1)
# The usual angle and its spread, in radians, of a hinge on the left or in the middle.
_USUAL = {
    "hip_pitch": (-0.3, 0.5),
    "hip_roll": (0.05, 0.2),
    "hip_yaw": (0.05, 0.25),
    "knee": (0.55, 0.5),
    "ankle_pitch": (-0.15, 0.25),
    "ankle_roll": (0, 0.1),
    "waist_yaw": (0, 0.25),
    "waist_roll": (0, 0.1),
    "waist_pitch": (0.1, 0.2),
    "shoulder_pitch": (0, 0.5),
    "shoulder_roll": (0.35, 0.3),
    "shoulder_yaw": (-0.1, 0.4),
    "elbow": (0.7, 0.5),
    "wrist_roll": (0, 0.4),
    "wrist_pitch": (0, 0.25),
    "wrist_yaw": (0, 0.25),
}
_USUAL_POSE = np.array([_USUAL[re.sub("left_|right_", "", name)] for name in g1.HINGE_NAMES])
_USUAL_POSE[_RIGHT, 0] *= _MIRROR

Lines = Sequence[int] | None
"""Each row's line in a text file, for messages. Without them, rows are named as frames."""


def _row_name(row: int, lines: Lines) -> str:
    return f"frame {row}" if lines is None else f"line {lines[row]}"


def _sample(frames: int) -> np.ndarray:
    return np.arange(0, frames, frames // _SAMPLES + 1)


def _clear_best(costs: dict[str, float], margin: float) -> str | None:
    best, other = sorted(costs, key=costs.__getitem__)
    return best if costs[other] > 1.25 * costs[best] + margin else None


def check_radians(angles: np.ndarray, lines: Lines = None) -> None:
    """Raise `FormatError` if any of the angles [F, N] is over a full turn."""
    if (bad := np.argwhere(np.abs(angles) > 2 * np.pi)).size:
        raise FormatError(
            f"{_row_name(bad[0, 0], lines)} has a joint angle of {angles[tuple(bad[0])]:g}, "
            "which is more than a turn. Angles must be in radians."
        )


def unit_quaternions(quaternions: np.ndarray, lines: Lines = None) -> np.ndarray:
    """Normalise quaternions [F, 4]. Raises `FormatError` if a length is far from 1."""
    length = np.hypot.reduce(quaternions, -1)
    if (bad := np.flatnonzero(np.abs(length - 1) > 0.1)).size:
        raise FormatError(
            f"{_row_name(bad[0], lines)}: the root's quaternion has length "
            f"{length[bad[0]]:.3g}, not 1."
        )
    return quaternions / length[:, None]


def robot_columns(rows: np.ndarray, reading: ReadContext) -> np.ndarray:
    """The robot's part of rows of qpos, with its position before its quaternion.

    A scene's qpos goes on with 7 columns for each free object, and Drake puts quaternions first.
    """

    def is_quaternion(start: int) -> bool:
        lengths = np.hypot.reduce(rows[:, start : start + 4], -1)
        return bool(np.abs(lengths - 1).max() < 0.01)

    columns = rows.shape[1]
    width = next((each for each in _WIDTHS if columns >= each and (columns - each) % 7 == 0), None)
    if width is None:
        return rows
    turn_first = is_quaternion(0) and not is_quaternion(3)
    if not all(is_quaternion(start + 3 * (not turn_first)) for start in range(width, columns, 7)):
        return rows
    if columns > width:
        objects = "an object" if columns == width + 7 else "objects"
        reading.note(f"its last {columns - width} columns are the pose of {objects}, and left out")
    if turn_first:
        reading.note("inferred that the root's quaternion comes before its position")
        return rows[:, np.r_[4:7, :4, 7:width]]
    return rows[:, :width]


def length_unit(position: np.ndarray, reading: ReadContext) -> float:
    """Metres per unit of root positions [F, 3]. The pelvis's height shows it."""
    if (unit := reading.unit()) is not None:
        return unit
    height = np.quantile(np.abs(position[:, 2]), 0.1)
    name = "m" if height < 5 else "cm" if height < 150 else "mm"
    if name != "m":
        reading.note(f"inferred {name} from a pelvis height of {height:.0f}", "unit", name)
    return UNITS[name]


def ordered_angles(
    angles: np.ndarray,
    reading: ReadContext,
    *,
    usual: str | None = None,
    root: np.ndarray | None = None,
    links: np.ndarray | None = None,
) -> np.ndarray:
    """Angles [F, 29] in MuJoCo's order, from [F, 29] or [F, 23] in an order that is not stated.

    `usual` is taken unless the evidence is against it. The best evidence is the positions of the
    file's `links` [F, B, 3], in any order, with the `root`'s pose [F, 7] as the file has it.
    """
    fitting = [name for name, order in ORDERS.items() if len(order) == angles.shape[1]]
    if not fitting:
        raise FormatError(f"it has {angles.shape[1]} joint angles, and a G1 has 29 or 23.")
    choices = " or ".join(f"--joint-order {name}" for name in fitting)
    if (name := reading.option("joint_order")) is not None:
        if name not in fitting:
            raise FormatError(f"it has {angles.shape[1]} joint angles, so it needs {choices}.")
        return to_mujoco_order(angles, ORDERS[name])

    rows = _sample(len(angles))
    readings = {name: to_mujoco_order(angles[rows], ORDERS[name]) for name in fitting}
    if np.allclose(*readings.values(), atol=1e-6):
        return to_mujoco_order(angles, ORDERS[fitting[0]])
    reason = "inferred {} from the links' positions"
    if root is not None and links is not None:
        costs = {
            name: min(_link_costs(np.hstack([root[rows], each]), links[rows]).values())
            for name, each in readings.items()
        }
        name = _clear_best(costs, 1)
    if name is None:
        costs = {name: _angle_cost(each) for name, each in readings.items()}
        name, reason = _clear_best(costs, 0.15), "inferred {} from the joints' usual angles"
        if usual in costs and name != usual and _clear_best(costs, 0.8) is None:
            # A rare order needs strong evidence to be chosen, and fair evidence to raise a doubt.
            name = None if _clear_best(costs, 0.4) else usual
            reason = "assumed {}, the usual one"
    if name is None:
        raise FormatError(f"its joint order is unclear from the motion. Give it with {choices}.")
    reading.note(reason.format(ORDER_WORDS[name]), "joint_order", name)
    return to_mujoco_order(angles, ORDERS[name])


def _angle_cost(angles: np.ndarray) -> float:
    """No one joint can count for much, so a single fault in the motion decides nothing."""
    excess = np.maximum(g1.HINGE_LIMITS[:, 0] - angles, angles - g1.HINGE_LIMITS[:, 1])
    lopsided = np.abs((angles[:, _LEFT] - _MIRROR * angles[:, _RIGHT]).mean(0))
    unusual = np.abs(angles - _USUAL_POSE[:, 0]) / _USUAL_POSE[:, 1]
    return float(
        np.clip(excess / 0.4, 0, 0.5).sum(1).mean()
        + np.minimum(lopsided / 3, 0.2).sum()
        + np.minimum(unusual**2 / 25, 0.4).sum(1).mean()
    )


def _link_costs(rows: np.ndarray, links: np.ndarray) -> dict[str, float]:
    """For each quaternion order, how far the robot's links are from the file's, in units of 5 mm.

    Each link of the smaller set is measured to the nearest of the other.
    """
    some, costs = slice(None, None, len(rows) // 16 + 1), {}
    for name, columns in _AS_WXYZ.items():
        ours = link_poses(rows[some, columns])[0]
        distances = np.hypot.reduce(ours[:, :, None] - links[some, None], -1)
        larger = 2 if links.shape[1] >= ours.shape[1] else 1
        costs[name] = float(distances.min(larger).mean() / 0.005)
    return costs


def ordered_quaternions(
    rows: np.ndarray,
    fps: float,
    reading: ReadContext,
    *,
    stated: str = "",
    usual: str | None = None,
    links: np.ndarray | None = None,
) -> tuple[np.ndarray, str]:
    """qpos [F, 36] from rows whose quaternions may be XYZW, and the order that they had.

    `usual` is taken, without a note if it fits, unless the evidence is against it. `links` is as
    for `ordered_angles`.
    """
    if (order := reading.option("quaternion_order") or stated) in _AS_WXYZ:
        return rows[:, _AS_WXYZ[order]], order
    order = None if links is None else _clear_best(_link_costs(rows, links), 1)
    evidence = "the links' positions"
    if order is None:
        step = max(1, min(round(fps / 15), len(rows) - 1))
        first = _sample(max(1, len(rows) - step))
        pairs = rows[np.stack([first, np.minimum(first + step, len(rows) - 1)])]
        costs = {name: _root_cost(pairs[..., c], step / fps) for name, c in _AS_WXYZ.items()}
        order, evidence = _clear_best(costs, 0.3), "how the robot stands and steps"
        if usual not in (None, order) and _clear_best(costs, 0.8) is None:
            order = None
    if order is None and usual is None:
        raise FormatError(
            "its quaternion order is unclear from the motion. Give it with --quaternion-order "
            "wxyz (MuJoCo, Kimodo) or --quaternion-order xyzw (Unitree, BeyondMimic)."
        )
    if order is None:
        order = str(usual)
        reading.note(f"assumed quaternions in the usual {order} order", "quaternion_order", order)
    elif order != usual:
        message = f"inferred quaternions in {order} order from {evidence}"
        reading.note(message, "quaternion_order", order)
    return rows[:, _AS_WXYZ[order]], order


def _root_cost(qpos: np.ndarray, seconds: float) -> float:
    """From pairs of rows [2, N, 36] that are `seconds` apart.

    Facing +X, the wrong order also gives an upright robot. It faces -X, so its feet slide.
    """
    positions, world = g1.forward_kinematics(qpos)
    ankles = g1.FOOT_POINTS[::2]
    lean = 1 - world[0, :, 0, 1, 1]
    sole_tilt = np.arccos(np.clip(world[0, :, :, 1, 1][:, ankles].max(1), -1, 1))
    lowest = positions[0, :, :, 1].min(1)
    slide = np.hypot.reduce(positions[1] - positions[0], -1).min(1) / seconds
    signs = [lean / 0.7, sole_tilt / 0.7, np.abs(lowest) / 0.1, slide / 0.15]
    return float(sum(np.minimum(sign, 3).mean() for sign in signs))


def clip_from_rows(
    rows: np.ndarray,
    fps: float,
    reading: ReadContext,
    lines: Lines = None,
    *,
    quaternion_order: str = "",
    joints_ordered: bool = False,
    usual_quaternions: str | None = None,
) -> tuple[Clip, str]:
    """A clip from rows of position, quaternion and angles, and the quaternions' order.

    The keywords are what the file states, and what its producers do.
    """
    if rows.shape[1] not in _WIDTHS:
        raise FormatError(
            f"it has {rows.shape[1]} columns. A G1 table has 36: the root's position and "
            "quaternion, then 29 joint angles (or 30, with 23 angles)."
        )
    quaternions = unit_quaternions(rows[:, 3:7], lines)
    check_radians(rows[:, 7:], lines)
    position = rows[:, :3] * length_unit(rows[:, :3], reading)
    angles = rows[:, 7:] if joints_ordered else ordered_angles(rows[:, 7:], reading, usual="mujoco")
    rows = np.hstack([position, quaternions, angles])
    qpos, order = ordered_quaternions(
        rows, fps, reading, stated=quaternion_order, usual=usual_quaternions
    )
    return Clip.from_qpos(qpos, fps=fps), order
