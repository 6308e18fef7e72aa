"""The styles that ship with the starter model, from `builtin.toml` and their strides."""

import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from ..motion import g1
from ..motion.geometry import rotations
from .stride import Stride
from .style import DEFAULT_DURATIONS, KEY_FRAMES, Style

_SOURCE = Path(__file__).with_name("builtin.toml")
STRIDES = _SOURCE.with_name("builtin_strides.safetensors")
"""Made by `training/builtin_strides.py`."""
LYING_DOWN = "lying_down"
_PLAIN = "walk", "jog"  # the networks make these styles' steps; their strides are only for blends
_JOGGING = 1.6  # m/s
_PLAIN_SWING = 0.7
_UPPER_BODY = slice(19, None)


def builtin_styles() -> list[Style]:
    """Every style of `builtin.toml`, in the file's order, with its stride if it is a gait."""
    strides = {name: qpos for name, qpos in _motions().items() if name not in _PLAIN}
    return [
        replace(style, stride=Stride(strides[style.name])) if style.name in strides else style
        for style in builtin_poses()
    ]


def builtin_poses() -> list[Style]:
    """The same styles without their strides: each is one standing pose."""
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


def plain_stride(style: Style) -> Stride:
    """An everyday stride, a walk's or a jog's by the style's pace, in the style's posture."""
    qpos = _motions()[_PLAIN[style.speed > _JOGGING]].copy()
    swing = qpos[:, _UPPER_BODY] - qpos[:, _UPPER_BODY].mean(axis=0)
    qpos[:, _UPPER_BODY] = style.qpos[:, _UPPER_BODY].mean(axis=0) + _PLAIN_SWING * swing
    return Stride(qpos)


def lying_down() -> np.ndarray:
    """The qpos [F, 36] of the way from standing, over the knees and all fours, to lying prone."""
    return _motions()[LYING_DOWN].astype(np.float64)


@cache
def _motions() -> dict[str, np.ndarray]:
    return safetensors.numpy.load_file(STRIDES)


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
