"""VRM 1.0's humanoid: the hierarchy of its bones, and an adult in its T-pose."""

import numpy as np

from .skeleton import JointLabels, Skeleton

_TRUNK = {
    "hips": (0, 0, 0),
    "spine": (0, 0.08, 0),
    "chest": (0, 0.12, 0),
    "upperChest": (0, 0.12, 0),
    "neck": (0, 0.16, 0),
    "head": (0, 0.1, 0),
}
_LEG = {
    "UpperLeg": (0.085, -0.05, 0),
    "LowerLeg": (0, -0.41, 0),
    "Foot": (0, -0.41, 0),
    "Toes": (0, -0.07, 0.13),
}
_ARM = {
    "Shoulder": (0.03, 0.12, 0),
    "UpperArm": (0.13, 0, 0),
    "LowerArm": (0.27, 0, 0),
    "Hand": (0.25, 0, 0),
}
_THUMB = {
    "ThumbMetacarpal": (0.02, -0.01, 0.02),
    "ThumbProximal": (0.028, 0, 0.028),
    "ThumbDistal": (0.022, 0, 0.022),
}
_KNUCKLES = {"Index": 0.03, "Middle": 0.01, "Ring": -0.01, "Little": -0.03}

REQUIRED_BONES = (
    *("hips", "spine", "head"),
    *(side + bone for side in ("left", "right") for bone in [*_LEG][:3] + [*_ARM][1:]),
)


def _skeleton() -> Skeleton:
    names, parents, offsets = [], [], []

    def chain(parent: str, bones: dict[str, tuple], side: str = "") -> None:
        for bone, (x, y, z) in bones.items():
            parents.append(names.index(parent) if parent else -1)
            names.append(parent := side + bone)
            offsets.append((-x if side == "right" else x, y, z))

    chain("", _TRUNK)
    for side in "left", "right":
        chain("hips", _LEG, side)
        chain("upperChest", _ARM, side)
        chain(f"{side}Hand", _THUMB, side)
        for finger, z in _KNUCKLES.items():
            bones = {
                "Proximal": (0.09, 0, z),
                "Intermediate": (0.04, 0, 0),
                "Distal": (0.025, 0, 0),
            }
            chain(f"{side}Hand", {finger + bone: at for bone, at in bones.items()}, side)
    labels = JointLabels({name: name for name in names})
    return Skeleton("vrm", tuple(names), np.array(parents), np.array(offsets), labels)


SKELETON = _skeleton()
"""Every bone but the eyes and the jaw, named as VRM names them. It faces +Z, palms down."""
