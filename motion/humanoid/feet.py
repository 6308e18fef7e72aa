"""Finding the ankles and toes of any humanoid: by their names, or else as the ends of its legs."""

import numpy as np

from ...core import InputError
from ..clip import Clip
from ..skeleton import Skeleton
from .anatomy import find_anatomy, sampled_positions
from .joint_names import CONTROLS, JointNames

_TOES = {"toe", "toes", "toebase", "ball", "foot", "forefoot"}
_ENDS = {"end", "leaf", "nub", "site"}


def find_feet(clip: Clip) -> np.ndarray:
    """The joints [4] of one ankle and toe, then the other's; left first where names tell.

    A foot without a toe gives its ankle twice. Raises `InputError` if there are not two feet.
    """
    names = JointNames(clip.skeleton)
    left, right = (_named_foot(clip.skeleton, names, side) for side in (1, -1))
    feet = left + right if left and right else _leg_ends(clip)
    if not feet:
        raise InputError(
            "Cannot find two feet: no joints are named as left and right ankles or feet, and the "
            "figure stands on no pair of legs. Name the joints with --feet."
        )
    return np.array(feet)


def _named_foot(skeleton: Skeleton, names: JointNames, side: int) -> list[int]:
    candidates = (names.side == side) & ~names.has_word(CONTROLS | _ENDS)
    ankles, feet = (np.flatnonzero(candidates & names.has_word({w})) for w in ("ankle", "foot"))
    if not (ankles.size or feet.size):
        return []
    # A robot has a joint for each axis of its ankle, and the foot is on the last. Where there
    # is an "ankle", as in SMPL and Kinect, the "foot" is the toe.
    ankle = ankles[-1] if ankles.size else feet[0]
    below = np.flatnonzero(skeleton.descendants[ankle])[1:]
    return [ankle, *below[names.has_word(_TOES)[below]], *below, ankle][:2]


def _leg_ends(clip: Clip) -> list[int]:
    """The last two joints of each leg, for a skeleton whose names do not tell."""
    skeleton, body = clip.skeleton, find_anatomy(clip.skeleton)
    legs = set(body.legs if body else ())
    bones = np.linalg.norm(skeleton.offsets, axis=-1)
    longest: dict[int, list[int]] = {}  # by the leg's first joint
    for tip in sorted(legs - set(skeleton.parents.tolist())):
        leg = [joint for joint in skeleton.path_to(tip)[::-1] if joint in legs]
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
