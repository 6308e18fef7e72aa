"""The orders in which programs list the G1's hinges, and the names of their columns."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from ....core import FormatError
from ... import g1
from ...clip import Clip
from ...edit import centred_qpos, frame_blocks
from ...geometry import rotations
from ...metrics import limit_excess
from ..options import WriteContext

HINGES = len(g1.HINGE_NAMES)

ISAAC_LAB_ORDER = np.concatenate(
    [np.flatnonzero(np.isin(g1.HINGE_JOINTS, level)) for level in g1.SKELETON.levels]
)
"""MuJoCo's index of each hinge in Isaac Lab's list, which is breadth first."""

ORDERS = {
    "mujoco": np.arange(HINGES),
    "isaaclab": ISAAC_LAB_ORDER,
    "23dof": np.r_[0:13, 15:20, 22:27],
    "locked-wrists": np.r_[0:19, 22:26],
}
"""For each column of angles, the index of its hinge in MuJoCo's order."""

ORDER_WORDS = {
    "mujoco": "MuJoCo's joint order",
    "isaaclab": "Isaac Lab's joint order",
    "23dof": "the joints of Unitree's 23-DoF robot",
    "locked-wrists": "23 joints with locked wrists",
}

_HINGE_NAME = re.compile("|".join(g1.HINGE_NAMES))
_NUMBERED = re.compile(r"(\D*)(\d{1,3})\W*")


def bare_name(name: str) -> str:
    """A column's name in lower case, without spaces, hyphens and underscores."""
    return re.sub("[ _-]", "", name.lower())


def named_columns(names: Sequence[str]) -> dict[int, int]:
    """The hinge that each column is named after. Velocities and later repeats are left out."""
    columns: dict[int, int] = {}
    for column, name in enumerate(names):
        name = re.sub("[ -]", "_", name.lower())
        if (match := _HINGE_NAME.search(name)) and "vel" not in name:
            columns.setdefault(g1.HINGE_NAMES.index(match[0]), column)
    if columns and not any(set(order.tolist()) == set(columns) for order in ORDERS.values()):
        missing = next(name for hinge, name in enumerate(g1.HINGE_NAMES) if hinge not in columns)
        raise FormatError(f"the G1's joint {missing} is missing or holds no numbers.")
    return {column: hinge for hinge, column in columns.items()}


def numbered_columns(names: Sequence[str]) -> list[int]:
    """The columns in the order of their numbers, where all are named like joint_0; else as is."""
    found = [match for name in names if (match := _NUMBERED.fullmatch(name))]
    if len(found) < len(names) or len({match[1] for match in found}) > 1:
        return list(range(len(names)))
    return sorted(range(len(names)), key=lambda column: int(found[column][2]))


def to_mujoco_order(angles: np.ndarray, hinges: Iterable[int]) -> np.ndarray:
    """Angles [F, 29] in MuJoCo's order, from columns that hold these hinges. The rest are zero."""
    full = np.zeros((len(angles), HINGES))
    full[:, list(hinges)] = angles
    return full


def qpos_to_write(clip: Clip, writing: WriteContext) -> np.ndarray:
    """The clip's qpos, with notes on what the robot cannot follow."""
    qpos, worst, frames = np.empty((len(clip), g1.QPOS_WIDTH)), np.zeros(HINGES), 0
    for block in frame_blocks(len(clip), 1):
        qpos[block] = centred_qpos(clip[block])
        excess = limit_excess(qpos[block])
        worst, frames = np.maximum(worst, excess.max(0)), frames + (excess.max(1) > 1e-4).sum()
    qpos[:, 3:7] = rotations.continuous(qpos[:, 3:7])
    if frames:
        writing.note(
            f"{frames} frames pass a joint limit, by up to {worst.max():.3f} rad "
            f"({g1.HINGE_NAMES[worst.argmax()]}); --keep-limits clamps them"
        )
    some = slice(None, None, len(clip) // 1000 + 1)
    on_hinges = g1.qpos_to_local_xyzw(qpos[some])[:, g1.HINGE_JOINTS]
    off = rotations.angle_between(on_hinges, clip.local_rotation_xyzw[some, g1.HINGE_JOINTS]).max()
    if off > 0.005:
        writing.note(f"joints turn up to {off:.3f} rad off their hinges, which a table cannot hold")
    return qpos
