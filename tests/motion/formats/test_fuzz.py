"""Seeded damage to a file of every format gives a clip or a clear error, and nothing else.

Set FUZZ_ROUNDS for a longer run.
"""

import gzip
import os
import random
import re
from contextlib import suppress

import numpy as np
import pytest

from motionserve.motion import FormatError, g1, read_clip, write_clip
from motionserve.motion.formats import read_meshes
from motionserve.motion.skeletons import named_skeleton
from support.motion_files import (
    estimated_points,
    human,
    join_glb,
    robot,
    robot_qpos,
    split_glb,
    stretchy,
    textured_character,
)

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 60))
WORDS = [b"", b"0", b"-1", b"1e999", b"1e-320", b"9" * 11, b"9" * 400, b"nan", b"{", b"}", b"["]
WORDS += [b"]", b'"', b",", b";", b"\n", b"\r", b"\0", b"\xff", b"#", b".", b"-", b"\xc2\x85"]
WORDS += [b"ROOT", b"JOINT", b"End Site", b"MOTION", b"GLOBAL", b"OFFSET", b"CHANNELS", b"\x1c"]
VALUES = [None, True, -1, 0, 1, 2, 7, 2**31, 10**30, 1e-40, 1e12, 0.5, "", "x\n", [], {}, [0], [[]]]
VALUES += [[0, 0, 0], [1e12] * 3, [0, 0, 0, 0], [0] * 16, 5121, 5125, "CUBICSPLINE", "scale"]


def damaged_bytes(data, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, kind = rng.randrange(len(data) + 1), rng.randrange(8)
        lines = data.split(b"\n")
        line = rng.randrange(len(lines))
        if kind == 0:
            data = data[:at]
        elif kind == 1:
            data = data[:at] + rng.randbytes(size := rng.choice([1, 4])) + data[at + size :]
        elif kind == 2:
            data = data[:at] + rng.choice(WORDS) + data[at:]
        elif kind == 3:
            data = b"\n".join(lines[:line] + lines[line + rng.choice([1, 1, 3]) :])
        elif kind == 4:
            data = b"\n".join([*lines[:line], rng.choice(lines), *lines[line:]])
        elif kind == 5:
            data = b"\n".join([*lines[:line], rng.choice(WORDS), *lines[line + rng.randrange(2) :]])
        elif word := re.compile(rb"[\w.]+").search(data, at):
            data = data[: word.start()] + rng.choice(WORDS) + data[word.end() :]
    return data


def damaged_json(data, rng):
    gltf, binary = split_glb(data)
    for _ in range(rng.choice([1, 1, 3])):
        parent, key = gltf, rng.choice(list(gltf))
        while isinstance(child := parent[key], dict | list) and child and rng.random() < 0.9:
            parent, key = (
                child,
                rng.choice(list(child) if type(child) is dict else range(len(child))),
            )
        if type(parent) is dict and rng.random() < 0.3:
            key = rng.choice(["scale", "matrix", "rotation", "byteStride", "normalized", "sparse"])
        parent[key] = rng.choice(VALUES)
        gltf = split_glb(join_glb(gltf, b""))[0]  # so that no two places share a value
    return join_glb(gltf, binary)


def damaged_arrays(path, rng):
    with np.load(path) as file:
        arrays = dict(file)
    key = rng.choice(list(arrays))
    array = np.atleast_1d(arrays.pop(key))
    changed = [array[1:], array[..., 1:], array[None], array[:0], array.T, array.astype("U3")]
    changed += [np.zeros_like(array), array.astype(object), np.zeros(array.shape, complex)]
    changed += [np.full(array.shape, value) for value in (np.nan, 1e300, 1e11, -1, 1e-300, True)]
    np.savez(path, **arrays, **({key: rng.choice(changed)} if rng.random() < 0.9 else {}))


def tracking(path):
    qpos = robot_qpos(3)
    bodies = {"body_pos_w": qpos[:, None, :3], "body_quat_w": qpos[:, None, 3:7]}
    np.savez(path, fps=[50], joint_pos=qpos[:, 7:], body_names=["pelvis"], **bodies)


def gmr(path):
    qpos = robot_qpos(3)
    np.savez(
        path, fps=30, root_pos=qpos[:, :3], root_rot=qpos[:, [4, 5, 6, 3]], dof_pos=qpos[:, 7:]
    )


def writer(clip, **options):
    return lambda path: write_clip(clip, path, **options)


def foreign_bvh(path):
    write_clip(stretchy(human(3)), path)
    path.write_text(path.read_text().replace("0e-2", "0"))


def labelled_log(path):
    header = ",".join(["take", "time", "x", "y", "z", "qw", "qx", "qy", "qz", *g1.HINGE_NAMES])
    rows = np.column_stack([np.arange(3) / 50, robot_qpos(3)])
    np.savetxt(path, rows, "wave" + ",%.6f" * 37, header=header, comments="")


def keypoints(layout):
    return lambda path: np.savez(path, joints=estimated_points(SMPL_WALK, layout), fps=30)


def features(path):
    joints = SMPL_WALK.positions() - SMPL_WALK.root_translation[:, None] * [1, 0, 1]
    np.save(path, np.pad(joints.reshape(3, -1)[:, [0, 0, 0, 1, *range(3, 66)]], [(0, 0), (0, 196)]))


def split_smpl(path):
    poses = np.full((3, 22, 3), 0.1)
    np.savez(path, global_orient=poses[:, 0], body_pose=poses[:, 1:], transl=poses[:, 0], fps=30)


SMPL_WALK = human(3, skeleton=named_skeleton("smplx22"))
FILES = {
    "a.bvh": foreign_bvh,
    "a.bvh.gz": writer(human(3)),
    "a.htr": writer(human(2)),
    "a.glb": writer(stretchy(human(3))),
    "character.glb": textured_character,
    "kimodo.glb": writer(robot(4), dialect="kimodo"),
    "a.npz": writer(stretchy(human(3))),
    "kimodo.npz": writer(robot(3), dialect="kimodo"),
    "tracking.npz": tracking,
    "beyondmimic.npz": writer(robot(3), dialect="beyondmimic"),
    "gmr.npz": gmr,
    "scene.npz": lambda path: np.savez(path, qpos=robot_qpos(3)[:, np.r_[:36, :7]], fps=30),
    "amass.npz": writer(SMPL_WALK, dialect="amass"),
    "smpl.npz": split_smpl,
    "coco.npz": keypoints("COCO"),
    "mediapipe.npz": keypoints("MediaPipe"),
    "mdm.npy": lambda path: np.save(path, np.moveaxis(SMPL_WALK.positions(), 0, -1)[None]),
    "features.npy": features,
    "a.vrma": writer(human(3, skeleton=named_skeleton("vrm"))),
    "a.npy": lambda path: np.save(path, robot_qpos(3)),
    "a.csv": writer(robot(3)),
    "bones.csv": writer(robot(3), dialect="bones-seed"),
    "log.csv": labelled_log,
    "sonic": writer(robot(3), dialect="sonic"),
}


@pytest.mark.parametrize("name", FILES)
def test_only_clear_errors(tmp_path, name):
    FILES[name](path := tmp_path / name)
    files = [path / f"{n}.csv" for n in ("joint_pos", "body_pos", "body_quat")]
    originals = {file: file.read_bytes() for file in (files if path.is_dir() else [path])}
    refused = 0
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        file, data = rng.choice(list(originals.items()))
        if name.endswith((".glb", ".vrma")) and seed % 4:
            file.write_bytes(damaged_json(data, rng))
        elif name.endswith(".npz") and seed % 2:
            damaged_arrays(file, rng)
        elif name.endswith(".gz") and seed % 2:
            file.write_bytes(gzip.compress(damaged_bytes(gzip.decompress(data), rng)))
        else:
            file.write_bytes(damaged_bytes(data, rng))
        try:
            clip = read_clip(path)
            read_meshes(path, clip.skeleton)
        except FormatError as error:
            assert len(str(error).splitlines()) == 1, seed
            assert len(str(error)) < 400 + len(str(path)), seed
            refused += 1
        else:
            assert np.isfinite(clip[:50].positions()).all(), seed
            if seed % 5 == 0:
                with suppress(FormatError):
                    output = (
                        tmp_path / f"out{rng.choice(['.bvh', '.htr', '.glb', '.csv', '.vrma'])}"
                    )
                    write_clip(clip[:50], output, in_place=rng.random() < 0.3)
        file.write_bytes(data)
    assert 0 < refused < ROUNDS
