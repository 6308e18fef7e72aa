"""SOMA's two sizes and its two sets of joint frames. Rotations are matrices [..., J, 3, 3].

Our skeletons are in the *standard T-pose*: with no joint rotated, every frame is the world's. In
SOMA's own BVH files the frames are *native*: they point along the bones.
"""

import numpy as np

from ..core import InputError
from .clip import Clip
from .geometry import rotations
from .skeleton import Skeleton, joint_records
from .skeletons import SKELETONS

SMALL, FULL = SKELETONS["somaskel30"], SKELETONS["somaskel77"]
SUBSET = FULL.indices(SMALL.joint_names)
"""[30] where the small skeleton's joints stand in the full one."""


def _matrices(key: str) -> np.ndarray:
    xyzw = [joint.get(key, rotations.IDENTITY_XYZW) for joint in joint_records(FULL.name).values()]
    return rotations.xyzw_to_matrix(rotations.normalize(np.array(xyzw)))


RELAXED_HANDS = _matrices("relaxed_xyzw")
"""[77, 3, 3] local rotations: the T-pose with its fingers slightly curled."""
NATIVE_FRAMES = _matrices("native_xyzw")
"""[77, 3, 3] the world rotation of each native frame in the T-pose."""
NATIVE = Skeleton(
    "somaskel77-native",
    FULL.joint_names,
    FULL.parents,
    np.array([joint["native_offset"] for joint in joint_records(FULL.name).values()]),
)
"""The full skeleton with its offsets in native frames, for native rotations."""


def to_full(local30: np.ndarray) -> np.ndarray:
    """Local rotations of all 77 joints from those of 30. The others take `RELAXED_HANDS`."""
    SMALL.check_shape(local30, (3, 3), "rotations")
    local77 = np.broadcast_to(RELAXED_HANDS, (*local30.shape[:-3], *RELAXED_HANDS.shape)).copy()
    local77[..., SUBSET, :, :] = local30
    return local77


def to_small(local77: np.ndarray) -> np.ndarray:
    """Local rotations of the 30 joints from those of 77. The fingers come out straight."""
    FULL.check_shape(local77, (3, 3), "rotations")
    return local77[..., SUBSET, :, :]


def full_contacts(contacts: np.ndarray) -> np.ndarray:
    """[..., 6] from [..., 4]: each foot's ankle, toe base and toe end, which copies the base."""
    return contacts[..., [0, 1, 1, 2, 3, 3]]


def resized(clip: Clip) -> Clip:
    """A clip of either SOMA skeleton on the other.

    Raises `InputError` for another skeleton, or for animated bone lengths.
    """
    if clip.skeleton.matches(SMALL):
        skeleton, convert = FULL, to_full
    elif clip.skeleton.matches(FULL):
        skeleton, convert = SMALL, to_small
    else:
        raise InputError(f"Expected a clip of {SMALL.name} or {FULL.name}, not {clip!r:.80}.")
    if clip.local_translation is not None:
        raise InputError("This clip animates its bones' lengths, which the other size cannot keep.")
    local = rotations.matrix_to_xyzw(convert(rotations.xyzw_to_matrix(clip.local_rotation_xyzw)))
    return Clip(
        skeleton, clip.root_translation, rotations.continuous(local), clip.fps, clip.contacts
    )


def to_standard_tpose(native_local: np.ndarray) -> np.ndarray:
    """The local rotations that give `FULL` the pose that these give `NATIVE`."""
    return _reframed(native_local, NATIVE_FRAMES.mT)


def from_standard_tpose(standard_local: np.ndarray) -> np.ndarray:
    """The local rotations that give `NATIVE` the pose that these give `FULL`."""
    return _reframed(standard_local, NATIVE_FRAMES)


def _reframed(local: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Local rotations after each world rotation is multiplied by `change` on its right."""
    FULL.check_shape(local, (3, 3), "rotations")
    undo_parent = change[FULL.parents].mT
    undo_parent[0] = np.eye(3)
    return undo_parent @ local @ change
