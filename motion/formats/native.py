"""motionserve's own NPZ, which keeps everything that a clip holds."""

import zipfile
from typing import Any, BinaryIO

import numpy as np

from ...core import FormatError
from ..clip import Clip
from ..edit import frame_blocks
from ..skeleton import JointLabels, Skeleton
from ..skeletons import SKELETONS
from . import rig
from .archive import Archive
from .options import ReadContext, WriteContext

VERSION = 1


def read(archive: Archive, reading: ReadContext) -> Clip:
    """Read a clip. Raises `FormatError` for damage or a newer version."""
    reading.format = "motionserve NPZ"
    if "format_version" in archive and (version := archive.scalar("format_version")) != VERSION:
        raise FormatError(
            f"it has clip format {version:g}, and this motionserve reads format {VERSION}. "
            "Upgrade motionserve."
        )
    names = tuple(archive.names("joint_names"))
    joints = len(names)
    name = "".join(archive.names("skeleton")) if "skeleton" in archive else reading.path.stem
    parents, offsets = archive.numbers("parents", joints), archive.numbers("offsets", joints, 3)
    skeleton = Skeleton(name, names, parents, offsets, _labels(archive, names))
    rig.depth_first(skeleton.parents.tolist())
    skeleton = next((known for known in SKELETONS.values() if known.matches(skeleton)), skeleton)

    local = archive.numbers("local_rotation_xyzw", None, joints, 4)
    length = np.sqrt(np.vecdot(local, local))
    if (error := np.abs(length - 1)).max() > 0.1:
        frame = np.argwhere(error > 0.1)[0, 0]
        raise FormatError(f"local_rotation_xyzw is not of unit length in frame {frame}.")
    if error.max() > 1e-9:
        local /= length[..., None]

    def optional(key: str, *shape: int) -> np.ndarray | None:
        return archive.numbers(key, *shape) if key in archive and archive.array(key).size else None

    return Clip(
        skeleton,
        archive.numbers("root_translation", len(local), 3),
        local,
        reading.stated_fps(archive.scalar("fps")),
        optional("contacts", len(local), 4),
        optional("local_translation", len(local), joints, 3),
        optional("bone_ends", joints, 3),
    )


def _labels(archive: Archive, joint_names: tuple[str, ...]) -> JointLabels:
    bones, skinned = (
        archive.names(key) if key in archive else [] for key in ("vrm_bones", "skinned_joints")
    )
    named = {bone: joint for bone, joint in zip(bones, joint_names, strict=False) if bone}
    return JointLabels(named, frozenset(skinned).intersection(joint_names))


def write(clip: Clip, file: BinaryIO, writing: WriteContext) -> None:
    """Write a clip, with its world positions for other programs."""
    labels = clip.skeleton.labels
    bone_of = {joint: bone for bone, joint in labels.bones.items()}
    arrays: dict[str, Any] = {
        "format_version": VERSION,
        "skeleton": clip.skeleton.name,
        "joint_names": clip.skeleton.joint_names,
        "parents": clip.skeleton.parents,
        "offsets": clip.skeleton.offsets,
        "vrm_bones": [bone_of.get(j, "") for j in clip.skeleton.joint_names] if bone_of else None,
        "skinned_joints": sorted(labels.skinned) or None,
        "fps": float(clip.fps),
        "root_translation": clip.root_translation,
        "local_rotation_xyzw": clip.local_rotation_xyzw,
        "contacts": np.zeros((len(clip), 0), bool) if clip.contacts is None else clip.contacts,
        "local_translation": clip.local_translation,
        "bone_ends": clip.bone_ends,
        **writing.extras,
    }
    np.savez(file, **{key: array for key, array in arrays.items() if array is not None})

    # The positions are computed and written a block at a time, so that a long clip fits in memory.
    shape = (len(clip), len(clip.skeleton), 3)
    with (
        zipfile.ZipFile(file, "a") as archive,
        archive.open("positions.npy", "w", force_zip64=True) as member,
    ):
        header = {"descr": np.dtype(float).str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(member, header)
        for block in frame_blocks(len(clip), len(clip.skeleton) // 8 + 1):
            member.write(clip[block].positions().tobytes())
