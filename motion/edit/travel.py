"""A figure's position and heading on the ground, and moving it there.

Ground vectors are complex, as `geometry.ground` describes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...core import InputError
from ..clip import Clip
from ..geometry import rotations
from ..geometry.directions import FORWARD, LEFT, UP
from ..geometry.ground import on_ground, unit
from ..humanoid import find_anatomy, sampled_positions
from .root_motion import world_track

MAX_POINTS = 32
_FOOT_WEIGHT = 2.0


def moved(clip: Clip, turn: np.ndarray | complex, shift: np.ndarray | complex) -> Clip:
    """The clip rotated about the origin by the unit vector `turn`, and then shifted by `shift`.

    Each is one ground vector, or one a frame [F].
    """
    root, local = clip.root_translation.copy(), clip.local_rotation_xyzw.copy()
    ground = turn * on_ground(root) + shift
    root[:, 0], root[:, 2] = np.imag(ground), np.real(ground)
    # About +Y, a turn multiplies the quaternion's w + iy and z + ix by its square root.
    half = np.sqrt(turn + 0j)
    for real, imaginary in ((3, 1), (2, 0)):
        pair = half * (local[:, 0, real] + 1j * local[:, 0, imaginary])
        local[:, 0, real], local[:, 0, imaginary] = pair.real, pair.imag
    return replace(clip, root_translation=root, local_rotation_xyzw=local)


@dataclass(frozen=True, eq=False)
class BodyLayout:
    """The joints and weights by which poses of one skeleton, humanoid or not, are compared and
    placed.
    """

    hips: int
    """The joint where legs and trunk meet. Any above it only place the body in the world."""
    leftward: np.ndarray
    """[3] in the frame of the hips."""
    feet: np.ndarray
    """The joints [4] that contacts refer to, or none [0]."""
    points: np.ndarray
    """The joints [P] by which poses are compared."""
    weights: np.ndarray
    """[P], which add up to 1."""
    size: float
    """Metres: the usual greatest extent of the joints, which is nearly a human's height."""

    @classmethod
    def of(cls, clips: Sequence[Clip]) -> Self:
        """Measure clips of one skeleton. Raises `InputError` if it has no bones."""
        longest = max(clips, key=len)
        skeleton, anatomy = longest.skeleton, find_anatomy(longest)
        forks = np.bincount(skeleton.parents[1:], minlength=len(skeleton)) > 1
        hips = anatomy.hips if anatomy else int(forks.argmax())
        feet = anatomy.feet if anatomy else np.zeros(0, np.intp)

        poses, inside = sampled_positions(longest, 64)[1], skeleton.descendants[hips]
        # A joint counts for as much as its bone is long, so that fingers do not outweigh legs.
        weights = np.linalg.norm(poses - poses[:, skeleton.parents], axis=-1).mean(0) * inside
        weights[hips] = 0
        if weights.sum() < 1e-6:
            raise InputError("The skeleton has no bones, so its poses cannot be compared.")
        weights[hips] = weights.max() / 2
        weights[feet] = _FOOT_WEIGHT * weights.max() / 2
        points = np.sort(np.argsort(-weights, kind="stable")[:MAX_POINTS])
        points = points[weights[points] > 1e-3 * weights.max()]
        size = float(np.median(np.ptp(poses[:, points], axis=1).max(-1)))

        sides = anatomy.leftward(poses.swapaxes(0, 1)) if anatomy else np.zeros(3)
        leftward = _leftward(clips, hips, longest[:: -(-len(longest) // 64)], sides)
        return cls(hips, leftward, feet, points, weights[points] / weights[points].sum(), size)

    def track(self, clip: Clip) -> tuple[np.ndarray, np.ndarray]:
        """The ground position [F] of the hips, and the unit vector [F] that they face along."""
        position, xyzw = world_track(clip, self.hips)
        return on_ground(position), -1j * unit(on_ground(rotations.rotate(xyzw, self.leftward)))

    def rooted(self, clip: Clip) -> Clip:
        """The same world positions of the body, with its travel and heading on joint 0."""
        if self.hips == 0:
            return clip
        parents, carriers = clip.skeleton.parents, clip.skeleton.path_to(self.hips)[:-1]
        ground, facing = self.track(clip)
        at_origin = moved(clip, facing.conj(), -ground * facing.conj())
        local, bones = clip.local_rotation_xyzw.copy(), clip.translations()
        for joint in np.flatnonzero(np.isin(parents, carriers)):
            bones[:, joint], local[:, joint] = world_track(at_origin, int(joint))
        bones[:, carriers], local[:, carriers] = 0, rotations.IDENTITY_XYZW
        root = np.zeros((len(clip), 3))
        still = replace(
            clip, root_translation=root, local_rotation_xyzw=local, local_translation=bones
        )
        return moved(still, facing, ground)


def _leftward(clips: Sequence[Clip], hips: int, sample: Clip, sides: np.ndarray) -> np.ndarray:
    """The left axis in the hips' frame: from the vectors `sides` between the legs of `sample`, or
    else from the direction of travel, or else a level axis.
    """
    undo = rotations.invert_xyzw(world_track(sample, hips)[1])
    found = rotations.rotate(undo, sides).mean(0)
    if np.linalg.norm(found) > 1e-3:
        return rotations.normalize(found)
    found = np.zeros(3)
    for clip in clips:
        position, xyzw = world_track(clip, hips)
        beside = rotations.cross(UP, np.diff(position, axis=0))
        found += rotations.rotate(rotations.invert_xyzw(xyzw[:-1]), beside).sum(0)
    if np.linalg.norm(found) > 0.5:
        return rotations.normalize(found)
    return FORWARD if abs(rotations.rotate(undo, UP).mean(0)[0]) > 0.7 else LEFT
