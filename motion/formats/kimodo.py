"""Kimodo's NPZ: world positions and rotation matrices. The joint count tells the skeleton."""

from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from ...core import FormatError
from ..clip import Clip
from ..edit import frame_blocks
from ..geometry import rotations
from ..skeletons import SKELETONS, skeleton_with
from .archive import Archive, checked_numbers, without_batch_axis
from .options import ReadContext, WriteContext

FPS = 30.0
ROTATION_KEYS = ("global_rot_mats", "local_rot_mats")


def read(archive: Archive, reading: ReadContext) -> Clip:
    """Read a clip from world or local rotation matrices. Raises `FormatError` for damage."""
    reading.format = "Kimodo NPZ"

    def numbers(key: str, *shape: int | None) -> np.ndarray:
        return checked_numbers(without_batch_axis(archive.array(key), key, len(shape)), key, *shape)

    key = next(key for key in ROTATION_KEYS if key in archive)
    matrices = numbers(key, None, None, 3, 3)
    frames, joints = matrices.shape[:2]
    skeleton = skeleton_with(joints)
    posed = numbers("posed_joints", frames, joints, 3) if "posed_joints" in archive else None
    root = numbers("root_positions", frames, 3) if posed is None else posed[:, 0].copy()
    local = np.empty((frames, joints, 4))
    for block in frame_blocks(frames, joints):
        part = matrices[block]
        skew = np.abs(part @ part.mT - np.eye(3)).max((1, 2, 3))
        if (bad := np.flatnonzero((skew > 0.1) | (np.linalg.det(part).min(1) < 0))).size:
            raise FormatError(f"{key} is not all rotations in frame {block.start + bad[0]}.")
        relative = skeleton.local_rotations(part) if key == "global_rot_mats" else part
        local[block] = rotations.matrix_to_xyzw(relative)

    contacts = None
    if "foot_contacts" in archive:
        contacts = numbers("foot_contacts", frames, None) > 0.5
        if contacts.shape[1] == 6:  # SOMA-77 repeats each toe for its tip
            contacts = contacts[:, [0, 1, 3, 4]]
    clip = Clip(skeleton, root, local, reading.archive_fps(archive, FPS), contacts)
    return clip if posed is None else _with_bones_of(clip, posed, reading)


def _with_bones_of(clip: Clip, posed: np.ndarray, reading: ReadContext) -> Clip:
    """The clip with the bones that `posed` shows, if they are not the named skeleton's."""
    positions, world = clip[:1].forward_kinematics()
    if np.abs(positions[0] - posed[0]).max() < 5e-4:
        return clip
    parents = clip.skeleton.parents
    offsets = np.einsum("jba,jb->ja", world[0, parents], posed[0] - posed[0, parents])
    offsets[0] = 0
    reading.note(f"its bones are not those of {clip.skeleton.name}; measured them in frame 0")
    skeleton = replace(clip.skeleton, name=f"{clip.skeleton.name}-like", offsets=offsets)
    return replace(clip, skeleton=skeleton)


def write(clip: Clip, file: BinaryIO, writing: WriteContext) -> None:
    """Write Kimodo's arrays. Raises `FormatError` unless the skeleton is a named one."""
    if not any(known.matches(clip.skeleton) for known in SKELETONS.values()):
        raise FormatError(
            f"Kimodo's NPZ holds only {', '.join(SKELETONS)}, and this clip has another skeleton. "
            "Leave out --dialect."
        )
    shape = (len(clip), len(clip.skeleton), 3)
    posed = np.empty(shape, np.float32)
    world, local = np.empty((2, *shape, 3), np.float32)
    for block in frame_blocks(*shape[:2]):
        posed[block], world[block] = clip[block].forward_kinematics()
        local[block] = rotations.xyzw_to_matrix(clip.local_rotation_xyzw[block])
    arrays: dict[str, Any] = {} if clip.contacts is None else {"foot_contacts": clip.contacts}
    np.savez(
        file,
        posed_joints=posed,
        global_rot_mats=world,
        local_rot_mats=local,
        root_positions=posed[:, 0],
        fps=float(clip.fps),
        **arrays,
    )
