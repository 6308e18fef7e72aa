"""Other people's programs read what we write, and agree with us on what they wrote."""

import json
import os
import subprocess
import warnings
from pathlib import Path

import mujoco
import numpy as np
import pybvh
import pytest

from motionserve.motion import g1, read_clip, write_clip
from motionserve.motion.formats import read_figure
from motionserve.motion.geometry import rotations
from motionserve.motion.retarget import retarget
from motionserve.motion.skeletons import named_skeleton
from support import shared
from support.motion_files import (
    HALF_MM,
    Gltf,
    assert_same_motion,
    human,
    robot,
    split_glb,
    stretchy,
    vrm_avatar,
)
from support.node import in_node
from support.walks import captured_walk

CLIPS = {
    "human": human(sway=0.5),
    "stretchy": stretchy(human()),
    "robot": robot(),
    "smplx": human(skeleton=named_skeleton("smplx22")),
    "one frame": human(1),
}


def times_of(clip, start=0):
    return start + np.arange(len(clip)) / clip.fps


def distance(found, clip, scale=1):
    joints = [found["names"].index(name) for name in clip.skeleton.joint_names]
    return np.abs(scale * np.array(found["positions"])[:, joints] - clip.positions()).max()


def exports(tmp_path, suffix, variants=({}, {"in_place": True})):
    written = []
    for clip in CLIPS.values():
        for options in variants:
            written.append((path := tmp_path / f"{len(written)}{suffix}", clip))
            write_clip(clip, path, **options)
    return written


def test_the_validator_passes_our_glb_and_threejs_plays_it_with_a_body(tmp_path):
    written = exports(tmp_path, ".glb")
    results = in_node(tmp_path, [(path, times_of(clip)) for path, clip in written])
    for (_, clip), found in zip(written, results, strict=True):
        assert found["problems"] == []
        assert distance(found, clip) < HALF_MM
        last = clip.positions()[-1]
        margins = np.array([last.min(0) - found["body"][0], found["body"][1] - last.max(0)])
        assert 0 < margins.min() < margins.max() < 0.3


@pytest.mark.parametrize("name", ["CesiumMan", "robot", "mesh2motion_human"])
def test_a_character_keeps_its_mesh_and_threejs_plays_the_retargeted_motion(tmp_path, name):
    source, path = shared(f"data/formats/glb/{name}.glb"), tmp_path / "out.glb"
    figure, character = read_figure(source)
    clip = retarget(captured_walk(20), figure)
    write_clip(clip, path, character=character)
    before, after = in_node(tmp_path, [(source, [0]), (path, times_of(clip))])
    assert len(after["problems"]) <= len(before["problems"])
    (old, old_data), (new, new_data) = (split_glb(each.read_bytes()) for each in (source, path))
    assert (new["meshes"], new["skins"]) == (old["meshes"], old["skins"])
    assert new_data.startswith(old_data) and new["animations"][1:] == old["animations"]
    played = np.array(after["positions"])[:, character.scene.joints]
    assert np.abs(played - clip.positions()[:, -played.shape[1] :]).max() < HALF_MM
    assert np.abs(read_clip(path).positions() - clip.positions()).max() < HALF_MM


@pytest.mark.parametrize("version", [0, 1])
def test_three_vrm_plays_our_vrma_on_an_avatar_as_we_do(tmp_path, version):
    avatar = vrm_avatar(tmp_path / "avatar.vrm", version)
    figure, character = read_figure(avatar)
    clip = retarget(captured_walk(20), figure)
    paths = tmp_path / "walk.vrma", tmp_path / "walk.vrm"
    for path in paths:
        write_clip(clip, path, character=character)
    results = in_node(tmp_path, [(path, times_of(clip)) for path in paths], avatar)
    for found, tolerance in zip(results, [0.01, HALF_MM], strict=True):
        # The validator warns of the name "VRM", which every avatar of version 0 has.
        assert {each["code"] for each in found["problems"]} <= {"INVALID_EXTENSION_NAME_FORMAT"}
        assert distance(found, clip) < tolerance


def test_the_validator_passes_kimodos_layout(tmp_path):
    write_clip(robot(), path := tmp_path / "animation.glb", dialect="kimodo")
    [found] = in_node(tmp_path, [(path, times_of(robot()))])
    assert found["problems"] == []
    assert distance(found, robot()) < HALF_MM


def test_threejs_plays_our_bvh(tmp_path):
    # Its loader adds position channels to offsets, so it can only play joints that do not slide.
    written = [each for each in exports(tmp_path, ".bvh", [{}]) if each[1] is not CLIPS["stretchy"]]
    results = in_node(tmp_path, [(path, times_of(clip)) for path, clip in written])
    for (_, clip), found in zip(written, results, strict=True):
        assert distance(found, clip, 0.01) < HALF_MM


def awkward_nodes(interpolation):
    """Under a mirroring matrix, with uneven and animated scale, and keys at any time."""
    rng = np.random.default_rng(1)
    turns = rotations.normalize(rng.normal(size=(4, 4))).tolist()
    gltf = Gltf(
        {"children": [1], "matrix": [-2, 0, 0, 0, 0, 0, -2, 0, 0, 2, 0, 0, 1, 2, 3, 1]},
        {"name": "a", "children": [2], "rotation": turns[0], "scale": [1, 0.5, 2]},
        {"name": "b", "children": [3], "rotation": turns[1], "translation": [0.1, 0.4, 0]},
        {"name": "c", "children": [4], "rotation": turns[2], "translation": [0, 0.3, 0.2]},
        {"name": "d", "translation": [0.2, 0.1, 0]},
    )
    count = 12 if interpolation == "CUBICSPLINE" else 4
    for node, path in [(1, "translation"), (1, "rotation"), (2, "scale"), (3, "rotation")]:
        values = rng.uniform(0.5, 1.5, (count, 3))
        if path == "rotation":
            values = rotations.normalize(rng.normal(size=(count, 4)))
        times = [0, *np.sort(rng.uniform(0.1, 0.9, 2)), rng.uniform(0.95, 1)]
        gltf.animate(node, path, times, values, interpolation)
    return gltf


def test_we_place_nodes_where_threejs_does(tmp_path):
    kinds = ("STEP", "LINEAR", "CUBICSPLINE")
    paths = [awkward_nodes(kind).save(tmp_path / f"{kind}.glb") for kind in kinds]
    clips = [read_clip(path, animation=0) for path in paths]
    results = in_node(tmp_path, zip(paths, map(times_of, clips), strict=True))
    for clip, found in zip(clips, results, strict=True):
        assert clip.skeleton.joint_names == tuple("abcd")
        assert distance(found, clip) < 1e-5


def test_we_read_the_glb_samples_as_threejs_does(tmp_path):
    starts = {"CesiumMan": 0, "robot": 0, "mesh2motion_human": 1 / 24}
    paths = [shared(f"data/formats/glb/{name}.glb") for name in starts]
    clips = [read_clip(path, animation=0) for path in paths]
    times = map(times_of, clips, starts.values())
    for clip, found in zip(clips, in_node(tmp_path, zip(paths, times, strict=True)), strict=True):
        theirs = np.array(found["positions"])[:, None]
        nearest = np.abs(theirs - clip.positions()[:, :, None]).max((0, 3)).min(1)
        assert nearest.max() < HALF_MM / 10


def in_pybvh(path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # its own doubts about the up axis
        return pybvh.read_bvh_file(path)


@pytest.mark.parametrize("name", ["human", "robot", "smplx", "one frame"])
def test_pybvh_reads_our_bvh(tmp_path, name):
    write_clip(clip := CLIPS[name], path := tmp_path / "clip.bvh")
    theirs = in_pybvh(path)
    found = {"names": [node.name for node in theirs.nodes], "positions": theirs.node_positions()}
    assert distance(found, clip, 0.01) < HALF_MM
    assert theirs.frame_time == pytest.approx(1 / clip.fps)


@pytest.mark.parametrize(
    ("sample", "head", "left_foot"),
    [
        ("formats/bvh/accad_male1_walk.bvh", "Head", "LeftFoot"),
        ("formats/bvh/rokoko_dance.bvh", "Head", "LeftFoot"),
        ("formats/bvh/fair_zombie_zup.bvh", "Head", "LeftFoot"),
        ("formats/bvh/makehuman_walk_zup.bvh", "Head", "Foot_L"),
        ("formats/bvh/mixed_orders_zup.bvh", "Head", "LeftFoot"),
        ("formats/glb/CesiumMan.glb", "joint_4", "joint_15"),
        ("formats/g1-qpos/kimodo_walk_wxyz_30hz.csv", "waist_pitch_skel", "left_toe_base"),
        ("kimodo/soma/08_stylized_text/motion.bvh", "Head", "LeftFoot"),
    ],
)
def test_with_all_channels_zero_pybvh_sees_an_upright_figure(tmp_path, sample, head, left_foot):
    write_clip(read_clip(shared(f"data/{sample}"))[::20], path := tmp_path / "clip.bvh")
    theirs = in_pybvh(path)
    rest = dict(zip((n.name for n in theirs.nodes), theirs.rest_pose_positions(), strict=True))
    assert rotations.normalize(rest[head] - rest[left_foot])[1] > 0.9
    assert rest[left_foot][1] < -40


@pytest.fixture(scope="module")
def bodies():
    """World positions and WXYZ rotations of MuJoCo's bodies, by name, for rows of qpos."""
    model = mujoco.MjModel.from_xml_path(str(shared("data/kimodo/g1_meshless.xml")))
    data = mujoco.MjData(model)

    def poses(qpos, names):
        ids = [model.body(name).id for name in names]
        for row in qpos:
            data.qpos[:] = row
            mujoco.mj_kinematics(model, data)
            yield np.hstack([data.xpos[ids], data.xquat[ids]])

    return lambda qpos, names: np.array(list(poses(qpos, names)))


def test_mujoco_puts_the_links_of_our_csv_where_the_clip_has_them(tmp_path, bodies):
    clip = read_clip(shared("data/formats/g1-qpos/unitree_dance_102_xyzw_60hz.csv"))[::40]
    write_clip(clip, path := tmp_path / "qpos.csv", fps=clip.fps)
    links = [f"{name}_link".replace("waist_pitch", "torso") for name in g1.HINGE_NAMES]
    theirs = bodies(np.loadtxt(path, delimiter=","), links)[..., [1, 2, 0]]
    assert np.abs(theirs - clip.positions()[:, g1.HINGE_JOINTS]).max() < 1e-5


def test_mujoco_agrees_with_the_bodies_in_a_sonic_folder(tmp_path, bodies):
    clip = read_clip(shared("data/formats/g1-qpos/holosoma_largebox_50hz.npz"))[:40]
    write_clip(clip, tmp_path / "box", dialect="sonic")
    sides = ("left", "right")
    links = [
        "pelvis",
        *(f"{s}_{p}_link" for s in sides for p in ("hip_roll", "knee", "ankle_roll")),
    ]
    links += ["torso_link"]
    links += [f"{s}_{p}_link" for s in sides for p in ("shoulder_roll", "elbow", "wrist_yaw")]
    theirs = bodies(clip.qpos(), links)

    def table(name):
        values = np.loadtxt(tmp_path / "box" / f"body_{name}.csv", delimiter=",", skiprows=1)
        return values.reshape(len(clip), len(links), -1)

    assert np.abs(table("pos") - theirs[..., :3]).max() < 1e-5
    assert np.abs(np.vecdot(table("quat"), theirs[..., 3:])).min() > 1 - 1e-6
    assert np.abs(table("lin_vel") - np.gradient(theirs[..., :3], 1 / 50, axis=0)).max() < 1e-3


def test_blender_imports_our_files_and_we_read_its_exports(tmp_path):
    # Optional even in CI: bpy takes 900 MB. The importers of Debian 12's Blender 3.4 are broken.
    if not (python := os.environ.get("BLENDER_PYTHON")):
        pytest.skip("set BLENDER_PYTHON to a Python that has Blender's bpy package")
    written = [*exports(tmp_path, ".glb")[:6], *exports(tmp_path, ".bvh")[:6]]
    script, result = Path(__file__).with_name("blender_read_back.py"), tmp_path / "result.json"
    command = [python, script, result, *(path for path, _ in written)]
    run = subprocess.run(command, capture_output=True, text=True, timeout=240)
    assert run.returncode == 0, run.stderr
    for (path, clip), found in zip(written, json.loads(result.read_text()), strict=True):
        assert distance(found, clip) < HALF_MM, path.name
        assert (found["vertices"] > 1000) == (path.suffix == ".glb")
        for again in tmp_path.glob(f"{path.name}.again.*"):
            assert_same_motion(read_clip(again), clip, HALF_MM)
            if clip is CLIPS["robot"] and again.suffix == ".glb":
                assert np.abs(read_clip(again).qpos()[:, 7:] - clip.qpos()[:, 7:]).max() < 1e-3
