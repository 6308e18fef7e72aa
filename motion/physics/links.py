"""The G1's 30 rigid links: their tree, masses, collision shapes and motors.

Link 0 is the pelvis, and hinge h carries link h + 1. Everything is in SI units and MuJoCo's axes
(+X forward, +Y left, +Z up).
"""

import tomllib
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np

from .. import g1

DATA_FILE = Path(__file__).parent / "data" / "g1.toml"


@dataclass(frozen=True)
class Motor:
    """A hinge's rotor inertia (kg·m²), dry friction (N·m), damping (N·m·s) and limit (N·m)."""

    armature: float
    friction: float
    damping: float
    max_torque: float


@dataclass(frozen=True)
class Link:
    """One rigid body. `data/g1.toml` describes the fields."""

    name: str
    mass: float
    centre_of_mass: list[float]
    inertia: list[float]
    inertia_wxyz: list[float]
    motor: Motor | None
    capsules: list[list[float]]
    hull: list[list[float]]
    ignores: list[str]


def _read_links() -> list[Link]:
    absent = {"capsules": [], "hull": [], "ignores": []}
    return [
        Link(name, **absent | fields | {"motor": fields.get("motor") and Motor(**fields["motor"])})
        for name, fields in tomllib.loads(DATA_FILE.read_text("utf-8"))["links"].items()
    ]


LINKS = _read_links()
LINK_NAMES = tuple(link.name for link in LINKS)
TORSO = LINK_NAMES.index("torso_link")
FEET = (LINK_NAMES.index("left_ankle_roll_link"), LINK_NAMES.index("right_ankle_roll_link"))

_JOINTS = np.r_[0, g1.HINGE_JOINTS]
_TO_MUJOCO = [2, 0, 1]

PARENTS = np.r_[-1, np.searchsorted(_JOINTS, g1.SKELETON.parents[g1.HINGE_JOINTS])]
"""[30] each link's parent link."""
HINGE_OFFSETS = g1.SKELETON.offsets[g1.HINGE_JOINTS].take(_TO_MUJOCO, axis=1)
"""[29, 3] in the parent link's frame."""
HINGE_AXES = g1.HINGE_AXES.take(_TO_MUJOCO, axis=1)
HINGE_MOUNTS_XYZW = g1.HINGE_MOUNTS_XYZW.take([*_TO_MUJOCO, 3], axis=1)

CAPSULES = np.array([capsule for link in LINKS for capsule in link.capsules])
"""[C, 7] both ends in the link's frame, and the radius."""
CAPSULE_LINKS = np.array([index for index, link in enumerate(LINKS) for _ in link.capsules])


def can_collide(first: int, second: int) -> bool:
    """Whether an overlap of two links counts, given in the order of `LINKS`."""
    joined = first in (second, PARENTS[second])
    return not joined and LINK_NAMES[first] not in LINKS[second].ignores


def colliding_pairs(links: np.ndarray) -> np.ndarray:
    """The pairs [P, 2] of shapes that can collide, given each shape's link [C] in rising order."""
    pairs = combinations(range(len(links)), 2)
    return np.array([(a, b) for a, b in pairs if can_collide(links[a], links[b])])
