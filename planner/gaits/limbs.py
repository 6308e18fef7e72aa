"""The limbs that carry a gait: where they are in a pose, and bending them to be somewhere else.

A limb's pose is six numbers in MuJoCo's axes: the ground position of the point that is held, its
height, and its roll, pitch and yaw. A foot is held by its toe, and its height is its sole's.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np

from ...motion.geometry import rotations
from ...motion.geometry.euler import euler_to_xyzw, xyzw_to_euler
from ...motion.physics import LINK_NAMES, link_frames, link_heights, reach

GROUND, HEIGHT, ROLL, PITCH, YAW = slice(0, 2), 2, 3, 4, 5

_ORDER = "ZXY"  # its gimbal lock is a foot on its side, and not one that points down
_TOE, _SOLE_LENGTH = np.array([0.14, 0.0, -0.035]), 0.19  # m
# A foot tilts sooner than it slips, and a knee or a hand slips sooner than its limb is contorted.
_FOOT_WEIGHTS = {"lever": 0.04, "stiffness": 0.008}
_OTHER_WEIGHTS = {"lever": 0.15, "stiffness": 0.05}
_LEVELLINGS = 4
_FOOT_HOVER = 0.012  # m between the floor and the foot of a leg that kneels
_SLACK = 0.15  # m by which a knee or a hand is pulled from its place, at most
_LEG_REACH = 0.611  # m from hip to ankle, with the knee still a little bent
_TOUCHING = 0.09  # m between the floor and the middle of a limb that lies on it
_SIDES = ("left", "right")
# For the legs and for the arms: the links that may bear weight, in order, each with its point.
_BEARING = (
    {"knee": (0.0, 0.0, 0.0), "ankle_roll": _TOE},
    {"wrist_yaw": (0.14, 0.0, 0.0), "elbow": (0.0, 0.0, 0.0)},
)


def _pair(name: str) -> list[int]:
    return [LINK_NAMES.index(f"{side}_{name}_link") for side in _SIDES]


_FEET, _KNEES, _HIPS = _pair("ankle_roll"), _pair("knee"), _pair("hip_roll")


@dataclass(frozen=True, eq=False)
class Limbs:
    """The two legs, and then any arms that bear weight."""

    links: np.ndarray
    """[L] indices into `LINK_NAMES`."""
    points: np.ndarray
    """[L, 3] in those links' frames."""

    @classmethod
    def bearing(cls, qpos: np.ndarray) -> Self:
        """The limbs that a motion [F, 36] rests on: feet or knees, and perhaps hands or elbows."""
        frames = link_frames(qpos)

        def touches(link: int, point: np.ndarray) -> bool:
            heights = frames[:, link, -1] + rotations.rotate(frames[:, link, :4], point)[:, 2]
            return link in _FEET or bool((heights < _TOUCHING).mean() > 0.25)

        found = []
        for choices, side in product(_BEARING, range(len(_SIDES))):
            pairs = [(_pair(name)[side], np.array(point)) for name, point in choices.items()]
            found += [pair for pair in pairs if touches(*pair)][:1]
        return cls(*map(np.array, zip(*found, strict=True)))

    @cached_property
    def are_feet(self) -> bool:
        """Whether the feet alone bear the weight. Only then are the limbs' rotations held."""
        return self.links.tolist() == _FEET

    @cached_property
    def sides(self) -> np.ndarray:
        """[L] 1 on the left, and -1 on the right."""
        return np.array([1 if LINK_NAMES[link].startswith("left") else -1 for link in self.links])

    def poses(self, qpos: np.ndarray) -> np.ndarray:
        """The limbs' poses [..., L, 6] in `qpos` [..., 36]."""
        frames = self._frames(qpos)
        poses = np.concatenate([frames[..., 4:], xyzw_to_euler(frames[..., :4], _ORDER)], axis=-1)
        poses[..., HEIGHT] -= self._toe_rise(poses)
        return poses

    def gaps(self, qpos: np.ndarray) -> np.ndarray:
        """The metres [F, L] between the floor and the last three links of each limb."""
        heights = link_heights(qpos)
        return np.stack(
            [heights[:, link - 2 : link + 1].min(axis=1) for link in self.links], axis=1
        )

    def targets(self, poses: np.ndarray) -> np.ndarray:
        """`poses` [..., L, 6] as rotations and points [..., L, 7]."""
        targets = np.concatenate([euler_to_xyzw(poses[..., ROLL:], _ORDER), poses[..., :ROLL]], -1)
        targets[..., -1] = np.maximum(targets[..., -1], 0) + self._toe_rise(poses)
        return targets

    def overreach(self, qpos: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The metres [...] by which the pelvis must sink for the feet to reach their `targets`."""
        ankles = targets[..., 4:] - rotations.rotate(targets[..., :4], _TOE)
        legs = link_frames(qpos)[..., _HIPS, 4:] - ankles
        room = np.maximum(_LEG_REACH**2 - legs[..., 0] ** 2 - legs[..., 1] ** 2, 0.35**2)
        return np.maximum(legs[..., 2] - np.sqrt(room), 0).max(axis=-1)

    def reached(self, qpos: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """`qpos` [..., 36] with the limbs bent onto their `targets` [..., L, 7]."""
        rows, targets = qpos.reshape(-1, qpos.shape[-1]), targets.reshape(-1, *targets.shape[-2:])
        if self.are_feet:
            return reach(rows, self.links, self.points, targets, **_FOOT_WEIGHTS).reshape(
                qpos.shape
            )
        return self._reached_on_the_floor(rows, targets).reshape(qpos.shape)

    def _reached_on_the_floor(self, qpos: np.ndarray, targets: np.ndarray) -> np.ndarray:
        # A shin or a hand keeps its rotation, and so stays out of the floor.
        own = self._frames(qpos)
        pull = targets[..., 4:] - own[..., 4:]
        own[..., 4:] += pull / np.maximum(np.linalg.norm(pull, axis=-1, keepdims=True) / _SLACK, 1)
        # What a leg cannot reach over the ground must not take it off the floor, or into it.
        for _ in range(_LEVELLINGS):
            qpos = reach(qpos, self.links, self.points, own, **_OTHER_WEIGHTS)
            own[:, :2, 4:6] = self._frames(qpos)[:, :2, 4:6]
            own[:, :2, :4] = rotations.multiply_xyzw(self._raising_feet(qpos), own[:, :2, :4])
        return qpos

    def _raising_feet(self, qpos: np.ndarray) -> np.ndarray:
        """The turns [F, 2, 4] about the knees that lift the feet of kneeling legs off the floor."""
        places = link_frames(qpos)[..., 4:]
        shins = places[:, _FEET] - places[:, _KNEES]
        lifts = (_FOOT_HOVER - link_heights(qpos)[:, _FEET]).clip(0) * (self.links[:2] == _KNEES)
        axes = (
            rotations.cross(shins, np.array([0.0, 0.0, 1.0])) / (shins * shins).sum(-1)[..., None]
        )
        return rotations.axis_angle_to_xyzw(axes * lifts[..., None])

    def _frames(self, qpos: np.ndarray) -> np.ndarray:
        """The links' rotations and the points' positions [..., L, 7]."""
        frames = link_frames(qpos)[..., self.links, :]
        frames[..., 4:] += rotations.rotate(frames[..., :4], self.points)
        return frames

    def _toe_rise(self, poses: np.ndarray) -> np.ndarray:
        """How far a toe is above its heel, if it is."""
        return self.are_feet * _SOLE_LENGTH * np.maximum(-np.sin(poses[..., PITCH]), 0)


FEET = Limbs(np.array(_FEET), np.array([_TOE, _TOE]))
