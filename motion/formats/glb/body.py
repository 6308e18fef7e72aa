"""A plain body for any skeleton: a capsule around each bone, bound to the joint that turns it."""

from dataclasses import dataclass

import numpy as np

from ... import g1, rotations
from ...anatomy import find_anatomy
from ...clip import Clip
from .. import rig

_SIDES = 12
_LATITUDES = np.radians([-88, -60, -30, 0, 0, 30, 60, 88])
"""Of a capsule's rings; the second half is at the far end."""
_G1_PARTS = (
    ("pelvis_skel", -0.06, -0.04, 0.075),
    ("waist_pitch_skel", 0.1, 0.21, 0.088),
    ("waist_pitch_skel", 0.36, 0.4, 0.062),
)
"""Its pelvis, chest and head follow no bone: a joint, two heights above it, and a radius."""


@dataclass(frozen=True)
class Body:
    positions: np.ndarray
    """[V, 3] relative to the root, in the rest pose."""
    normals: np.ndarray
    joints: np.ndarray
    """[V]."""
    triangles: np.ndarray
    """[T, 3], counter-clockwise from outside."""


def build_body(clip: Clip) -> Body:
    owners, starts, ends, radii = capsules_of(clip)
    axis = rotations.normalize(ends - starts)
    axis[~axis.any(-1)] = [0, 1, 0]
    across = rotations.normalize(rotations.cross(axis, np.eye(3)[np.abs(axis).argmin(-1)]))
    frames = np.stack([across, rotations.cross(axis, across), axis], axis=1)

    latitude, longitude = np.meshgrid(_LATITUDES, np.arange(_SIDES) * 2 * np.pi / _SIDES)
    latitude, longitude = latitude.T.ravel(), longitude.T.ravel()
    sphere = np.column_stack(
        [
            np.cos(latitude) * np.cos(longitude),
            np.cos(latitude) * np.sin(longitude),
            np.sin(latitude),
        ]
    )
    normals = sphere @ frames
    far = (np.arange(len(sphere)) >= len(sphere) // 2)[:, None]
    positions = np.where(far, ends[:, None], starts[:, None]) + normals * radii[:, None, None]

    here = np.arange(len(sphere) - _SIDES)
    beside = here - here % _SIDES + (here + 1) % _SIDES
    one = np.column_stack([here, beside, beside + _SIDES, here, beside + _SIDES, here + _SIDES])
    triangles = one + len(sphere) * np.arange(len(owners))[:, None, None]
    return Body(
        positions.reshape(-1, 3),
        normals.reshape(-1, 3),
        np.repeat(owners, len(sphere)),
        triangles.reshape(-1, 3),
    )


def capsules_of(clip: Clip) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each capsule's joint [C], both ends [C, 3] and radius [C]."""
    skeleton, rest = clip.skeleton, clip.skeleton.rest_positions()
    body = find_anatomy(skeleton)
    size = max(float(np.ptp(rest, axis=0).max()), 1e-3)
    # The joints above the hips place the figure, and are no part of it.
    above = [] if body is None else [skeleton.parents[body.hips]]
    while above and above[-1] > 0:
        above.append(skeleton.parents[above[-1]])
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
