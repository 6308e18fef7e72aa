"""The `.mbstyle` file of motion-bricks.cpp, in which the released styles come."""

import re

import numpy as np

from ..core import FormatError, InputError, StrPath, sha256_of
from ..core.gguf_file import read_gguf
from ..motion import g1
from .style import DURATIONS, MAX_FRAMES, Style

SUFFIX = ".mbstyle"


def read_mbstyle(path: StrPath) -> Style:
    """Read an `.mbstyle` file, whose speed and headings already have NVIDIA's corrections.

    A name that is not valid here is put in lower case, with `_` for other characters. Raises
    `FormatError` for a damaged file.
    """
    file = read_gguf(path, "style")
    tensors = file.tensors
    _check_tensors(tensors, path)
    name, speed = (file.metadata.get(f"motionbricks.style_{key}") for key in ("name", "speed"))
    if not (isinstance(name, str) and name and isinstance(speed, int | float)):
        raise FormatError(f"{path} is damaged: it lacks the style's name or speed.")
    allowed = tensors["allowed_tokens"]
    if not np.isin(allowed, (0, 1)).all():
        raise FormatError(f"{path} is damaged: allowed_tokens must hold only 0 and 1.")
    try:
        return Style(
            name=re.sub(r"[^a-z0-9_-]+", "_", name.lower()).lstrip("_-")[:64] or "style",
            speed=round(float(speed), 6),  # 0.3, not float32's 0.30000001192
            positions=np.array(tensors["global_joint_positions"]),
            rotations=np.array(tensors["global_joint_rotations"]).reshape(
                -1, len(g1.SKELETON), 3, 3
            ),
            headings=np.array(tensors["global_headings"]),
            track=np.array(tensors["global_root_positions"][:, ::2]),
            durations=tuple(n for n, on in zip(DURATIONS, allowed, strict=True) if on),
            source_sha256=(sha256_of(path),),
        )
    except InputError as error:
        raise FormatError(f"{path} is damaged. {error}") from error


def _check_tensors(tensors: dict[str, np.ndarray], path: StrPath) -> None:
    frames, joints = np.size(tensors.get("global_headings", ())), len(g1.SKELETON)
    shapes = {
        "allowed_tokens": (len(DURATIONS),),
        "global_headings": (frames,),
        "global_joint_positions": (frames, joints, 3),
        "global_joint_rotations": (frames, joints, 9),
        "global_root_positions": (frames, 3),
    }
    if missing := sorted(shapes.keys() - tensors.keys()):
        raise FormatError(f"{path} is damaged: it lacks the tensor {missing[0]}.")
    if unknown := sorted(tensors.keys() - shapes.keys()):
        raise FormatError(f"{path} has the tensor {unknown[0]!r:.80}, which a style has not.")
    if frames > MAX_FRAMES:
        raise FormatError(f"{path} has {frames:,} frames; a style has at most {MAX_FRAMES:,}.")
    for name, shape in shapes.items():
        if tensors[name].shape != shape:
            raise FormatError(
                f"{path} is damaged: {name} has shape {list(tensors[name].shape)}, "
                f"not {list(shape)}."
            )
