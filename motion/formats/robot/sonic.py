"""A SONIC reference motion: a folder of CSV files at 50 Hz, in Isaac Lab's joint order."""

import re
from pathlib import Path

import numpy as np

from ....core import (
    FormatError,
    decode_text,
    drop_partial_row,
    load_bytes,
    read_small_text,
    read_table,
)
from ... import g1
from ...clip import Clip
from ..limits import max_frames
from ..options import ReadContext, WriteContext
from ..rows import write_rows
from . import detect_layout
from .joints import (
    HINGES,
    ORDERS,
    bare_name,
    named_columns,
    numbered_columns,
    qpos_to_write,
    to_mujoco_order,
)
from .links import angular_velocity, link_poses, velocity

FPS = 50.0
FILES = ("joint_pos.csv", "body_pos.csv", "body_quat.csv")
"""The files that hold the motion; the others follow from them."""

_BODIES = np.array([0, 4, 10, 18, 5, 11, 19, 9, 16, 22, 28, 17, 23, 29])
"""The links that NVIDIA's own motions track. Isaac Lab's link n is turned by its joint n - 1."""


def read(folder: Path, reading: ReadContext) -> Clip:
    """Read a SONIC folder. Raises `FormatError`, naming the file, for damage."""
    reading.format = "SONIC folder"
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise FormatError(f"a folder is read as a SONIC motion, and this one has no {missing[0]}.")
    angles, position, wxyz = parts = [_read_file(folder / name, reading) for name in FILES]
    frames = min(map(len, parts))
    if frames < max(map(len, parts)):
        counts = f"{len(angles)}, {len(position)} and {len(wxyz)}"
        reading.truncated(f"{', '.join(FILES)} must have the same frames, and have {counts}")
    if (metadata := folder / "metadata.txt").is_file() and metadata.stat().st_size:
        declared = re.search(r"Total timesteps: *(\d{1,15})", read_small_text(metadata))
        reading.check_frame_count(int(declared[1]) if declared else None, frames)
    qpos = np.hstack([part[:frames] for part in (position, wxyz, angles)])
    if not position.any():
        reading.note("body_pos.csv is all zero, so the robot is put on the floor and cannot travel")
        qpos[:, 2] = -g1.forward_kinematics(qpos)[0][..., 1].min(1)
    return Clip.from_qpos(qpos, fps=reading.option("source_fps") or FPS)


def _read_file(path: Path, reading: ReadContext) -> np.ndarray:
    """The columns of one of `FILES` that go into qpos."""
    try:
        text = drop_partial_row(decode_text(load_bytes(path)), reading.truncated)
        table = read_table(text, max_frames(len(g1.SKELETON))).without_text()
        names, width = table.names, len(table.columns)
        values = table.numbers(range(width))

        if path.name == "joint_pos.csv":
            given = reading.option("joint_order")
            if given or not (hinges := named_columns(names)):
                order = ORDERS[given or "isaaclab"].tolist()
                if width != len(order):
                    raise FormatError(f"it has {width} columns where {len(order)} belong.")
                hinges = dict(zip(numbered_columns(names), order, strict=True))
            detect_layout.check_radians(angles := values[:, list(hinges)], table.lines)
            return to_mujoco_order(angles, hinges.values())
        each = 3 if path.name == "body_pos.csv" else 4
        if width % each:
            raise FormatError(f"it has {width} columns, and each body takes {each}.")
        if each == 3:
            return values[:, _pelvis_columns(names, "xyz") or [0, 1, 2]] * (reading.unit() or 1)
        given = {"wxyz": [0, 1, 2, 3], "xyzw": [3, 0, 1, 2]}.get(reading.option("quaternion_order"))
        columns = given or _pelvis_columns(names, "wxyz") or [0, 1, 2, 3]
        return detect_layout.unit_quaternions(values[:, columns], table.lines)
    except FormatError as error:
        raise FormatError(f"in {path.name}, {error}") from None


def _pelvis_columns(names: list[str], parts: str) -> list[int] | None:
    """Where a header has these parts of body 0, if it names them all."""
    bare = [bare_name(name) for name in names]
    wanted = [f"body0{part}" for part in parts]
    return [bare.index(name) for name in wanted] if set(wanted) <= set(bare) else None


def write(clip: Clip, folder: Path, writing: WriteContext) -> None:
    """Make `folder`, and write the joints' and bodies' poses and velocities into it."""
    qpos = qpos_to_write(clip, writing)
    angles, links = qpos[:, 7 + ORDERS["isaaclab"]], np.append(0, ORDERS["isaaclab"] + 1)[_BODIES]
    positions, wxyz = (each[:, links] for each in link_poses(qpos))

    def bodies(parts: str, infix: str = "") -> list[str]:
        return [f"body_{body}_{infix}{part}" for body in range(len(_BODIES)) for part in parts]

    tables = {
        "joint_pos": ([f"joint_{n}" for n in range(HINGES)], angles),
        "joint_vel": ([f"joint_vel_{n}" for n in range(HINGES)], velocity(angles, clip.fps)),
        "body_pos": (bodies("xyz"), positions),
        "body_quat": (bodies("wxyz"), wxyz),
        "body_lin_vel": (bodies("xyz", "vel_"), velocity(positions, clip.fps)),
        "body_ang_vel": (bodies("xyz", "angvel_"), angular_velocity(wxyz, clip.fps)),
    }
    folder.mkdir()
    for name, (header, values) in tables.items():
        with (folder / f"{name}.csv").open("wb") as file:
            file.write(f"{','.join(header)}\n".encode())
            rows = values.reshape(len(clip), -1)
            write_rows(file, rows, ",".join(["%.7f"] * len(header)), 7)
    (folder / "metadata.txt").write_text(
        f"Body part indexes:\n[{' '.join(map(str, _BODIES))}]\n\nTotal timesteps: {len(clip)}\n"
    )
