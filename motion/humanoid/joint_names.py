"""What joint names say about side and body part.

Names are hints: `LeftShoulder` is a collarbone in one rig and an upper arm in the next, and
`LeftLeg` is a thigh or a shin.
"""

import re
from collections import Counter

import numpy as np

from ..skeleton import Skeleton

_PATTERNS = {
    "hip": "thigh|up(per)?leg|legupper|femur|hip|leg",
    "knee": "knee|shin|calf|tibia|lo(w|wer)?leg|leglower|leg",
    "ankle": "ankle|foot",
    "toe": "(fore)?foot|.*(toe|ball).*",
    "shoulder": "up(per)?arm|armupper|humerus|shldr|shoulder|arm",
    "elbow": "elbow|forearm|lo(w|wer)?arm|armlower|radius",
    "wrist": "wrist|hand|palm",
    "head": "head",
    "neck": ".*neck.*",
}
"""What is left of a part's name without its side, numbers and prefixes, in the schemes of Mixamo,
Unreal, Rigify, VRM, Unity, Biped, Daz, SMPL and the capture systems."""
_JOINED_SIDE = re.compile(
    "(left|right|^[lr](?=thigh|femur|knee|shin|calf|tibia|ankle|foot|toe|humerus|radius|wrist|hand))"
)
_SIDES = {"left": 1, "l": 1, "right": -1, "r": -1}
_FILLERS = {"def", "org", "bip", "j", "jnt", "joint", "bone", "skel", "base", "mixamorig", "bend"}
_EXTRAS = {
    *("ik", "fk", "pole", "target", "ctrl", "control", "twist", "mch", "vis", "tweak", "helper"),
    *("wing", "tail", "cape", "cloak", "coat", "skirt", "dress", "sleeve", "cloth", "ribbon"),
    *("hair", "ear", "weapon", "sword", "shield", "prop", "socket", "heel"),
}


class JointNames:
    """A skeleton's joint names, split into words. Each array has one value a joint."""

    def __init__(self, skeleton: Skeleton) -> None:
        self._words = [_words(name) for name in skeleton.joint_names]
        counts = Counter(word for words in self._words for word in set(words))
        prefixes = (word for word, count in counts.items() if count > 0.85 * len(skeleton))
        ignored = {*_SIDES, *_FILLERS, *prefixes}
        self._stems = ["".join(w for w in words if w not in ignored) for words in self._words]
        self.kind = np.unique(self._stems, return_inverse=True)[1]
        """A number that joints share if their names differ only in side."""
        self.side = np.sign([sum(_SIDES.get(w, 0) for w in words) for words in self._words])
        """1 for left, -1 for right, else 0."""
        self.extra = self.has_word(_EXTRAS)
        """Whether it is named as a control, a helper, clothing or a prop."""
        self.deforming = self.has_word({"def"})
        """Whether it is marked as the copy that moves the skin, as in Rigify."""

    def has_word(self, words: set[str]) -> np.ndarray:
        """Whether each name has one of these lower-case words."""
        return np.array([not words.isdisjoint(own) for own in self._words])

    def suggest(self, part: str) -> np.ndarray:
        """Whether each joint could be this part, such as "knee"."""
        matches = re.compile(_PATTERNS[part]).fullmatch
        return np.array([bool(matches(stem)) for stem in self._stems]) & ~self.extra


def _words(name: str) -> list[str]:
    """In lower case and without the namespace: `rig:LeftToeBase` has left, toe and base."""
    runs = re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", re.split("[:|]", name)[-1])
    return [word for run in runs for word in _JOINED_SIDE.split(run.lower()) if word]
