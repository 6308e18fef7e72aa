"""The styles that ship with the starter model, built from the poses in `builtin.toml`."""

import tomllib
from pathlib import Path
from typing import Any

import numpy as np

from ..motion import g1
from ..motion.geometry import rotations
from .style import DEFAULT_DURATIONS, KEY_FRAMES, Style

_SOURCE = Path(__file__).with_name("builtin.toml")


def builtin_styles() -> list[Style]:
    """Build every style of `builtin.toml`, in the file's order."""
    tables = tomllib.loads(_SOURCE.read_text("utf-8"))
    styles = []
    for name, table in tables.items():
        shortest, *_, longest = table.get("durations", DEFAULT_DURATIONS)
        styles.append(
            Style.from_qpos(
                name,
                [np.tile(_standing(_hinges(tables, name)), (KEY_FRAMES, 1))],
                speed=table["speed"],
                durations=tuple(range(shortest, longest + 1)),
                key=table.get("key", ""),
                description=table["description"],
            )
        )
    return styles


def _hinges(tables: dict[str, Any], name: str) -> np.ndarray:
    table = tables[name]
    angles = _hinges(tables, table["like"]) if "like" in table else np.zeros(len(g1.HINGE_NAMES))
    for hinge, angle in table.get("pose", {}).items():
        if hinge in g1.HINGE_NAMES:
            angles[g1.HINGE_NAMES.index(hinge)] = angle
        else:
            left, right = (g1.HINGE_NAMES.index(f"{side}_{hinge}") for side in ("left", "right"))
            angles[left], angles[right] = angle, angle if g1.HINGE_AXES[left, 0] else -angle
    return angles


def _standing(hinges: np.ndarray) -> np.ndarray:
    """The qpos [36] with these hinges whose left sole lies on the floor."""
    ankle, toe = g1.FOOT_POINTS[:2]
    qpos = np.concatenate([[0, 0, 0, 1, 0, 0, 0], hinges])
    positions, world = g1.forward_kinematics(qpos)
    level = world[ankle].T
    qpos[g1.ROOT_XYZW] = rotations.matrix_to_xyzw(level)
    qpos[g1.ROOT_POSITION[1]] = -(level @ positions[toe])[1]
    return qpos
