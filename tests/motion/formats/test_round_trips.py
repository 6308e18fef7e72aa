"""What holds for every format."""

import gzip
from dataclasses import replace

import numpy as np
import pytest

from motionserve.motion import (
    FormatError,
    InputError,
    check_writable,
    edit,
    read_clip,
    read_clip_file,
    write_clip,
)
from motionserve.motion.geometry import rotations
from motionserve.motion.geometry.euler import ORDERS, euler_to_xyzw
from motionserve.motion.skeletons import SKELETONS
from support.motion_files import HUMAN, assert_same_motion, human, refusal, robot, stretchy

SUFFIXES = [".bvh", ".bvh.gz", ".htr", ".HTR.GZ", ".glb", ".npz"]


def again(tmp_path, clip, suffix, **options):
    write_clip(clip, path := tmp_path / f"clip{suffix}", **options)
    return read_clip(path)


def in_gimbal_lock():
    rng = np.random.default_rng(0)
    angles = rng.uniform(-3, 3, (len(ORDERS), 6, len(HUMAN), 3))
    middles = np.pi / 2 * np.array([1, -1, 1 - 1e-7, 1e-7 - 1, 0.999, 1.001])
    for each, order in zip(angles, ORDERS, strict=True):
        each[..., "XYZ".index(order[1])] = middles[:, None]
    local = np.concatenate(list(map(euler_to_xyzw, angles, ORDERS)))
    return replace(human(len(local)), local_rotation_xyzw=local)


CLIPS = {
    "wild": human(sway=3, fps=30000 / 1001),
    "gimbal lock": in_gimbal_lock(),
    "sliding joints": stretchy(human(fps=240)),
    "one frame": human(1),
    "a mouse, slowly": edit.scaled(human(fps=0.5), 0.04),
    "a giant": edit.scaled(human(), 2.54),
}


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("name", CLIPS)
def test_joints_stay_in_place_and_in_order(tmp_path, name, suffix):
    back = again(tmp_path, CLIPS[name], suffix)
    assert back.skeleton.joint_names == HUMAN.joint_names
    assert (back.local_translation is None) == (CLIPS[name].local_translation is None)
    assert_same_motion(back, CLIPS[name])


@pytest.mark.parametrize("suffix", [".bvh", ".htr", ".glb", ".npz"])
@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("name", SKELETONS)
def test_a_named_skeleton_comes_back_as_itself(tmp_path, name, in_place, suffix):
    clip = human(4, skeleton=SKELETONS[name])
    back = again(tmp_path, clip, suffix, in_place=in_place)
    assert back.skeleton is clip.skeleton
    assert rotations.angle_between(back.local_rotation_xyzw, clip.local_rotation_xyzw).max() < 1e-5
    assert_same_motion(back, clip)


@pytest.mark.parametrize("unit", ["cm", "in", "m"])
def test_a_g1_keeps_its_qpos_through_bvh_in_any_unit(tmp_path, unit):
    back = again(tmp_path, robot(), ".bvh", output_unit=unit)
    np.testing.assert_allclose(back.qpos(), robot().qpos(), atol=1e-6)


@pytest.mark.parametrize("suffix", [".bvh", ".htr", ".glb"])
def test_awkward_names(tmp_path, suffix):
    names = ("GLOBAL", "a{b}", "[x]#1", "", "Header", "two\nlines", "膝", "膝", "ROOT", "End Site")
    skeleton = replace(HUMAN, joint_names=(*names, *HUMAN.joint_names[len(names) :]))
    back = again(tmp_path, clip := human(skeleton=skeleton), suffix)
    assert len(set(back.skeleton.joint_names)) == len(HUMAN)
    np.testing.assert_allclose(back.positions(), clip.positions(), atol=1e-5)


def test_resampling_on_the_way_out(tmp_path):
    back = again(tmp_path, clip := human(13), ".bvh", fps=60)
    assert len(back) == 25
    assert_same_motion(back[::2], clip)


def test_gzip_output_is_the_plain_file_and_repeatable(tmp_path):
    for name in ("a.bvh", "a.bvh.gz", "b.bvh.gz"):
        write_clip(human(), tmp_path / name)
    assert (packed := (tmp_path / "a.bvh.gz").read_bytes()) == (tmp_path / "b.bvh.gz").read_bytes()
    assert gzip.decompress(packed) == (tmp_path / "a.bvh").read_bytes()


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a.mp4", {}, "one of .bvh, .htr, .glb, .vrm, .vrma"),
        ("a.fbx", {}, "GLB"),
        ("nowhere/a.bvh", {}, "no folder"),
        ("a.glb.gz", {}, "Leave out .gz"),
        ("a.bvh", {"dialect": "unitree"}, "is for .csv"),
        ("a.csv", {"dialect": "sonic"}, "is a folder"),
        ("a", {"dialect": "sonic", "fps": 30}, "always 50 FPS"),
        ("a.csv", {"in_place": True}, "no root track"),
        ("a.glb", {"output_unit": "cm"}, "for BVH and HTR"),
        ("a.csv", {"dialect": "ros"}, "Choose from: mujoco"),
        ("a.csv", {"fps": float("nan")}, "--fps must be"),
        ("a.csv", {"rate": 3}, "No option 'rate'"),
    ],
)
def test_a_bad_output_is_refused_before_any_work(tmp_path, name, options, cause):
    with pytest.raises((FormatError, InputError), match=cause):
        check_writable(tmp_path / name, **options)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.csv", {}), ("a.bvh", {"keep_limits": True}), ("a.npz", {"dialect": "kimodo"})],
)
def test_a_refused_clip_leaves_the_old_file(tmp_path, name, options):
    (path := tmp_path / name).write_text("before")
    with pytest.raises(FormatError, match="another skeleton"):
        write_clip(human(), path, **options)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "before")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.fbx", b"anything", "between FBX and GLB"),
        ("a.bin", b"Kaydara FBX Binary  \0", "between FBX and GLB"),
        ("a.pkl", b"\x80\x04", "pickle"),
        ("a.npz", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.glb", b"junk", "damaged or misnamed"),
        ("a.bvh", b"<html>", "Download the raw file"),
        ("a.xlsx", b"PK", "as CSV"),
        ("a.bvh", b"", "empty"),
        ("a.bvh.gz", gzip.compress(bytes(range(256)))[:-20], "cut short"),
        ("a.txt", b"Dear diary", "not BVH, HTR"),
    ],
)
def test_other_files_get_a_way_forward(tmp_path, name, content, cause):
    assert "No such file" in refusal(tmp_path / name)
    (tmp_path / name).write_bytes(content)
    assert cause in refusal(tmp_path / name)


def test_a_flag_that_does_not_apply_is_noted(tmp_path):
    write_clip(human(), path := tmp_path / "a.npz")
    [note] = read_clip_file(path, animation="Walk", unit=None).notes
    assert "--animation does not apply" in str(note)
