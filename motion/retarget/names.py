"""What joints' names suggest. They are hints: `LeftShoulder` is a collarbone in one rig and an
upper arm in the next, and `LeftLeg` a thigh or a shin."""

import re

import numpy as np

from ..skeleton import Skeleton, words_of

_HINTS = {
    "hip": "thigh|upleg|upperleg|femur|hip|^leg$",
    "knee": "knee|shin|calf|tibia|lowerleg|loleg|^leg$",
    "ankle": "ankle|^foot$",
    "toe": "toe|ball",
    "shoulder": "upperarm|uparm|humerus|shldr|shoulder|^arm$",
    "elbow": "elbow|forearm|lowerarm|loarm|radius",
    "wrist": "wrist|^hand$|^palm$",
    "head": "^head$",
    "neck": "neck",
}
_SIDES = {"left": 1, "l": 1, "right": -1, "r": -1}
_FILLERS = {"def", "org", "bip", "j", "jnt", "joint", "bone", "skel", "cc", "base", "mixamorig"}
_EXTRAS = {
    *("ik", "fk", "pole", "target", "ctrl", "control", "mch", "vis", "tweak", "twist", "helper"),
    *("wing", "tail", "cape", "cloak", "coat", "skirt", "dress", "sleeve", "cloth", "ribbon"),
    *("hair", "ear", "weapon", "sword", "shield", "prop", "socket", "heel"),
}


class Names:
    def __init__(self, skeleton: Skeleton) -> None:
        words = [words_of(name) for name in skeleton.joint_names]
        self._stems = [
            re.sub("^(left|right)", "", "".join(w for w in its if w not in {*_SIDES, *_FILLERS}))
            for its in words
        ]
        self.kind = np.unique(self._stems, return_inverse=True)[1]
        """[J] a number that joints share if their names differ only in side."""
        self.side = np.array([np.sign(sum(_SIDES.get(w, 0) for w in its)) for its in words])
        """[J] 1 for left, -1 for right, else 0."""
        self.extra = np.array([not _EXTRAS.isdisjoint(its) for its in words])
        """[J] whether it is named as a control, a helper or something worn."""
        self.deforming = np.array(["def" in its for its in words])
        """[J] whether it is marked as the one of several copies that moves the skin."""

    def suggest(self, part: str) -> np.ndarray:
        """[J] whether each joint could be this part."""
        return np.array([bool(re.search(_HINTS[part], stem)) for stem in self._stems]) & ~self.extra
