"""A skinned mesh of capsules, for clips that have no character. Each follows one joint."""

from dataclasses import dataclass

import numpy as np

from ..clip import Clip
from ..geometry import rotations
from .capsules import capsules_of

_SIDES = 12
_LATITUDES = np.radians([-89.8, -60, -30, 0, 0, 30, 60, 89.8])
"""Of a capsule's rings; the second half is at the far end."""


@dataclass(frozen=True)
class BodyMesh:
    """A triangle mesh in which each vertex is bound to one joint. Metres."""

    positions: np.ndarray
    """[V, 3] relative to the root, in the rest pose."""
    normals: np.ndarray
    joints: np.ndarray
    """[V]."""
    triangles: np.ndarray
    """[T, 3], counter-clockwise from outside."""
    sides: np.ndarray
    """[V] as `Capsules` has them."""


def build_body_mesh(clip: Clip) -> BodyMesh:
    """A mesh with a capsule around each of the clip's bones."""
    capsules = capsules_of(clip)
    owners, starts, ends, radii = capsules.joints, capsules.starts, capsules.ends, capsules.radii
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
    return BodyMesh(
        positions.reshape(-1, 3),
        normals.reshape(-1, 3),
        np.repeat(owners, len(sphere)),
        triangles.reshape(-1, 3),
        np.repeat(capsules.sides, len(sphere)),
    )
