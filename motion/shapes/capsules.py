"""A plain figure for any skeleton: a capsule around each bone."""

import numpy as np

from .. import g1
from ..clip import Clip
from ..formats import rig
from ..humanoid import find_anatomy

_G1_PARTS = (
    ("pelvis_skel", -0.06, -0.04, 0.075),
    ("waist_pitch_skel", 0.1, 0.21, 0.088),
    ("waist_pitch_skel", 0.36, 0.4, 0.062),
)
"""Its pelvis, chest and head follow no bone: a joint, two heights above it, and a radius."""


def capsules_of(clip: Clip) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each capsule's joint [C], start [C, 3], end [C, 3] and radius [C], in metres.

    Points are in the rest pose, relative to the root.
    """
    skeleton, rest = clip.skeleton, clip.skeleton.rest_positions()
    body = find_anatomy(skeleton)
    size = max(float(np.ptp(rest, axis=0).max()), 1e-3)
    # The joints above the hips place the figure, and are no part of it.
    above = skeleton.path_to(body.hips)[:-1] if body else []
    bones = [(int(p), rest[p], rest[j]) for j, p in enumerate(skeleton.parents) if j]
    names = [name.lower() for name in skeleton.joint_names]
    head = next((joint for joint, name in enumerate(names) if name.endswith("head")), None)
    ends = rig.leaf_ends(clip)
    bones += [
        (joint, rest[joint], rest[joint] + end) for joint, end in ends.items() if joint != head
    ]

    is_g1 = set(g1.SKELETON.joint_names) <= set(names)
    thinnest, thickest = (0.028, 0.04) if is_g1 else (0.004 * size, 0.028 * size)
    capsules = []
    for joint, start, end in bones:
        length = np.linalg.norm(end - start)
        if joint not in above and (length > 1e-3 * size or len(bones) == 1):
            capsules.append((joint, start, end, np.clip(0.2 * length, thinnest, thickest)))

    def upright(joint: int, low: float, high: float, radius: float) -> None:
        start, end = rest[joint] + np.outer([low, high], [0, 1, 0])
        capsules.append((joint, start, end, radius))

    if head is not None:
        upright(head, 0.035 * size, 0.055 * size, 0.055 * size)
    if is_g1:
        for name, *shape in _G1_PARTS:
            upright(names.index(name), *shape)
    if not capsules:
        capsules.append((0, rest[0], rest[0], 0.05))
    owners, starts, stops, radii = map(np.array, zip(*capsules, strict=True))
    return owners, starts, stops, radii
