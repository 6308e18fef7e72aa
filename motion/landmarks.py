"""The points of pose estimators, and SMPL's joints estimated from them.

Hips, knees, ankles, shoulders, elbows and wrists are taken as they are. The spine, collars and
whatever else a layout lacks are put where SMPL's mean body has them, scaled to the figure.
"""

from dataclasses import dataclass

import numpy as np

from ..core import InputError
from .geometry.directions import frame_xyzw, unrotate
from .geometry.rotations import cross, normalize, rotate
from .skeletons import SKELETONS

_TEMPLATE = SKELETONS["smplx22"]
_REST = _TEMPLATE.rest_positions()
_LIMB_PARTS = ("hip", "knee", "ankle", "shoulder", "elbow", "wrist")


def _both(part: str) -> list[int]:
    return _TEMPLATE.indices([f"left_{part}", f"right_{part}"]).tolist()


@dataclass(frozen=True)
class Layout:
    """Which point is which part. A pair lists the left point first."""

    name: str
    parts: dict[str, int | list[int]]

    def pick(self, points: np.ndarray) -> dict[str, np.ndarray]:
        """Each part's positions [F, 3], or [F, 2, 3] for a pair."""
        return {part: points[:, index] for part, index in self.parts.items()}


def _limbs(*pairs: list[int]) -> dict[str, int | list[int]]:
    return dict(zip(_LIMB_PARTS, pairs, strict=True))


_SMPL = Layout("SMPL", _limbs(*map(_both, _LIMB_PARTS)))
_H36M = _limbs([4, 1], [5, 2], [6, 3], [11, 14], [12, 15], [13, 16])
_COCO = _limbs([11, 12], [13, 14], [15, 16], [5, 6], [7, 8], [9, 10])
_MEDIAPIPE = _limbs([23, 24], [25, 26], [27, 28], [11, 12], [13, 14], [15, 16])
LAYOUTS = {
    17: [
        Layout("Human3.6M", _H36M | {"back": 7, "neck": 8, "crown": 10}),
        Layout("COCO", _COCO | {"nose": 0, "ear": [3, 4]}),
    ],
    33: [
        Layout(
            "MediaPipe",
            _MEDIAPIPE | {"nose": 0, "ear": [7, 8], "hand": [19, 20], "toe": [31, 32]},
        )
    ],
}
"""By the number of points."""


def layout_of(points: np.ndarray) -> Layout:
    """The one of `LAYOUTS` in which points [F, N, 3] make a human's limbs.

    Raises `InputError` if there is none, or more than one.
    """
    expected, candidates = _bone_lengths(_SMPL.pick(_REST[None]))[0], LAYOUTS[points.shape[1]]

    def fits(layout: Layout) -> bool:
        lengths = _bone_lengths(layout.pick(points))
        usual = np.median(lengths, axis=0)
        stretch = np.abs(lengths - usual).mean(axis=0).sum()
        ratios = normalize(usual) / normalize(expected)
        return stretch < 0.2 * usual.sum() and ratios.min() > 0.6 and ratios.max() < 1.5

    if len(fitting := list(filter(fits, candidates))) != 1:
        orders = " or ".join(f"{layout.name}'s" for layout in candidates)
        raise InputError(f"The keypoints do not make a human's bones in just one order: {orders}.")
    return fitting[0]


def faces_backward(parts: dict[str, np.ndarray]) -> bool:
    """Whether knees, toes and nose point backward, as judged by which side is the left one."""
    hips, knees, ankles = parts["hip"], parts["knee"], parts["ankle"]
    left = _across(hips)[:, None]
    bend = cross(normalize(knees - hips), normalize(ankles - knees))
    ahead = np.vecdot(bend, normalize(left)).mean()
    if "toe" in parts:
        forward = normalize(cross(left, knees - ankles))
        ahead += np.vecdot(forward, normalize(parts["toe"] - ankles)).mean()
    if "nose" in parts:
        forward = normalize(cross(_across(parts["shoulder"]), (parts["shoulder"] - hips).mean(1)))
        ahead += np.vecdot(forward, normalize(parts["nose"] - parts["ear"].mean(1))).mean()
    return bool(ahead < -0.1)


def smpl_joints(parts: dict[str, np.ndarray]) -> np.ndarray:
    """The joints [F, 22, 3] of `smplx22` for a layout's parts."""
    hips, shoulders = parts["hip"].mean(1), parts["shoulder"].mean(1)
    rest_hips, rest_shoulders = (_REST[_both(part)].mean(0) for part in ("hip", "shoulder"))
    scale = np.median(_length(shoulders - hips)) / _length(rest_shoulders - rest_hips)
    joints = np.empty((len(hips), len(_TEMPLATE), 3))

    def place(names: list[str], origin: np.ndarray, turn: np.ndarray, rest: np.ndarray) -> None:
        chosen = _TEMPLATE.indices(names)
        joints[:, chosen] = origin[:, None] + rotate(turn[:, None], scale * (_REST[chosen] - rest))

    back = parts.get("back", (hips + shoulders) / 2)
    pelvis = frame_xyzw(_across(parts["hip"]), back - hips)
    chest = _level_frame(_across(parts["shoulder"]), shoulders - back)
    place(["pelvis", "spine1"], hips, _level_frame(_across(parts["hip"]), back - hips), rest_hips)
    upper = ["spine2", "spine3", "left_collar", "right_collar", "neck", "head"]
    place(upper, shoulders, chest, rest_shoulders)
    for part in _LIMB_PARTS:
        joints[:, _both(part)] = parts[part]

    neck, head = _TEMPLATE.indices(["neck", "head"])
    aim = parts["crown"] - parts["neck"] if "crown" in parts else parts["ear"].mean(1) - shoulders
    joints[:, head] = joints[:, neck] + scale * _length(_TEMPLATE.offsets[head]) * normalize(aim)
    joints[:, _both("foot")] = parts.get(
        "toe", parts["ankle"] + scale * _neutral_feet(parts, pelvis)
    )
    return joints


def _level_frame(left: np.ndarray, up: np.ndarray) -> np.ndarray:
    """The rotation that puts +X on `left`, and +Y as near to `up` as it can."""
    return frame_xyzw(left, cross(cross(left, up), left))


def _neutral_feet(parts: dict[str, np.ndarray], pelvis: np.ndarray) -> np.ndarray:
    """Ankle-to-toe vectors [F, 2, 3] for ankles that do not turn, in the planes of the legs."""
    thighs, shins = parts["hip"] - parts["knee"], parts["knee"] - parts["ankle"]
    # A straight leg has no plane of its own, and takes the pelvis's.
    left = cross(normalize(thighs), normalize(shins)) + 0.5 * rotate(pelvis, np.eye(3)[0])[:, None]
    rest_shins = _REST[_both("knee")] - _REST[_both("ankle")]
    feet = unrotate(frame_xyzw(np.eye(3)[0], rest_shins), _TEMPLATE.offsets[_both("foot")])
    return rotate(frame_xyzw(left, shins), feet)


def _bone_lengths(parts: dict[str, np.ndarray]) -> np.ndarray:
    """[F, 10]: both thighs, shins, upper arms, forearms and sides of the trunk."""
    bones = ["hip", "knee"], ["knee", "ankle"], ["shoulder", "elbow"], ["elbow", "wrist"]
    return np.hstack([_length(parts[a] - parts[b]) for a, b in (*bones, ["hip", "shoulder"])])


def _across(pair: np.ndarray) -> np.ndarray:
    return pair[:, 0] - pair[:, 1]


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vectors, axis=-1)
