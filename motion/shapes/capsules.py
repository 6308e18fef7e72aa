"""A plain figure for any skeleton: a capsule around each bone of its body."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .. import g1
from ..clip import Clip
from ..formats import rig
from ..geometry.directions import UP
from ..geometry.rotations import normalize
from ..humanoid import ARM, LEG, SIDES, Humanoid, NotHumanoidError, find_anatomy, find_humanoid

_G1_PARTS = (
    ("pelvis_skel", -0.06, -0.04, 0.075),
    ("waist_pitch_skel", 0.1, 0.21, 0.088),
    ("waist_pitch_skel", 0.36, 0.4, 0.062),
)
"""Its pelvis, chest and head follow no bone: a joint, two heights above it, and a radius."""
_LONGEST_EXTREMITY = 0.2
"""Of the figure's size. A longer bone on a hand, foot or head leads to a control."""


@dataclass(frozen=True, eq=False)
class Capsules:
    """C capsules in the rest pose, in metres from the root."""

    joints: np.ndarray
    """[C] the joint that each follows."""
    starts: np.ndarray
    ends: np.ndarray
    radii: np.ndarray
    sides: np.ndarray
    """[C] 1 on the figure's left, -1 on its right, and 0 between them or if that is unknown."""


def capsules_of(clip: Clip) -> Capsules:
    """The capsules of a clip's skeleton. A humanoid's control bones get none."""
    skeleton, rest = clip.skeleton, clip.skeleton.rest_positions()
    names = [name.lower() for name in skeleton.joint_names]
    try:
        body = find_humanoid(clip)
        links, sides = _humanoid_links(body, len(skeleton))
        head = body.joints.get("head")
    except NotHumanoidError:
        links, sides = _other_links(clip)
        head = next((joint for joint, name in enumerate(names) if name.endswith("head")), None)
    shown = sorted({joint for link in links for joint in link}) or [0]
    size = max(float(np.ptp(rest[shown], axis=0).max()), 1e-3)
    bones = [(above, rest[above], rest[joint]) for above, joint in links]
    ends = rig.leaf_ends(clip).items()
    bones += [(j, rest[j], rest[j] + end) for j, end in ends if j != head and j in shown]

    is_g1 = set(g1.SKELETON.joint_names) <= set(names)
    thinnest, thickest = (0.028, 0.04) if is_g1 else (0.004 * size, 0.028 * size)
    capsules = []
    for joint, start, end in bones:
        length = np.linalg.norm(end - start)
        if length > 1e-3 * size or len(bones) == 1:
            capsules.append((joint, start, end, np.clip(0.2 * length, thinnest, thickest)))

    def upright(joint: int, low: float, high: float, radius: float, up: np.ndarray = UP) -> None:
        start, end = rest[joint] + np.outer([low, high], up)
        capsules.append((joint, start, end, radius))

    if head is not None and head < len(skeleton):
        neck = normalize(skeleton.offsets[head])
        upright(head, 0.035 * size, 0.055 * size, 0.055 * size, UP if neck[1] > 0.7 else neck)
    if is_g1:
        for name, *shape in _G1_PARTS:
            upright(names.index(name), *shape)
    if not capsules:
        capsules.append((0, rest[0], rest[0], 0.05))
    joints, starts, stops, radii = map(np.array, zip(*capsules, strict=True))
    return Capsules(joints, starts, stops, radii, sides[joints])


def _humanoid_links(body: Humanoid, count: int) -> tuple[list[tuple[int, int]], np.ndarray]:
    """The pairs of joints to draw a bone between, and each joint's side.

    The bones run from part to part, also where a rig hangs a foot on its root. Further joints count
    if they move a mesh or, where that is unknown, belong to a hand, a foot or the head.
    """
    skeleton, links, tips = body.skeleton, set(), []
    sides = np.zeros(len(skeleton), int)

    def chain(*parts: str) -> list[int]:
        named = [body[part] for part in parts if part in body.joints]
        joints = [named[0], *(j for pair in pairwise(named) for j in body.between(*pair))]
        links.update(pairwise(joints))
        tips.append(named[-1])
        return joints

    chain("pelvis", "chest", "head")
    for side, sign in zip(SIDES, (1, -1), strict=True):
        for trunk, limb in ("pelvis", (*LEG, "toe")), ("chest", ("collar", *ARM)):
            parts = [part for name in limb if (part := f"{side}_{name}") in body.joints]
            chain(trunk, *parts)
            sides[skeleton.descendants[[body[part] for part in parts]].any(axis=0)] = sign

    shown = {joint for link in links for joint in link}
    extremities = skeleton.descendants[
        [*body.both("ankle"), *(t for t in tips if t != body["chest"])]
    ]
    lengths = np.linalg.norm(skeleton.offsets, axis=-1)
    is_short = (
        lengths < _LONGEST_EXTREMITY * np.ptp(skeleton.rest_positions()[[*shown]], axis=0).max()
    )
    skinned = skeleton.labels.skinned
    for joint, (name, parent) in enumerate(
        zip(skeleton.joint_names, skeleton.parents.tolist(), strict=True)
    ):
        belongs = name in skinned if skinned else extremities[:, joint].any() and is_short[joint]
        if belongs and parent in shown and joint not in shown:
            links.add((parent, joint))
            shown.add(joint)
    return sorted(link for link in links if max(link) < count), sides


def _other_links(clip: Clip) -> tuple[list[tuple[int, int]], np.ndarray]:
    """Every bone but those above the hips, which only place the figure. Legs have sides by name."""
    skeleton, sides = clip.skeleton, np.zeros(len(clip.skeleton), int)
    body = find_anatomy(skeleton)
    above = skeleton.path_to(body.hips)[:-1] if body else []
    if body and body.sides:
        sides = [1, -1] @ skeleton.descendants[list(body.sides)]
    parents = skeleton.parents.tolist()
    return [(parent, j) for j, parent in enumerate(parents) if j and parent not in above], sides
