"""Writing any motion file."""

from pathlib import Path
from typing import Unpack

import numpy as np

from ..clip import Clip
from ..errors import FormatError
from ..files import StrPath, atomic_path
from .options import Note, WriteOptions, check_options


def check_writable(path: StrPath, **options: Unpack[WriteOptions]) -> None:
    """Refuse, before any work is done, a path or options that `write_clip` would refuse."""
    check_options(options, WriteOptions)
    path = Path(path)
    if path.suffix not in (".npz", ".csv"):
        raise FormatError(f"Cannot write {path}: end its name with .npz or .csv.")
    if not path.parent.is_dir():
        raise FormatError(f"Cannot write {path}: there is no folder {path.parent}.")


def write_clip(clip: Clip, path: StrPath, **options: Unpack[WriteOptions]) -> tuple[Note, ...]:
    """Write a clip in the format that the extension names. Returns what had to be changed."""
    check_writable(path, **options)
    with atomic_path(path) as partial, partial.open("wb") as file:
        if partial.suffix == ".csv":
            np.savetxt(file, clip.qpos(), "%.9g", ",")
        else:
            np.savez(
                file,
                format_version=1,
                skeleton=clip.skeleton.name,
                root_translation=clip.root_translation,
                local_rotation_xyzw=clip.local_rotation_xyzw,
                positions=clip.positions(),
                contacts=np.zeros((len(clip), 0), bool) if clip.contacts is None else clip.contacts,
                fps=clip.fps,
                joint_names=clip.skeleton.joint_names,
                parents=clip.skeleton.parents,
                offsets=clip.skeleton.offsets,
            )
    return ()
