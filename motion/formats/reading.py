"""Reading any motion file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np

from .. import g1
from ..clip import Clip
from ..errors import FormatError
from ..files import StrPath
from ..skeleton import Skeleton
from .options import Note, Reading, ReadOptions, check_options


@dataclass(frozen=True)
class ClipFile:
    """A clip, and what was learnt while reading it."""

    clip: Clip
    format: str
    """In words, such as "BVH" or "Unitree CSV"."""
    notes: tuple[Note, ...]
    """Everything that was inferred, assumed or put right."""
    animations: tuple[str, ...] = ()
    """The names of all the animations in a GLB."""


def read_clip(path: StrPath, **options: Unpack[ReadOptions]) -> Clip:
    """The motion in a file, in metres with +Y up. `read_clip_file` also tells what was inferred."""
    return read_clip_file(path, **options).clip


def read_clip_file(path: StrPath, **options: Unpack[ReadOptions]) -> ClipFile:
    check_options(options, ReadOptions)
    reading = Reading(Path(path), options)
    if reading.path.suffix == ".csv":
        fps = reading.assumed_fps(30, "the usual rate")
        clip = Clip.from_qpos(np.loadtxt(path, delimiter=",", ndmin=2), fps=fps)
        return ClipFile(clip, "MuJoCo qpos CSV", tuple(reading.notes))
    if reading.path.suffix != ".npz":
        raise FormatError(f"Cannot read {path}: only .npz and .csv are read.")
    with np.load(path) as file:
        names = tuple(file["joint_names"].tolist())
        skeleton = Skeleton(str(file["skeleton"]), names, file["parents"], file["offsets"])
        clip = Clip(
            g1.SKELETON if skeleton.matches(g1.SKELETON) else skeleton,
            file["root_translation"],
            file["local_rotation_xyzw"],
            float(file["fps"]),
            file["contacts"] if file["contacts"].size else None,
        )
    return ClipFile(clip, "motionserve NPZ", ())
