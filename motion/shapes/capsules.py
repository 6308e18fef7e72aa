"""A plain figure for any skeleton: a capsule around each bone of its body."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .. import g1
from ..clip import Clip
from ..formats import rig
from ..geometry.directions import UP
from ..geometry.rotations import normalize
from ..humanoid import ARM, LEG, SIDES, Anatomy, find_anatomy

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
    body = find_anatomy(clip)
    head = next((joint for joint, name in enumerate(names) if name.endswith("head")), None)
    if body and not body.problem:
        links, head = _humanoid_links(body), body.joints.get("head")
    else:  # the joints above the hips place the figure, and are no part of it
        placing = skeleton.path_to(body.hips)[:-1] if body else []
        links = [(p, j) for j, p in enumerate(skeleton.parents.tolist()) if j and p not in placing]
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

    def upright(joint: int, low: float, high: float, radius: float, *, up: np.ndarray = UP) -> None:
        start, end = rest[joint] + np.outer([low, high], up)
        capsules.append((joint, start, end, radius))

    if head is not None and head < len(skeleton):
        neck = normalize(skeleton.offsets[head])
        upright(head, 0.035 * size, 0.055 * size, 0.055 * size, up=UP if neck[1] > 0.7 else neck)
    if is_g1:
        for name, *shape in _G1_PARTS:
            upright(names.index(name), *shape)
    if not capsules:
        capsules.append((0, rest[0], rest[0], 0.05))
    joints, starts, stops, radii = map(np.array, zip(*capsules, strict=True))
    return Capsules(joints, starts, stops, radii, body.sides[joints] if body else 0 * joints)


def _humanoid_links(body: Anatomy) -> list[tuple[int, int]]:
    """The pairs of joints to draw a bone between.

    The bones run from part to part, also where a rig hangs a foot on its root. Further joints count
    if they move a mesh or, where that is unknown, belong to a hand, a foot or the head.
    """
    chains = [["pelvis", "chest", "head"]]
    for side in SIDES:
        chains.append(["pelvis", *(f"{side}_{part}" for part in (*LEG, "toe"))])
        chains.append(["chest", *(f"{side}_{part}" for part in ("collar", *ARM))])
    skeleton, links = body.skeleton, set()
    for parts in chains:
        for above, below in pairwise(body[part] for part in parts if part in body.joints):
            links.update(pairwise([above, *body.between(above, below)]))
    shown = {joint for link in links for joint in link}

    if skinned := skeleton.labels.skinned:
        belongs = np.isin(skeleton.joint_names, list(skinned))
    else:
        tips = [j for part, j in body.joints.items() if part.endswith(("ankle", "wrist", "head"))]
        size = np.ptp(skeleton.rest_positions()[list(shown)], axis=0).max()
        is_short = np.linalg.norm(skeleton.offsets, axis=-1) < _LONGEST_EXTREMITY * size
        belongs = skeleton.descendants[tips].any(axis=0) & is_short
    for joint, parent in enumerate(skeleton.parents.tolist()):
        if belongs[joint] and parent in shown and joint not in shown:
            links.add((parent, joint))
            shown.add(joint)
    return sorted(link for link in links if max(link) < body.clip_joints)
