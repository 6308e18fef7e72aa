"""Finding the ankles and toes of any humanoid: by their names, or else as the ends of its legs."""

import re

import numpy as np

from .anatomy import find_anatomy, lineage, sampled_positions
from .clip import Clip
from .errors import InputError
from .skeleton import Skeleton, words_of

_RUN_TOGETHER = re.compile(r"(left|right|l|r)(ankle|foot|toes?|toebase)")
_SIDES = ({"left", "l"}, {"right", "r"})
_TOES = {"toe", "toes", "toebase", "ball", "foot", "forefoot"}
_HELPERS = {"ik", "pole", "target", "ctrl", "control", "twist"}
_ENDS = {"end", "leaf", "nub", "site"}


def find_feet(clip: Clip) -> np.ndarray:
    """The joints [4] of one ankle and toe, then the other's; left first where names tell.

    A foot without a toe gives its ankle twice.
    """
    skeleton = clip.skeleton
    words = [_words(name) for name in skeleton.joint_names]
    left, right = (_named_foot(skeleton, words, side) for side in _SIDES)
    feet = left + right if left and right else _leg_ends(clip)
    if not feet:
        raise InputError(
            "Cannot find two feet: no joints are named as left and right ankles or feet, and the "
            "figure stands on no pair of legs. Name the joints with --feet."
        )
    return np.array(feet)


def _words(name: str) -> set[str]:
    words = set()
    for word in words_of(name):
        parts = _RUN_TOGETHER.fullmatch(word)
        words.update(parts.groups() if parts else [word])
    return words


def _named_foot(skeleton: Skeleton, words: list[set[str]], side: set[str]) -> list[int]:
    ours = [joint for joint, its in enumerate(words) if its & side and not its & _HELPERS]
    inner = [joint for joint in ours if not words[joint] & _ENDS]
    # A robot has a joint for each axis of its ankle, and the foot hangs on the last. Where there
    # is an "ankle", as in SMPL and Kinect, the "foot" is the toe.
    ankles = [joint for joint in inner if "ankle" in words[joint]][-1:]
    ankles += [joint for joint in inner if "foot" in words[joint]][:1]
    if not ankles:
        return []
    ankle = ankles[0]
    below = [
        joint for joint in range(ankle + 1, len(skeleton)) if ankle in lineage(skeleton, joint)
    ]
    named = [joint for joint in below if words[joint] & _TOES]
    return [ankle, *named, *below, ankle][:2]


def _leg_ends(clip: Clip) -> list[int]:
    """The last joints of the two legs, where they have no names to go by."""
    skeleton, body = clip.skeleton, find_anatomy(clip.skeleton)
    legs = set(body.legs if body else ())
    bones = np.linalg.norm(skeleton.offsets, axis=-1)
    longest: dict[int, list[int]] = {}  # by the leg's first joint
    for tip in sorted(legs - set(skeleton.parents.tolist())):
        leg = [joint for joint in lineage(skeleton, tip)[::-1] if joint in legs]
        longest[leg[-1]] = max(longest.get(leg[-1], leg), leg, key=lambda c: bones[c].sum())
    if len(longest) != 2 or min(map(len, longest.values())) < 3:
        return []
    feet = []
    for leg in longest.values():
        # A last bone that is short for the leg is the foot; a long one is the shin.
        feet += [leg[1] if bones[leg[0]] < 0.25 * bones[leg].sum() else leg[0], leg[0]]
    # The shape alone cannot tell legs from arms, but legs are what the figure stands on.
    heights = np.median(sampled_positions(clip, 64)[1][..., 1], axis=0)
    return feet if heights[feet].min() < heights.min() + 0.15 * np.ptp(heights) else []
